"""The lazy builder, against NumPy."""

from collections.abc import Callable
from typing import Any

import infer
import numpy as np
import pytest
from graphs import MODELS, assert_close, floats, sigmoid

X = np.random.default_rng(0).normal(size=(2, 3, 4)).astype(np.float32)
BYTES = np.arange(250, 256, dtype=np.uint8).reshape(2, 3)
Formula = Callable[[Any], Any]


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: (1 - x) * x / (2 + abs(-x)) - X[0, 0],
        lambda x: X[0] * x + 2**x + x**2,
        lambda x: x @ X[0].T,
        lambda x: X[0].T @ x,
        lambda x: x < 0.5,
        lambda x: x >= X[1],
        lambda x: (x > 0).sum(0) + (x <= 0).max(0),
        lambda x: x.sum() + x.mean((0, -1), keepdims=True) + x.min(1, keepdims=True) + x.max(()),
        lambda x: x.argmax(-2),
        lambda x: x.reshape((4, -1)).transpose((-1, 0)),
        lambda x: x.take([[2, -1], [0, 0]], 1),
        lambda x: (x * 10).astype(np.int32),
    ],
)
def test_is_written_as_numpy_is(formula: Formula) -> None:
    want = formula(X)
    assert_close(formula(infer.Lazy(X)).evaluate(), want, want.dtype)


@pytest.mark.parametrize(
    ("formula", "want"),
    [
        (lambda x: x.exp().log() + abs(x).sqrt(), X + np.sqrt(abs(X))),
        (lambda x: x.tanh() * x.sigmoid(), np.tanh(X) * sigmoid(X)),
        (lambda x: x.maximum(-1).minimum(0.5), X.clip(-1, 0.5)),
        (lambda x: x.equal(X[0]).where(x, 7), np.where(X[0] == X, X, 7)),
        (lambda x: x.softmax(1), np.exp(X) / np.exp(X).sum(1, keepdims=True)),
        (lambda x: x.slice(2, -3).slice(1, -9, -1).unsqueeze(-1), X[:, :-1, -3:, None]),
        (lambda x: x.slice(1, 2, 1), X[:, 2:1]),
        (lambda x: infer.Lazy.concat([x, -x], -1), np.concatenate([X, -X], -1)),
        (lambda x: x.slice(2, 0, 2).resize(2, 1), X[..., :2].mean(2, keepdims=True)),
    ],
)
def test_other_operators(formula: Formula, want: np.ndarray) -> None:
    assert_close(formula(infer.Lazy(X)).evaluate(), want)


def test_types_are_promoted() -> None:
    x = infer.Lazy(BYTES)
    assert_close((x / 255 - [0.5, 0, 1]).evaluate(), BYTES / 255 - [0.5, 0, 1])
    assert_close((x + 10).evaluate(), BYTES.astype(int) + 10, np.int64)
    assert_close(x.sum().evaluate(), 1515, np.int64)
    assert_close((x * np.float16(0.5)).evaluate(), BYTES / 2, np.float16)
    assert_close((infer.Lazy(X) + np.ones(4)).evaluate(), X + np.ones(4), np.float64)
    assert (infer.Lazy(np.ones(1)) * 0.1).evaluate() == 0.1


def test_glue_becomes_part_of_a_model() -> None:
    digits = infer.Model(MODELS / "digits.onnx")
    pixels = infer.Lazy(infer.Port("pixels", np.uint8, ["n", 8, 8]))
    chances = infer.call(digits, {"image": pixels.unsqueeze(1) / 255})["probabilities"]
    reader = infer.make_model({"digit": chances.argmax(1), "chances": chances})
    assert digits.statistics().weights_packed == 0
    assert [port.shape for port in [*reader.inputs, *reader.outputs]] == [
        ["n", 8, 8],
        None,
        ["batch", 10],
    ]
    image = np.load(MODELS / "digit.npy")[0]
    for count in (1, 2, 3):
        batch = (image * 255).astype(np.uint8).repeat(count, 0)
        assert infer.Context(reader).run({"pixels": batch})["digit"].tolist() == [3] * count


def test_evaluating_holds_neither_constants_nor_intermediate_values() -> None:
    digits = infer.Model(MODELS / "digits.onnx")
    image = np.load(MODELS / "digit.npy").repeat(500, 0)

    def bytes_after_reading(scale: float) -> int:
        chances = infer.call(digits, {"image": infer.Lazy(image) * scale})["probabilities"]
        assert infer.evaluate({"digit": chances.argmax(1)})["digit"][0] == 3
        return digits.statistics().bytes_in_use

    first, *later = (bytes_after_reading(1 + step / 100) for step in range(1, 20))
    assert max(later) == first < image.nbytes


def test_gradients_of_lazy_values() -> None:
    x = infer.Lazy(floats([1, 2]))
    square = x * x
    dx, dsquare = infer.gradient(square * x, [x, square])
    assert_close(dx.evaluate(), [3, 12])
    assert_close(dsquare.evaluate(), [1, 2])
    with pytest.raises(infer.Error, match="was not made from"):
        infer.gradient(x, [square])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda x: x + np.ones(3), "Add: .*broadcast"),
        (lambda x: x.sum(3), "sum: .*axis"),
        (lambda x: x.reshape((5, -1)), "cannot be reshaped"),
        (lambda x: x.reshape((0, -1)), "leaves its size -1 open"),
        (lambda x: x.reshape((-2, -12)), "negative"),
        (lambda x: x.transpose((0, 1)), "does not fit"),
        (lambda x: x.transpose((0, 1, 1)), "not an order"),
        (lambda x: x.unsqueeze(4), "axis"),
        (lambda x: x.take([3], 1), "out of range"),
        (lambda x: x.take(x, 1), "must be integers"),
        (lambda x: x.resize(1, -1), "negative"),
        (lambda x: x + np.array(["a"]), "numbers are needed"),
        (lambda x: x.astype(str), "cannot be cast"),
        (lambda x: infer.Lazy.concat([], 0), "at least one"),
        (lambda x: x + infer.Port("p", np.float32), '"p" .* is missing'),
    ],
)
def test_mistakes_are_named(formula: Formula, message: str) -> None:
    with pytest.raises(infer.Error, match=message):
        formula(infer.Lazy(X)).evaluate()
