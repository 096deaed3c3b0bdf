"""Measure how the fast methods round, beside ONNX Runtime, and print a Markdown table.

PYTHONPATH=build/python python bench/accuracy.py

Each error is against a sum in float64, and is divided by the RMS of the exact results.
"""

import os
from collections.abc import Callable

import infer
import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import onnxruntime as ort

Operands = tuple[np.ndarray, np.ndarray]
OUTPUTS = 128
rng = np.random.default_rng(0)

# The channels, the image and the window.
LAYERS = {
    "1x1, 768 channels": (768, (14, 14), (1, 1)),
    "3x3, 128 channels": (128, (28, 28), (3, 3)),
    "1x3, 128 channels": (128, (1, 600), (1, 3)),
    "1x5, 128 channels": (128, (1, 600), (1, 5)),
}


def wild(*shape: int) -> np.ndarray:
    scales: np.ndarray = 10 ** rng.uniform(-3, 3, shape)
    return scales


def inverse_channels(image: np.ndarray, filters: np.ndarray) -> Operands:
    scales = wild(image.shape[1], 1, 1)
    return image * scales, filters / scales


INPUTS: dict[str, Callable[[np.ndarray, np.ndarray], Operands]] = {
    "normal": lambda image, filters: (image, filters),
    "after ReLU": lambda image, filters: (np.maximum(image, 0), filters),
    "wild channels": inverse_channels,
    "wild pixels": lambda image, filters: (image * wild(*image.shape[2:]), filters),
}


def convolution(image: np.ndarray, filters: np.ndarray) -> bytes:
    ports = [onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in "xy"]
    weights = [onnx.numpy_helper.from_array(filters.astype(image.dtype), "w")]
    nodes = [onnx.helper.make_node("Conv", ["x", "w"], ["y"])]
    graph = onnx.helper.make_graph(nodes, "layer", ports[:1], ports[1:], weights)
    model = onnx.helper.make_model_gen_version(
        graph, opset_imports=[onnx.helper.make_opsetid("", 17)]
    )
    return bytes(model.SerializeToString())


def errors(got: np.ndarray, exact: np.ndarray) -> str:
    error = np.abs(got - exact) / np.sqrt(np.mean(exact**2))
    return f"{np.sqrt(np.mean(error**2)):.1e} | {error.max():.1e}"


def main() -> None:
    print("| Layer | Method | Input | RMS error | Largest | ONNX Runtime's RMS | Largest |")
    print("|---" * 7 + "|")
    for layer, (channels, size, window) in LAYERS.items():
        for kind, shape_data in INPUTS.items():
            drawn = (
                rng.normal(size=(1, channels, *size)),
                rng.normal(size=(OUTPUTS, channels, *window)),
            )
            image, filters = (operand.astype(np.float32) for operand in shape_data(*drawn))
            windows = sliding_window_view(image.astype(np.float64), window, (2, 3))
            exact = np.einsum("nchwyx,ocyx->nohw", windows, filters, optimize=True)
            source = convolution(image, filters)
            model = infer.Model(source)
            steps = infer.inspect(model, {"x": image}).steps
            method = next(step.kernel for step in steps if step.op == "Conv")
            ours = infer.Context(model).run({"x": image})["y"]
            theirs = ort.InferenceSession(source).run(None, {"x": image})[0]
            print(
                f"| {layer} | {method} | {kind} | {errors(ours, exact)} | {errors(theirs, exact)} |"
            )


if __name__ == "__main__":
    main()
