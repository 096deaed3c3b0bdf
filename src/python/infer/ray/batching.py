"""Running several requests as one, by joining their tensors along the first axis."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from .._core import Error
from .protocol import Inference, Tensors

Run = Callable[[Tensors, list[str]], Tensors]


@dataclass(frozen=True)
class Answer:
    outputs: Tensors
    requests_in_run: int


def run_batch(run: Run, requests: Sequence[Inference]) -> list[Answer | Error]:
    """Each request gets its own rows, or an error that it alone caused."""
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, request in enumerate(requests):
        groups[_kind_of(request) or index].append(index)

    answers: dict[int, Answer] = {}
    for indices in groups.values():
        if len(indices) > 1:
            with suppress(Error, ValueError):
                joined = _run_joined(run, [requests[index] for index in indices])
                answers.update(zip(indices, joined, strict=True))
    return [answers.get(index) or _run_alone(run, item) for index, item in enumerate(requests)]


def _kind_of(request: Inference) -> Hashable | None:
    """Equal for requests that can be joined. None if the inputs have no first axis in common."""
    first_axes = {array.shape[:1] for array in request.inputs.values()}
    if len(first_axes) != 1 or first_axes == {()}:
        return None
    inputs = frozenset((name, x.dtype, x.shape[1:]) for name, x in request.inputs.items())
    return inputs, frozenset(request.outputs)


def _run_joined(run: Run, requests: list[Inference]) -> list[Answer]:
    first = requests[0]
    inputs = {
        name: np.concatenate([item.inputs[name] for item in requests]) for name in first.inputs
    }
    outputs = run(inputs, list(first.outputs))
    ends = np.cumsum([len(next(iter(item.inputs.values()))) for item in requests]).tolist()
    if any(array.shape[:1] != (ends[-1],) for array in outputs.values()):
        raise Error("an output does not have a row for each row of the inputs")
    return [
        Answer({name: array[start:end] for name, array in outputs.items()}, len(requests))
        for start, end in zip([0, *ends], ends, strict=False)
    ]


def _run_alone(run: Run, request: Inference) -> Answer | Error:
    try:
        return Answer(run(request.inputs, list(request.outputs)), 1)
    except Error as error:
        return error
    except ValueError as error:  # Such as a name that is not Unicode.
        return Error(str(error))
