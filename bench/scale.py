"""Shows how the time from loading a model to its first result grows with the number of nodes."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

WIDTH = 16


class Builder:
    """Collects the nodes of a model whose input "x" is batch x length x WIDTH."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def node(self, op: str, *inputs: str, **attributes: int | list[int]) -> str:
        name = f"t{len(self.nodes)}"
        node = helper.make_node(op, inputs, [name])
        node.attribute.extend(helper.make_attribute(*each) for each in attributes.items())
        self.nodes.append(node)
        return name

    def constant(self, values: np.typing.NDArray[Any]) -> str:
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def weight(self, *shape: int) -> str:
        return self.constant(self.random.uniform(-0.2, 0.2, shape).astype(np.float32))

    def number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def model(self, output: str) -> onnx.ModelProto:
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", "length", WIDTH])
        y = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "scale", [x], [y], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def chain(b: Builder, nodes: int) -> str:
    """One path, with transposes that all cancel."""
    ops = ["Relu", "Softmax", "Transpose", "Tanh", "Transpose"]
    x = "x"
    while len(b.nodes) < nodes:
        x = b.node(ops[len(b.nodes) % len(ops)], x)
    return x


def fan(b: Builder, nodes: int) -> str:
    """One value that every branch reads, and one node that reads every branch."""
    branches = [
        b.node("Softmax", b.node("Transpose", b.node("Add", "x", b.weight(WIDTH)), perm=[0, 2, 1]))
        for _ in range(nodes // 3)
    ]
    return b.node("Concat", *branches, axis=1)


def transformer(b: Builder, nodes: int) -> str:
    """Encoder layers, with attention, norms and GELU spelled out."""

    def linear(x: str) -> str:
        return b.node("Add", b.node("MatMul", x, b.weight(WIDTH, WIDTH)), b.weight(WIDTH))

    def heads(x: str, order: list[int]) -> str:
        split = b.node("Reshape", linear(x), b.constant(np.array([0, 0, 2, WIDTH // 2])))
        return b.node("Transpose", split, perm=order)

    def norm(x: str) -> str:
        centered = b.node("Sub", x, b.node("ReduceMean", x, axes=[-1]))
        variance = b.node("ReduceMean", b.node("Pow", centered, b.number(2)), axes=[-1])
        deviation = b.node("Sqrt", b.node("Add", variance, b.number(1e-5)))
        return b.node("Mul", b.node("Div", centered, deviation), b.weight(WIDTH))

    x = "x"
    while len(b.nodes) < nodes:
        scores = b.node("MatMul", heads(x, [0, 2, 1, 3]), heads(x, [0, 2, 3, 1]))
        weights = b.node("Softmax", b.node("Div", scores, b.number(4)))
        mixed = b.node("MatMul", weights, heads(x, [0, 2, 1, 3]))
        joined = b.node(
            "Reshape", b.node("Transpose", mixed, perm=[0, 2, 1, 3]), b.node("Shape", x)
        )
        x = norm(b.node("Add", x, linear(joined)))
        wide = linear(x)
        gate = b.node("Add", b.node("Erf", b.node("Div", wide, b.number(2**0.5))), b.number(1))
        gelu = b.node("Mul", b.node("Mul", wide, gate), b.number(0.5))
        x = norm(b.node("Add", x, linear(gelu)))
    return x


FAMILIES: list[Callable[[Builder, int], str]] = [chain, fan, transformer]


def milliseconds_to_first_result(infer: Path, model: Path) -> float:
    options = ["--shape", f"x=2x8x{WIDTH}", "--duration", "0", "--json"]
    command = [str(infer), "bench", str(model), *options]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return float(report["load_ms"] + report["first_run_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--infer", type=Path, default=Path("build/bin/infer"))
    parser.add_argument("--nodes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--repeats", type=int, default=3, help="the least time is shown")
    arguments = parser.parse_args()

    print("| Graph | Nodes | To first result | For each node |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        for family in FAMILIES:
            for nodes in arguments.nodes:
                builder = Builder()
                onnx.save(builder.model(family(builder, nodes)), path)
                count = len(builder.nodes)
                least = min(
                    milliseconds_to_first_result(arguments.infer, path)
                    for _ in range(arguments.repeats)
                )
                each = 1000 * least / count
                print(f"| {family.__name__} | {count:,} | {least:.0f} ms | {each:.1f} µs |")


if __name__ == "__main__":
    main()
