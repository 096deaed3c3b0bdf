"""Hold the plans of some cases in $INFER_CASES to a number of steps."""

import os
from collections import Counter
from pathlib import Path

import infer
import pytest
from peer import read_tensors


@pytest.mark.parametrize(
    ("name", "most_steps", "most_transposes", "attentions"),
    [("minilm", 60, 0, 6), ("resnet50", 62, 2, 0), ("smollm2_decode", 400, 0, 30)],
)
def test_plan_is_short(name: str, most_steps: int, most_transposes: int, attentions: int) -> None:
    case = Path(os.environ["INFER_CASES"]) / name
    inputs = read_tensors(case / "test_data_set_0", "input")
    ops = Counter(step.op for step in infer.inspect(infer.Model(case / "model.onnx"), inputs).steps)
    assert ops.total() <= most_steps
    assert ops["Transpose"] <= most_transposes
    assert ops["Attention"] == attentions
