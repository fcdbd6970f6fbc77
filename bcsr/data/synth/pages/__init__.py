"""Synthetic pages, screens and signs with exact words and lines, and things that are not text."""

from .synthesiser import PageSynthesiser

__all__ = ["PageSynthesiser"]
