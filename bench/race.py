"""Race `infer` against its peers on the model suite, side by side in one run.

    python bench/race.py SUITE [CASE...] --infer build/bin/infer [--threads 2] [--save FILE.json]

An engine is timed on a case only if its outputs are right. Latency is the geometric mean of
the medians of the case's data sets, which run in rotation. Start is load plus first run.
Each figure is the best of the rounds, and each ratio is the best peer's figure over infer's.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from peer import PEERS, read_tensors

Figures = dict[str, float]
METRICS = ("latency_ms", "start_ms", "memory_mb")


class DisqualifiedError(Exception):
    """The engine failed on the case, or answered wrongly."""


def call(command: list[str], *arguments: object) -> str:
    try:
        words = [*command, *map(str, arguments)]
        done = subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DisqualifiedError(type(error).__name__) from error
    if done.returncode:
        raise DisqualifiedError(f"exit {done.returncode}: {done.stderr.strip()[-100:]!r}")
    return done.stdout


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    """The larger of the worst error over the largest value, and the relative RMS error."""
    if got.shape != want.shape or got.dtype != want.dtype:
        return math.inf
    if want.dtype.kind != "f" or not want.any():
        return 0.0 if np.array_equal(got, want) else math.inf
    error = (got - want).astype(np.float64)
    worst = np.abs(error).max() / np.abs(want).max()
    rms = np.linalg.norm(error.ravel()) / np.linalg.norm(want.ravel())
    return float(np.nan_to_num(np.maximum(worst, rms), nan=math.inf))


def data_sets(case: Path) -> list[Path]:
    return sorted(case.glob("test_data_set_*"))


def checked_call(command: list[str], verb: str, folders: list[Path], *options: object) -> str:
    """Call the engine on the data sets, and check the outputs that it saves for the last."""
    case = folders[-1].parent
    tolerance = json.loads((case / "case.json").read_text())["tolerance"]
    inputs = [word for folder in folders for word in ("--data-set", folder)]
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch) / "outputs.npz"
        printed = call(
            command, verb, case / "model.onnx", *inputs, *options, "--save-outputs", saved
        )
        got = dict(np.load(saved))
    for name, want in read_tensors(folders[-1], "output").items():
        error = relative_error(got[name], want) if name in got else math.inf
        if error > tolerance:
            raise DisqualifiedError(f"{verb}: {name} is off by {error:.2g} on {folders[-1].name}")
    return printed


def verify(command: list[str], case: Path, threads: int) -> None:
    for folder in data_sets(case):
        checked_call(command, "run", [folder], "--threads", threads)


def measure(command: list[str], case: Path, threads: int, duration: float) -> Figures:
    options = ["--threads", threads, "--duration", duration, "--json"]
    start = time.perf_counter()
    report = json.loads(checked_call(command, "bench", data_sets(case), *options))
    wall_ms = (time.perf_counter() - start) * 1e3
    reported_ms = sum(timing["median_ms"] * timing["runs"] for timing in report["data_sets"])
    if not 0.5 * duration * 1e3 <= reported_ms <= 1.2 * wall_ms:
        raise DisqualifiedError(f"reported {reported_ms:.0f} ms of runs in {wall_ms:.0f} ms")
    return {
        "latency_ms": geometric_mean(timing["median_ms"] for timing in report["data_sets"]),
        "start_ms": report["load_ms"] + report["first_run_ms"],
        "memory_mb": (report["peak_rss_bytes"] - report["baseline_rss_bytes"]) / 1e6,
    }


def race(engines: dict[str, list[str]], case: Path, args: argparse.Namespace) -> dict[str, Figures]:
    samples: dict[str, list[Figures]] = {name: [] for name in engines}
    for round_number in range(args.rounds):
        for name in list(samples):
            try:
                if round_number == 0:
                    verify(engines[name], case, args.threads)
                samples[name].append(measure(engines[name], case, args.threads, args.duration))
            except DisqualifiedError as reason:
                print(f"{case.name:17}{name:13}{reason}")
                del samples[name]
    return {
        name: {metric: min(sample[metric] for sample in taken) for metric in METRICS}
        for name, taken in samples.items()
    }


def ratios(figures: dict[str, Figures]) -> Figures:
    peers = [peer for name, peer in figures.items() if name != "infer"]
    return {m: min(peer[m] for peer in peers) / figures["infer"][m] for m in METRICS}


def print_row(case: str, label: str, figures: Figures, suffix: str = "") -> None:
    cells = "".join(f"{figures[metric]:12.4g}{suffix:1}" for metric in METRICS)
    print(f"{case:17}{label:13}{cells}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--infer", help="path of the infer program; without it only peers run")
    parser.add_argument("--python", action="store_true", help="race infer's Python module instead")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--duration", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--save", type=Path)
    args = parser.parse_args()

    wrapper = str(Path(__file__).with_name("peer.py"))
    engines = {name: [sys.executable, wrapper, name] for name in args.peers}
    if args.infer or args.python:
        engines["infer"] = [sys.executable, wrapper, "infer"] if args.python else [args.infer]
    names = args.cases or sorted(file.parent.name for file in args.suite.glob("*/case.json"))
    if missing := [name for name in names if not (args.suite / name / "case.json").exists()]:
        parser.error(f"{args.suite} lacks {', '.join(missing)}; see models/build_suite.py")
    print(" " * 30 + "".join(f"{metric:>12} " for metric in METRICS))
    results, leads = {}, []
    for name in names:
        results[name] = figures = race(engines, args.suite / name, args)
        for engine, row in figures.items():
            print_row(name, engine, row)
        if "infer" in figures and len(figures) > 1:
            leads.append(ratios(figures))
            print_row(name, "lead", leads[-1], "x")
    if args.save:
        args.save.write_text(json.dumps(results, indent=1))
    if leads:
        mean = {metric: geometric_mean(lead[metric] for lead in leads) for metric in METRICS}
        print_row(f"{len(leads)} of {len(names)} cases", "mean lead", mean, "x")
    failed = "infer" in engines and any("infer" not in figures for figures in results.values())
    return 1 if failed or not names else 0


if __name__ == "__main__":
    sys.exit(main())
