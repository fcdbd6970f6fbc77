"""Plates, displays, seals and other signs, each on a sheet of its own."""

import math
from dataclasses import replace
from random import Random

import numpy as np

from . import clutter
from .lettering import Lettering, Style
from .sheet import Box, Colour, Sheet
from .supplies import Supplies, colour, contrasting, mix, scaled


def plate(supplies: Supplies, rng: Random) -> Sheet:
    """A number plate on the front or back of a vehicle."""
    em = scaled(11, 60, rng)
    style = replace(supplies.style("plates", em, rng), tracking=rng.uniform(0, 0.12))
    line = _set(supplies.phrases.plate(rng), style)
    height, tall = len(line.mask), rng.random() < 0.45
    band = 0 if tall or rng.random() < 0.3 else 0.6 * height
    face = Box.at(0, 0, line.width + band + 0.6 * height, height * (2.3 if tall else 1.45))
    sheet = Sheet(face.width * rng.uniform(1.1, 2), face.height * rng.uniform(1.2, 3))
    left, top = np.subtract(sheet.box[2:], face[2:]) / 2
    face = Box.at(left, top, face.width, face.height)
    if rng.random() < 0.75:
        sheet.fill(sheet.box, colour(0, 220, rng), height)
        grille = sheet.box._replace(bottom=rng.choice([face.top, sheet.box.bottom]))
        clutter.lattice(sheet, grille, colour(0, 120, rng), rng)
    ground = rng.choice([colour(150, 255, rng)] * 4 + [(235, 195, 40), colour(0, 90, rng)])
    ink = colour(0, 50, rng) if np.mean(ground) > 140 else contrasting(ground, rng)
    sheet.fill(face.inset(-rng.uniform(0.03, 0.2) * height), colour(0, 120, rng), 0.2 * height)
    sheet.fill(face, ground, 0.15 * height)
    if band:
        sheet.fill(face._replace(right=face.left + band), (20, 60, 170))
        sheet.circle(face.left + band / 2, face.top + 0.7 * band, 0.3 * band, (220, 200, 60), 1)
    top = face.top + (face.height - height) / 2
    sheet.print(line, face.left + band + 0.3 * height, top, ink)
    words = line.boxes[:-1] + (face.left + band + 0.3 * height, top) * 2
    for x in (words[1:, 0] + words[:-1, 2]) / 2:  # Seals and screws between the groups.
        if rng.random() < 0.5:
            sheet.circle(
                x, top + rng.uniform(0.3, 0.7) * height, 0.12 * height, colour(0, 200, rng)
            )
    for y in (face.top, top + 1.1 * height) if tall and height > 18 else ():
        small, row = supplies.style("signs", 0.42 * height, rng), Box(face.left, y, face.right, 0)
        row = row._replace(bottom=y + 0.55 * height).inset(0.1 * height)
        sheet.write(supplies.phrases.prose(rng, 2), small, row, contrasting(ground, rng), 0.5)
    return sheet


def display(supplies: Supplies, rng: Random) -> Sheet:
    """A meter's segments, or a board of lamps."""
    em, segments = scaled(14, 80, rng), rng.random() < 0.6
    if segments:
        style = supplies.style("displays", em, rng)
        patterns = "##:##", "###.#", "##.##", "######", "-##.#", "###", "#.###", "##:##:##", "##"
        texts = [
            "".join(str(rng.randrange(10)) if c == "#" else c for c in rng.choice(patterns))
            for _ in range(rng.randint(1, 3))
        ]
    else:
        font = rng.choice(["mono", "print", "dots"])
        style = replace(supplies.style(font, em, rng), dotted=font != "dots")
        texts = [supplies.phrases(rng)[:16].upper() for _ in range(rng.randint(1, 3))]
    lit = rng.choice([(255, 50, 30), (60, 255, 90), (255, 170, 30), (120, 210, 255), (255,) * 3])
    ground, ink = rng.choice([(colour(0, 35, rng), lit), ((150, 170, 140), colour(10, 50, rng))])
    return _board([_set(text, style) for text in texts], ground, ink, rng)


def notice(supplies: Supplies, rng: Random) -> Sheet:
    """A few lines of unlike sizes, at times with the letters far apart."""
    em, lines = scaled(12, 56, rng), []
    style = supplies.style("signs", em, rng)
    for _ in range(rng.randint(1, 4)):
        text, own = supplies.phrases(rng), replace(style, size=em * rng.choice([1, 1, 0.7, 0.5]))
        if rng.random() < 0.25:
            text, own = text.upper(), replace(own, tracking=rng.uniform(0.2, 0.85))
        lines.append(_set(text, replace(own, size=max(own.size, 9)), 9 * em))
    return _board(lines, *_colours(rng), rng)


