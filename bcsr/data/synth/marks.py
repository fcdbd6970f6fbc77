"""Marks that stand among text and are not text."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np

from bcsr.imaging.resizing import resize

from .fonts import Glyph, open_fonts

# Arrows, shapes, signs and ticks; then the private block in which icon fonts keep their pictures.
_BLOCKS = (0x2190, 0x2196), (0x25A0, 0x25C0), (0x2600, 0x2616), (0x2701, 0x2715), (0xF000, 0xF2E1)


class Icons:
    """Draws small pictures.

    Args:
        fonts: files or folders of icon fonts, which add to the symbols of DejaVu Sans.
    """

    def __init__(self, fonts: Sequence[str | Path] = ()) -> None:
        symbols = next(f for f in open_fonts() if (f.family, f.style) == ("DejaVu Sans", "Book"))
        *shapes, pictures = ([chr(code) for code in range(*block)] for block in _BLOCKS)
        glyphs = [symbols.glyph(character) for block in shapes for character in block] * 4
        glyphs += [font.glyph(c) for path in fonts for font in open_fonts(path) for c in pictures]
        # Thin ones could be dashes or strokes.
        self._masks = [glyph.mask for glyph in glyphs if glyph and min(glyph.mask.shape) > 12]

    def __call__(self, em: int, rng: Random) -> Glyph:
        """An icon to go with type of this size."""
        mask = rng.choice(self._masks)
        scale = em * rng.uniform(0.6, 1.05) / max(mask.shape)
        mask = resize(mask, scale * mask.shape[0], scale * mask.shape[1])
        return Glyph(mask, 0, round(-0.35 * em - len(mask) / 2), mask.shape[1])


def leader(length: int, em: int, rng: Random) -> Glyph:
    """Dots or a rule on the baseline, as lead from an item to its price or wait to be filled in."""
    dot = max(round(em * rng.uniform(0.05, 0.11)), 1)
    pitch = rng.choice([dot, *[max(round(em * rng.uniform(0.2, 0.3)), dot + 1)] * 2])
    row = np.where(np.arange(length) % pitch < dot, 255, 0).astype(np.uint8)
    return Glyph(np.tile(row, (dot, 1)), 0, -dot, length)
