"""Reading and restoring images with trained models."""

from .model import Model
from .results import Result, Word

__all__ = ["Model", "Result", "Word"]
