"""Runs ONNX models, with NumPy arrays in and out."""

from ._core import *  # noqa: F403
from ._core import __version__ as __version__
from .session import *  # noqa: F403

# Tracebacks and pickles name a class by its module.
for _value in list(globals().values()):
    if isinstance(_value, type) and _value.__module__ == f"{__name__}._core":
        _value.__module__ = __name__
