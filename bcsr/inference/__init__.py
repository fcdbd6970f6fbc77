"""Reading and restoring images with trained models."""

from .model import Model
from .results import Line, Result, Word

__all__ = ["Line", "Model", "Result", "Word"]
