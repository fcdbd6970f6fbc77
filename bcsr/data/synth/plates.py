"""Number plates, whose bands, emblems, screws, frames and small print are not their text."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from bcsr.imaging.resizing import resize

from .fonts import Font, Glyph
from .marks import Icons
from .printing import faded
from .typeset import Box, compose, typeset

_HEIGHT = 30  # Of the registration, in pixels. Other lengths here are in pixels too.
_WHITE, _BLACK, _BLUE, _RED = (235, 235, 235), (20, 20, 20), (10, 55, 160), (160, 25, 25)
# Ground and ink.
_COLOURS = (
    *[(_WHITE, _BLACK)] * 6,
    *[((240, 200, 30), _BLACK), (_WHITE, (25, 35, 110)), ((165, 165, 165), _BLACK)] * 2,
    *[(_WHITE, _RED), (_BLACK, _WHITE), ((30, 90, 60), _WHITE), (_RED, _WHITE)],
)
_COUNTRIES = "D", "F", "E", "I", "GB", "NL", "PL", "CZ", "SK", "A", "B", "P", "S", "H", "RO", "DK"

Colour = tuple[int, ...]


class Plate(NamedTuple):
    """An (h, w, 3) uint8 RGB image, and where the plate and its registration are in it."""

    image: np.ndarray
    edges: Box
    registration: Box


def draw_plate(
    text: str,
    font: Font,
    captions: Sequence[np.ndarray],
    icons: Icons,
    backdrop: np.ndarray,
    rng: Random,
) -> Plate:
    """A long plate as in Europe, or a tall one as in the Americas.

    Args:
        captions: the masks of two texts in small print, such as a state and its slogan.
        backdrop: a photo of any size, for the vehicle and any picture on the plate.
    """
    tall = rng.random() < 0.45
    pitch = _HEIGHT * (rng.uniform(0.42, 0.6) if tall else rng.uniform(0.55, 0.85))
    ink, emblems = _registration(text, font, pitch, icons, rng)
    height, width = ink.shape
    pad, border = rng.randint(4, 14), rng.randint(14, 20)
    above, below = (rng.randint(12, 22) if tall else rng.randint(4, 8) for _ in range(2))
    bands = [0 if tall or rng.random() > odds else rng.randint(13, 20) for odds in (0.8, 0.2)]
    x, y = border + bands[0] + pad, border + above
    right, bottom = x + width + pad + bands[1], y + height + below
    ground, colour = rng.choice(_COLOURS)

    image = resize(backdrop, bottom + border, right + border)
    face, picture = image[border:bottom, border:right], rng.uniform(0, 0.45) if tall else 0.05
    face[:] = picture * face[::-1] + (1 - picture) * np.array(ground)
    for band in face[:, : bands[0]], face[:, face.shape[1] - bands[1] :]:
        if band.size:
            _blue_band(band, font, rng)
    frame = rng.choice([colour, _BLACK, (150, 150, 150)])
    cv2.rectangle(image, (border, border), (right, bottom), frame, rng.randint(1, 4))
    if tall:
        for caption, strip in zip(captions, (face[:above], face[-below:]), strict=True):
            _caption(strip, caption, rng.choice([colour, _RED, _BLUE]), rng)
    for across in 0.2, 0.8:
        if rng.random() < 0.6:  # A screw.
            centre = x + round(across * width), border + above // 2 + 1
            cv2.circle(image, centre, 2, _any_colour(rng), -1, cv2.LINE_AA)
    if rng.random() < 0.3:  # Worn paint.
        ink = faded(ink, rng)
    if rng.random() < 0.4:  # Embossed.
        _stamp(image, ink // 2, x + 1, y + 1, rng.choice([_BLACK, _WHITE]))
    _stamp(image, emblems, x, y, colour if rng.random() < 0.3 else _any_colour(rng))
    _stamp(image, ink, x, y, colour)
    if rng.random() < 0.3:  # The shadow of the boot's lid.
        image[: y + rng.randint(-4, height // 2)] //= rng.choice([2, 2, 3])
    return Plate(image, (border, border, right, bottom), (x, y, x + width, y + height))


def _registration(
    text: str, font: Font, pitch: float, icons: Icons, rng: Random
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of one size: of the characters, about `pitch` apart, and of emblems in their gaps."""
    pen, tracking, letters, emblems = 0, rng.randint(2, 5), [], []
    glyphs = {c: glyph for c in {*text, "H", "0"} if (glyph := font.glyph(c))}
    # Many countries' plates have one shape for O and 0, and some a bare stroke for I and 1.
    if rng.random() < 0.25:
        glyphs["O"] = glyphs["0"]
    if rng.random() < 0.2:
        glyphs["I"] = glyphs["1"] = _stroke(glyphs["H"])
    taller, wider = _HEIGHT / len(glyphs["H"].mask), (pitch - tracking) / glyphs["0"].mask.shape[1]
    for character in text:
        if character == " ":
            gap = rng.randint(9, 20)
            for y in rng.choice([(), (), (-20,), (-28, -14)]):
                emblem = resize(icons(_HEIGHT, rng).mask, rng.randint(10, 13), gap - 2)
                seal = 160 * cv2.getStructuringElement(cv2.MORPH_ELLIPSE, emblem.shape[::-1])
                emblems.append((rng.choice([emblem, np.maximum(emblem // 2, seal)]), pen, y))
            pen += gap
        else:
            glyph, bearing = glyphs[character], 2 * (character in "1I")
            rows, columns = glyph.mask.shape
            mask = resize(glyph.mask, rows * taller, min(columns * wider, 1.1 * pitch))
            letters.append((mask, pen + bearing, round(glyph.top * taller)))
            pen += mask.shape[1] + tracking + 2 * bearing
    ink = compose(letters + [(0 * mask, x, y) for mask, x, y in emblems])[0]
    return ink, compose(emblems + [(0 * mask, x, y) for mask, x, y in letters])[0]


def _stroke(letter: Glyph) -> Glyph:
    """The left stem of an H."""
    stem = int((letter.mask[len(letter.mask) // 4] > 127).sum()) // 2
    return letter._replace(mask=np.full((len(letter.mask), max(stem, 2)), 255, np.uint8))


def _blue_band(band: np.ndarray, font: Font, rng: Random) -> None:
    """Paints Europe's ring of stars and a country's code."""
    (height, width, _), code = band.shape, rng.choice(_COUNTRIES)
    band[:] = _BLUE
    cv2.circle(band, (width // 2, height // 3), width // 3, (150, 150, 80), 1)
    mask = resize(typeset(code, font, rng), 9, 5 * len(code))
    _stamp(band, mask, (width - mask.shape[1]) // 2, height - 13, _WHITE)


def _caption(strip: np.ndarray, mask: np.ndarray, colour: Colour, rng: Random) -> None:
    """Paints small print in the middle of a strip, and at times stickers at its ends."""
    height, width, _ = strip.shape
    rows = rng.uniform(0.45, 0.75) * height
    mask = resize(mask, rows, min(rows * mask.shape[1] / len(mask), 0.85 * width))
    _stamp(strip, mask, (width - mask.shape[1]) // 2, (height - len(mask)) // 2, colour)
    for sticker in strip[2:10, 3:14], strip[2:10, -14:-3]:
        if rng.random() < 0.25:
            sticker[:] = _any_colour(rng)


def _stamp(image: np.ndarray, mask: np.ndarray, x: int, y: int, colour: Colour) -> None:
    window = image[y : y + mask.shape[0], x : x + mask.shape[1]]
    window[:] = window + mask[..., None] / np.float32(255) * (np.array(colour) - window)


def _any_colour(rng: Random) -> Colour:
    return tuple(rng.randint(20, 220) for _ in range(3))
