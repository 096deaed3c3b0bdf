"""Models on a Ray cluster: a predictor for Ray Data, and a deployment for Ray Serve."""

from .predictor import Predictor
from .server import deployment, serve

__all__ = ["Predictor", "deployment", "serve"]
