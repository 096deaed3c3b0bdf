"""Time programs that were written for ONNX Runtime, with only their session class swapped.

python bench/clients.py VOICE.onnx [--rounds N]
"""

import argparse
import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import infer
import numpy as np
import onnxruntime
from magika import Magika
from PIL import Image, ImageDraw, ImageFont
from piper import PiperVoice, SynthesisConfig
from rapidocr import RapidOCR
from rapidocr.inference_engine.onnxruntime import main as rapidocr_engine

LINES = [
    "The harbour office opens at half past seven.",
    "Ferries leave from pier 4, every 25 minutes.",
    "A return ticket costs 12.80, and bicycles go free.",
    "In fog, wait for the second bell.",
]


@dataclass(frozen=True)
class Result:
    """What must be equal on both engines, and what must be close."""

    words: list[str]
    numbers: np.ndarray[Any, Any]


Job = Callable[[], Result]


def rapidocr() -> Job:
    """Finds and reads the lines of a page."""
    page = Image.new("RGB", (960, 540), "white")
    for row, line in enumerate(LINES):
        ImageDraw.Draw(page).text((40, 60 + 110 * row), line, "black", ImageFont.load_default(34))
    reader = RapidOCR(params={"Global.log_level": "error"})

    def read() -> Result:
        found = reader(page)
        return Result(list(found.txts), np.append(found.scores, found.boxes))

    return read


def magika() -> Job:
    """Tells the types of NumPy's files, one of each suffix."""
    files = sorted(Path(np.__file__).parent.rglob("*.*"))
    samples = [
        *{path.suffix: path for path in files if path.is_file() and path.suffix != ".pyc"}.values()
    ]
    classifier = Magika()

    def classify() -> Result:
        found = classifier.identify_paths(samples)
        return Result(
            [item.output.label for item in found], np.array([item.score for item in found])
        )

    return classify


def piper(voice: Path) -> Job:
    """Speaks the lines, with no noise so that the sound repeats."""
    speaker = PiperVoice.load(voice)
    settings = SynthesisConfig(noise_scale=0, noise_w_scale=0)

    def speak() -> Result:
        chunks = list(speaker.synthesize(" ".join(LINES), settings))
        sound = np.concatenate([chunk.audio_float_array for chunk in chunks])
        return Result(["".join(chunk.phonemes) for chunk in chunks], sound)

    return speak


def clients(voice: Path) -> dict[str, Callable[[], Job]]:
    onnxruntime.disable_telemetry_events()
    return {"rapidocr": rapidocr, "magika": magika, "piper-tts": lambda: piper(voice)}


def on_infer(start: Callable[[], Job]) -> Job:
    """The job of a client that is started with infer's session in the place of ONNX Runtime's."""
    sessions = []

    class Session(infer.InferenceSession):
        def __init__(self, *arguments: Any, **keywords: Any) -> None:  # noqa: ANN401
            super().__init__(*arguments, **keywords)
            sessions.append(self)

    def swapped(work: Callable[[], Any]) -> Any:  # noqa: ANN401
        with (
            mock.patch.object(onnxruntime, "InferenceSession", Session),
            mock.patch.object(rapidocr_engine, "InferenceSession", Session),
        ):
            return work()

    job: Job = swapped(start)
    swapped(job)  # rapidocr loads its models at their first use.
    if not sessions or not all(session.model.statistics().plans_built for session in sessions):
        raise RuntimeError("the client did not run on infer")
    return job


def median_ms(job: Job, runs: int = 3) -> float:
    time.sleep(0.2)  # Until the other engine's threads have stopped spinning.
    return statistics.median(timeit.repeat(job, number=1, repeat=runs)) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice", type=Path, help="a voice for piper, beside its .json")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("| Client | ONNX Runtime, ms | infer, ms | Lead | Same words | Largest difference |")
    print("|---|---|---|---|---|---|")
    for name, start in clients(arguments.voice).items():
        jobs = start(), on_infer(start)
        want, got = (job() for job in jobs)
        theirs, ours = np.min([[*map(median_ms, jobs)] for _ in range(arguments.rounds)], axis=0)
        same, error = got.words == want.words, np.abs(got.numbers - want.numbers).max()
        print(
            f"| {name} | {theirs:.0f} | {ours:.0f} | {theirs / ours:.2f} | {same} | {error:.0e} |"
        )


if __name__ == "__main__":
    main()
