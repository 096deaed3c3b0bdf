"""A model as a Ray Serve deployment that speaks the Open Inference Protocol."""

# Options are handed on to Ray and to `Model`.
# ruff: noqa: ANN401

import asyncio
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import ray
import ray.serve
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from .._core import CancelledError, Context, Error, OutOfMemoryError, __version__
from . import protocol
from .batching import Answer, run_batch
from .worker import ModelSource, load

_VERSION = "1"
_STATUSES = {
    OutOfMemoryError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    CancelledError: HTTPStatus.GATEWAY_TIMEOUT,
}


def deployment(
    model: ModelSource,
    *,
    name: str | None = None,
    outputs: Sequence[str] = (),
    replicas: int = 1,
    cpus: float = 1,
    max_batch_size: int = 1,
    batch_wait: float = 0.002,
    max_request_bytes: int = 64 << 20,
    max_queued_requests: int = 256,
    timeout: float | None = 60,
    deployment_options: dict[str, Any] | None = None,
    **model_options: Any,
) -> ray.serve.Application:
    """An application for `ray.serve.run`. Further keywords are those of `infer.Model`.

    A `max_batch_size` above one promises that the model treats each row of its inputs on its own.
    """
    name = name or ("model" if isinstance(model, bytes) else Path(model).stem)
    settings = _Settings(
        name, list(outputs), max_batch_size, batch_wait, max_request_bytes, timeout
    )
    options = {
        "name": name,
        "num_replicas": replicas,
        # One batch gathers while another runs.
        "max_ongoing_requests": 2 * max_batch_size + 2,
        "max_queued_requests": max_queued_requests,
        **(deployment_options or {}),
    }
    options["ray_actor_options"] = {"num_cpus": cpus, **options.get("ray_actor_options", {})}
    source = model if isinstance(model, bytes) else Path(model).absolute()
    return ray.serve.deployment(**options)(_Replica).bind(source, settings, model_options)


def serve(model: ModelSource, *, host: str = "127.0.0.1", port: int = 8000, **options: Any) -> None:
    """Starts Ray Serve at this address, and returns once `deployment(model, **options)` answers."""
    # Ray would start a cluster of its own accord, with its ports open to the network.
    if not ray.is_initialized():
        raise Error("there is no Ray cluster to serve from: call ray.init() first")
    ray.serve.start(http_options={"host": host, "port": port})
    ray.serve.run(deployment(model, **options))


@dataclass(frozen=True)
class _Settings:
    name: str
    outputs: list[str]
    max_batch_size: int
    batch_wait: float
    max_request_bytes: int
    timeout: float | None


class _HttpError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Replica:
    def __init__(self, source: ModelSource, settings: _Settings, options: dict[str, Any]) -> None:
        model = load(source, options)
        ports = {port.name: port for port in model.outputs}
        self._settings = settings
        self._outputs = settings.outputs or list(ports)
        for name in set(self._outputs) - ports.keys():
            raise Error(f'the model has no output "{name}"; it has: {", ".join(ports)}')
        self._metadata = {
            "name": settings.name,
            "versions": [_VERSION],
            "platform": "onnx_onnxv1",
            "inputs": [protocol.describe(port) for port in model.inputs if not port.has_default],
            "outputs": [protocol.describe(ports[name]) for name in self._outputs],
            "parameters": {"device": model.device},
        }
        self._context = Context(model)
        self._run_batch.set_max_batch_size(settings.max_batch_size)
        self._run_batch.set_batch_wait_timeout_s(settings.batch_wait)

    async def __call__(self, request: Request) -> Response:
        try:
            return await self._route(request)
        except _HttpError as error:
            status, message = error.status, str(error)
        except Error as error:
            status, message = _STATUSES.get(type(error), HTTPStatus.BAD_REQUEST), str(error)
        # A name in the message may hold what UTF-8 cannot.
        return JSONResponse({"error": message.encode(errors="replace").decode()}, status)

    async def _route(self, request: Request) -> Response:
        path = request.scope["path"].removeprefix(request.scope["root_path"])
        match request.method, path.strip("/").split("/"):
            case "GET", ["v2"]:
                extensions = ["binary_tensor_data"]
                return JSONResponse(
                    {"name": "infer", "version": __version__, "extensions": extensions}
                )
            case "GET", ["v2", "health", "live" | "ready" as state]:
                return JSONResponse({state: True})
            case _, ["v2", "models", name, "versions", version, *action]:
                return await self._route_model(request, name, version, action)
            case _, ["v2", "models", name, *action]:
                return await self._route_model(request, name, _VERSION, action)
        raise _no_route(request)

    async def _route_model(
        self, request: Request, name: str, version: str, action: list[str]
    ) -> Response:
        if (name, version) != (self._settings.name, _VERSION):
            served = f'only version {_VERSION} of "{self._settings.name}" is served here'
            raise _HttpError(HTTPStatus.NOT_FOUND, served)
        match request.method, action:
            case "GET", []:
                return JSONResponse(self._metadata)
            case "GET", ["ready"]:
                return JSONResponse({"name": name, "ready": True})
            case "POST", ["infer"]:
                return await self._infer(request)
        raise _no_route(request)

    async def _infer(self, request: Request) -> Response:
        body = await _read_body(request, self._settings.max_request_bytes)
        inference = protocol.decode(body, request.headers.get(protocol.JSON_LENGTH), self._outputs)
        answer = await self._run_batch(inference)
        if isinstance(answer, Error):
            raise answer
        header = {
            "model_name": self._settings.name,
            "model_version": _VERSION,
            "parameters": {"requests_in_run": answer.requests_in_run},
        }
        text, blobs = protocol.encode(inference, answer.outputs, header)
        if not blobs:
            return Response(text, media_type="application/json")
        headers = {protocol.JSON_LENGTH: str(len(text))}
        return Response(
            b"".join([text, *blobs]), headers=headers, media_type="application/octet-stream"
        )

    # Ray runs one batch at a time, so one context is enough.
    @ray.serve.batch
    async def _run_batch(self, requests: list[protocol.Inference]) -> list[Answer | Error]:
        run = partial(self._context.run, timeout=self._settings.timeout)
        return await asyncio.to_thread(run_batch, run, requests)


def _no_route(request: Request) -> _HttpError:
    return _HttpError(HTTPStatus.NOT_FOUND, f"there is no {request.method} {request.scope['path']}")


async def _read_body(request: Request, limit: int) -> bytes:
    """The limit holds for what is sent, and again for what that expands to."""

    def require_fit(size: int) -> None:
        if size > limit:
            message = f"the request is larger than the limit of {limit} bytes"
            raise _HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)

    require_fit(int(request.headers.get("Content-Length", 0)))
    body = bytearray()
    async for chunk in request.stream():
        require_fit(len(body) + len(chunk))
        body += chunk

    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding == "identity":
        return bytes(body)
    if encoding not in ("gzip", "deflate"):
        raise _HttpError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f'"{encoding}" is not gzip or deflate')
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either kind of header.
    try:
        expanded = inflater.decompress(body, limit + 1)
    except zlib.error as error:
        raise Error(f"the request is not valid {encoding}: {error}") from None
    require_fit(len(expanded))
    if not inflater.eof:
        raise Error(f"the request's {encoding} stream is cut short")
    return expanded
