"""Small models for the tests."""

from pathlib import Path

import infer
import numpy as np
import onnx
from onnx import helper

MODELS = Path(__file__).parents[2] / "models"
HEADER = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3, "my": 1]>'
ENDLESS = """g (float x) => (float y) {
    go = Constant <value = bool {1}> ()
    y = Loop ("", go, x) <body = b (int64 i, bool c, float a) => (bool d, float e) {
        d = Identity(c) e = Neg(a) }> }"""


def model_bytes(text: str) -> bytes:
    """A model, from a graph in ONNX's textual syntax."""
    return onnx.parser.parse_model(HEADER + text).SerializeToString()


def context_for(text: str, **options: object) -> infer.Context:
    return infer.Context(infer.Model(model_bytes(text), **options))


def run_ml(op: str, *inputs: np.ndarray, **attributes: object) -> list[np.ndarray]:
    """The outputs of one ai.onnx.ml node, which must not depend on the optimizer."""
    feed = {f"x{index}": value for index, value in enumerate(inputs)}
    outputs = ["label", "scores"] if op.endswith("Classifier") else ["y"]
    for name, value in attributes.items():
        if isinstance(value, np.ndarray):
            attributes[name] = onnx.numpy_helper.from_array(value)
    graph = helper.make_graph(
        [helper.make_node(op, list(feed), outputs, domain="ai.onnx.ml", **attributes)],
        "graph",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)
            for name, x in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )
    opsets = [helper.make_opsetid("ai.onnx.ml", 5 if op == "TreeEnsemble" else 4)]
    source = helper.make_model(graph, opset_imports=opsets).SerializeToString()
    plain, optimized = (
        list(infer.Context(infer.Model(source, optimize=optimize)).run(feed).values())
        for optimize in (False, True)
    )
    for got, want in zip(optimized, plain, strict=True):
        assert_close(got, want, want.dtype)
    return optimized


def floats(values: object) -> np.ndarray:
    return np.array(values, np.float32)


def assert_close(got: np.ndarray, want: object, dtype: object = np.float32) -> None:
    want = np.array(want, dtype)
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6, strict=True)
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def sigmoid(x: object) -> np.ndarray:
    return 1 / (1 + np.exp(-np.array(x)))
