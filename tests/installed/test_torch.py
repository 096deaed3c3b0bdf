"""Tensors to and from PyTorch, which has a oneDNN, a protobuf and a thread pool of its own."""

import subprocess
import sys

import infer
import numpy as np
import pytest
import torch
from graphs import context_for

# infer gives filters that are not constant to oneDNN.
CONVOLVE = '''
import onnx
source = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
    g (float[2, 8, 32, 32] x, float[16, 8, 3, 3] w) => (float[2, 16, 30, 30] y)
    { y = Conv(x, w) }""")
x, w = torch.randn(2, 8, 32, 32), torch.randn(16, 8, 3, 3)
context = infer.Context(infer.Model(source.SerializeToString()))
for _ in range(2):
    y = torch.from_dlpack(context.run({"x": x, "w": w})["y"])
    torch.testing.assert_close(y, torch.nn.functional.conv2d(x, w), rtol=1e-4, atol=1e-4)
'''.lstrip()


@pytest.mark.parametrize("names", ["infer, torch, onnxruntime", "onnxruntime, torch, infer"])
def test_both_run_whichever_is_imported_first(names: str) -> None:
    subprocess.run([sys.executable, "-c", f"import {names}\n{CONVOLVE}"], check=True)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("float", torch.float32),
        ("bfloat16", torch.bfloat16),
        ("float8e4m3fn", torch.float8_e4m3fn),
        ("int64", torch.int64),
        ("bool", torch.bool),
    ],
)
def test_tensors_go_in_and_are_written_into(name: str, dtype: torch.dtype) -> None:
    context = context_for(f"g ({name}[a, b] x) => ({name}[b, a] y) {{ y = Transpose(x) }}")
    grid = torch.arange(12).reshape(3, 4).to(dtype)
    for x in (grid, grid.T, grid[1:, ::2], grid[0].expand(2, 4)):
        y = torch.empty(x.T.shape, dtype=dtype)
        assert context.run({"x": x}, into={"y": y})["y"] is y
        assert y.tolist() == x.T.tolist()


def test_nothing_is_copied() -> None:
    context = context_for("g (float[n] x) => (float[n] y) { y = Neg(x) }")
    x = torch.ones(4, requires_grad=True)
    y = context.run({"x": x})["y"]
    assert torch.from_dlpack(y).data_ptr() == y.ctypes.data
    with pytest.raises(infer.Error, match="overlaps"):
        context.run({"x": x}, into={"y": x.detach().numpy()})


def test_the_workers_of_a_data_loader_run_the_parents_model() -> None:
    context = context_for("g (float[n, n] x) => (float[n, n] y) { y = MatMul(x, x) }")

    def product(sizes: list[int]) -> float:
        return float(context.run({"x": np.ones(sizes * 2, np.float32)})["y"].min())

    assert product([300]) == 300
    loader = torch.utils.data.DataLoader(
        [200, 300, 400],
        num_workers=2,
        collate_fn=product,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert list(loader) == [200, 300, 400]
