"""A file is written whole or not at all."""

import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from program import PROGRAM, echo, infer, npy, write

SAVING = ["npy", "npz", "safetensors", "json", "csv", "png", "jpg", "wav"]


@pytest.mark.parametrize("kind", [*SAVING, "dot", "html"])
def test_a_write_that_runs_out_of_room_leaves_the_old_file(kind: str) -> None:
    pixels = npy(np.random.default_rng(1).random((2, 300), np.float32))
    options = ["--save-outputs"] if kind in SAVING else [f"--{kind}"]
    command = [PROGRAM, "run" if kind in SAVING else "inspect", echo("float[2, n] x")]
    command += ["--input", pixels, "--sample-rate", "8000", *options, write(f"out.{kind}", "old")]
    before = set(Path().iterdir())
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        check=False,
        restore_signals=False,  # So the write fails as on a full disk, and no signal comes.
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
    )
    assert done.returncode == 1
    assert f'cannot write "out.{kind}"' in done.stderr
    assert "too large" in done.stderr
    assert Path(f"out.{kind}").read_text() == "old"
    assert set(Path().iterdir()) == before


def test_a_link_is_written_through() -> None:
    Path("link.dot").symlink_to(write("real.dot", "old"))
    infer("inspect", echo("float[2] x"), "--dot", "link.dot")
    assert Path("link.dot").is_symlink()
    assert "digraph" in Path("real.dot").read_text()


def test_a_pipe_is_written_into() -> None:
    assert "digraph" in infer("inspect", echo("float[2] x"), "--dot", "/proc/self/fd/1").stdout
