"""A model as a step of Ray Data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Context, Error
from .worker import ModelSource, load

Batch = Mapping[str, NDArray[Any]]


class Predictor:
    """A class for `Dataset.map_batches`, which replaces the input columns by the model's outputs.

    `inputs` gives an input its column, or a list of columns to set side by side. Any other input
    takes the column of its own name. `outputs` picks the outputs, and as a dict also names their
    columns. Further keywords are those of `infer.Model`.
    """

    def __init__(
        self,
        model: ModelSource,
        *,
        inputs: Mapping[str, str | Sequence[str]] | None = None,
        outputs: Mapping[str, str] | Sequence[str] | None = None,
        **model_options: Any,  # noqa: ANN401
    ) -> None:
        self.model = load(model, model_options)
        needed = [port for port in self.model.inputs if not (port.has_default or port.is_optional)]
        self._inputs = {**{port.name: port.name for port in needed}, **(inputs or {})}
        outputs = outputs or [port.name for port in self.model.outputs]
        self._outputs = (
            outputs if isinstance(outputs, Mapping) else {name: name for name in outputs}
        )
        self._context = Context(self.model)

    def __call__(self, batch: Batch) -> dict[str, Any]:
        rows = len(next(iter(batch.values())))
        kept: dict[str, Any] = dict(batch)

        def take(column: str) -> NDArray[Any]:
            if column not in batch:
                raise Error(
                    f'the data has no column "{column}"; its columns are: {", ".join(batch)}'
                )
            kept.pop(column, None)
            return _dense(column, batch[column])

        feed = {
            name: take(source) if isinstance(source, str) else np.column_stack([*map(take, source)])
            for name, source in self._inputs.items()
        }
        for name, value in self._context.run(feed, list(self._outputs)).items():
            column = self._outputs[name]
            if column in kept:
                raise Error(f'output "{name}" would replace the column "{column}": give it another')
            found = (len(value),) if isinstance(value, list) else np.shape(value)
            if found[:1] != (rows,):
                raise Error(f'output "{name}" has the shape {found}, for a batch of {rows} rows')
            kept[column] = value
        return kept


def _dense(name: str, column: NDArray[Any]) -> NDArray[Any]:
    """Ray gives a column of lists as an array of arrays."""
    if column.dtype != object or not all(isinstance(row, np.ndarray | list) for row in column):
        return column
    if len({np.shape(row) for row in column}) != 1:
        raise Error(f'the rows of column "{name}" differ in shape: pad them, or use batch_size=1')
    return np.stack(list(column))