def column(supplies: Supplies, rng: Random) -> Sheet:
    """Upright letters, one below the other once the sheet is turned clockwise."""
    style = supplies.style("signs", scaled(14, 70, rng), rng)
    style = replace(style, stacked=True, stretch=1, tracking=rng.uniform(-0.07, 0.3))
    text = max(supplies.phrases.prose(rng, 3).upper().split(), key=len)[:9]
    return _board([_set(text, style)], *_colours(rng), rng)


def letter(supplies: Supplies, rng: Random) -> Sheet:
    """One or a few characters, up to far larger than the picture."""
    text = rng.choice([supplies.phrases.plate, supplies.phrases.label])(rng).replace(" ", "")
    text = "".join(filter(str.isalnum, text))[rng.randrange(2) :][: rng.choice([1, 1, 1, 2, 3])]
    style = supplies.style(
        rng.choice(["signs", "print"]), scaled(20, rng.choice([110, 420]), rng), rng
    )
    return _board([_set(text, style)], *_colours(rng), rng)


def seal(supplies: Supplies, rng: Random) -> Sheet:
    """Text around a circle: once, up to all the way round, or above and below."""
    radius = scaled(38, 140, rng)
    em = max(radius * rng.uniform(0.15, 0.36), 10)
    sheet, (ground, ink) = Sheet(*[2 * radius + 2.4 * em] * 2), _colours(rng)
    centre = sheet.box.width / 2
    sheet.circle(centre, centre, centre - 1, ground)
    for edge in radius + 0.85 * em, radius - 0.85 * em:
        if rng.random() < 0.6:
            sheet.circle(centre, centre, edge, ink, rng.randint(1, 3))
    style = replace(supplies.style("signs", em, rng), tracking=rng.uniform(0, 0.25))
    span, turn = rng.choice([rng.uniform(1.5, 3.6), rng.uniform(3.6, 6)]), rng.gauss(0, 0.25)
    rest = 2 * math.pi - span - 4.5 * em / radius
    for side, angle in [(1, span), (-1, rest)][: 1 + (rest > 0.8 and rng.random() < 0.8)]:
        text = supplies.phrases.prose(rng, 14)
        line = _set(text.upper() if rng.random() < 0.75 else text, style, angle * radius)
        wrap(sheet, line, side * radius, turn, ink)
    inner = sheet.box.inset(centre - 0.6 * (radius - em))
    if rng.random() < 0.5:
        sheet.write(supplies.phrases.label(rng), replace(style, tracking=0), inner, ink, 0.5)
    else:
        clutter.icon(sheet, inner.inset(0.1 * inner.width), ink, supplies, rng)
    return sheet


def wrap(sheet: Sheet, line: Lettering, radius: float, turn: float, ink: Colour) -> None:
    """Bend a line around the sheet's centre: over it or, with a negative radius, under it."""
    strip = Sheet(line.width, len(line.mask), piece=abs(radius) / 2)
    strip.print(line, 0, 0, ink)
    centre, across, down = sheet.box.width / 2, line.width / 2, len(line.mask) / 2
    side = math.copysign(1, radius)

    def forward(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angle, reach = (x - across) / radius + turn, radius + down - y
        return centre + reach * np.sin(angle), centre - reach * np.cos(angle)

    def inverse(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angle = np.arctan2(side * (x - centre), side * (centre - y)) - turn
        angle = (angle + math.pi) % (2 * math.pi) - math.pi
        return across + radius * angle, radius + down - side * np.hypot(x - centre, y - centre)

    sheet.embed(strip, forward, inverse, sheet.box)


def _set(text: str, style: Style, width: float = np.inf) -> Lettering:
    """The text or, if the font has none of it, the digit that every font was chosen by."""
    line = style.set(text, width) or style.set("0")
    assert line
    return line


def _colours(rng: Random) -> tuple[Colour, Colour]:
    ground = rng.choice([colour(0, 255, rng), colour(200, 280, rng)])
    return ground, contrasting(ground, rng)


def _board(lines: list[Lettering], ground: Colour, ink: Colour, rng: Random) -> Sheet:
    """Lines one below the other on a plain ground."""
    heights = [len(line.mask) for line in lines]
    margin, pitch = min(max(heights), 100) * rng.uniform(0.2, 0.9) + 2, rng.uniform(1.15, 1.7)
    width, align = max(line.width for line in lines), rng.choice([0, 0.5, 0.5, 1])
    sheet = Sheet(width + 2 * margin, pitch * sum(heights[:-1]) + heights[-1] + 2 * margin)
    sheet.fill(sheet.box, ground, rng.choice([0, margin]))
    if rng.random() < 0.3:
        sheet.frame(sheet.box.inset(margin / 3), mix(ink, ground, 0.3), rng.randint(1, 3))
    y = margin
    for line in lines:
        sheet.print(line, margin + align * (width - line.width), y, ink)
        y += pitch * len(line.mask)
    return sheet
