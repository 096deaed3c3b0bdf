"""Transcribe English speech with Whisper, 30 seconds at a time, from a 16-bit WAV file at 16 kHz.

python examples/transcribe.py whisper/{encoder_model,decoder_model_merged}.onnx \
    whisper/tokenizer.json speech.wav
"""

import argparse
import wave

import infer
import numpy as np
from tokenizers import Tokenizer

RATE = 16000
CHUNK = 30 * RATE
WINDOW = 400
HOP = 160
BANDS = 80
LONGEST_TEXT = 224
PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]


def read_wav(path: str) -> np.ndarray:
    with wave.open(path) as file:
        if (file.getframerate(), file.getsampwidth()) != (RATE, 2):
            raise SystemExit(f"{path} must hold 16-bit samples at {RATE} Hz")
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        return np.asarray(samples.reshape(-1, file.getnchannels()).mean(axis=1) / 32768)


def mel_filters() -> np.ndarray:
    """Triangles of equal area, on a scale that is linear up to 1 kHz and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, band, [0, 2 / np.ptp(band), 0]) for band in corners])


def features(samples: np.ndarray) -> np.ndarray:
    padded = np.pad(np.pad(samples, (0, CHUNK - len(samples))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:CHUNK:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(mel_filters() @ power.T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)[None]


def decode(decoder: infer.Context, tokenizer: Tokenizer, heard: np.ndarray) -> str:
    """The first step computes the cross-attention cache, and the later ones only read it."""
    decoder.reset_state()
    tokens = [tokenizer.token_to_id(word) for word in PROMPT]
    while tokens[-1] != tokenizer.token_to_id("<|endoftext|>") and len(tokens) < LONGEST_TEXT:
        past = decoder.state_length()
        inputs = {
            "input_ids": [tokens[past:]],
            "encoder_hidden_states": heard,
            "use_cache_branch": [past > 0],
        }
        tokens.append(int(decoder.run(inputs, last_position=["logits"])["logits"].argmax()))
    return str(tokenizer.decode(tokens)).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("encoder", "decoder", "tokenizer", "wav"):
        parser.add_argument(name)
    args = parser.parse_args()
    samples = read_wav(args.wav)
    tokenizer = Tokenizer.from_file(args.tokenizer)
    encoder = infer.Context(infer.Model(args.encoder))
    decoder = infer.Context(infer.Model(args.decoder))
    decoder.keep_state()
    for start in range(0, len(samples), CHUNK):
        heard = encoder.run({"input_features": features(samples[start : start + CHUNK])})
        print(decode(decoder, tokenizer, heard["last_hidden_state"]), flush=True)


if __name__ == "__main__":
    main()
