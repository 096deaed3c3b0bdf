"""The programs in examples/, run as a user runs them."""

import subprocess
import sys
import wave
from pathlib import Path

import infer
import numpy as np
from conftest import Files
from huggingface_hub import hf_hub_download
from PIL import Image
from sklearn.datasets import load_sample_image

EXAMPLES = Path(__file__).parents[2] / "examples"
PROGRAMS = Path(infer.__file__).parents[1] / "bin"


def printed(*words: object, given: bytes = b"") -> str:
    command = [str(word) for word in words]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout.decode()


def as_bytes(speech: np.ndarray) -> bytes:
    return (speech * 32767).astype("<i2").tobytes()


def test_chat_remembers_the_turn_before(model_file: Files) -> None:
    tokenizer = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    turns = b"What is the capital of France?\nWhat is the name of that city again?\n"
    command = (sys.executable, EXAMPLES / "chat.py", model_file("smollm2_decode"), tokenizer)
    _, first, second, _ = printed(*command, given=turns).split("> ")
    assert "Paris" in first
    assert "Paris" in second


def test_transcribe(model_file: Files, speech: np.ndarray, tmp_path: Path) -> None:
    with wave.open(str(tmp_path / "speech.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(as_bytes(speech))
    models = (model_file("whisper_encoder"), model_file("whisper_decoder"))
    tokenizer = hf_hub_download("openai/whisper-tiny", "tokenizer.json")
    text = printed(
        sys.executable, EXAMPLES / "transcribe.py", *models, tokenizer, tmp_path / "speech.wav"
    )
    assert text.lower() == "the weather is very nice in the mountains today.\n"


def test_detect_voice(model_file: Files, speech: np.ndarray) -> None:
    lines = printed(PROGRAMS / "detect_voice", model_file("silero_vad"), given=as_bytes(speech))
    (start, first), (stop, second) = (line.split(" s: ") for line in lines.splitlines())
    assert (first, second) == ("start", "stop")
    np.testing.assert_allclose([float(start), float(stop)], [1, len(speech) / 16000 - 1], atol=0.3)


def test_saliency_lies_on_the_flower(model_file: Files, tmp_path: Path) -> None:
    photo, picture = tmp_path / "flower.png", tmp_path / "saliency.png"
    Image.fromarray(load_sample_image("flower.jpg")).save(photo)
    printed(sys.executable, EXAMPLES / "saliency.py", model_file("resnet18"), photo, picture)
    left, right = np.hsplit(np.asarray(Image.open(picture), float), 2)
    is_flower = left[..., 0] > 128
    heat = right - 0.3 * left
    assert heat[is_flower].mean() > 3 * heat[~is_flower].mean()
