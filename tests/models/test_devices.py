"""Run real models on each device but the CPU, with all their tensor arithmetic there."""

import json
import os
import subprocess
from pathlib import Path

import infer
import pytest

BIN = Path(infer.__file__).parent / "bin"
KEYS = [device.key for backend in infer.list_devices()[1:] for device in backend.devices]


@pytest.mark.parametrize("name", ["resnet18", "minilm", "smollm2_decode", "silero_vad"])
@pytest.mark.parametrize("device", KEYS)
def test_runs_wholly_on_the_device(device: str, name: str, tmp_path: Path) -> None:
    case = Path(os.environ["INFER_CASES"]) / name

    def command(verb: str, data_set: Path, *options: str | Path) -> bytes:
        words = [verb, case / "model.onnx", "--data-set", data_set, "--device", device, *options]
        environment = os.environ | {"INFER_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([BIN / "infer", *words], env=environment)

    for data_set in case.glob("test_data_set_*"):
        command("run", data_set, "--expect", data_set, "--rtol", "1e-3", "--atol", "1e-3")
    steps = json.loads(command("inspect", case / "test_data_set_0", "--optimized", "--json"))[
        "steps"
    ]
    assert [step for step in steps if step["is_on_host"] and "float" in step["result"]] == []

    if (BIN / "compile_for_cuda").exists():
        subprocess.run([BIN / "compile_for_cuda", tmp_path], check=True)
