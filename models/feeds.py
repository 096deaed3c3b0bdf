"""Inputs that several cases need."""

from pathlib import Path

import numpy as np
from cases import Feed, reference_session, rng


def normal(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape).astype(np.float32)


def sentences(shapes: list[tuple[int, int]]) -> list[Feed]:
    """Token batches, padded on the right as a tokenizer pads them."""
    feeds = []
    for batch, length in shapes:
        lengths = rng.integers(length // 2, length + 1, batch)
        lengths[0] = length
        mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
        feed = {"input_ids": rng.integers(1000, 20000, mask.shape) * mask, "attention_mask": mask}
        feeds.append(feed | {"token_type_ids": 0 * mask})
    return feeds


def decoder_steps(model: Path, steps: list[tuple[int, int]]) -> list[Feed]:
    """Decoder inputs for each (cached tokens, new tokens), with a cache the model computed."""
    session = reference_session(model)
    past = [i for i in session.get_inputs() if i.name.startswith("past_key_values")]

    def step(cache: list[np.ndarray], count: int) -> Feed:
        cached = cache[0].shape[2]
        return {
            "input_ids": rng.integers(100, 20000, (1, count)),
            "attention_mask": np.ones((1, cached + count), np.int64),
            "position_ids": np.arange(cached, cached + count)[None],
        } | {i.name: tensor for i, tensor in zip(past, cache, strict=True)}

    empty = [np.zeros((1, i.shape[1], 0, i.shape[3]), np.float32) for i in past]
    return [
        step(session.run(None, step(empty, cached))[1:] if cached else empty, count)
        for cached, count in steps
    ]


def page(height: int, width: int) -> np.ndarray:
    """Lines of dark text on white, scaled to [-1, 1]."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (width, height), "white")
    for top in range(8, height - 30, 56):
        text = "The quick brown fox jumps over 13 lazy dogs. " * 2
        ImageDraw.Draw(image).text((10, top), text, fill="black", font_size=26)
    return np.asarray(image, np.float32).transpose(2, 0, 1)[None].copy() / 127.5 - 1
