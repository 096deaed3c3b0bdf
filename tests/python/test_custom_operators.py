"""Operators written in Python."""

from collections.abc import Callable

import infer
import numpy as np
import pytest
from graphs import assert_close, context_for, floats


def context_with(compute: Callable[..., object]) -> infer.Context:
    """Runs `my.Op`, which is declared to keep its input's type and shape."""
    ports = [infer.Port("x", np.float32, ["n"])]
    op = infer.CustomOperator("my", "Op", compute, inputs=ports, outputs=ports)
    return context_for("g (float[n] x) => (float[n] y) { y = my.Op(x) }", custom_operators=[op])


def test_attributes_are_keywords_and_a_tuple_is_several_outputs() -> None:
    def split(x: np.ndarray, *, above: float, note: str) -> tuple[np.ndarray, np.ndarray]:
        return x[x > above], np.array([note])

    context = context_for(
        """g (float[n] x) => (float[m] y, string[1] z) {
            large, z = my.Split <above = 1.5, note = "hi"> (x) y = Neg(large) }""",
        custom_operators=[infer.CustomOperator("my", "Split", split)],
    )
    for x, y in (([1, 2, 3], [-2, -3]), ([5, 6, 7], [-5, -6, -7]), ([0], [])):
        outputs = context.run({"x": x})
        assert_close(outputs["y"], y)
        assert_close(outputs["z"], ["hi"], object)


def test_a_function_may_keep_its_arguments() -> None:
    kept = []
    context = context_with(lambda x: kept.append(x) or x[::-1])
    x = floats([1, 2])
    assert_close(context.run({"x": x})["y"], [2, 1])
    x[:] = 0
    assert_close(kept[-1], [1, 2])


def test_failures_become_errors() -> None:
    with pytest.raises(infer.Error, match="ZeroDivisionError"):
        context_with(lambda x: x * (1 // 0)).run({"x": [1]})
    with pytest.raises(infer.Error, match="float64"):
        context_with(lambda x: x.astype(float)).run({"x": [1]})


def test_a_context_refuses_a_second_run_at_once() -> None:
    context = context_with(lambda x: context.run({"x": x}))
    with pytest.raises(infer.Error, match="already running"):
        context.run({"x": [1]})
