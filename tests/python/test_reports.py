"""Plans and comparisons, from Python."""

import infer
import numpy as np
import pytest
from graphs import model_bytes

SILU = """g (float[n] x) => (float[n] y) {
    s = Sigmoid(x) act = Mul(x, s) y = Softmax(act) }"""
INPUTS = {"x": np.linspace(-3, 3, 1000, dtype=np.float32)}


def test_inspects_before_and_after_optimization() -> None:
    plan = infer.inspect(infer.Model(model_bytes(SILU)), INPUTS)
    assert plan.original.operator_counts == {"Mul": 1, "Sigmoid": 1, "Softmax": 1}
    assert [step.op for step in plan.steps] == ["Silu", "Softmax"]
    assert plan.tensors[plan.steps[0].inputs[0]].names == ["x"]
    assert plan.patches == ['fuse-silu at "act"']
    assert "Sigmoid" in plan.original.to_dot()
    assert "Silu" not in plan.part_between(start=["act"]).to_dot()
    with pytest.raises(infer.Error, match="absent"):
        plan.part_between(end=["absent"])


def test_profiles_into_a_page() -> None:
    plan = infer.profile(infer.Model(model_bytes(SILU)), INPUTS, seconds=0)
    assert all(step.milliseconds > 0 for step in plan.steps)
    assert '"op":"Silu"' in plan.to_html()


def test_compares_with_the_reference() -> None:
    model = infer.Model(model_bytes(SILU))
    report = infer.compare(model, INPUTS)
    assert report.outputs[0].matches
    assert report.divergence is None
    rounding = infer.compare(model, INPUTS, rtol=0, atol=0).divergence
    assert rounding.tensor.name == "s"
    assert 0 < rounding.tensor.max_error < 1e-6
