"""The server's messages and batching, without a server."""

import json

import infer
import ml_dtypes
import numpy as np
import pytest
import tritonclient.http as triton
from graphs import assert_close, context_for, floats
from infer.ray import protocol
from infer.ray.batching import run_batch
from tritonclient.utils import np_to_triton_dtype


def echoed(array: np.ndarray, *, binary: bool) -> np.ndarray:
    tensor = triton.InferInput("x", array.shape, np_to_triton_dtype(array.dtype))
    body, length = triton.InferenceServerClient.generate_request_body(
        [tensor.set_data_from_numpy(array, binary)], [triton.InferRequestedOutput("y", binary)]
    )
    request = protocol.decode(body, length and str(length), ["y"])
    context = context_for(
        f"g ({ONNX_TYPES[array.dtype.name]}[a, b] x) => (y) {{ y = Identity(x) }}"
    )
    text, blobs = protocol.encode(request, context.run(request.inputs), {})
    response = b"".join([text, *blobs])
    return triton.InferenceServerClient.parse_response_body(
        response, header_length=len(text)
    ).as_numpy("y")


ONNX_TYPES = {
    **{
        name: name
        for name in ("bool", "int8", "uint8", "int32", "int64", "uint64", "float16", "bfloat16")
    },
    **{"float32": "float", "float64": "double", "object": "string"},
}


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    "dtype", [name for name in ONNX_TYPES if name not in ("bfloat16", "object")]
)
def test_numbers_go_in_and_come_out(dtype: str, binary: bool) -> None:
    grid = np.array([[0, 1, 2], [-1, 100, 7]]).astype(dtype)
    for array in (grid, grid[:0]):
        assert_close(echoed(array, binary=binary), array, dtype)


def test_strings_and_other_odd_values_go_in_and_come_out() -> None:
    texts = [[b"", "é".encode(), b"\xff\0"]]
    assert echoed(np.array(texts, object), binary=True).tolist() == texts
    assert echoed(np.array([["a", "é"]], object), binary=False).tolist() == [["a", "é"]]
    assert echoed(np.array([[1.5]], ml_dtypes.bfloat16), binary=True).tolist() == [[1.5]]
    assert_close(echoed(floats([[np.nan, -np.inf]]), binary=True), [[np.nan, -np.inf]])


def body_with(**fields: object) -> dict[str, object]:
    return {"inputs": [{"name": "x", "datatype": "INT8", "shape": [2], "data": [1, 2]} | fields]}


def binary(size: object, datatype: str = "INT8") -> dict[str, object]:
    return body_with(datatype=datatype, parameters={"binary_data_size": size})


@pytest.mark.parametrize(
    ("header", "tail", "message"),
    [
        ([], b"", 'an object with "inputs" is needed'),
        ({}, b"", '"inputs" must be given'),
        ({"inputs": body_with()["inputs"] * 2}, b"", "given twice"),
        (body_with() | {"outputs": [{"name": "w"}]}, b"", 'no output "w"'),
        (body_with() | {"parameters": {"sequence_id": 3}}, b"", '"sequence_id" is not supported'),
        (body_with(datatype="FLOAT"), b"", '"FLOAT" is none of'),
        (body_with(shape=[-1]), b"", "none of them negative"),
        (body_with(shape=[1 << 40]), b"", "has 2 elements"),
        (body_with(shape=[0, 1 << 70], data=[]), b"", 'input "x"'),
        (body_with(data=[1, 2.5]), b"", "cannot hold a float"),
        (body_with(data=[1, None]), b"", "cannot hold a NoneType"),
        (body_with(data=[[1], [2, 3]]), b"", "cannot hold a list"),
        (body_with(data=[1, 300]), b"", "out of bounds"),
        (body_with(datatype="FP32", data=[1, 1e300]), b"", "overflow"),
        (binary(3), b"12", "3 bytes are declared, where 2 are left"),
        (binary(-1), b"12", "-1 bytes are declared"),
        (binary(2), b"123", "more binary data"),
        (binary(3, "FP32"), b"123", "multiple of element size"),
        (binary(5, "BYTES"), b"\x09\0\0\0a", "9 bytes are declared"),
    ],
)
def test_a_bad_request_is_told_why(header: object, tail: bytes, message: str) -> None:
    text = json.dumps(header).encode()
    with pytest.raises(infer.Error, match=message):
        protocol.decode(text + tail, str(len(text)), ["y"])


@pytest.mark.parametrize(
    ("body", "length"),
    [(b"{", None), (b"\xff", None), (b"{}", "two"), (b"[" * 99999, None)],
    ids=range(4),
)
def test_what_is_not_json_is_refused(body: bytes, length: str | None) -> None:
    with pytest.raises(infer.Error, match="does not start with JSON"):
        protocol.decode(body, length, ["y"])


def test_only_requests_that_fit_together_are_joined() -> None:
    context = context_for("""g (int64[n, m] x) => (float[n, m] y, int64[1, 1] all)
        <float[3] table = {10, 20, 30}> { y = Gather(table, x) all = ReduceSum(x) }""")

    def answers(output: str, *inputs: object) -> list[object]:
        requests = [protocol.Inference("", {"x": np.array(x)}, {output: True}) for x in inputs]
        return [
            "error"
            if isinstance(answer, infer.Error)
            else (answer.outputs[output].tolist(), answer.requests_in_run)
            for answer in run_batch(context.run, requests)
        ]

    assert answers("y", [[0]], [[1, 1]], [[2], [1]]) == [
        ([[10]], 2),
        ([[20, 20]], 1),
        ([[30], [20]], 2),
    ]
    assert answers("y", [[0]], [[9]], 1) == [([[10]], 1), "error", "error"]
    nothing = np.empty((1 << 59, 0), np.int64)
    vast = [protocol.Inference("", {"x": nothing}, {"all": True})] * 4
    misnamed = protocol.Inference("", {"\ud800": nothing}, {"y": True})
    *results, error = run_batch(context.run, [*vast, misnamed])
    assert [answer.requests_in_run for answer in results] == [1] * 4
    assert isinstance(error, infer.Error)
    assert answers("all", [[1]], [[2]]) == [([[1]], 1), ([[2]], 1)]
