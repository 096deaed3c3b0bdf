import wave
from pathlib import Path

import numpy as np
import pytest
from program import echo, infer, npy, refusal, seen, write

STEREO = np.array([[0, 16384], [-32768, 0], [8192, 8192]], np.int16)
MONO = [0.25, -0.5, 0.25]


def wav(samples: np.ndarray, rate: int = 8000, width: int = 2) -> str:
    whole = samples.astype("<i4") << 16
    data = whole.view(np.uint8).reshape(-1, 4)[:, 4 - width :]
    with wave.open("a.wav", "wb") as file:
        file.setparams((samples.shape[1], width, rate, 0, "NONE", ""))
        file.writeframes((data ^ 128 if width == 1 else data).tobytes())
    return "a.wav"


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_samples_of_each_width(width: int) -> None:
    [got], notes = seen("float[n, t] x", wav(STEREO, width=width))
    assert got.tolist() == [MONO]
    assert "mixed from 2 channels to 1" in notes
    assert "8000 Hz" in notes


@pytest.mark.parametrize(
    ("port", "want", "note"),
    [
        ("float[t]", MONO, ""),
        ("float[n, 1, t]", [[MONO]], ""),
        ("int16[1, 2, t]", [STEREO.T.tolist()], ""),
        ("float[2]", MONO[:2], "cut to 2 samples"),
        ("float[4]", [*MONO, 0], "padded to 4 samples"),
    ],
)
def test_the_layout_is_the_models(port: str, want: object, note: str) -> None:
    [got], notes = seen(f"{port} x", wav(STEREO))
    assert got.tolist() == want
    assert note in notes


def test_resampling_keeps_a_tone_and_drops_what_is_too_high() -> None:
    def tone(pitch: int, rate: int) -> np.ndarray:
        return 0.25 * np.sin(2 * np.pi * pitch * np.arange(rate // 10) / rate)

    sound = np.round((tone(440, 44100) + tone(15000, 44100)) * 32768)[:, None]
    [got, rate], _ = seen(["float[t] x", "int64 sr"], wav(sound, 44100), "--sample-rate", "16000")
    np.testing.assert_allclose(got[200:-200], tone(440, 16000)[200:-200], atol=1e-3)
    assert rate == 16000


def test_saving_keeps_the_samples_and_the_rate() -> None:
    ports = ["float[1, 2, t] x", "int64 sr"]
    save = ["--save-outputs", "b.wav"]
    infer("run", echo(*ports), "--input", wav(STEREO, 11025), "--output", "x_out", *save)
    assert Path("b.wav").read_bytes().endswith((STEREO / 32768).astype("<f4").tobytes())
    [got, rate], _ = seen(ports, "b.wav")
    assert (got[0].T * 32768).tolist() == STEREO.tolist()
    assert rate == 11025


def test_refusals() -> None:
    assert "not a waveform" in refusal("float[1, 80, 3000] x", wav(STEREO))
    assert "holds no sound" in refusal("float[t] x", wav(STEREO[:0]))
    assert 'cannot read "a.wav"' in refusal("float[t] x", write("a.wav", "RIFF" * 20))
    for count, rate, new_rate, cause in [
        (300_000, 1000, "1000000", "limit"),
        (1, 2_000_000_000, "16000", "too far"),
        (1, 48000, "8000", "shorter than one sample"),
    ]:
        file = wav(np.ones((count, 1)), rate)
        assert cause in refusal("float[t] x", file, "--sample-rate", new_rate)
    assert "--sample-rate" in refusal("float[t] x", npy(MONO), "--save-outputs", "b.wav")
