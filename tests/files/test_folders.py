import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from program import PROGRAM, echo, infer, npy, write


@pytest.fixture
def run() -> list[str]:
    """The command for a folder of two good files and a bad one."""
    Path("in").mkdir()
    npy([[1.0, 2.0]], "in/a.npy")
    write("in/b.npy", "broken")
    write("in/c.csv", "3,4\n5,6\n")
    write("in/notes.txt", "other")
    write("in/._a.npy", "hidden")
    return ["run", echo("float[n, 2] x"), "--input", "in"]


def test_a_bad_file_is_reported_and_the_rest_go_on(run: list[str]) -> None:
    done = infer(*run, "--save-outputs", "all.csv", status=1)
    assert [line for line in done.stdout.splitlines() if "in/" in line] == [
        "== in/a.npy",
        "== in/c.csv",
    ]
    for part in ("error: in/b.npy: ", '"notes.txt"', "1 of 3 files failed"):
        assert part in done.stderr
    assert Path("all.csv").read_text().splitlines() == [
        '"file","x_out[0]","x_out[1]"',
        '"in/a.npy",1.0,2.0',
        '"in/c.csv",3.0,4.0',
        '"in/c.csv",5.0,6.0',
    ]


def test_json_has_a_line_for_each_file(run: list[str]) -> None:
    a, b, c = map(json.loads, infer(*run, "--json", status=1).stdout.splitlines())
    assert a["conversions"] == ['input "x": converted from float64 to float32']
    assert (b["file"], "not a NumPy array" in b["error"]) == ("in/b.npy", True)
    assert c["outputs"][0]["values"] == [3, 4, 5, 6]


def test_each_file_is_saved_and_compared_under_its_name(run: list[str]) -> None:
    Path("in/b.npy").unlink()
    infer(*run, "--save-outputs", "out/{}.npy")
    assert np.load("out/c.npy").tolist() == [[3, 4], [5, 6]]
    infer(*run, "--expect", "out/{}.npy")
    npy(np.zeros((1, 2), np.float32), "out/a.npy")
    infer(*run, "--expect", "out/{}.npy", status=3)


def test_outputs_replace_neither_inputs_nor_each_other(run: list[str]) -> None:
    assert "it is an input" in infer(*run, "--save-outputs", "in/{}.npy", status=1).stderr
    assert np.load("in/a.npy").dtype == np.float64
    write("in/a.json", [[7, 8]])
    assert "outputs of another" in infer(*run, "--save-outputs", "{}.npy", status=1).stderr
    assert np.load("a.npy").tolist() == [[7, 8]]
    assert "{}" in infer(*run, "--save-outputs", "all.npz", status=1).stderr
    assert "it is a folder" in infer("bench", *run[1:], status=1).stderr


def test_progress_shows_on_a_terminal_and_never_in_a_pipe() -> None:
    bench = ["bench", echo("float[2] x"), "--duration", "1", "--json"]
    assert infer(*bench).stderr == ""
    screen, terminal = pty.openpty()
    printed = subprocess.check_output([PROGRAM, *bench], stderr=terminal)
    assert json.loads(printed)["data_sets"]
    os.close(terminal)
    shown = os.read(screen, 4096)
    os.close(screen)
    assert b"timing [#" in shown
    assert shown.endswith(b"\r\x1b[K")
