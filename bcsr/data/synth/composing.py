"""Sets a whole line as a printer would, with the marks around it that are not text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from .fonts import Font, Glyph
from .marks import Icons, leader
from .typeset import Box, Line, Placed, compose

_KERNED = re.compile("[TVWYPF][Aaeo.,]|[rvy][.,]|[AL][TVWY]")
_CLUSTER = re.compile("fi|fl|.")
_LIGATURES = {"fi": "\ufb01", "fl": "\ufb02"}


@dataclass(frozen=True)
class Style:
    """How a line is set. Lengths are in ems.

    Attributes:
        tracking: added between letters.
        space: the width of a space, as a multiple of the font's.
        fine: whether pairs are kerned and ligatures used.
        wobble: the deviation of each letter from its place.
        fading: the most that a letter loses of its ink.
        inset: a second font of the same size, as for code or emphasis, for some of the words.
    """

    tracking: float = 0
    space: float = 1
    fine: bool = False
    wobble: float = 0
    fading: float = 0
    inset: Font | None = None

    @classmethod
    def random(cls, text: str, font: Font, rng: Random) -> "Style":
        """A style in which the spaces of `text` can be told from the gaps between its letters."""
        if rng.random() < 0.07 and sum(map(str.isalpha, text)) > 0.7 * len(text) > 2:
            return cls(rng.uniform(0.08, 0.3 if font.monospaced else 0.6), rng.uniform(1, 2))
        if font.monospaced:
            return cls(rng.choice([0, 0, rng.uniform(-0.07, 0.08)]))
        space = rng.choice([1, 1, rng.uniform(0.7, 1), rng.uniform(0.85, 1.3), rng.uniform(1, 2.4)])
        return cls(rng.choice([0, rng.uniform(-0.03, 0.04)]), space, rng.random() < 0.5)


def set_line(text: str, font: Font, style: Style, icons: Icons, rng: Random) -> Line:
    """The line among its neighbours, rules and icons, with a line's height of room around it."""
    em = font.size
    letters, others = _words(text, font, style, icons, rng)
    ink, x, y = compose(letters)
    left, top, right, bottom = -x, -y, ink.shape[1] - x, len(ink) - y
    others += _neighbours(ink, left, top, em, rng)
    if rng.random() < 0.3:  # The body of the type, whatever letters it has.
        top, bottom = min(top, round(-0.74 * em)), max(bottom, round(0.18 * em))
    top = min(top, bottom - round(0.5 * em))

    for side in -1, 1:
        if rng.random() < 0.06:
            mark = leader(rng.randint(2 * em, 3 * em), em, rng) if rng.random() < 0.3 else None
            mark, gap = mark or icons(em, rng), round(em * rng.uniform(0.25, 0.7))
            width = mark.mask.shape[1]
            others.append((mark.mask, right + gap if side > 0 else left - gap - width, mark.top))
            if rng.random() < 0.7:  # A finder takes it for part of the line.
                reach = round(rng.choice([1, rng.random()]) * width) + gap
                left, right = (left, right + reach) if side > 0 else (left - reach, right)
    others += _rules((left, top, right, bottom), em, rng)

    room = max(bottom - top, 10)
    x0, y0, x1, y1 = left - room, top - room, right + room, bottom + room
    corners = [(np.zeros((1, 1), np.uint8), u, v) for u, v in ((x0, y0), (x1, y1))]
    mask, x, y = compose([(ink, -x, -y), *others, *corners])
    return Line(
        mask[y + y0 : y + y1, x + x0 : x + x1], (room, room, right - x0, room + bottom - top)
    )


def _words(
    text: str, font: Font, style: Style, icons: Icons, rng: Random
) -> tuple[list[Placed], list[Placed]]:
    """The letters, and what stands in the gaps between words, about the start of the baseline."""
    em, pen, previous = font.size, 0.0, " "
    letters: list[Placed] = []
    fillers: list[Placed] = []
    wide = rng.choice([0, 0, 0, 0, 0.4])
    for cluster, glyph in _glyphs(text, font, style, rng):
        if cluster == " ":
            space = max(glyph.advance, 0.22 * em) * style.space
            pen += space
            if rng.random() < wide:
                gap, kind = round(em * rng.uniform(0.4, 2.6)), rng.random()
                if kind < 0.35 and gap > 1.4 * em:
                    filler = leader(gap, em, rng) if kind < 0.22 else icons(em, rng)
                    fillers.append((filler.mask, round(pen), filler.top))
                    gap = round(filler.mask.shape[1] + space)
                pen += gap
        else:
            if style.fine and _KERNED.match(previous + cluster):
                pen -= 0.07 * em
            mask, x, y = glyph.mask, pen + glyph.left, float(glyph.top)
            if style.wobble:
                x, y = x + rng.gauss(0, style.wobble * em), y + rng.gauss(0, style.wobble * em)
            if style.fading:
                mask = cv2.convertScaleAbs(mask, alpha=1 - style.fading * rng.random() ** 2)
            letters.append((mask, round(x), round(y)))
            pen += glyph.advance
        pen, previous = pen + style.tracking * em, cluster
    return letters, fillers


def _glyphs(text: str, font: Font, style: Style, rng: Random) -> Iterator[tuple[str, Glyph]]:
    """Each character or ligature. Words that look like code are the likeliest to be inset."""
    for word in re.findall("[^ ]+| ", text):
        own, odds = font, 0.2 if word.rstrip(".,").isalpha() else 0.6
        if style.inset and word != " " and word.isascii() and rng.random() < odds:
            own = style.inset if all(map(style.inset.glyph, word)) else font
        joins = style.fine and not own.monospaced and all(map(own.glyph, _LIGATURES.values()))
        for cluster in _CLUSTER.findall(word) if joins else word:
            glyph = own.glyph(_LIGATURES.get(cluster, cluster))
            assert glyph is not None
            yield cluster, glyph


def _neighbours(ink: np.ndarray, left: int, top: int, em: int, rng: Random) -> list[Placed]:
    """The lines above and below, of which only an edge shows, so the line itself will do."""
    pitch = max(round(em * rng.uniform(1, 1.45)), len(ink))
    return [
        (np.roll(ink, rng.randrange(ink.shape[1]), 1), left + rng.randint(-em, em), top + y)
        for y in (-pitch, pitch)
        if rng.random() < 0.45
    ]


def _rules(box: Box, em: int, rng: Random) -> list[Placed]:
    """An underline, and the edges of a table's cell or a button."""
    left, top, right, bottom = box
    rules, thickness = [], max(round(em * rng.uniform(0.02, 0.07)), 1)

    def add(x: float, y: float, width: float, height: float) -> None:
        rule = np.full((round(height), round(width)), rng.randint(130, 255), np.uint8)
        rules.append((rule, round(x), round(y)))

    if rng.random() < 0.08:
        start = rng.choice([left - em, left, rng.uniform(left, (left + right) / 2)])
        add(start, em * rng.uniform(0.04, 0.22), right - start + rng.choice([1, em]), thickness)
    if rng.random() < 0.1:
        gaps = [em * rng.uniform(0.08, 0.4) for _ in range(4)]
        for y in rng.sample([top - gaps[0] - thickness, bottom + gaps[1]], rng.randint(0, 2)):
            add(left - em, y, right - left + 2 * em, thickness)
        for x in rng.sample([left - gaps[2] - thickness, right + gaps[3]], rng.randint(0, 2)):
            add(x, top - em, thickness, bottom - top + 2 * em)
    return rules
