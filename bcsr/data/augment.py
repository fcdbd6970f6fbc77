"""Makes a few thousand real crops go a long way."""

import math
from dataclasses import replace
from functools import partial
from random import Random

import cv2
import numpy as np

from bcsr.curves.bernstein import outline
from bcsr.imaging.resizing import resize

from .geometry import Crop, crop_box


def reframe(crop: Crop, rng: Random, tilt: float = 1, around: np.ndarray | None = None) -> Crop:
    """Turn and shear a little, and cut again, alike in the image and its sharp picture.

    Args:
        tilt: scales the turn and the shear. With 0, no pixel is interpolated.
        around: (n, 2) points that the cut takes in, if not those of the curves.
    """
    if crop.sharp is not None and crop.sharp.shape != crop.image.shape:
        crop = crop.with_image(resize(crop.image, *crop.sharp.shape[:2]))
    height, width = crop.image.shape[:2]
    if crop.bezier is None:
        points = np.array([[0, 0], [width, 0], [width, height], [0, height]])
        spread = 0.12 * min(height / width, 1) * rng.choice([0.3, 1, 2])
        margin = 0.3 * height
    else:
        thickness, length = crop.text_size
        points = outline(crop.bezier, 8) if around is None else around
        spread, margin = min(0.1, 0.35 * thickness / length), 0.8 * thickness
    angle = rng.gauss(0, tilt * spread)
    cos, sin = math.cos(angle), math.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) @ [[1, rng.gauss(0, 0.1 * tilt)], [0, 1]]
    left, top, right, bottom = crop_box(points @ linear.T, margin, rng)
    # OpenCV puts the centre of a pixel at whole coordinates.
    shift = linear @ (0.5, 0.5) - (left + 0.5, top + 0.5)
    warp = partial(
        cv2.warpAffine,
        M=np.column_stack([linear, shift]),
        dsize=(right - left, bottom - top),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    bezier = None if crop.bezier is None else crop.bezier @ linear.T - (left, top)
    sharp = None if crop.sharp is None else warp(crop.sharp)
    return replace(crop, image=warp(crop.image), bezier=bezier, sharp=sharp)


def recolour(crop: Crop, rng: Random, may_invert: bool = True) -> Crop:
    """Shuffle, desaturate or invert the colours, alike in the image and its sharp picture."""
    mix = np.eye(3)[rng.sample(range(3), 3)]
    mix += rng.choice([0, 0, rng.random()]) * (1 / 3 - mix)
    inverted = rng.random() < 0.35 and may_invert
    matrix = np.column_stack([-mix, [255] * 3] if inverted else [mix, [0] * 3])
    sharp = None if crop.sharp is None else cv2.transform(crop.sharp, matrix)
    return replace(crop, image=cv2.transform(crop.image, matrix), sharp=sharp)
