"""Measure the arena and the cache of shapes on the model suite.

python bench/memory.py SUITE [arena] [shapes] [first-call] [generation]
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import infer
import numpy as np
from decoding import token_inputs
from peer import Tensors, memory_bytes, read_tensors
from race import data_sets

MB = 1e6
SHAPES = 5000


def onnx_runtime_peak(model: Path, feed: Tensors) -> int:
    """The most bytes of tensors that its profiler sees live after a node, beyond the weights."""
    import onnxruntime as ort

    with tempfile.TemporaryDirectory() as scratch:
        options = ort.SessionOptions()
        options.enable_profiling = True
        options.profile_file_prefix = f"{scratch}/profile"
        options.log_severity_level = 3
        session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        session.run(None, feed)
        events = json.loads(Path(session.end_profiling()).read_text())
    nodes = [event["args"] for event in events if event["cat"] == "Node"]
    live = [int(node["mem_bytes_requested_in_use"]) for node in nodes]
    return max(live) - live[0] + int(nodes[0]["mem_requested_in_use_delta"])


def arena(suite: Path) -> None:
    """A row for each case's last data set, with the worst waste among all its data sets."""
    print("| Case | Live peak | In file order | Arena | Waste | With outputs | ONNX Runtime |")
    print("|---|" + "--:|" * 6)
    for case in sorted(file.parent for file in suite.glob("*/case.json")):
        model = infer.Model(case / "model.onnx")
        feeds = [read_tensors(folder, "input") for folder in data_sets(case)]
        plans = [infer.inspect(model, feed) for feed in feeds]
        waste = max(plan.arena.bytes / plan.arena.peak_live_bytes - 1 for plan in plans)
        last = plans[-1].arena
        own = [last.peak_live_bytes, last.peak_in_file_order, last.bytes]
        whole = [plans[-1].peak_activation_bytes, onnx_runtime_peak(case / "model.onnx", feeds[-1])]
        cells = [f"{size / MB:.3g}" for size in own + whole]
        print(f"| `{case.name}` |", " | ".join([*cells[:3], f"{waste:.1%}", *cells[3:]]), "|")


def sentences(batch: int, length: int) -> Tensors:
    ones = np.ones((batch, length), np.int64)
    return {"input_ids": ones, "attention_mask": ones, "token_type_ids": 0 * ones}


def many_shapes(suite: Path) -> None:
    """Every shape is new."""
    model = infer.Model(suite / "minilm" / "model.onnx")
    context = infer.Context(model)
    every = [(batch, length) for batch in range(2, 513) for length in range(2, 513)]
    shapes = sorted(every, key=np.prod)[:SHAPES]
    context.run(sentences(*shapes.pop()))  # The largest, which sizes the arena.
    shapes = [shapes[index] for index in np.random.default_rng(0).permutation(len(shapes))]
    print("| Shapes | Resident MB | Cache MB |\n|--:|--:|--:|")
    for count, shape in enumerate(shapes, 2):
        context.run(sentences(*shape))
        if count == 2 or count % 1000 == 0:
            resident, cached = memory_bytes("VmRSS"), model.statistics().cache_bytes
            print(f"| {count:,} | {resident / MB:.1f} | {cached / MB:.1f} |")


def first_call(suite: Path) -> None:
    """The data sets run in rotation: once just after they were evicted, and then once more."""
    model = infer.Model(suite / "minilm" / "model.onnx")
    context = infer.Context(model)

    def seconds(feed: Tensors) -> float:
        start = time.perf_counter()
        context.run(feed)
        return time.perf_counter() - start

    feeds = [read_tensors(folder, "input") for folder in data_sets(suite / "minilm")]
    rounds = []
    for _ in range(60):
        for feed in feeds:
            model.evict({name: value.shape for name, value in feed.items()})
        new = [seconds(feed) for feed in feeds]
        rounds.append([(first, seconds(feed)) for first, feed in zip(new, feeds, strict=True)])
    assert model.statistics().cache_misses == model.statistics().cache_hits
    print("| Tokens | Repeat, ms | First call costs |\n|--:|--:|--:|")
    for feed, pairs in zip(feeds, zip(*rounds, strict=True), strict=True):
        repeat = statistics.median(again for _, again in pairs)
        extra = statistics.median(first / again for first, again in pairs) - 1
        print(f"| {feed['input_ids'].size} | {repeat * 1e3:.2f} | {extra:+.1%} |")


def generation(suite: Path) -> None:
    """What the process gains, beside the bytes of the keys and values that it has gained."""
    model = infer.Model(suite / "smollm2_int4" / "model.onnx")
    context = infer.Context(model)
    context.keep_state()
    names = [port.name for port in model.inputs]
    context.run(token_inputs(names, [1, 2], 0))
    token_bytes = sum(array.nbytes for array in context.state().values()) // 2
    context.run(token_inputs(names, [3], 2))
    start = memory_bytes("VmRSS")
    print("| Tokens | Keys and values, MB | Growth, MB |\n|--:|--:|--:|")
    for count in range(1, 2001):
        context.run(token_inputs(names, [count], context.state_length()))
        if count % 500 == 0:
            growth = memory_bytes("VmRSS") - start
            print(f"| {count:,} | {count * token_bytes / MB:.1f} | {growth / MB:.1f} |")


def main() -> None:
    parts = {
        "shapes": many_shapes,
        "first-call": first_call,
        "generation": generation,
        "arena": arena,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(parts)}")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in args.parts or parts:
        parts[name](args.suite)
        print(flush=True)


if __name__ == "__main__":
    main()
