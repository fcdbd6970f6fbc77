"""Crops of whole lines, as print, screens, displays, signs and number plates show them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import cv2
import numpy as np
from detectron2.config import CfgNode, configurable

from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.imaging.resizing import resize
from bcsr.structures import Alphabet

from ..augment import reframe
from ..geometry import Crop
from ..records import dataset_root
from . import printing
from .composing import Style, set_line
from .fonts import SIZE, Font, FontSet
from .marks import Icons, leader
from .paint import Painter
from .phrases import PhraseSampler
from .plates import draw_plate
from .typeset import Box, Line, surround, typeset
from .warp import warp_line

KINDS = {
    **{"print": 30, "typewriter": 7, "thermal": 10, "dots": 7, "screen": 16, "sign": 14},
    **{"plate": 11, "display": 5, "nothing": 4},
}
ROLES = "sign", "print", "mono", "display", "plate", "dots"
# Type of one width draws these as it draws the plain signs.
_TYPED = str.maketrans("‘’‚“”„–—", "'''\"\"\"--")  # noqa: RUF001
_APOSTROPHES = str.maketrans("‘’", "''")  # noqa: RUF001
_MIXED_SHARE = 0.3  # Of lines in proportional type, those with words in a second font.
_SIGN_LAYOUTS = {"straight": 0.52, "slanted": 0.2, "curved": 0.22, "vertical": 0.06}


class LineSynthesiser:
    """Renders sharp crops of lines, and of things that are not text, whose text is empty.

    Args:
        alphabet: the characters that texts may use.
        fonts: files or folders for any of `ROLES`; see `FontSet`.
        icons: icon fonts; see `Icons`.
        backgrounds: photos without text; see `Painter`.
        kinds: how often each of `KINDS` is drawn.
    """

    @configurable
    def __init__(
        self,
        *,
        alphabet: Alphabet | None = None,
        fonts: Mapping[str, Sequence[str | Path]] | None = None,
        icons: Sequence[str | Path] = (),
        backgrounds: Sequence[str | Path] = (),
        kinds: Mapping[str, float] = KINDS,
    ) -> None:
        self._alphabet = alphabet or Alphabet()
        self._phrases = PhraseSampler(self._alphabet)
        self._fonts = {role: FontSet((fonts or {}).get(role, ())) for role in ROLES}
        self._icons = Icons(icons)
        self._painter = Painter(backgrounds)
        self._kinds: list[Callable[[Random], Crop]] = [getattr(self, f"_{k}") for k in kinds]
        self._shares = list(kinds.values())

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        synth = cfg.INPUT.SYNTH
        fonts = synth.FONTS, synth.PRINT_FONTS, synth.MONO_FONTS, synth.DISPLAY_FONTS
        return {
            "alphabet": Alphabet(cfg.MODEL.ALPHABET),
            "fonts": dict(zip(ROLES, (*fonts, synth.PLATE_FONTS, synth.DOT_FONTS), strict=True)),
            "icons": synth.ICON_FONTS,
            "backgrounds": [dataset_root() / folder for folder in synth.BACKGROUNDS],
        }

    def __call__(self, rng: Random) -> Crop:
        return rng.choices(self._kinds, self._shares)[0](rng)

    def _print(self, rng: Random) -> Crop:
        text, line = self._set(self._running(rng), rng.choice(["print"] * 5 + ["mono"]), SIZE, rng)
        mask = printing.inked(line.mask, SIZE, rng) if rng.random() < 0.4 else line.mask
        return self._page(text, Line(mask, line.box), math.exp(rng.gauss(-0.03, 0.1)), rng)

    def _typewriter(self, rng: Random) -> Crop:
        worn = {"wobble": rng.uniform(0, 0.025), "fading": rng.uniform(0, 0.5)}
        text, line = self._set(self._phrases(rng), "mono", SIZE, rng, **worn)
        mask = cv2.addWeighted(printing.inked(line.mask, SIZE, rng), 0.6, line.mask, 0.4, 0)
        return self._page(text, Line(mask, line.box), rng.uniform(0.9, 1.1), rng)

    def _thermal(self, rng: Random) -> Crop:
        role = rng.choice(["mono", "mono", "mono", "print"])
        text, line = self._set(self._receipt(rng), role, rng.choice([16, 18, 20, 24]), rng)
        line = printing.dotted(line, 2, rng)
        mask = printing.faded(printing.inked(line.mask, 30, rng), rng)
        stretch = rng.choice([rng.uniform(0.6, 1.1)] * 5 + [rng.uniform(0.45, 1.7)])
        return self._page(text, Line(mask, line.box), stretch, rng)

    def _dots(self, rng: Random) -> Crop:
        text = self._receipt(rng)
        if text.isascii() and rng.random() < 0.5:
            text, line = self._set(text, "dots", SIZE, rng)
        else:
            role, size = rng.choice(["mono", "mono", "print"]), rng.choice([9, 10, 11, 12, 14])
            text, line = self._set(text, role, size, rng, 0.11)
            line = printing.dotted(line, 4, rng)
        if rng.random() < 0.4:  # Lamps, or a jet of ink on a package.
            return reframe(_crop(self._painter(line.mask, rng, 0.2), text, line.box, rng), rng)
        return self._page(
            text, Line(printing.faded(line.mask, rng), line.box), rng.uniform(0.7, 1.1), rng
        )

    def _screen(self, rng: Random) -> Crop:
        role, size = (
            rng.choice(["print", "print", "print", "mono"]),
            rng.choice([10, 11, 12, 13, 14, 16]),
        )
        text, line = self._set(self._running(rng), role, size, rng)
        return reframe(_crop(printing.on_screen(line.mask, rng), text, line.box, rng), rng, 0)

    def _sign(self, rng: Random) -> Crop:
        (layout,) = rng.choices(list(_SIGN_LAYOUTS), list(_SIGN_LAYOUTS.values()))
        text = self._phrases.label(rng) if rng.random() < 2 / 3 else self._phrases(rng)
        while " " in text and len(text) > {"vertical": 9, "slanted": 14}.get(layout, 24):
            text = text.rpartition(" ")[0]
        if layout != "straight" and rng.random() < 0.5 and not self._alphabet.missing(text.upper()):
            text = text.upper()
        if layout == "vertical":
            font = self._fonts["print"].choose(text, rng)
            text, line = (
                self._label(text, font),
                surround(typeset(text, font, rng, True), None, rng),
            )
        else:
            text, line = self._set(text, "sign", SIZE, rng)
        mask, bezier = warp_line(line, layout, rng)
        return Crop(self._painter(mask, rng, 0.6), text, bezier)

    def _display(self, rng: Random) -> Crop:
        font = self._fonts["display"].choose("8", rng)
        text = self._phrases.reading(rng)
        if "14" in font.family and rng.random() < 0.6:  # Fourteen segments can show letters.
            text = self._phrases.plate(rng)
        if not all(map(font.glyph, text)):
            return self._print(rng)
        style, state = Style(rng.uniform(0, 0.1), 2.5), rng.random()
        line = set_line(text, font, style, self._icons, Random(state))
        unlit = "".join("8" if c.isalnum() else c for c in text)
        ghost = set_line(unlit, font, style, self._icons, Random(state))
        if ghost.box == line.box and rng.random() < 0.6:
            line = Line(np.maximum(line.mask, ghost.mask // rng.randint(6, 16)), line.box)
        crop = _crop(self._painter(line.mask, rng, 0.2), text, line.box, rng)
        return reframe(_stretched(crop, rng.uniform(0.65, 1.1)), rng)

    def _plate(self, rng: Random) -> Crop:
        text, captions = self._phrases.plate(rng), [self._phrases.label(rng)[:16] for _ in range(2)]
        small = [typeset(c, self._fonts["print"].choose(c, rng), rng) for c in captions]
        font = self._fonts["plate"].choose(text + "H0", rng)
        plate = draw_plate(text, font, small, self._icons, self._painter.backdrop(48, rng), rng)
        gain = rng.uniform(0.4, 1.1)
        image = cv2.convertScaleAbs(plate.image, alpha=gain, beta=rng.uniform(0, 30))
        x0, y0, x1, y1 = plate.registration
        if rng.random() < 0.3:  # A finder takes in the bands.
            x0, x1 = plate.edges[0] + 4, plate.edges[2] - 4
        crop = _crop(image, text, (x0, y0, x1, y1), rng)
        return reframe(crop, rng, around=_band(plate.edges, 0, 0) if rng.random() < 0.7 else None)

    def _nothing(self, rng: Random) -> Crop:
        kind, width = rng.random(), round(SIZE * rng.choice([1, 1, 2, 3, 5]))
        mask = np.zeros((3 * SIZE, width + 2 * SIZE), np.uint8)
        if kind < 0.4:
            for x in range(SIZE, SIZE + width, SIZE):
                icon = self._icons(SIZE - 4, rng).mask
                mask[SIZE : SIZE + len(icon), x : x + icon.shape[1]] = icon
        elif kind < 0.55:
            rule, y = leader(mask.shape[1], SIZE, rng).mask, rng.randint(SIZE, 2 * SIZE)
            mask[y : y + len(rule)] = rule
        elif kind < 0.65:  # A bar code, or railings.
            bars = np.repeat([255 * (rng.random() < 0.5) for _ in mask[0]], rng.randint(1, 3))
            mask[rng.randint(0, SIZE) : -rng.randint(1, SIZE)] = bars[: mask.shape[1]]
        image = self._painter(mask, rng) if rng.random() < 0.5 else printing.on_paper(mask, rng)
        if kind > 0.78:
            image = self._painter.backdrop(mask.shape[1], rng)[: len(mask)]
        box = SIZE, SIZE, SIZE + width, 2 * SIZE - 4
        return reframe(_crop(image, "", box, rng), rng)

    def _running(self, rng: Random) -> str:
        long = rng.random() < 0.05
        return self._phrases.prose(rng, rng.randint(8, 14)) if long else self._phrases(rng)

    def _receipt(self, rng: Random) -> str:
        phrases = self._phrases
        kind = rng.choice([phrases.label, phrases.label, phrases.amount, phrases.code, None])
        return kind(rng) if kind else phrases(rng)

    def _set(
        self, text: str, role: str, size: int, rng: Random, heaviest: float = 1, **style: float
    ) -> tuple[str, Line]:
        """What a text reads as in some font, and the line."""
        font = self._fonts[role].choose(text, rng)
        # Hairlines vanish in small type, and the counters of bold letters in a few dots.
        while size < SIZE and not 0.06 < font.weight < heaviest and rng.random() < 0.95:
            font = self._fonts[role].choose(text, rng)
        if all(map((sized := font.at(size)).glyph, text)):
            manner = replace(Style.random(text, font, rng), **style)  # type: ignore[arg-type]
            if role == "print" and rng.random() < _MIXED_SHARE:
                inset = self._fonts[rng.choice(["mono", "mono", "print"])].choose("a", rng)
                if not (inset.capitals_only or font.capitals_only):
                    manner = replace(manner, inset=inset.at(size))
            return self._label(text, font), set_line(text, sized, manner, self._icons, rng)
        return self._label(text, font), set_line(text, font, Style(), self._icons, rng)

    def _label(self, text: str, font: Font) -> str:
        label = text.translate(_TYPED if font.monospaced else _APOSTROPHES)
        label = label.upper() if font.capitals_only else label
        return text if len(label) != len(text) or self._alphabet.missing(label) else label

    def _page(self, text: str, line: Line, stretch: float, rng: Random) -> Crop:
        mask = printing.speckled(line.mask, SIZE, rng) if rng.random() < 0.15 else line.mask
        image = (
            printing.on_paper(mask, rng) if rng.random() < 0.85 else self._painter(mask, rng, 0.2)
        )
        return reframe(
            _stretched(_crop(image, text, line.box, rng), stretch), rng, rng.choice([0, 0.3, 1])
        )


def _band(box: Box, along: float, across: float) -> np.ndarray:
    """The (8, 2) curves of an x0, y0, x1, y1 with margins, in heights."""
    size = np.subtract(box[2:], box[:2])
    margins = size[1] * np.array([along, across])
    return UNIT_RECTANGLE * (size + 2 * margins) + box[:2] - margins


def _crop(image: np.ndarray, text: str, box: Box, rng: Random) -> Crop:
    across = rng.choice([0.12, 0.12, rng.uniform(0.02, 0.28)])
    return Crop(image, text, _band(box, rng.uniform(0.12, 0.3), across))


def _stretched(crop: Crop, factor: float) -> Crop:
    height, width = crop.image.shape[:2]
    return crop.with_image(resize(crop.image, height, factor * width))
