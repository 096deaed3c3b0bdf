"""Greedy decoding on any engine, with the cache fed back by hand."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from peer import Tensors

if TYPE_CHECKING:
    import onnxruntime as ort

Run = Callable[[Tensors], Tensors]
Step = Callable[[list[int], int], np.ndarray]
"""Gives the last position's logits for some new tokens, after a number of cached ones."""


def token_inputs(names: list[str], tokens: list[int], past: int) -> Tensors:
    """Those of the named inputs that follow from the tokens."""
    inputs: Tensors = {
        "input_ids": np.array([tokens]),
        "position_ids": np.arange(past, past + len(tokens))[None],
        "attention_mask": np.ones((1, past + len(tokens)), np.int64),
        "use_cache_branch": np.array([past > 0]),
    }
    return {name: inputs[name] for name in names if name in inputs}


def by_hand(run: Run, shapes: dict[str, list[int]], others: Tensors) -> Step:
    """`shapes` is what the model declares of its inputs, and `others` stay the same throughout."""
    cache = {
        name: np.zeros((1, shape[1], 0, shape[3]), np.float32)
        for name, shape in shapes.items()
        if name.startswith("past_key_values")
    }

    def step(tokens: list[int], past: int) -> np.ndarray:
        outputs = run(token_inputs(list(shapes), tokens, past) | cache | others)
        for name in cache:
            if past == 0 or ".encoder." not in name:
                cache[name] = outputs[name.replace("past_key_values", "present")]
        return np.asarray(outputs["logits"][0, -1])

    return step


def on_onnx_runtime(session: "ort.InferenceSession", others: Tensors) -> Step:
    names = [output.name for output in session.get_outputs()]
    shapes = {port.name: port.shape for port in session.get_inputs()}
    return by_hand(
        lambda feed: dict(zip(names, session.run(names, feed), strict=True)), shapes, others
    )


def greedy(step: Step, prompt: list[int]) -> Iterator[np.ndarray]:
    """The logits after the prompt, and then after each likeliest token in turn."""
    tokens, past = prompt, 0
    while True:
        logits = step(tokens, past)
        yield logits
        tokens, past = [int(logits.argmax())], past + len(tokens)
