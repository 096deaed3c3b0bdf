"""State that a context keeps."""

import infer
import numpy as np
import pytest
from graphs import assert_close, context_for, floats

HISTORY = """g (float[batch, n, 2] x, float[batch, t, 2] past) => (float[batch, n, 2] y,
        float[batch, u, 2] present) {
    present = Concat <axis = 1> (past, x)
    one = Constant <value = int64[1] {1}> ()
    total = ReduceSum(present, one)
    y = Add(x, total) }"""


def test_keeps_cuts_forks_and_sets_the_state() -> None:
    context = context_for(HISTORY)
    context.keep_state()
    [link] = context.state_links()
    assert (link.output, link.input, link.axis) == ("present", "past", 1)
    context.prepare({"x": (1, 2, 2)}, last_position=["y"])
    assert context.state() == {}
    outputs = context.run({"x": floats([[[1, 2], [3, 4]]])}, last_position=["y"])
    assert list(outputs) == ["y"]
    assert_close(outputs["y"], [[[7, 10]]])

    other = context.fork()
    other.truncate_state(1)
    other.run({"x": floats([[[5, 6]]])})
    assert_close(other.state()["past"], [[[1, 2], [5, 6]]])
    assert_close(context.state()["past"], [[[1, 2], [3, 4]]])

    context.set_state({"past": np.ones((1, 2, 5), np.float32).transpose(0, 2, 1)})
    assert context.state_length() == 5
    context.reset_state()
    assert context.state() == {}


def test_a_context_asks_about_and_evicts_its_own_runs() -> None:
    context = context_for(HISTORY)
    context.keep_state()
    shapes = {"x": (1, 2, 2)}
    for _ in range(2):  # With no state yet, and then with some.
        assert not context.is_cached(shapes, last_position=["y"])
        context.prepare(shapes, last_position=["y"])
        assert context.is_cached(shapes, last_position=["y"])
        assert not context.is_cached(shapes)
        assert context.evict(shapes, last_position=["y"])
        assert not context.evict(shapes, last_position=["y"])
        context.run({"x": np.ones((1, 2, 2), np.float32)})


def test_ties_any_pair() -> None:
    context = context_for("g (float[2] x, float[2] a) => (float[2] b) { b = Add(a, x) }")
    with pytest.raises(infer.Error, match="name the pairs"):
        context.keep_state()
    context.keep_state([infer.StateLink("b", "a")])
    for _ in range(3):
        assert context.run({"x": [1, 2]}) == {}
    assert_close(context.state()["a"], [3, 6])
