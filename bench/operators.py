"""Time single operators in infer and in ONNX Runtime, side by side, and print a Markdown table.

PYTHONPATH=build/python python bench/operators.py [PATTERN] [--threads N] [--seconds S]
"""

import argparse
import functools
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import infer
import numpy as np
from operator_cases import FAMILIES, Case, model_and_inputs

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import onnxruntime as ort

ROUNDS = 5


@dataclass
class Result:
    ours: float
    theirs: float
    kernels: set[str]

    @property
    def lead(self) -> float:
        return self.theirs / self.ours


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < 3:
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def require_same(got: object, want: object, name: str) -> None:
    if isinstance(want, np.ndarray) and want.dtype.kind == "f":
        tolerance = 2e-3 if want.dtype == np.float16 else 1e-4
        scale = float(np.abs(want).max())
        np.testing.assert_allclose(
            np.asarray(got), want, 0, tolerance * scale, err_msg=name, strict=True
        )
    else:
        np.testing.assert_equal(got, want, err_msg=name)


def measure(case: Case, threads: int, seconds: float) -> Result:
    """The best round of each engine. Their threads spin after a call, so they never overlap."""
    source, inputs = model_and_inputs(case)
    model = infer.Model(source, threads=threads)
    context = infer.Context(model)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(median_seconds(lambda: context.run(inputs), seconds / ROUNDS))
        session = ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        call = functools.partial(session.run, None, inputs)
        expected = call()
        theirs.append(median_seconds(call, seconds / ROUNDS))
        del session, call
    for got, want in zip(context.run(inputs).values(), expected, strict=True):
        require_same(got, want, case.name)
    kernels = {step.kernel for step in infer.inspect(model, inputs).steps}
    return Result(min(ours), min(theirs), kernels)


def cells(result: Result) -> str:
    lead = f"{result.lead:.1f}" if result.lead >= 1 else f"**{result.lead:.2f}**"
    mark = " (reference)" if "reference" in result.kernels else ""
    return f"{result.ours * 1e6:.1f}{mark} | {result.theirs * 1e6:.1f} | {lead}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of a case's or a family's name")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.05, help="for each engine and size")
    args = parser.parse_args()

    print("| Operator | Small: infer, µs | ORT | Lead | Large: infer, µs | ORT | Lead |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    leads = []
    for family in FAMILIES:
        sizes = family(lambda small, _: small), family(lambda _, large: large)
        for pair in zip(*sizes, strict=True):
            if not re.search(args.pattern, f"{pair[0].name} {family.__name__}"):
                continue
            small, large = (measure(case, args.threads, args.seconds) for case in pair)
            leads.append((small.lead, large.lead))
            print(f"| {pair[0].name} | {cells(small)} | {cells(large)} |", flush=True)
    if not leads:
        sys.exit("no case matches")
    means = (statistics.geometric_mean(column) for column in zip(*leads, strict=True))
    print("| **Geometric mean** | | | {:.1f} | | | {:.1f} |".format(*means))


if __name__ == "__main__":
    main()
