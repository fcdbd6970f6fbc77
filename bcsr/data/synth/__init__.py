"""Synthetic words: choose a text and a font, typeset, warp, paint."""

from .datasets import synthetic_records
from .lines import LineSynthesiser
from .scenes import SceneSynthesiser
from .synthesiser import LAYOUTS, PrintSynthesiser, Synthesiser, read_words

__all__ = [
    "LAYOUTS",
    "LineSynthesiser",
    "PrintSynthesiser",
    "SceneSynthesiser",
    "Synthesiser",
    "read_words",
    "synthetic_records",
]
