"""Runs ONNX models, with NumPy arrays in and out."""

from ._core import *  # noqa: F403
from ._core import __version__ as __version__
from .session import *  # noqa: F403


def _remake(function: str, *arguments: object) -> object:
    """Unpickles a derived model, since a compiled function cannot be pickled itself."""
    return globals()[function](*arguments)


# Tracebacks and pickles name a class by its module.
for _value in list(globals().values()):
    if isinstance(_value, type) and _value.__module__ == f"{__name__}._core":
        _value.__module__ = __name__
