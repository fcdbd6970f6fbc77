"""Synthetic words: choose a text and a font, typeset, warp, paint."""

from .datasets import synthetic_records
from .scenes import SceneSynthesiser
from .synthesiser import LAYOUTS, Synthesiser, read_words

__all__ = ["LAYOUTS", "SceneSynthesiser", "Synthesiser", "read_words", "synthetic_records"]
