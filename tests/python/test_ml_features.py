"""The operators of ai.onnx.ml that prepare features and labels."""

import math

import infer
import numpy as np
import pytest
from graphs import assert_close, context_for, floats, run_ml

NAN = math.nan


def strings(values: object) -> np.ndarray:
    return np.array(values, object)


def test_scaler() -> None:
    [y] = run_ml("Scaler", np.array([[1, 2], [3, 4]]), offset=[1.0, 2.0], scale=[0.5])
    assert_close(y, [[0, 0], [1, 1]])
    with pytest.raises(infer.Error, match="Scaler"):
        run_ml("Scaler", floats([[1]]), offset=[1.0, 2.0])


def test_imputer() -> None:
    x = floats([[NAN, 0], [1, NAN]])
    [y] = run_ml("Imputer", x, imputed_value_floats=[7.0, 8.0], replaced_value_float=NAN)
    assert_close(y, [[7, 0], [1, 8]])
    assert_close(run_ml("Imputer", x, imputed_value_floats=[7.0])[0], [[NAN, 7], [1, NAN]])
    [y] = run_ml("Imputer", np.int32([-1, 2]), imputed_value_int64s=[9], replaced_value_int64=-1)
    assert_close(y, [9, 2], np.int32)


@pytest.mark.parametrize(("norm", "divisor"), [("MAX", 3), ("L1", 7), ("L2", 5)])
def test_normalizer(norm: str, divisor: float) -> None:
    [y] = run_ml("Normalizer", floats([[3, -4], [0, 0], [1, NAN]]), norm=norm)
    assert_close(y, [[3 / divisor, -4 / divisor], [0, 0], [NAN, NAN]])


def test_binarizer() -> None:
    assert_close(run_ml("Binarizer", floats([1, 2, NAN]), threshold=1.0)[0], [0, 1, NAN])
    assert_close(run_ml("Binarizer", np.array([-1, 0]), threshold=-0.5)[0], [0, 1], np.int64)


def test_array_feature_extractor() -> None:
    [y] = run_ml("ArrayFeatureExtractor", strings(["a", "b", "c"]), np.array([[2], [0]]))
    assert_close(y, [["c", "a"]], object)
    assert_close(
        run_ml("ArrayFeatureExtractor", floats([[1, 2], [3, 4]]), np.array(1))[0], [[2], [4]]
    )
    with pytest.raises(infer.Error, match="out of range"):
        run_ml("ArrayFeatureExtractor", floats([[1, 2]]), np.array([2]))


def test_feature_vectorizer_crops_and_pads() -> None:
    [y] = run_ml("FeatureVectorizer", floats([[1, 2, 3]]), np.array([4]), inputdimensions=[2, 3])
    assert_close(y, [[1, 2, 4, 0, 0]])


def test_label_encoder() -> None:
    table = {"keys_floats": [2.0, NAN, 0.0, 2.0], "values_strings": ["old", "nan", "zero", "new"]}
    [y] = run_ml("LabelEncoder", floats([[2, NAN], [-0.0, 5]]), **table)
    assert_close(y, [["new", "nan"], ["zero", "_Unused"]], object)
    with pytest.raises(infer.Error, match="as many values as keys"):
        run_ml("LabelEncoder", np.array([1]), keys_int64s=[1, 2], values_int64s=[1])


@pytest.mark.parametrize(
    ("op", "table"),
    [
        ("LabelEncoder", {"classes_strings": ["b", "a"]}),
        ("CategoryMapper", {"cats_strings": ["a", "b"], "cats_int64s": [1, 0]}),
    ],
)
def test_mapping_either_way(op: str, table: dict[str, object]) -> None:
    assert_close(run_ml(op, strings(["a", "b", "c"]), **table)[0], [1, 0, -1], np.int64)
    assert_close(run_ml(op, np.array([0, 5]), **table, default_string="?")[0], ["b", "?"], object)


def test_one_hot_encoder() -> None:
    [y] = run_ml("OneHotEncoder", floats([[4.5], [2], [9]]), cats_int64s=[4, 2])
    assert_close(y, [[[1, 0]], [[0, 1]], [[0, 0]]])
    with pytest.raises(infer.Error, match='"cow" is not a known category'):
        run_ml("OneHotEncoder", strings(["cat", "cow"]), cats_strings=["cat", "dog"], zeros=0)


def test_zip_map() -> None:
    context = context_for("""g (float[n, c] x) => (seq(map(string, float)) y) {
        y = ai.onnx.ml.ZipMap <classlabels_strings = ["b", "a"]> (x) }""")
    assert context.run({"x": [[1, 2], [3, 4]]}) == {"y": [{"b": 1, "a": 2}, {"b": 3, "a": 4}]}
    assert context.run({"x": np.zeros((0, 2), np.float32)}) == {"y": []}
    with pytest.raises(infer.Error, match="2 keys for the columns of 1x3"):
        context.run({"x": [[1, 2, 3]]})


def test_dict_vectorizer() -> None:
    context = context_for("""g (map(string, float) x) => (float[1, 3] y) {
        y = ai.onnx.ml.DictVectorizer <string_vocabulary = ["c", "a", "b"]> (x) }""")
    assert_close(context.run({"x": {"a": 4, "z": 1, "c": 8}})["y"], [[8, 4, 0]])
    assert_close(context.run({"x": {"b": 2}})["y"], [[0, 0, 2]])
    assert_close(context.run({"x": {}})["y"], [[0, 0, 0]])


def test_cast_map() -> None:
    context = context_for("""g (map(int64, string) x) => (float[1, n] dense, int64[1, 4] sparse) {
        dense = ai.onnx.ml.CastMap (x)
        sparse = ai.onnx.ml.CastMap <cast_to = "TO_INT64", map_form = "SPARSE",
                                     max_map = 4> (x) }""")
    outputs = context.run({"x": {3: "30", 9: "90", 1: "10"}})
    assert_close(outputs["dense"], [[10, 30, 90]])
    assert_close(outputs["sparse"], [[0, 10, 0, 30]], np.int64)
