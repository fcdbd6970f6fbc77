"""What every kind of page draws on: texts, fonts, colours and photos."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

import numpy as np

from ..fonts import FontSet
from ..marks import Icons
from ..paint import Painter
from ..phrases import PhraseSampler
from .lettering import Style
from .sheet import Box, Colour, Sheet

FONT_KINDS = "print", "mono", "signs", "plates", "displays", "dots"


@dataclass(frozen=True)
class Supplies:
    """The things that take long to load. `fonts` has a set for each of `FONT_KINDS`."""

    phrases: PhraseSampler
    fonts: Mapping[str, FontSet]
    icons: Icons
    painter: Painter

    def style(self, kind: str, size: float, rng: Random) -> Style:
        """A random way to set text in a kind of font."""
        font = self.fonts[kind].choose("0" if kind in ("displays", "plates") else "0Aa", rng)
        return Style(
            font,
            size,
            tracking=rng.choice([0, 0, 0, rng.uniform(-0.03, 0.1)]),
            spacing=rng.choice([1, 1, rng.uniform(0.8, 1.8)]),
            stretch=rng.choice([1, 1, math.exp(rng.gauss(-0.1, 0.18))]),
            weight=rng.choices([0, 1, -1], (8, 2, 1 if size > 16 else 0))[0],
        )

    def photo(self, sheet: Sheet, box: Box, rng: Random) -> None:
        """Fill a box with a piece of a photo, or with a plain surface."""
        width, height = (min(max(math.ceil(side), 2), 640) for side in (box.width, box.height))
        image = self.painter.backdrop(max(width, height), rng)
        sheet.paste(image[:height, :width], box.left, box.top)


def scaled(low: float, high: float, rng: Random) -> float:
    """A number between two, with each doubling as likely as any other."""
    return low * (high / low) ** rng.random()


def colour(low: float, high: float, rng: Random) -> Colour:
    """A grey between two levels, at times tinted or vivid."""
    grey, tint = rng.uniform(low, high), rng.choice([0, 8, 25, 110])
    red, green, blue = (min(max(grey + rng.uniform(-tint, tint), 0), 255) for _ in range(3))
    return red, green, blue


def contrasting(ground: Colour, rng: Random) -> Colour:
    """An ink that shows on a ground."""
    least = rng.choice([60, 110, 110])
    while abs(np.subtract(ink := colour(-30, 285, rng), ground) @ (0.3, 0.59, 0.11)) < least:
        pass
    return ink


def mix(first: Colour, second: Colour, share: float) -> Colour:
    red, green, blue = (a + share * (b - a) for a, b in zip(first, second, strict=True))
    return red, green, blue
