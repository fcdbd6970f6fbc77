#!/usr/bin/env python
"""Draw the pictures in demo/ with the synthesiser, and restore them with the shipped weights."""

from pathlib import Path
from random import Random

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import bcsr
from bcsr.data.synth.fonts import FontSet
from bcsr.data.synth.typeset import typeset
from bcsr.data.synth.warp import Warp
from bcsr.evaluation.degradations import far

FOLDER = Path(__file__).parents[1] / "demo"
FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
HEIGHT, WIDTH = 480, 900
NAVY, CREAM, RED = (24, 48, 88), (244, 234, 208), (160, 40, 36)
# Text, font, colour, centre, scale, curvature and angle.
SIGNS = [
    ("HARBOUR  MARKET", "DejaVuSerif-Bold", CREAM, (235, 78), 1.12, 1 / 145, 0),
    ("Fresh fish", "DejaVuSans-Bold", CREAM, (235, 240), 1.25, 0, 0),
    ("SINCE  1896", "DejaVuSerif-Bold", CREAM, (235, 400), 1.05, -1 / 152, 0),
    ("Ferry tickets", "DejaVuSans-Bold", NAVY, (680, 145), 1.15, 0, -0.06),
    ("Platform 27", "DejaVuSans", NAVY, (685, 235), 1.15, 0, -0.06),
    ("OPEN DAILY", "DejaVuSans-Bold", RED, (690, 325), 1.0, 0, -0.06),
]
NOTICE = """Boats leave the north quay every
half hour until 21:30. Children
under twelve travel free with an
adult. Bicycles must be booked
the day before, at the office."""
BILL = """Café crème       3.80
Smoked herring  12.45
Crêpe au citron  6.20
Mineral water    2.75
TOTAL           25.20"""
# Text, font, size and top left corner.
PRINT = [
    ("Notice to passengers", "DejaVuSerif-Bold", 28, (36, 30)),
    (NOTICE, "DejaVuSerif", 25, (36, 86)),
    ("Table 14", "DejaVuSansMono-Bold", 28, (540, 30)),
    (BILL, "DejaVuSansMono", 25, (540, 86)),
]


def sharp_scene() -> np.ndarray:
    shade = np.linspace(1.1, 0.8, HEIGHT)[:, None, None]
    scene = (shade * np.full((HEIGHT, WIDTH, 3), (150, 164, 170))).astype(np.uint8)
    cv2.circle(scene, (235, 240), 205, NAVY, -1, cv2.LINE_AA)
    cv2.circle(scene, (235, 240), 197, CREAM, 3, cv2.LINE_AA)
    cv2.fillPoly(
        scene, [np.array([[490, 95], [860, 72], [880, 378], [510, 400]])], CREAM, cv2.LINE_AA
    )
    rows, columns = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    for text, name, colour, (x, y), scale, curvature, angle in SIGNS:
        fonts = FontSet([FONTS / f"{name}.ttf"])
        ink = typeset(text, fonts.choose(text, Random(0)), Random(0))
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        warp = Warp((0, 0), curvature, np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]]))
        u, v = warp.inverse(columns, rows)
        alpha = (
            cv2.remap(ink, u + ink.shape[1] / 2, v + len(ink) / 2, cv2.INTER_LINEAR)[..., None]
            / 255
        )
        scene = (scene + alpha * (colour - scene.astype(float))).astype(np.uint8)
    return scene


def sharp_print() -> Image.Image:
    page = Image.new("RGB", (WIDTH, 300), (240, 238, 230))
    for text, name, size, corner in PRINT:
        font = ImageFont.truetype(FONTS / f"{name}.ttf", size)
        ImageDraw.Draw(page).text(corner, text, (40, 40, 48), font, spacing=size // 2)
    return page.rotate(1, Image.Resampling.BICUBIC, fillcolor=page.getpixel((0, 0)))


def compared(image: Image.Image, scale: int) -> np.ndarray:
    """An image enlarged, beside its restoration."""
    (result,) = bcsr.load().restore(image, scale=scale)
    print(result.text)
    plain = image.resize((scale * image.width, scale * image.height), Image.Resampling.BICUBIC)
    return np.hstack([np.asarray(plain), np.asarray(result.image)])


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    blurred = cv2.GaussianBlur(sharp_scene(), (0, 0), 2.4)
    small = Image.fromarray(blurred).reduce(2)
    small.save(FOLDER / "harbour.jpg", quality=85)
    small.crop((279, 105, 374, 135)).save(FOLDER / "word.png")

    far_print = Image.fromarray(far(np.asarray(sharp_print()), 3))
    rows = compared(Image.open(FOLDER / "harbour.jpg"), 2), compared(far_print, 3)
    Image.fromarray(np.vstack(rows)).save(FOLDER / "result.jpg", quality=90)


if __name__ == "__main__":
    main()
