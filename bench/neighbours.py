"""Measure how infer behaves when idle, beside a second model, and on denormal weights.

PYTHONPATH=build/python python bench/neighbours.py [--threads N] [--seconds S]
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import infer
import numpy as np
import onnx

Run = Callable[[], object]
LAYERS = 12
ROUNDS = 4
# For each kind of layer: the node, and the shapes of its input and its weights.
KINDS = {
    "MatMul": ("MatMul({x}, {w})", (32, 384), (384, 384)),
    "Conv": ("Conv <pads = [1, 1, 1, 1]> ({x}, {w})", (1, 64, 56, 56), (64, 64, 3, 3)),
    "depthwise Conv": (
        "Conv <pads = [1, 1, 1, 1], group = 64> ({x}, {w})",
        (1, 64, 56, 56),
        (64, 1, 3, 3),
    ),
    "grouped Conv": (
        "Conv <pads = [1, 1, 1, 1], group = 4> ({x}, {w})",
        (1, 64, 56, 56),
        (64, 16, 3, 3),
    ),
    "Mul": ("Mul({x}, {w})", (256, 384), (384,)),
}


def load(kind: str, threads: int, scale: float = 0.01) -> Run:
    """Residual layers, so that activations stay normal whatever the weights are."""
    node, shape, weight_shape = KINDS[kind]
    layers = (
        f"y{i} = {node.format(x=f'x{i}', w=f'w{i}')} x{i + 1} = Add(x{i}, y{i})"
        for i in range(LAYERS)
    )
    declared = f"float[{', '.join(map(str, shape))}]"
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g ({declared} x0) => ({declared} x{LAYERS})'
        f"{{ {' '.join(layers)} }}"
    )
    rng = np.random.default_rng(0)
    for i in range(LAYERS):
        weights = (rng.standard_normal(weight_shape) * scale).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"w{i}"))
    context = infer.Context(infer.Model(model.SerializeToString(), threads=threads))
    inputs = {"x0": rng.standard_normal(shape, np.float32)}
    context.run(inputs)
    return lambda: context.run(inputs)


def milliseconds(run: Run, seconds: float) -> float:
    """The mean, since sharing shows in the stalls that a median would hide."""
    start, runs = time.perf_counter(), 0
    while (taken := time.perf_counter() - start) < seconds:
        run()
        runs += 1
    return 1e3 * taken / runs


def slowest(runs: list[Run], seconds: float) -> float:
    """Of models that run at once, each from a thread of its own."""
    with ThreadPoolExecutor(len(runs)) as pool:
        return max(pool.map(milliseconds, runs, [seconds] * len(runs)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2, help="set it to the number of cores")
    parser.add_argument("--seconds", type=float, default=0.15, help="for each round of a figure")
    args = parser.parse_args()

    run = load("MatMul", args.threads)
    time.sleep(1)  # NumPy's own threads spin for a while after it is imported.
    run()
    start = time.process_time()
    time.sleep(1)
    print(f"CPU time in the second after a run: {1e3 * (time.process_time() - start):.1f} ms\n")

    print("| Layers | Alone, ms | Denormal weights | Two at once | Against twice alone |")
    print("|---|--:|--:|--:|--:|")
    for kind in KINDS:
        first, second = load(kind, args.threads), load(kind, args.threads)
        groups = [first], [load(kind, args.threads, scale=1e-40)], [first, second]
        rounds = [[slowest(group, args.seconds) for group in groups] for _ in range(ROUNDS)]
        alone, denormal, both = np.min(rounds, axis=0)
        print(f"| {kind} | {alone:.3f} | {denormal:.3f} | {both:.3f} | {both / (2 * alone):.2f} |")


if __name__ == "__main__":
    main()
