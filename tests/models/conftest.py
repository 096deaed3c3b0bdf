"""The real models in $INFER_CASES, and a sentence of speech for those that listen."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import infer
import numpy as np
import pytest
from huggingface_hub import hf_hub_download

Files = Callable[[str], str]


@pytest.fixture(scope="session")
def model_file() -> Files:
    return lambda case: str(Path(os.environ["INFER_CASES"]) / case / "model.onnx")


@pytest.fixture(scope="session")
def speech(model_file: Files) -> np.ndarray:
    """Piper says "The weather is very nice in the mountains today" at 16 kHz, amid silence."""
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json"
    config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", voice)).read_text())
    phonemes = "^ðə wˈɛðɚ ɪz vˈɛɹi nˈaɪs ɪn ðə mˈaʊntɪnz tədˈeɪ.$"  # noqa: RUF001
    ids = [config["phoneme_id_map"][symbol][0] for symbol in "_".join(phonemes)]
    inputs = {"input": [ids], "input_lengths": [len(ids)], "scales": [0, 1, 0]}
    sound = infer.Context(infer.Model(model_file("piper"))).run(inputs)["output"].ravel()
    times = np.arange(0, len(sound), config["audio"]["sample_rate"] / 16000)
    return np.pad(np.interp(times, np.arange(len(sound)), sound), 16000)
