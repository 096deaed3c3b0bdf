"""JSON, safetensors and NumPy's files, and the conversion of types."""

import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from program import echo, infer, model, npy, refusal, seen, write

GRID = np.arange(6).reshape(2, 3)


@pytest.mark.parametrize(
    ("port", "array"),
    [
        ("float", np.asfortranarray(GRID.astype(">f8"))),
        ("int64", GRID.astype(np.int32)),
        ("float16", GRID),
        ("uint8", GRID.astype(np.float64)),
        ("int64", GRID > 2),
        ("bool", GRID % 2),
    ],
)
def test_types_are_converted_and_said_to_be(port: str, array: np.ndarray) -> None:
    np.savez_compressed("a.npz", x=array)
    [got], notes = seen(f"{port}[a, b] x", "a.npz")
    assert got.tolist() == array.tolist()
    assert f'input "x": converted from {array.dtype.name} to {got.dtype.name}' in notes


@pytest.mark.parametrize(
    ("port", "value"),
    [
        ("int32", 2**31),
        ("uint8", -1),
        ("uint64", -1),
        ("int64", np.uint64(2**63)),
        ("int4", 8),
        ("bool", 2),
        ("float", 2**24 + 1),
        ("double", 2**53 + 1),
        ("int64", 0.5),
        ("int64", 2.0**63),
        ("int64", np.nan),
        ("float", 1e39),
        ("float16", 1e5),
        ("float8e4m3fn", 1e4),
    ],
)
def test_a_conversion_that_changes_a_value_is_refused(port: str, value: object) -> None:
    error = refusal(f"{port}[n] x", npy(np.array([0, value], np.array(value).dtype)))
    assert "at its element 1" in error
    assert "cannot hold" in error


def test_floats_are_rounded_and_get_a_batch_axis() -> None:
    values = np.array([0.1, 1e-60, np.nan, -np.inf, 3e38])
    [got], notes = seen("float[n, 5] x", npy(values))
    np.testing.assert_array_equal(got, values.astype(np.float32)[None], strict=True)
    assert "first axis" in notes


def test_an_archive_that_claims_to_expand_hugely_is_refused() -> None:
    with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(npy(GRID))
        archive.filelist[0].file_size = 2**31 - 2
    assert "would expand" in refusal("int64[a, b] x", "a.npz")


def test_safetensors_in_and_out() -> None:
    given = {"a": GRID.astype(np.float16), "b": GRID > 2, "c": np.array(7), "d": np.ones((0, 2))}
    safetensors.numpy.save_file(given, "a.safetensors", {"format": "np"})
    path = echo("float16[2, 3] a", "bool[2, 3] b", "int64 c", "double[n, 2] d")
    run = ["run", path, "--input", "a.safetensors"]
    infer(*run, "--save-outputs", "b.safetensors")
    saved = safetensors.numpy.load_file("b.safetensors")
    for name, array in given.items():
        np.testing.assert_array_equal(saved[f"{name}_out"], array, strict=True)
    infer(*run, "--expect", "b.safetensors")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"shape": [2**40]}, "truncated"),
        ({"shape": [2**40, 2**40]}, "cannot read"),
        ({"shape": [-1]}, "cannot read"),
        ({"data_offsets": [4, 12]}, "offsets"),
        ({"data_offsets": [0]}, "damaged"),
        ({"dtype": "C64"}, "not supported"),
        ({"dtype": 1}, "damaged"),
    ],
)
def test_damaged_safetensors(entry: dict[str, object], cause: str) -> None:
    header = json.dumps({"x": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]} | entry})
    write("a.safetensors", struct.pack("<Q", len(header)) + header.encode() + bytes(12))
    assert cause in refusal("float[n] x", "a.safetensors")


@pytest.mark.parametrize(
    "content",
    [
        {"id": [[2**62 + 1], [2]], "name": [["é"], ["b"]]},
        {"Name": ["é", "b"], "ID": [str(2**62 + 1), 2.0], "comment": "more"},
        [{"id": 2**62 + 1, "name": "é", "more": {}}, {"name": "b", "id": 2}],
    ],
)
def test_json_of_each_form(content: object) -> None:
    got, _ = seen(["int64[n, 1] id", "string[n, 1] name"], write("a.json", content))
    assert [x.tolist() for x in got] == [[[2**62 + 1], [2]], [["é"], ["b"]]]


def test_json_is_saved_exactly() -> None:
    values = [[0.1, "NaN", "-Infinity", 1e-30, 16777218.0]]
    run = ["run", echo("float[n, 5] x"), "--input", write("a.json", values)]
    infer(*run, "--save-outputs", "b.json")
    assert json.loads(Path("b.json").read_text()) == {"x_out": values}
    infer(*run, "--expect", "b.json", "--rtol", "0", "--atol", "0")
    infer(*run, "--expect", write("b.json", [[0.1, 0, 0, 0, 0]]), status=3)


def test_json_holds_sequences_and_maps() -> None:
    path = model("""(map(string, float) m, seq(int64[n]) s)
        => (seq(map(int64, float)) p, int64[n] t) {
        x = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b"]> (m)
        p = ai.onnx.ml.ZipMap <classlabels_int64s = [7, 8]> (x)
        t = ConcatFromSequence <axis = 0> (s) }""")
    run = ["run", path, "--input", write("a.json", {"m": {"b": 0.5}, "s": [[1], [2, 3]]})]
    infer(*run, "--save-outputs", "b.json")
    assert json.loads(Path("b.json").read_text()) == {"p": [{"7": 0, "8": 0.5}], "t": [1, 2, 3]}
    infer(*run, "--expect", "b.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"x": [[1, 2], [3]]}', "differ in length"),
        ('{"x": [[1, [2]]]}', '"x"[0][1] should be a number'),
        ('{"x": [[1, 2.5]]}', '"x"[0][1]: int64 cannot hold 2.5'),
        ('{"y": 1}', 'the keys "y" are not among'),
        ('{"x": 1, "x": 2}', "twice"),
        ('[{"x": [1]}, {}]', 'record 2 has no "x"'),
        ("[1,\n2,]", "line 2"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_refusal_of_json_names_the_cause(text: str, cause: str) -> None:
    assert cause in refusal("int64[a, b] x", write("a.json", text))


def test_unknown_formats() -> None:
    assert ".safetensors" in refusal("float x", write("a.xlsx", "PK"))
    assert ".safetensors" in infer("run", "model.onnx", "--save-outputs", "a.xlsx", status=2).stderr
