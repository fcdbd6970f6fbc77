"""Things that are not text, though they are easily taken for it."""

import math
from random import Random

import cv2
import numpy as np

from .lettering import Style
from .sheet import Box, Colour, Sheet
from .supplies import Supplies, colour, mix, scaled


def icon(sheet: Sheet, box: Box, ink: Colour, supplies: Supplies, rng: Random) -> None:
    """A picture from an icon font, in the middle of a box."""
    mask = supplies.icons(round(min(box.width, box.height)), rng).mask
    rows, columns = mask.shape
    sheet.stamp(mask, (box.left + box.right - columns) / 2, (box.top + box.bottom - rows) / 2, ink)


def rule(sheet: Sheet, box: Box, style: Style, ink: Colour, rng: Random) -> None:
    """A solid, dashed or typed line along the middle of a box."""
    middle = (box.top + box.bottom) / 2
    if rng.random() < 0.45:
        sheet.fill(Box.at(box.left, middle, box.width, rng.choice([1, 1, 2, 3])), ink)
    elif typed := style.set(rng.choice("---==*._~") * 150, box.width):
        sheet.stamp(typed.mask, box.left, middle - len(typed.mask) / 2, ink)


def barcode(sheet: Sheet, box: Box, ink: Colour, rng: Random) -> None:
    widths = _generator(rng).choice([1, 1, 2, 3], max(int(box.width / scaled(1.3, 5, rng)), 3))
    _stamp(sheet, np.repeat(np.arange(len(widths)) % 2, widths)[None], box, ink)


def matrix_code(sheet: Sheet, box: Box, ink: Colour, rng: Random) -> None:
    """Like a QR code."""
    side, count = min(box.width, box.height), rng.choice([21, 25, 29, 37])
    cells = _generator(rng).random((count, count)) < 0.5
    ring = np.maximum(*abs(np.mgrid[-3:5, -3:5]))
    for corner in cells, cells[::-1], cells[:, ::-1]:
        corner[:8, :8] = (ring != 2) & (ring != 4)
    _stamp(sheet, cells, Box.at(box.left, box.top, side, side), ink)


def lattice(sheet: Sheet, box: Box, ink: Colour, rng: Random) -> None:
    """Rows of one shape, as in windows, bricks, fences, grilles and keyboards."""
    pitch = scaled(5, 40, rng)
    columns = max(round(box.width / pitch), 1)
    rows = max(round(box.height / (pitch * scaled(0.5, 4, rng))), 1)
    y, x = abs(np.mgrid[-1:1:12j, -1:1:12j])
    width, height = rng.uniform(0.25, 0.85), rng.uniform(0.4, 1.1)
    pane = (x < width) & (y < height)
    tile = rng.choice(
        [
            pane,
            ~pane,
            pane & (x > 0.1) & (y > 0.1),
            np.hypot(x, y) < width,
            abs(x + y - 1) < 0.2,
            abs(np.hypot(x, y) - 0.7) < 0.2,
        ]
    )
    shades = 1 - rng.choice([0, 0.5, 1]) * _generator(rng).random((rows, columns))
    pattern = np.kron(shades, tile)
    if rng.random() < 0.25:
        shifted = np.arange(len(pattern)) // len(tile) % 2 == 1
        pattern[shifted] = np.roll(pattern[shifted], len(tile) // 2, axis=1)
    _stamp(sheet, pattern, box, ink)


def chart(sheet: Sheet, box: Box, ink: Colour, rng: Random) -> None:
    """Bars, curves or dots between two axes."""
    sheet.stroke([box[:2], (box.left, box.bottom), box[2:]], ink)
    xs, kind = np.linspace(box.left, box.right, rng.randint(5, 30)), rng.random()
    for y in np.linspace(box.top, box.bottom, rng.choice([0, 5])):
        sheet.fill(Box.at(box.left - 3, y, rng.choice([3, box.width]), 1), ink)
    for _ in range(1 if kind < 0.4 else rng.randint(1, 3)):
        tone, ys = colour(40, 200, rng), box.top + box.height * _generator(rng).random(len(xs))
        if kind > 0.6:
            sheet.stroke(np.column_stack([xs, ys]), tone, rng.randint(1, 2))
            continue
        for x, y in zip(xs[:-1], ys, strict=False):
            if kind < 0.4:
                sheet.fill(Box(x + 1, y, x + 0.7 * (xs[1] - xs[0]), box.bottom), tone)
            else:
                sheet.circle(x, y, 2.5, tone)


def texture(sheet: Sheet, box: Box, ink: Colour, rng: Random) -> None:
    """Blots or veins, as in foliage, gravel, fur and water."""
    grain, stretch = scaled(2, 14, rng), scaled(0.4, 2.5, rng)
    shape = math.ceil(box.height / grain / stretch) + 1, math.ceil(box.width / grain) + 1
    knots = _generator(rng).standard_normal(shape, np.float32)
    noise = cv2.resize(knots, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    field = noise - rng.uniform(0, 1.2) if rng.random() < 0.6 else 0.3 - abs(noise)
    _stamp(sheet, (0.5 + scaled(0.4, 5, rng) * field).clip(0, 1), box, ink)


def figure(
    sheet: Sheet, box: Box, ground: Colour, ink: Colour, supplies: Supplies, rng: Random
) -> None:
    """Any one of these things, or a photo."""
    if min(box.width, box.height) < 4 or not box.meets(sheet.box):
        return
    kind = rng.random()
    if kind < 0.25:
        supplies.photo(sheet, box, rng)
    elif kind < 0.4:
        side = min(box.width, box.height, scaled(14, 90, rng))
        for x in np.arange(box.left, box.right - side + 1, side * rng.uniform(1.2, 2.2)):
            icon(sheet, Box.at(x, box.top, side, side), ink, supplies, rng)
    else:
        draw = rng.choice([barcode, barcode, matrix_code, matrix_code, lattice, chart, texture])
        draw(sheet, box, mix(ink, ground, rng.choice([0, 0, 0.4])), rng)


def _generator(rng: Random) -> np.random.Generator:
    return np.random.default_rng(rng.getrandbits(32))


def _stamp(sheet: Sheet, pattern: np.ndarray, box: Box, ink: Colour) -> None:
    """Stretch an (h, w) pattern from 0 to 1 over a box."""
    size = max(round(box.width), 1), max(round(box.height), 1)
    mask = cv2.resize((255 * pattern).astype(np.uint8), size, interpolation=cv2.INTER_AREA)
    sheet.stamp(mask, box.left, box.top, ink)
