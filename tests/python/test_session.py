"""`InferenceSession`. tests/installed sets it beside ONNX Runtime's."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import infer
import numpy as np
import onnx
import pytest
from graphs import ENDLESS, assert_close, floats, model_bytes

SCALED = model_bytes("""g (float[rows, ?] x, float scale) => (float[rows, ?] y, float[rows, ?] z)
    <float scale = {2}> { y = Mul(x, scale) z = Neg(x) }""")


def test_gives_outputs_in_the_order_asked() -> None:
    session, feed = infer.InferenceSession(SCALED), {"x": [[1]]}
    for names, want in [(None, [2, -1]), ([], [2, -1]), (["z", "y", "z"], [-1, 2, -1])]:
        assert [output.item() for output in session.run(names, feed)] == want
    assert_close(session.run(["y"], feed | {"scale": np.float32(5)})[0], [[5]])
    with pytest.raises(infer.Error, match='no output "w"'):
        session.run(["w"], feed)
    assert_close(pickle.loads(pickle.dumps(session)).run(["y"], feed)[0], [[2]])


def test_describes_the_model() -> None:
    proto = onnx.load_from_string(SCALED)
    proto.domain, proto.doc_string, proto.graph.doc_string = "org.example", "model", "graph"
    proto.producer_name, proto.model_version = "maker", 7
    onnx.helper.set_model_props(proto, {"key": "value"})
    session = infer.InferenceSession(proto.SerializeToString())
    assert session.get_inputs() == [infer.NodeArg("x", "tensor(float)", ["rows", None])]
    assert session.get_overridable_initializers() == [infer.NodeArg("scale", "tensor(float)", [])]
    assert [output.name for output in session.get_outputs()] == ["y", "z"]
    assert session.get_modelmeta() == infer.ModelMetadata(
        "maker", "g", "org.example", "model", "graph", 7, {"key": "value"}
    )


@pytest.mark.parametrize(
    ("declared", "name"),
    [
        ("double[1]", "tensor(double)"),
        ("string[1]", "tensor(string)"),
        ("float8e4m3fn[1]", "tensor(float8e4m3fn)"),
        ("seq(map(int64, float))", "seq(map(int64,tensor(float)))"),
        ("optional(seq(bool[1]))", "optional(seq(tensor(bool)))"),
    ],
)
def test_names_types_as_onnx_does(declared: str, name: str) -> None:
    source = model_bytes(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")
    assert infer.InferenceSession(source).get_inputs()[0].type == name


def test_heeds_options_and_says_what_it_ignores() -> None:
    options = infer.SessionOptions()
    options.intra_op_num_threads = 3
    assert "3 threads" in infer.InferenceSession(SCALED, options).model.device

    def steps() -> int:
        source = model_bytes("g (float[9] x) => (float[9] y) { a = Exp(x) y = Sin(a) }")
        model = infer.InferenceSession(source, options).model
        return len(infer.inspect(model, {"x": np.ones(9, np.float32)}).steps)

    assert steps() == 1
    options.graph_optimization_level = infer.GraphOptimizationLevel.ORT_DISABLE_ALL
    assert steps() == 2

    options.enable_profiling = True
    with pytest.warns(UserWarning, match="ignores enable_profiling"):
        infer.InferenceSession(SCALED, options)
    providers = [("CoreMLExecutionProvider", {}), "CPUExecutionProvider"]
    with pytest.warns(UserWarning, match="CoreMLExecutionProvider"):
        assert infer.InferenceSession(SCALED, providers=providers).get_providers() == providers[1:]


def test_a_gpu_that_is_not_there_is_skipped_with_the_reason() -> None:
    names, options = ["CUDAExecutionProvider", "CPUExecutionProvider"], [{"device_id": 99}, {}]
    for arguments in [(names, options), (list(zip(names, options, strict=True)),)]:
        with pytest.warns(UserWarning, match="CUDAExecutionProvider is skipped: .*cuda:99"):
            session = infer.InferenceSession(SCALED, None, *arguments)
        assert session.get_providers() == names[1:]


@pytest.mark.parametrize("provider", infer.get_available_providers())
def test_each_available_provider_runs_a_model(provider: str) -> None:
    session = infer.InferenceSession(SCALED, providers=[provider])
    assert session.get_providers()[0] == provider
    assert session.model.device.startswith(provider.removesuffix("ExecutionProvider").lower())
    assert_close(session.run(["y"], {"x": [[3]]})[0], [[6]])


def test_threads_share_a_session() -> None:
    session = infer.InferenceSession(SCALED)

    def double(rows: int) -> float:
        return session.run(["y"], {"x": np.full((rows, 3000), rows, np.float32)})[0].min()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(double, range(1, 99))) == list(range(2, 198, 2))


def test_terminate_cancels_runs_until_it_is_cleared() -> None:
    endless, options = infer.InferenceSession(model_bytes(ENDLESS)), infer.RunOptions()
    threading.Timer(0.05, setattr, [options, "terminate", True]).start()
    for _ in range(2):
        with pytest.raises(infer.CancelledError):
            endless.run(None, {"x": 1.0}, options)
    options.terminate = False
    assert_close(
        infer.InferenceSession(SCALED).run(["z"], {"x": floats([[1]])}, options)[0], [[-1]]
    )
