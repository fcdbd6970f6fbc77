"""Synthetic pages, screens and signs with exact words and lines, and things that are not text."""

from .supplies import FONT_KINDS
from .synthesiser import KINDS, PageSynthesiser

__all__ = ["FONT_KINDS", "KINDS", "PageSynthesiser"]
