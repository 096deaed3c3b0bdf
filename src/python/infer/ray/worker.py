"""Loading a model in one of Ray's workers."""

import os
from typing import Any

import ray

from .._core import Model

ModelSource = str | bytes | os.PathLike[str]


def load(source: ModelSource, options: dict[str, Any]) -> Model:
    return Model(source, **({"threads": _granted_threads()} | options))


def _granted_threads() -> int:
    """Ray confines no worker to its CPUs, so without this each would use the whole machine."""
    if not ray.is_initialized() or ray.get_runtime_context().worker.mode != ray.WORKER_MODE:
        return 0
    return max(int(ray.get_runtime_context().get_assigned_resources().get("CPU", 0)), 1)
