"""Run each case of the folder in $INFER_CASES, and compare with ONNX Runtime's saved outputs."""

import json
import os
from pathlib import Path

import infer
import numpy as np
import onnx
import pytest
from peer import read_tensors
from race import data_sets, relative_error

CASES = sorted(path.parent for path in Path(os.environ["INFER_CASES"]).glob("*/case.json"))
assert CASES, "no case has been built"


def error_of(got: np.ndarray | list[dict], file: Path) -> float:
    if isinstance(got, np.ndarray):
        return relative_error(got, onnx.numpy_helper.to_array(onnx.load_tensor(file)))
    want = onnx.numpy_helper.to_list(onnx.SequenceProto.FromString(file.read_bytes()))
    assert [set(row) for row in got] == [set(map(text, row)) for row in want]
    pairs = [(a[text(key)], b[key]) for a, b in zip(got, want, strict=True) for key in b]
    return relative_error(*np.array(pairs, np.float32).T)


def text(key: bytes | int) -> str | int:
    return key.decode() if isinstance(key, bytes) else key


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_agrees_with_onnx_runtime(case: Path) -> None:
    tolerance = json.loads((case / "case.json").read_text())["tolerance"]
    context = infer.Context(infer.Model(case / "model.onnx"))
    assert data_sets(case)
    for folder in data_sets(case):
        outputs = context.run(read_tensors(folder, "input"))
        for index, (name, got) in enumerate(outputs.items()):
            error = error_of(got, folder / f"output_{index}.pb")
            assert error < tolerance, f"{name} on {folder.name}"
