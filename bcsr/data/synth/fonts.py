"""Fonts, with each glyph rasterised once."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple

import cv2
import matplotlib
import numpy as np
from PIL import ImageFont

from bcsr.errors import DataError

logger = logging.getLogger(__name__)

SIZE = 36  # Pixels per em. Capitals come out about 25 pixels high.
_STYLE_WEIGHTS = {"bold|black|heavy": 2.0, "thin|hair|light": 0.25, "italic|oblique": 0.3}
# Symbol fonts put other shapes at the code points of letters.
_SYMBOLS = re.compile("symbol|dingbat|wingding|webding|icon|emoji|ornament|math|D050000L", re.I)
_ATTEMPTS = 100


class Glyph(NamedTuple):
    """A character's (h, w) uint8 coverage, placed relative to the pen on the baseline."""

    mask: np.ndarray
    left: int
    top: int
    advance: float


class Font:
    """One font file."""

    def __init__(self, face: ImageFont.FreeTypeFont) -> None:
        self._face = face
        self._glyphs: dict[str, Glyph | None] = {}
        self.family, self.style = (name or "" for name in face.getname())
        self.size = round(face.size)
        self._sizes = {self.size: self}

    def at(self, size: int) -> "Font":
        """The font hinted for this many pixels per em."""
        if size not in self._sizes:
            self._sizes[size] = Font(self._face.font_variant(size=size))
        return self._sizes[size]

    def glyph(self, character: str) -> Glyph | None:
        """The character's glyph, or None if the font has none."""
        if character not in self._glyphs:
            glyph = self._rasterise(character)
            absent = not glyph.mask.any() or np.array_equal(glyph.mask, self._placeholder)
            self._glyphs[character] = None if absent and character != " " else glyph
        return self._glyphs[character]

    @cached_property
    def capitals_only(self) -> bool:
        """Whether lower-case letters come out as capitals, which neither ascend nor descend."""
        heights = [len(glyph.mask) for glyph in map(self.glyph, "nhp") if glyph]
        return len(heights) == 3 and max(heights) < 1.13 * heights[0]

    @cached_property
    def monospaced(self) -> bool:
        return self._face.getlength("i") == self._face.getlength("M")

    @cached_property
    def weight(self) -> float:
        """The thickness of a stem in ems: about 0.09 for regular type, and 0.14 for bold."""
        stem = self.glyph("l")
        return float(stem.mask[len(stem.mask) // 2].sum()) / 255 / self.size if stem else 0.09

    @cached_property
    def _placeholder(self) -> np.ndarray:
        return self._rasterise("\uffff").mask

    def _rasterise(self, character: str) -> Glyph:
        try:
            bitmap, (left, top) = self._face.getmask2(character, "L", anchor="ls")
        except OSError:  # FreeType gives up on a few damaged glyphs, which count as absent.
            return Glyph(np.zeros((0, 0), np.uint8), 0, 0, SIZE / 4)
        mask = np.frombuffer(bytes(bitmap), np.uint8).reshape(bitmap.size[::-1])
        if mask.any():
            x, y, width, height = cv2.boundingRect(mask)
            mask, left, top = mask[y : y + height, x : x + width], left + x, top + y
        return Glyph(mask, left, top, self._face.getlength(character))


def _bundled_fonts() -> list[Path]:
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return sorted([*folder.glob("DejaVu*.ttf"), *folder.glob("STIXGeneral*.ttf")])


@cache
def _open(path: Path) -> Font | None:
    try:
        return Font(ImageFont.truetype(path, SIZE, layout_engine=ImageFont.Layout.BASIC))
    except OSError as error:
        logger.warning("Skipping the font %s: %s", path, error)
        return None


def open_fonts(path: str | Path | None = None) -> list[Font]:
    """The fonts of a file or folder or, by default, those that come with matplotlib."""
    return list(filter(None, map(_open, _font_files(Path(path)) if path else _bundled_fonts())))


def _font_files(path: Path) -> list[Path]:
    files = [path] if path.is_file() else sorted(filter(_is_font, path.rglob("*")))
    if not files:
        raise DataError(f"No .ttf, .otf or .woff2 fonts at {path}")
    return files


def _is_font(path: Path) -> bool:
    return path.suffix.lower() in (".ttf", ".otf", ".ttc", ".otc", ".woff2")


class FontSet:
    """Draws fonts at random: each path equally often, and within it each family equally often.

    Args:
        paths: font files or folders. With none, the fonts that come with matplotlib.
    """

    def __init__(self, paths: Sequence[str | Path] = ()) -> None:
        self._fonts: list[Font] = []
        weights: list[float] = []
        for group in [open_fonts(path) for path in paths] or [open_fonts()]:
            families = defaultdict(list)
            for font in group:
                if not _SYMBOLS.search(font.family):
                    families[re.sub(r"[ \d].*", "", font.family.lower())].append(font)
            for fonts in families.values():
                styles = np.array([_style_weight(font) for font in fonts])
                self._fonts += fonts
                weights += list(styles / styles.sum() / len(families))
        if not self._fonts:
            raise DataError(f"None of the fonts at {', '.join(map(str, paths))} can be used")
        self._cumulative = np.cumsum(weights).tolist()

    def choose(self, text: str, rng: Random) -> Font:
        """A font that has every character of `text`."""
        for _ in range(_ATTEMPTS):
            (font,) = rng.choices(self._fonts, cum_weights=self._cumulative)
            if all(map(font.glyph, text)):
                return font
        if able := [font for font in self._fonts if all(map(font.glyph, text))]:
            return rng.choice(able)
        raise DataError(f"None of the fonts can draw {text!r}: add fonts with its characters")


def _style_weight(font: Font) -> float:
    name = f"{font.family} {font.style}".lower()
    return float(np.prod([w for words, w in _STYLE_WEIGHTS.items() if re.search(words, name)]))
