"""Cutting, resizing and turning a word crop together with its curves."""

import math
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from bcsr.curves.turns import levelling_turns, turn_points
from bcsr.imaging.resizing import resize


@dataclass(frozen=True)
class Crop:
    """One word or line.

    Attributes:
        image: (h, w, 3) uint8 RGB.
        text: what it says.
        bezier: (8, 2) control points in `image`, where they are known.
        sharp: a better picture of the same view, at any size, where there is one.
        caseless: `text` is in capitals whatever the print.
        bearable: the severity up to which it may still be degraded on the device.
    """

    image: np.ndarray
    text: str
    bezier: np.ndarray | None = None
    sharp: np.ndarray | None = None
    caseless: bool = False
    bearable: float = 0

    def with_image(self, image: np.ndarray) -> "Crop":
        """The same view in other pixels. The curves follow a change of size."""
        scale = np.divide(image.shape[1::-1], self.image.shape[1::-1])
        return replace(
            self, image=image, bezier=None if self.bezier is None else self.bezier * scale
        )

    def shrunk(self, height: float) -> "Crop":
        """The crop at this height, if it is higher."""
        rows, columns = self.image.shape[:2]
        if rows <= height:
            return self
        return self.with_image(resize(self.image, height, columns * height / rows))

    def turned(self, turns: int) -> "Crop":
        """The crop after this many quarter turns anticlockwise."""
        height, width = self.image.shape[:2]
        return Crop(
            np.ascontiguousarray(np.rot90(self.image, turns)),
            self.text,
            None if self.bezier is None else turn_points(self.bezier, turns, width, height),
            None if self.sharp is None else np.ascontiguousarray(np.rot90(self.sharp, turns)),
            self.caseless,
        )

    def upright(self) -> "Crop":
        """The crop turned so that its text runs to the right, as far as its curves tell."""
        turns = 0 if self.bezier is None else int(levelling_turns(self.bezier))
        return self.turned(turns) if turns else self

    @property
    def text_size(self) -> tuple[float, float]:
        """Roughly the height and length of the text in pixels; the image's without curves."""
        if self.bezier is None:
            return self.image.shape[0], self.image.shape[1]
        top, bottom = self.bezier[:4].tolist(), self.bezier[:3:-1].tolist()
        height = sum(map(math.dist, top, bottom)) / 4
        length = sum(sum(map(math.dist, side, side[1:])) for side in (top, bottom)) / 2
        return max(height, 1), max(length, 1)


def crop_box(points: np.ndarray, text_height: float, rng: Random) -> tuple[int, int, int, int]:
    """An x0, y0, x1, y1 around (n, 2) points, as tight or as loose as people draw them."""
    looseness = rng.choices([0.12, 0.3, 0.6], weights=(40, 40, 20))[0]
    left, top, right, bottom = (rng.uniform(-0.03, looseness) * text_height for _ in range(4))
    (x0, y0), (x1, y1) = points.min(0).tolist(), points.max(0).tolist()
    x0, y0 = round(x0 - 0.8 * left), round(y0 - top)
    return x0, y0, max(round(x1 + 0.8 * right), x0 + 6), max(round(y1 + bottom), y0 + 6)
