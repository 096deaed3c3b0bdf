"""Race infer against PyTorch, eager and compiled with CUDA graphs, at equal precision.

Each time is the median of whole calls, from inputs on the host to outputs on the host. Neither side
uses TF32. The race fails if infer's outputs differ from PyTorch's, and not if infer is slow.
"""

import argparse
import itertools
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from contestants import DTYPES, GENERATED, PROMPT, Contestant, Decoder, DecoderStep, contestants

# Of the largest output.
TOLERANCES = {"float32": 1e-3, "float16": 3e-2}


def time_infer(contestant: Contestant, precision: str, arguments: argparse.Namespace) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = shutil.copy(arguments.graphs / f"{contestant.name}.onnx", folder)
        with (folder / "weights").open("wb") as file:
            for _, values, _ in contestant.weights():
                file.write(values.numpy().tobytes())
        inputs, outputs = folder / "inputs.npz", folder / "outputs.npz"
        np.savez(inputs, **{key: values.numpy() for key, values in contestant.inputs.items()})

        def infer(command: str, *options: object) -> bytes:
            words = [arguments.infer, command, model, "--device", arguments.device, *options]
            return subprocess.check_output([str(word) for word in words])

        infer("run", "--input", inputs, "--output", "logits", "--save-outputs", outputs)
        device = arguments.torch_device
        expected = contestant.net.to(device)(*(x.to(device) for x in contestant.inputs.values()))
        want = (expected[0] if isinstance(expected, tuple) else expected).float().cpu().numpy()
        error = np.abs(np.load(outputs)["logits"] - want).max() / np.abs(want).max()
        if not error < TOLERANCES[precision]:
            raise SystemExit(f"{contestant.name} differs from PyTorch by {error:.2g}")

        is_decoder = isinstance(contestant.net, Decoder)
        feed = ["--generate", GENERATED, "--depth", PROMPT] if is_decoder else ["--input", inputs]
        report = json.loads(infer("bench", *feed, "--duration", arguments.duration, "--json"))
        return float(report["data_sets"][0]["median_ms"])


def time_pytorch(contestant: Contestant, is_compiled: bool, arguments: argparse.Namespace) -> float:
    net = contestant.net.to(arguments.torch_device, memory_format=torch.channels_last)
    calls: Iterator[Sequence[torch.Tensor]] = itertools.repeat(list(contestant.inputs.values()))
    if isinstance(net, Decoder):
        net = DecoderStep(net)
        steps = range(PROMPT, PROMPT + GENERATED)
        calls = itertools.cycle([torch.tensor([[1]]), torch.tensor([[step]])] for step in steps)
    if is_compiled:
        net = torch.compile(net, mode="reduce-overhead")

    def timed_call() -> float:
        inputs = next(calls)
        start = time.perf_counter()
        torch.compiler.cudagraph_mark_step_begin()
        net(*(x.to(arguments.torch_device) for x in inputs)).cpu()
        return 1e3 * (time.perf_counter() - start)

    for _ in range(5):
        timed_call()
    end = time.perf_counter() + arguments.duration
    times = [timed_call()]
    while time.perf_counter() < end:
        times.append(timed_call())
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("infer", type=Path, help="the command")
    parser.add_argument("graphs", type=Path, help="the folder that export_graphs.py wrote")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--torch-device", default="cuda")
    parser.add_argument("--precision", nargs="+", choices=DTYPES, default=list(DTYPES))
    parser.add_argument("--duration", type=float, default=2, help="seconds for each timing")
    parser.add_argument("--shallow", action="store_true", help="as the graphs were exported")
    parser.add_argument("--eager-only", action="store_true")
    arguments = parser.parse_args()
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cudnn.benchmark = True

    peers = {"eager": False} | ({} if arguments.eager_only else {"compiled": True})
    print(f"{'':18}{'infer ms':>10}" + "".join(f"{peer + ' ms':>13}{'ratio':>7}" for peer in peers))
    with torch.no_grad():
        for precision in arguments.precision:
            for contestant in contestants(precision, arguments.shallow):
                ours = time_infer(contestant, precision, arguments)
                theirs = [
                    time_pytorch(contestant, compiles, arguments) for compiles in peers.values()
                ]
                cells = "".join(f"{ms:13.3f}{ms / ours:7.2f}" for ms in theirs)
                print(f"{contestant.name:18}{ours:10.3f}{cells}", flush=True)


if __name__ == "__main__":
    main()
