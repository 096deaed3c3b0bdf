"""ONNX's own test runner, on `infer.backend`."""

import re
from pathlib import Path

import infer
import infer.backend
import numpy as np
import onnx.backend.test
import pytest
from graphs import assert_close, floats, model_bytes
from onnx import helper

KNOWN_FAILURES = Path(__file__).parents[1] / "conformance/known_failures.txt"

runner = onnx.backend.test.BackendTest(infer.backend, __name__)
for name in re.findall(r"^\w+/(\w+)", KNOWN_FAILURES.read_text(), re.MULTILINE):
    runner.xfail(f"^{name}_cpu$")
# The runner asks for the length of a scalar in a sequence. The conformance test passes this case.
runner.xfail("^test_loop16_seq_none_cpu$")

# The "real" models are made in the home folder. The conformance test runs them from their files.
cases = {name: case for name, case in runner.test_cases.items() if "Real" not in name}
for methods in cases.values():
    for name in [name for name in vars(methods) if name.endswith("_cuda")]:
        delattr(methods, name)
globals().update(cases)
del methods


def test_takes_inputs_by_name_in_order_or_alone() -> None:
    text = "g (float[2] x) => (float[2] y, float[2] z) { y = Abs(x) z = Neg(x) }"
    prepared = infer.backend.prepare(onnx.load_from_string(model_bytes(text)), threads=1)
    x = floats([-1, 2])
    for inputs in ({"x": x}, [x], x):
        outputs = prepared.run(inputs)
        assert_close(outputs[0], [1, 2])
        assert_close(outputs["z"], [1, -2])
    with pytest.raises(infer.Error, match="takes 1 inputs, not 2"):
        prepared.run([x, x])


def test_knows_its_devices() -> None:
    assert [infer.backend.supports_device(name) for name in ("CPU", "CUDA:99")] == [True, False]


def test_runs_a_node() -> None:
    clip = helper.make_node("Clip", ["x", "", "most"], ["y"])
    assert_close(infer.backend.run_node(clip, [floats([1, 5]), np.float32(2)])[0], [1, 2])
    softmax, x = helper.make_node("Softmax", ["x"], ["y"]), np.zeros((1, 2, 2), np.float32)
    assert infer.backend.run_node(softmax, [x])[0].max() == 0.5
    assert infer.backend.run_node(softmax, [x], opset_version=11)[0].max() == 0.25
