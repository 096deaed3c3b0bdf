"""The examples in the manual that need a cluster."""

import re
from pathlib import Path

import pytest


@pytest.mark.usefixtures("cluster")
def test_the_examples_run() -> None:
    page = Path("docs/deployment.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert len(blocks) >= 3
    exec("".join(blocks), {})
