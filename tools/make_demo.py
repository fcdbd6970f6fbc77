#!/usr/bin/env python
"""Draw the pictures in demo/ with the synthesiser, and restore them with the shipped weights."""

from pathlib import Path
from random import Random

import cv2
import matplotlib
import numpy as np
from PIL import Image

import bcsr
from bcsr.data.synth.fonts import FontSet
from bcsr.data.synth.typeset import typeset
from bcsr.data.synth.warp import Warp

FOLDER = Path(__file__).parents[1] / "demo"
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
        fonts = FontSet([Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf")])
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


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    blurred = cv2.GaussianBlur(sharp_scene(), (0, 0), 2.4)
    small = Image.fromarray(blurred).reduce(2)
    small.save(FOLDER / "harbour.jpg", quality=85)
    small.crop((279, 105, 374, 135)).save(FOLDER / "word.png")

    (result,) = bcsr.load().restore(FOLDER / "harbour.jpg")
    plain = Image.open(FOLDER / "harbour.jpg").resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)
    pair = np.hstack([np.asarray(plain), np.asarray(result.image)])
    Image.fromarray(pair).save(FOLDER / "result.jpg", quality=90)
    print(result.text)


if __name__ == "__main__":
    main()
