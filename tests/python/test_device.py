"""The Device API, on every device present."""

import infer
import numpy as np
import onnx.parser
import pytest

KEYS = [device.key for backend in infer.list_devices() for device in backend.devices]
NEGATION = onnx.parser.parse_model(
    '<ir_version: 10, opset_import: ["": 21]> g (float[N] x) => (float[N] y) { y = Neg(x) }'
).SerializeToString()


@pytest.fixture(params=KEYS)
def device(request: pytest.FixtureRequest) -> infer.Device:
    return infer.Device.get(request.param)


def test_only_find_falls_back() -> None:
    with pytest.raises(infer.UnsupportedError, match='no device "abacus"'):
        infer.Device.get("abacus")
    assert infer.Device.find("abacus").key == "cpu"
    assert "abacus" in infer.Device.find("abacus").fallback_reason


def test_tensors_are_written_read_counted_and_freed(device: infer.Device) -> None:
    device.dispose()
    x = device.filled((2, 3), 7, "int16")
    device.write(x, [1, 2], first=3)
    assert (x.dtype, x.shape) == (np.int16, (2, 3))
    assert device.read(x).tolist() == [[7, 7, 7], [1, 2, 7]]
    assert device.read(x, 2, 2).tolist() == [7, 1]
    assert device.read(x, 4).tolist() == [2, 7]
    assert (device.usage().buffers, device.usage().bytes) == (1, 12)
    assert device.holds(x)
    device.free(x)
    assert not device.holds(x)
    with pytest.raises(infer.Error, match="freed"):
        device.read(x)


def test_outputs_stay_and_come_back_as_inputs(device: infer.Device) -> None:
    context = infer.Context(infer.Model(NEGATION, device=device.key, allow_tf32=True))
    y = context.run({"x": [1, 2]}, on_device=["y"])["y"]
    target = device.empty((2,))
    assert context.run({"x": y}, into={"y": target})["y"] is target
    assert device.read(target).tolist() == [1, 2]


def test_a_loan_ends_even_on_an_exception(device: infer.Device) -> None:
    array = np.zeros(2, np.float32)
    with pytest.raises(KeyError), device.borrow(array) as (copy,):
        device.write(copy, [3, 4])
        raise KeyError
    assert array.tolist() == [3, 4]
    assert not device.holds(copy)


def test_accepts_and_compiles(device: infer.Device) -> None:
    assert device.accepts("y = Softmax <axis = 0> (x)", {"x": ("float32", (4, 5))})
    assert not device.accepts("y = NoSuchOperator(x)", {"x": ("float32", (4, 5))})
    function = device.compile("a * x + 1")
    assert function.variables == ["a", "x"]
    result = function(a=2.0, x=device.upload(np.arange(3, dtype=np.float32)))
    assert device.read(result).tolist() == [1, 3, 5]


def test_a_session_takes_cuda_if_it_is_there() -> None:
    providers = [("CUDAExecutionProvider", {"device_id": 0})]
    if "cuda:0" in KEYS:
        assert infer.InferenceSession(NEGATION, providers=providers).model.device.startswith(
            "cuda:0"
        )
    else:
        with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
            assert infer.InferenceSession(NEGATION, providers=providers).model.device.startswith(
                "cpu"
            )
