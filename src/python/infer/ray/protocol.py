"""The messages of the Open Inference Protocol over HTTP, with its extension for binary tensors."""

import io
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from .._core import Error, Port, UnsupportedError

Json = dict[str, Any]
Tensors = dict[str, NDArray[Any]]
T = TypeVar("T")

JSON_LENGTH = "Inference-Header-Content-Length"

_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    "BYTES": np.dtype(object),
    "BF16": np.dtype(ml_dtypes.bfloat16),
    **{f"FP{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"INT{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
_DATATYPES = {dtype: name for name, dtype in _DTYPES.items()}
# What JSON may hold for each kind of dtype. The rest are floats.
_LITERALS: dict[str, set[type]] = {"b": {bool}, "O": {str}, "i": {int}, "u": {int}}
# To ignore one of these would answer another question than the client asked.
_UNSUPPORTED_PARAMETERS = {"classification", "sequence_id", "shared_memory_region"}
_MOST_AXES = 16
_LENGTH_BYTES = 4


@dataclass(frozen=True)
class Inference:
    """What a client asks for."""

    id: str
    inputs: Tensors
    outputs: dict[str, bool]
    """For each output that is wanted, whether to send it as binary."""


def describe(port: Port) -> Json:
    if port.dtype is None or port.dtype not in _DATATYPES:
        raise UnsupportedError(f'the protocol has no type for "{port.name}", a {port.type}')
    axes = [None] if port.shape is None else port.shape
    shape = [size if isinstance(size, int) else -1 for size in axes]
    return {"name": port.name, "datatype": _DATATYPES[port.dtype], "shape": shape}


def decode(body: bytes, json_length: str | None, served_outputs: list[str]) -> Inference:
    stream = io.BytesIO(body)
    try:
        length = len(body) if json_length is None else int(json_length)
        request = json.loads(_read(stream, length))
    except (ValueError, RecursionError) as error:
        raise Error(f"the request does not start with JSON of its stated length: {error}") from None

    inputs: Tensors = {}
    for entry in _field(request, "inputs", list):
        name = _field(entry, "name", str)
        if name in inputs:
            raise Error(f'input "{name}" is given twice')
        try:
            inputs[name] = _decode_tensor(entry, stream)
        except (Error, ValueError, ArithmeticError) as error:
            raise Error(f'input "{name}": {error}') from None
    if stream.read(1):
        raise Error("the request holds more binary data than its inputs declare")

    all_binary = _field(_parameters(request), "binary_data_output", bool, False)
    outputs = {
        _field(entry, "name", str): _field(_parameters(entry), "binary_data", bool, all_binary)
        for entry in _field(request, "outputs", list, [])
    } or dict.fromkeys(served_outputs, all_binary)
    for name in outputs.keys() - served_outputs:
        raise Error(f'the model has no output "{name}"; it has: {", ".join(served_outputs)}')
    return Inference(_field(request, "id", str, ""), inputs, outputs)


def encode(inference: Inference, results: Tensors, header: Json) -> tuple[bytes, list[bytes]]:
    """The response's JSON, which starts as `header`, and the binary tensors that follow it."""
    entries, blobs = [], []
    for name, is_binary in inference.outputs.items():
        array = results[name]
        entry: Json = {"name": name, "datatype": _DATATYPES[array.dtype], "shape": array.shape}
        if is_binary:
            blobs.append(_pack_strings(array) if array.dtype == object else array.tobytes())
            entry["parameters"] = {"binary_data_size": len(blobs[-1])}
        else:
            entry["data"] = array.ravel().tolist()
        entries.append(entry)
    identity = {"id": inference.id} if inference.id else {}
    return json.dumps(header | identity | {"outputs": entries}).encode(), blobs


def _field(entry: object, key: str, kind: type[T], default: T | None = None) -> T:
    if not isinstance(entry, dict):
        raise Error(f'an object with "{key}" is needed, not a {type(entry).__name__}')
    value = default if entry.get(key) is None else entry[key]
    if type(value) is not kind:
        raise Error(f'"{key}" must be given, as a {kind.__name__}')
    return value


def _parameters(entry: object) -> Json:
    parameters: Json = _field(entry, "parameters", dict, {})
    for name in parameters.keys() & _UNSUPPORTED_PARAMETERS:
        raise Error(f'the parameter "{name}" is not supported')
    return parameters


def _read(stream: io.BytesIO, size: int) -> bytes:
    left = len(stream.getvalue()) - stream.tell()
    if not 0 <= size <= left:
        raise Error(f"{size} bytes are declared, where {left} are left")
    return stream.read(size)


def _decode_tensor(entry: Json, stream: io.BytesIO) -> NDArray[Any]:
    datatype, shape = _field(entry, "datatype", str), _field(entry, "shape", list)
    if datatype not in _DTYPES:
        raise Error(f'"{datatype}" is none of {", ".join(_DTYPES)}')
    if len(shape) > _MOST_AXES or not all(type(size) is int and size >= 0 for size in shape):
        raise Error(f"its shape must be at most {_MOST_AXES} sizes, none of them negative")
    parameters = _parameters(entry)
    if "binary_data_size" in parameters:
        blob = _read(stream, _field(parameters, "binary_data_size", int))
        values = _from_binary(blob, datatype)
    else:
        values = _from_json(_field(entry, "data", list), datatype)
    if values.size != math.prod(shape):
        raise Error(f"it has {values.size} elements, which is not the shape {shape}")
    return values.reshape(shape)


def _from_json(data: list[Any], datatype: str) -> NDArray[Any]:
    dtype, values = _DTYPES[datatype], np.array(data, object).ravel()
    for found in set(map(type, values)) - _LITERALS.get(dtype.kind, {int, float}):
        raise Error(f"{datatype} data cannot hold a {found.__name__}")
    with np.errstate(over="raise"):
        return np.array(values.tolist(), dtype)


def _from_binary(blob: bytes, datatype: str) -> NDArray[Any]:
    if datatype == "BYTES":
        return np.array(list(_unpack_strings(blob)), object)
    if datatype == "BOOL":
        return np.frombuffer(blob, np.uint8).astype(bool)
    return np.frombuffer(blob, _DTYPES[datatype])


def _unpack_strings(blob: bytes) -> Iterator[bytes]:
    stream = io.BytesIO(blob)
    while stream.tell() < len(blob):
        yield _read(stream, int.from_bytes(_read(stream, _LENGTH_BYTES), "little"))


def _pack_strings(array: NDArray[Any]) -> bytes:
    texts = (text.encode(errors="surrogateescape") for text in array.flat)
    return b"".join(len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in texts)
