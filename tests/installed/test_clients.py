"""Programs written for ONNX Runtime give the same results with only the session class swapped."""

from pathlib import Path

import clients
import numpy as np
import pytest

[VOICE] = Path("voices").absolute().rglob("*.onnx")


# ONNX Runtime's scores for magika are 1.4e-3 from those in float64, where infer's are 1e-6.
@pytest.mark.parametrize(
    ("name", "atol"), [("rapidocr", 1e-3), ("magika", 5e-3), ("piper-tts", 1e-3)]
)
def test_the_results_are_the_same(name: str, atol: float) -> None:
    start = clients.clients(VOICE)[name]
    want, got = start()(), clients.on_infer(start)()
    assert got.words == want.words
    assert len(set(got.words)) >= len(clients.LINES)
    np.testing.assert_allclose(got.numbers, want.numbers, rtol=0, atol=atol)
