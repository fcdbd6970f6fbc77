"""Synthetic words: choose a text and a font, typeset, warp, paint."""

from .synthesiser import LAYOUTS, Synthesiser, read_words

__all__ = ["LAYOUTS", "Synthesiser", "read_words"]
