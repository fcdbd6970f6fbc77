"""Square pictures of documents, screens and signs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import cv2
import numpy as np
from detectron2.config import CfgNode, configurable

from bcsr.curves.bernstein import outline
from bcsr.structures import Alphabet

from ...lines import Lines, Outlined, heights
from ...records import Word, dataset_root
from ..fonts import FontSet
from ..marks import Icons
from ..paint import Painter
from ..phrases import PhraseSampler
from . import clutter, signs
from .camera import View, photograph
from .documents import Document
from .sheet import Box, Sheet
from .supplies import FONT_KINDS, Supplies, colour, contrasting, mix, scaled

KINDS = {"prose": 14, "receipt": 19, "form": 9, "screen": 16, "signs": 36, "blank": 6}
_SIGNS = {
    signs.plate: 28,
    signs.notice: 17,
    signs.display: 13,
    signs.seal: 17,
    signs.column: 18,
    signs.letter: 19,
}


class PageSynthesiser:
    """Renders pieces of pages, screens and streets, with their words and lines, as a camera would.

    A picture depends on nothing but the arguments here and the state of the generator passed in.

    Args:
        size: of a picture's sides. Text is as large as in a piece of a real image of this size.
        fonts: files or folders for any of `FONT_KINDS`; see `FontSet`.
        icons: icon fonts; see `Icons`.
        backgrounds: photos without text; see `Painter`.
        kinds: the share of each of `KINDS`.
    """

    @configurable
    def __init__(
        self,
        *,
        size: int = 512,
        alphabet: Alphabet | None = None,
        fonts: Mapping[str, Sequence[str | Path]] | None = None,
        icons: Sequence[str | Path] = (),
        backgrounds: Sequence[str | Path] = (),
        kinds: Mapping[str, float] = KINDS,
    ) -> None:
        self._size, self._kinds = size, dict(kinds)
        sets = {kind: FontSet((fonts or {}).get(kind, ())) for kind in FONT_KINDS}
        self._supplies = Supplies(
            PhraseSampler(alphabet or Alphabet()), sets, Icons(icons), Painter(backgrounds)
        )

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        synth = cfg.INPUT.SYNTH
        return {
            "size": cfg.INPUT.PHOTO_WINDOW or 512,
            "alphabet": Alphabet(cfg.MODEL.ALPHABET),
            "fonts": {
                "print": synth.PRINT_FONTS,
                "mono": synth.MONO_FONTS,
                "signs": synth.FONTS,
                "plates": synth.PLATE_FONTS,
                "displays": synth.DISPLAY_FONTS,
                "dots": synth.DOT_FONTS,
            },
            "icons": synth.ICON_FONTS,
            "backgrounds": [dataset_root() / folder for folder in synth.BACKGROUNDS],
        }

    def __call__(self, rng: Random, sharp: bool = False) -> Outlined:
        """One picture. With `sharp`, it is spared poor light, blur and noise."""
        (kind,) = rng.choices(list(self._kinds), list(self._kinds.values()))
        sheet = Sheet(self._size, self._size)
        if kind in ("signs", "blank"):
            self._street(sheet, rng, rng.randint(2, 6) * (kind == "signs"))
            photographed = rng.random() < 0.8
        else:
            photographed = rng.random() < (0.2 if kind == "screen" else 0.65)
            self._document(sheet, kind, photographed and rng.random() < 0.75, rng)

        image = cv2.cvtColor(sheet.pixels, cv2.COLOR_RGBA2RGB)
        curves, lines = (np.reshape(parts, (-1, 8, 2)) for parts in (sheet.words, sheet.lines))
        if photographed and not sharp:
            smallest = np.quantile(heights(lines), 0.2) if len(lines) else 20
            image = photograph(image, min(0.85 * float(smallest), 32), rng)
        words = [
            Word(text=text, bezier=bezier, polygon=polygon, ignore=not any(map(str.isalnum, text)))
            for text, bezier, polygon in zip(sheet.texts, curves, outline(curves, 6), strict=True)
        ]
        truth = Lines(lines, lines[:0])
        return Outlined(file_name="", pixels=image, annotations=words, line_truth=truth)

    def _document(self, picture: Sheet, kind: str, slanted: bool, rng: Random) -> None:
        if not slanted:
            self._lay_out(picture, kind, 8, rng)
            return
        middle = (self._size / 2,) * 2
        view = View.random(self._size, rng, bent=rng.random() < 0.4)
        seen = view.moved((0, 0), middle).bounds(picture.box, inverse=True).inset(-2)
        sheet, view = Sheet(seen.width, seen.height), view.moved((-seen.left, -seen.top), middle)
        self._lay_out(sheet, kind, 10, rng)
        picture.embed(sheet, view.forward, view.inverse, picture.box)

    def _lay_out(self, sheet: Sheet, kind: str, smallest: float, rng: Random) -> None:
        """Fill a sheet with a document, which mostly runs off its edges."""
        em = scaled(smallest, rng.choice([16, 24, 44] if kind == "screen" else [22, 30, 44]), rng)
        mono = rng.random() < {"receipt": 0.65, "screen": 0.08}.get(kind, 0.2)
        font = "dots" if mono and em > 15 and rng.random() < 0.15 else "mono" if mono else "print"
        style = self._supplies.style(font, em, rng)
        if kind == "receipt":
            dotted = font != "dots" and em > 15 and rng.random() < 0.25
            style = replace(style, stretch=rng.uniform(0.7, 1.1), dotted=dotted)
        if kind != "screen" and em > 13 and rng.random() < 0.35:
            style = replace(style, worn=True)
        dark = rng.random() < (0.45 if kind == "screen" else 0.06)
        ground = (
            colour(0, 60, rng) if dark else mix(colour(190, 270, rng), (255,) * 3, rng.random())
        )
        ink = colour(200, 255, rng) if dark else colour(0, 50, rng)
        ink = rng.choice(
            [ink, ink, mix(ink, ground, 0.55 * rng.random()), contrasting(ground, rng)]
        )

        outward = [rng.uniform(-0.22, 0.15) * self._size for _ in range(4)]
        box = Box(*np.add(sheet.box, np.multiply(outward, (-1, -1, 1, 1))).tolist())
        if on_a_table := rng.random() < 0.25:
            self._supplies.photo(sheet, sheet.box, rng)
        sheet.fill(box.inset(-em * rng.uniform(0.3, 2)) if on_a_table else sheet.box, ground)
        tightest = 0.9 if em > 12 else 1.02
        leading = rng.choice(
            [rng.uniform(tightest, 1.2), rng.uniform(1.15, 1.5), rng.uniform(1.2, 2)]
        )
        getattr(Document(sheet, box, style, leading, ground, ink, self._supplies, rng), kind)()
        if kind == "receipt" and rng.random() < 0.3:  # A thermal printer's dead pins.
            for _ in range(rng.randint(2, 14)):
                x = rng.uniform(box.left, box.right)
                sheet.fill(Box.at(x, box.top, max(em // 14, 1), box.height), ground)

    def _street(self, picture: Sheet, rng: Random, count: int) -> None:
        """A background with clutter, and as many of `count` signs as find room."""
        supplies, size = self._supplies, self._size
        if rng.random() < 0.8:
            supplies.photo(picture, picture.box, rng)
        else:
            picture.fill(picture.box, rng.choice([(255,) * 3, colour(0, 255, rng)]))
        for _ in range(rng.randint(0, 2 if count else 4)):
            thing, ground = Sheet(scaled(50, size, rng), scaled(25, size, rng)), colour(0, 255, rng)
            if rng.random() < 0.6:
                thing.fill(thing.box, ground)
            if rng.random() < 0.5:
                clutter.lattice(thing, thing.box, colour(0, 255, rng), rng)
            else:
                clutter.figure(thing, thing.box, ground, contrasting(ground, rng), supplies, rng)
            self._place(picture, thing, 0, [], rng)
        taken: list[Box] = []
        for draw in rng.choices(list(_SIGNS), list(_SIGNS.values()), k=count):
            if sum(box.width * box.height for box in taken) < 0.6 * size**2:
                angle = math.pi / 2 * (draw is signs.column)
                self._place(picture, draw(supplies, rng), angle, taken, rng)

    def _place(
        self, picture: Sheet, sheet: Sheet, angle: float, taken: list[Box], rng: Random
    ) -> None:
        """Put a sheet, seen from some side, where it hides none of the text in `taken`."""
        view = View.random(max(sheet.box), rng, angle)
        view = view.moved((sheet.box.width / 2, sheet.box.height / 2), (0, 0))
        extent = view.bounds(sheet.box)
        for _ in range(12):
            x, y = (rng.uniform(0.12, 0.88) * self._size for _ in range(2))
            box = Box.at(extent.left + x, extent.top + y, extent.width, extent.height)
            if not any(map(box.meets, taken)):
                view, before = view.moved((0, 0), (x, y)), len(picture.lines)
                picture.embed(sheet, view.forward, view.inverse, box)
                if lines := picture.lines[before:]:
                    points = np.concatenate(lines)
                    taken.append(Box(*points.min(0), *points.max(0)).inset(-6))
                return
