"""Greedy decoding with the cache as state, against ONNX Runtime and against a loop by hand."""

from itertools import islice

import infer
import numpy as np
import onnxruntime as ort
import pytest
from conftest import Files
from decoding import by_hand, greedy, on_onnx_runtime, token_inputs
from huggingface_hub import hf_hub_download
from peer import Tensors
from tokenizers import Tokenizer
from transcribe import PROMPT, features

TOKENS = 80  # Enough for the cache to outgrow its first buffer.
TEXT = "The old bridge was closed on Monday, after engineers found a crack in one of its towers."


def tokenized(repo: str, text: str) -> list[int]:
    return Tokenizer.from_file(hf_hub_download(repo, "tokenizer.json")).encode(text).ids


def expect_the_same_tokens(file: str, prompt: list[int], others: Tensors, count: int) -> None:
    model = infer.Model(file)
    shapes = {port.name: port.shape for port in model.inputs}
    plain, kept = infer.Context(model), infer.Context(model)
    kept.keep_state()

    def step(tokens: list[int], past: int) -> np.ndarray:
        assert kept.state_length() == past
        inputs = token_inputs(list(shapes), tokens, past) | others
        return kept.run(inputs, last_position=["logits"])["logits"][0, 0]

    steps = greedy(step, prompt)
    logits = list(islice(steps, 3))
    plans = model.statistics().plans_built
    logits += islice(steps, count - 3)
    assert model.statistics().plans_built == plans

    peer = islice(greedy(on_onnx_runtime(ort.InferenceSession(file), others), prompt), count)
    tokens = [row.argmax() for row in logits]
    assert tokens == [row.argmax() for row in peer]
    assert len(set(tokens)) > 8
    fed_back = by_hand(lambda feed: plain.run(feed, last_position=["logits"]), shapes, others)
    np.testing.assert_array_equal(logits, list(islice(greedy(fed_back, prompt), count)))


@pytest.mark.parametrize(
    ("case", "repo"),
    [("smollm2_decode", "HuggingFaceTB/SmolLM2-135M-Instruct"), ("gpt2", "openai-community/gpt2")],
)
def test_decoder(model_file: Files, case: str, repo: str) -> None:
    expect_the_same_tokens(model_file(case), tokenized(repo, TEXT), {}, TOKENS)


def test_t5(model_file: Files) -> None:
    ids = np.array([tokenized("google-t5/t5-small", f"translate English to German: {TEXT}")])
    encoder = infer.Context(infer.Model(model_file("t5_encoder")))
    read = encoder.run({"input_ids": ids, "attention_mask": np.ones_like(ids)})["last_hidden_state"]
    others = {"encoder_hidden_states": read, "encoder_attention_mask": np.ones_like(ids)}
    expect_the_same_tokens(model_file("t5_decoder"), [0], others, TOKENS)


def test_whisper(model_file: Files, speech: np.ndarray) -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download("openai/whisper-tiny", "tokenizer.json"))
    encoder = infer.Context(infer.Model(model_file("whisper_encoder")))
    heard = encoder.run({"input_features": features(speech)})["last_hidden_state"]
    prompt = [tokenizer.token_to_id(word) for word in PROMPT]
    others = {"encoder_hidden_states": heard}
    expect_the_same_tokens(model_file("whisper_decoder"), prompt, others, TOKENS)


def test_silero_gives_the_same_bits_as_a_loop_by_hand(
    model_file: Files, speech: np.ndarray
) -> None:
    model = infer.Model(model_file("silero_vad"))
    plain, kept = infer.Context(model), infer.Context(model)
    kept.keep_state()
    state = np.zeros((2, 2, 128), np.float32)
    for chunks in speech[: 2 * 50 * 576].astype(np.float32).reshape(2, 50, 576).swapaxes(0, 1):
        inputs = {"input": chunks, "sr": 16000}
        speaks, state = plain.run(inputs | {"state": state}).values()
        np.testing.assert_array_equal(kept.run(inputs)["output"], speaks)
