"""Register cases, and build them with ONNX Runtime's outputs as the expected ones.

Each case is written in the ONNX model zoo's layout: model.onnx beside
test_data_set_N/{input,output}_K.pb. Cases that already exist are kept.
"""

import argparse
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime as ort

Feed = dict[str, np.ndarray]
Builder = Callable[[Path], list[Feed]]

CASES: dict[str, tuple[Builder, float]] = {}
rng = np.random.default_rng(0)


def case(tolerance: float = 1e-3, name: str = "") -> Callable[[Builder], Builder]:
    """Register a builder, which writes the model to its argument and returns the inputs.

    The tolerance bounds `relative_error` in bench/race.py.
    """

    def register(builder: Builder) -> Builder:
        CASES[name or builder.__name__] = (builder, tolerance)
        return builder

    return register


def sibling(model: Path, name: str) -> Path:
    """The model file of another case, built first if need be."""
    build(model.parent.parent, name)
    return model.parent.parent / name / "model.onnx"


def reference_session(model: Path) -> ort.InferenceSession:
    """ONNX Runtime with no rewrites, and with its exact int8 kernels."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.log_severity_level = 3
    return ort.InferenceSession(str(model), options)


def write_data_set(folder: Path, inputs: Feed, outputs: Feed) -> None:
    folder.mkdir()
    for kind, values in (("input", inputs), ("output", outputs)):
        for index, (name, value) in enumerate(values.items()):
            message = (
                onnx.numpy_helper.from_list(value, name)
                if isinstance(value, list)
                else onnx.numpy_helper.from_array(value, name)
            )
            (folder / f"{kind}_{index}.pb").write_bytes(message.SerializeToString())


def build(root: Path, name: str) -> None:
    folder = root / name
    if (folder / "case.json").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    builder, tolerance = CASES[name]
    rng.bit_generator.state = np.random.default_rng(0).bit_generator.state
    feeds = builder(folder / "model.onnx")
    session = reference_session(folder / "model.onnx")
    output_names = [output.name for output in session.get_outputs()]
    for index, feed in enumerate(feeds):
        inputs = {i.name: feed[i.name] for i in session.get_inputs()}
        outputs = dict(zip(output_names, session.run(None, inputs), strict=True))
        write_data_set(folder / f"test_data_set_{index}", inputs, outputs)
    dims = {  # The named dimensions' sizes in the first data set.
        dim: size
        for i in session.get_inputs()
        for dim, size in zip(i.shape, feeds[0][i.name].shape, strict=False)
        if isinstance(dim, str)
    }
    (folder / "case.json").write_text(json.dumps({"tolerance": tolerance, "dims": dims}))
    print("built", name, flush=True)


def main(description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", help=f"default: all of {', '.join(CASES)}")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    for name in args.cases or CASES:
        build(args.folder, name)
