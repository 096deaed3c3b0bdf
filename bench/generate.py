"""Race token generation on SmolLM2-135M against ONNX Runtime and llama.cpp.

    python bench/generate.py SUITE --infer build/bin/infer [--gguf smollm2-f16.gguf]

Each engine reads a prompt into an empty cache, and then generates greedily. Each figure is the
best of the rounds, in tokens a second.
"""

import argparse
import ctypes
import functools
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import numpy as np
from decoding import Step, greedy, on_onnx_runtime
from race import call

DEPTHS = (64, 700)
TOKENS = 32
Rates = tuple[float, float]
"""Of the prompt, and of the tokens after it."""


def time_steps(start: Callable[[], Step], depth: int) -> Rates:
    warm_up = greedy(start(), [1, 2])
    for _ in range(4):
        next(warm_up)
    steps = greedy(start(), np.random.default_rng(0).integers(0, 100, depth).tolist())
    times = [time.perf_counter()]
    for _ in range(1 + TOKENS):
        next(steps)
        times.append(time.perf_counter())
    return depth / (times[1] - times[0]), TOKENS / (times[-1] - times[1])


def time_infer(program: str, model: Path, threads: int, depth: int) -> Rates:
    options = ["--generate", TOKENS, "--depth", depth, "--threads", threads, "--duration", 0]
    report = json.loads(call([program], "bench", model, *options, "--json"))
    return report["prompt_tokens_per_second"], report["tokens_per_second"]


def time_onnx_runtime(model: Path, threads: int, depth: int) -> Rates:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return time_steps(lambda: on_onnx_runtime(session, {}), depth)


def time_llama(model: Path, threads: int, depth: int) -> Rates:
    """Flash attention is quicker at some depths and slower at others, so both ways are timed."""
    import llama_cpp

    def rates(*, flash: bool) -> Rates:
        settings = {"n_threads": threads, "n_threads_batch": threads, "flash_attn": flash}
        llama = llama_cpp.Llama(str(model), n_ctx=1024, verbose=False, **settings)

        def step(tokens: list[int], past: int) -> np.ndarray:
            llama.n_tokens = past
            llama.eval(tokens)
            logits = llama_cpp.llama_get_logits_ith(llama.ctx, -1)
            return np.ctypeslib.as_array(logits, (llama.n_vocab(),))

        return time_steps(lambda: step, depth)

    return best([rates(flash=False), rates(flash=True)])


def quantize(source: Path, target: Path) -> None:
    import llama_cpp

    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(settings)):
        raise SystemExit(f"llama.cpp cannot quantize {source}")


def best(samples: list[Rates]) -> Rates:
    return max(prompt for prompt, _ in samples), max(tokens for _, tokens in samples)


def race(engines: dict[str, Callable[[int], Rates]], rounds: int) -> None:
    """The first engine is infer, and the others are its peers."""
    samples: dict[str, list[list[Rates]]] = {name: [[] for _ in DEPTHS] for name in engines}
    for _ in range(rounds):
        for index, depth in enumerate(DEPTHS):
            for name, measure in engines.items():
                samples[name][index].append(measure(depth))
    rates = {name: [best(taken) for taken in by_depth] for name, by_depth in samples.items()}
    own = next(iter(rates.values()))
    for name, row in rates.items():
        lead = mean(ours[1] / theirs[1] for ours, theirs in zip(own, row, strict=True))
        cells = [f"{pair[part]:.0f}" for part in (1, 0) for pair in row]
        print(
            f"| {name} |", " | ".join(cells), "| |" if row is own else f"| {lead:.2f} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--infer", required=True, help="path of the infer program")
    parser.add_argument("--gguf", type=Path, help="the model in F16; without it, no llama.cpp")
    parser.add_argument("--files", nargs="+", choices=["f32", "int4"], default=["f32", "int4"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    columns = [f"{part} {depth}" for part in ("After", "Prompt of") for depth in DEPTHS]
    print("| Engine |", " | ".join(columns), "| Lead |\n|---|" + "--:|" * 5)
    for kind in args.files:
        model = args.suite / ("smollm2_decode" if kind == "f32" else "smollm2_int4") / "model.onnx"
        engines: dict[str, Callable[[int], Rates]] = {
            f"infer, {kind}": functools.partial(time_infer, args.infer, model, args.threads),
            f"ONNX Runtime, {kind}": functools.partial(time_onnx_runtime, model, args.threads),
        }
        with tempfile.TemporaryDirectory() as scratch:
            if args.gguf:
                name, file = ("F16", args.gguf) if kind == "f32" else ("Q4_0", Path(scratch) / "q4")
                if kind == "int4":
                    quantize(args.gguf, file)
                engines[f"llama.cpp, {name}"] = functools.partial(time_llama, file, args.threads)
            race(engines, args.rounds)


if __name__ == "__main__":
    main()
