"""Word crops with exact curves, made on demand."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from detectron2.config import CfgNode, configurable

from bcsr.errors import DataError
from bcsr.structures import Alphabet

from ..degrade import degrade
from ..geometry import Crop
from ..records import dataset_root
from .fonts import FontSet
from .lines import LineSynthesiser
from .paint import Painter
from .text import PRINT, SIGNS, TextSampler
from .typeset import surround, typeset
from .warp import warp_line

LAYOUTS = {"straight": 0.56, "slanted": 0.27, "curved": 0.15, "vertical": 0.02}
_MAX_LENGTH = 100


class Synthesiser:
    """Renders sharp crops of words, with text about 25 pixels high.

    A crop depends on nothing but the arguments here and the state of the generator passed in.

    Args:
        alphabet: the characters that texts may use.
        fonts: font files or folders; see `FontSet`.
        backgrounds: photos without text; see `Painter`.
        words, words_share: a vocabulary; see `TextSampler`.
        layouts: the share of each of `LAYOUTS`.
    """

    _register, _effects, _neighbours = SIGNS, 1.0, 0.4

    @configurable
    def __init__(
        self,
        *,
        alphabet: Alphabet | None = None,
        fonts: Sequence[str | Path] = (),
        backgrounds: Sequence[str | Path] = (),
        words: Sequence[str] = (),
        words_share: float = 1,
        layouts: Mapping[str, float] = LAYOUTS,
    ) -> None:
        if unknown := layouts.keys() - LAYOUTS.keys():
            raise ValueError(f"Unknown layouts {sorted(unknown)}: choose from {list(LAYOUTS)}")
        self._alphabet = alphabet or Alphabet()
        self.texts = TextSampler(self._alphabet, words, words_share, self._register)
        self.fonts = FontSet(fonts)
        self.painter = Painter(backgrounds)
        self._layouts = dict(layouts)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        synth = cfg.INPUT.SYNTH
        return {
            "alphabet": Alphabet(cfg.MODEL.ALPHABET),
            "fonts": synth.FONTS,
            "backgrounds": [dataset_root() / folder for folder in synth.BACKGROUNDS],
            "words": read_words(synth.WORDS) if synth.WORDS else (),
            "words_share": synth.WORDS_SHARE,
            "layouts": dict(zip(LAYOUTS, synth.LAYOUT_SHARES, strict=True)),
        }

    def __call__(self, rng: Random) -> Crop:
        text = self.texts(rng)
        font = self.fonts.choose(text, rng)
        (layout,) = rng.choices(list(self._layouts), list(self._layouts.values()))
        stacked = layout == "vertical" and rng.random() < 0.7
        ink = typeset(text, font, rng, stacked)

        other = self.texts(rng) if rng.random() < self._neighbours else ""
        neighbour = typeset(other, font, rng) if other and all(map(font.glyph, other)) else None
        mask, bezier = warp_line(surround(ink, neighbour, rng), layout, rng)

        capitals = text.upper()
        if (
            font.capitals_only
            and len(capitals) == len(text)
            and not self._alphabet.missing(capitals)
        ):
            text = capitals
        crop = Crop(self.painter(mask, rng, self._effects), text, bezier)
        if layout == "vertical":
            return crop.turned(-1 if stacked else rng.choice([-1, 1]))
        return crop


class PrintSynthesiser(Synthesiser):
    """Renders small print seen from too far: level, plain and badly blurred, with a sharp twin.

    Such text can be read through more blur than lettering on signs, whose shapes vary more.
    """

    _register, _effects, _neighbours = PRINT, 0.2, 0.55

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        layouts = {"straight": 0.93, "slanted": 0.07}
        return super().from_config(cfg) | {"fonts": cfg.INPUT.SYNTH.PRINT_FONTS, "layouts": layouts}

    def __call__(self, rng: Random) -> Crop:
        crop = super().__call__(rng)
        poor = degrade(crop.image, crop.text_size[0], rng.triangular(0.25, 1.6, 0.85), rng)
        return replace(crop.with_image(poor), sharp=crop.image)


CROP_SOURCES = {
    "synthetic": Synthesiser,
    "synthetic_print": PrintSynthesiser,
    "synthetic_lines": LineSynthesiser,
}
"""The names in DATASETS.TRAIN of endless crops. Each is built from a config."""


def read_words(path: str | Path) -> list[str]:
    """The entries of a UTF-8 file with one word or phrase on each line."""
    try:
        lines = unicodedata.normalize(
            "NFC", Path(path).read_text(encoding="utf-8-sig")
        ).splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{path}: cannot read it as UTF-8 text ({error})") from error
    words = [" ".join(line.split()) for line in lines if line.strip()]
    if not words or max(map(len, words)) > _MAX_LENGTH:
        raise DataError(f"{path} must have a word of up to {_MAX_LENGTH} characters on each line")
    return words
