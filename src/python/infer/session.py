"""ONNX Runtime's common calls, for programs that were written against them."""

import enum
import os
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from ._core import CancelledError, Context, Device, Error, Model, Port, list_devices

__all__ = [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "get_available_providers",
]

Provider = str | tuple[str, Mapping[str, Any]]

_CPU = "CPUExecutionProvider"
_CUDA = "CUDAExecutionProvider"
# ONNX's names for the types that NumPy calls otherwise.
_TYPE_NAMES = {
    "float32": "float",
    "float64": "double",
    "object": "string",
    "float8_e8m0fnu": "float8e8m0",
    "float4_e2m1fn": "float4e2m1",
}


class GraphOptimizationLevel(enum.IntEnum):
    """The first level runs the graph as it is written. The others are all the same."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    """Only the first two have an effect. The others tune parts that infer does not have."""

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    log_severity_level: int = -1
    enable_profiling: bool = False
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


class RunOptions:
    """Setting `terminate` cancels the runs that were given these options, and any later ones."""

    def __init__(self) -> None:
        self._terminate = False
        self._threads: dict[Context, int] = {}

    @property
    def terminate(self) -> bool:
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._terminate = value
        for context, thread in self._threads.copy().items() if value else ():
            context.cancel()
            # A run that is only about to start misses the request.
            while context in self._threads and thread != threading.get_ident():
                time.sleep(0.001)
                context.cancel()

    def _run(self, context: Context, inputs: dict[str, Any], names: list[str]) -> dict[str, Any]:
        self._threads[context] = threading.get_ident()
        try:
            if self._terminate:
                raise CancelledError("the run was cancelled")
            return context.run(inputs, names)
        finally:
            del self._threads[context]


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def get_available_providers() -> list[str]:
    has_cuda = any(backend.name == "cuda" and backend.devices for backend in list_devices())
    return [_CUDA, _CPU] if has_cuda else [_CPU]


class InferenceSession:
    """A model that any number of threads may run at once, as in ONNX Runtime.

    `sess_options` may also be ONNX Runtime's own. Further keywords are those of `Model`.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **model_options: Any,  # noqa: ANN401
    ) -> None:
        options = sess_options or SessionOptions()
        for name in ("enable_profiling", "optimized_model_filepath"):
            if getattr(options, name):
                warnings.warn(f"infer ignores {name}, and writes no file", stacklevel=2)
        self._provider, device = _choose(providers or (), provider_options or ())
        chosen: dict[str, Any] = {
            "device": device,
            "threads": max(options.intra_op_num_threads, 0),
            "optimize": int(options.graph_optimization_level) > 0,
        }
        self.model = Model(path_or_bytes, **(chosen | model_options))
        self._idle: list[Context] = []

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The outputs of these names, in their order; or else all, in the model's."""
        try:
            context = self._idle.pop()
        except IndexError:
            context = Context(self.model)
        inputs, names = {**input_feed}, [*(output_names or ())]
        if isinstance(run_options, RunOptions):
            outputs = run_options._run(context, inputs, names)
        else:
            outputs = context.run(inputs, names)
        # A request to cancel may still be on its way to this context.
        if run_options is None or not run_options.terminate:
            self._idle.append(context)
        return [outputs[name] for name in names] if names else [*outputs.values()]

    def get_inputs(self) -> list[NodeArg]:
        return [_describe(port) for port in self.model.inputs if not port.has_default]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [_describe(port) for port in self.model.inputs if port.has_default]

    def get_outputs(self) -> list[NodeArg]:
        return [_describe(port) for port in self.model.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        metadata = self.model.metadata
        return ModelMetadata(
            producer_name=metadata.producer,
            graph_name=metadata.name,
            domain=metadata.domain,
            description=metadata.description,
            graph_description=metadata.graph_description,
            version=metadata.model_version,
            custom_metadata_map=metadata.properties,
        )

    def get_providers(self) -> list[str]:
        return list(dict.fromkeys([self._provider, _CPU]))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}


def _choose(providers: Sequence[Provider], options: Sequence[Mapping[str, Any]]) -> tuple[str, str]:
    """The first of these providers that is present, and its device."""
    for provider, given in zip_longest(providers, options[: len(providers)]):
        name, settings = (provider, given or {}) if isinstance(provider, str) else provider
        if name == _CPU:
            break
        problem = "infer has no such provider"
        if name == _CUDA:
            try:
                return name, Device.get(f"cuda:{settings.get('device_id', 0)}").key
            except Error as error:
                problem = str(error)
        warnings.warn(f"{name} is skipped: {problem}", stacklevel=3)
    return _CPU, "cpu"


def _describe(port: Port) -> NodeArg:
    return NodeArg(port.name, _type_of(port), list(port.shape or ()))


def _type_of(port: Port) -> str:
    """Such as "tensor(float)" or "seq(map(int64,tensor(float)))"."""
    match port.items:
        case [item]:
            text = f"seq({_type_of(item)})"
        case [keys, values]:
            text = f"map({_element_of(keys)},{_type_of(values)})"
        case _:
            text = f"tensor({_element_of(port)})"
    return f"optional({text})" if port.is_optional else text


def _element_of(port: Port) -> str:
    name = str(port.dtype)
    return _TYPE_NAMES.get(name, name.replace("_", ""))
