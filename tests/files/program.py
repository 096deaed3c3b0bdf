"""Runs the `infer` command on models that give their inputs back."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx

PROGRAM = os.environ["INFER_PROGRAM"]
HEADER = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>'


def model(graph: str) -> str:
    onnx.save(onnx.parser.parse_model(f"{HEADER} g {graph}"), "model.onnx")
    return "model.onnx"


def echo(*ports: str) -> str:
    """For ports such as "float[n, 2] x", a model whose output "x_out" is that input."""
    names = [port.split()[-1] for port in ports]
    nodes = " ".join(f"{name}_out = Identity({name})" for name in names)
    return model(f"({', '.join(ports)}) => ({'_out, '.join(ports)}_out) {{ {nodes} }}")


def infer(*arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [PROGRAM, *arguments], capture_output=True, text=True, env={}, check=False
    )
    assert done.returncode == status, done.stderr
    return done


def seen(ports: str | list[str], file: str, *options: str) -> tuple[list[np.ndarray], str]:
    """What a model with these ports gets from a file, and the notes."""
    path = echo(ports) if isinstance(ports, str) else echo(*ports)
    done = infer("run", path, "--input", file, "--save-outputs", "seen.npz", *options)
    with np.load("seen.npz") as outputs:
        return list(outputs.values()), done.stderr


def refusal(ports: str | list[str], file: str, *options: str) -> str:
    path = echo(ports) if isinstance(ports, str) else echo(*ports)
    done = infer("run", path, "--input", file, *options, status=1)
    assert done.stdout == ""
    return done.stderr


def write(name: str, content: object) -> str:
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def npy(array: object, name: str = "x.npy") -> str:
    np.save(name, array)
    return name
