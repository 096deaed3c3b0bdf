"""The package stands on its own, and shares a process with ONNX's other libraries."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import infer
import onnx
import onnxruntime
import pytest
from graphs import MODELS, model_bytes

PACKAGE = Path(infer.__file__).parent
# Each of these uses protobuf, ONNX's schemas or the C++ library in its own way. Ray makes its
# symbols global.
STEPS = {
    "infer": "assert infer.backend.prepare(model).run(x).y.round(2).tolist() == [[-1.0, 1.0]]",
    "onnx": "onnx.checker.check_model(model, full_check=True)",
    "onnxruntime": "onnxruntime.InferenceSession(model.SerializeToString()).run(None, {'x': x})",
    "ray": "ray.JobID.from_int(1)",
}
START = '''
import numpy as np, onnx
x = np.array([[1, 3]], np.float32)
model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
    g (float[1, 2] x) => (float[1, 2] y) { y = MeanVarianceNormalization <axes = [1]> (x) }""")
'''


def run(*command: object) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_it_is_installed_with_its_types() -> None:
    assert PACKAGE.is_relative_to(sys.prefix)
    assert infer.__version__ == importlib.metadata.version("infer")
    assert (PACKAGE / "py.typed").exists()
    assert "class Context:" in (PACKAGE / "_core.pyi").read_text()


def test_the_command_is_installed() -> None:
    command, model = Path(sys.prefix, "bin/infer"), MODELS / "digits.onnx"
    assert "probabilities" in run(command, "run", model, "--input", MODELS / "digit.npy")


def test_it_takes_only_the_c_and_cpp_runtimes_from_the_system() -> None:
    binaries = [*PACKAGE.glob("_core.*.so"), PACKAGE / "bin/infer"]
    rows = [row.split() for binary in binaries for row in run("ldd", binary).splitlines()]
    outside = {row[0].split(".")[0] for row in rows if "=>" in row and sys.prefix not in row[2]}
    assert (
        {"libc"}
        <= outside
        <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s", "libstdc++"}
    )


@pytest.mark.parametrize("order", [list(STEPS), list(STEPS)[::-1]], ids=["first", "last"])
def test_it_may_be_imported_before_or_after_its_neighbours(order: list[str]) -> None:
    imports = [f"import {name}" for name in order]
    steps = [STEPS[name] for name in order]
    run(sys.executable, "-c", "\n".join([*imports, "import infer.backend", START, *steps, *steps]))


def test_another_protobuf_cannot_stand_in_for_its_own() -> None:
    """That would happen to any symbol that a library in the global scope has too."""
    symbols = run("nm", "--dynamic", "--just-symbols", *PACKAGE.glob("lib/**/lib*.so*")).split()
    shared = [name for name in symbols if "protobuf" in name or name.startswith("dnnl_")]
    assert shared
    assert [name for name in shared if ".infer" not in name] == []


def test_a_session_describes_a_model_as_onnx_runtime_does() -> None:
    proto = onnx.load_from_string(
        model_bytes("""g (float[rows, 2] x, string[?] s, double k)
            => (seq(map(int64, float)) maps, string[?] t, double l) <double k = {2}> {
            maps = ai.onnx.ml.ZipMap <classlabels_int64s = [4, 5]> (x)
            t = Identity(s) l = Neg(k) }""")
    )
    proto.domain, proto.doc_string, proto.graph.doc_string = "org.example", "model", "graph"
    proto.producer_name, proto.model_version = "maker", 7
    onnx.helper.set_model_props(proto, {"key": "value"})

    def described(engine: object) -> list[object]:
        session = engine.InferenceSession(proto.SerializeToString(), onnxruntime.SessionOptions())
        ports = session.get_inputs(), session.get_overridable_initializers(), session.get_outputs()
        maps, text = session.run(
            ["maps", "t"], {"x": [[0.5, 2]], "s": ["é"]}, onnxruntime.RunOptions()
        )
        return [
            [[(port.name, port.type, port.shape) for port in kind] for kind in ports],
            [getattr(session.get_modelmeta(), name) for name in infer.ModelMetadata.__match_args__],
            session.get_providers(),
            maps,
            text.tolist(),
        ]

    assert described(infer) == described(onnxruntime)
