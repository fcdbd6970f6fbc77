"""What a small, shaken or badly focused camera does to text."""

import math
from functools import cache
from random import Random

import cv2
import numpy as np

from bcsr.imaging.resizing import resize

BLUR_PER_HEIGHT = 0.095  # The standard deviation of all blur together, at a severity of 1.
BLUR_PER_PITCH = 0.45  # That of sampling at a pitch, then interpolating.
LEAST_HEIGHT = 6  # Text is shrunk to no fewer pixels.


def degrade(image: np.ndarray, text_height: float, severity: float, rng: Random) -> np.ndarray:
    """Blur, shrink, add noise, sharpen and compress, in the order of a camera.

    Args:
        image: (h, w, 3) uint8 RGB.
        text_height: in pixels. Blur and shrinking are relative to it.
        severity: 0 is about as sharp as before, and 1 is near the edge of legibility.

    Returns:
        The same view, usually in fewer pixels.
    """
    height, width = image.shape[:2]
    spread = severity * BLUR_PER_HEIGHT * text_height
    share = rng.random() ** 0.5
    if spread * share > 0.3:
        image = _blurred(image, _kernel(spread * share, rng), linear=rng.random() < 0.6)

    pitch = spread * math.sqrt(1 - share**2) / BLUR_PER_PITCH
    pitch = max(1, min(pitch, text_height / LEAST_HEIGHT))
    image = resize(image, height / pitch, width / pitch)

    contrast = float(cv2.meanStdDev(image)[1].mean())
    if rng.random() < 0.7:
        grain = noise(image.shape, rng)
        if rng.random() < 0.5:
            grain = 2 * cv2.GaussianBlur(grain, (3, 3), 0.8)
        level = contrast * rng.uniform(0, 0.45 / max(severity, 1) ** 2) ** 2 + 0.5
        image = cv2.addWeighted(image, 1, grain, level, 0, dtype=cv2.CV_8U)
    if rng.random() < 0.35:
        amount = rng.uniform(0.3, 1.5)
        smooth = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.7, 1.6))
        image = cv2.addWeighted(image, 1 + amount, smooth, -amount, 0)
    if rng.random() < 0.3:  # Digital zoom.
        zoom = rng.uniform(1, pitch)
        image, pitch = resize(image, zoom * height / pitch, zoom * width / pitch), pitch / zoom
    if rng.random() < 0.4:
        quality = rng.randint(35 if pitch < 1.5 and contrast > 20 else 65, 95)
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return image


def _blurred(image: np.ndarray, kernel: np.ndarray, linear: bool) -> np.ndarray:
    """A lens blurs light, which goes about as a pixel's square, so bright strokes swell."""
    if not linear:
        return cv2.filter2D(image, -1, kernel, borderType=cv2.BORDER_REFLECT)
    light = cv2.filter2D(
        np.square(image, dtype=np.float32), -1, kernel, borderType=cv2.BORDER_REFLECT
    )
    return cv2.convertScaleAbs(cv2.sqrt(np.abs(light)))


def _kernel(sigma: float, rng: Random) -> np.ndarray:
    """A centred Gaussian, defocus disc, motion streak or double image of about this deviation."""
    reach = math.ceil(2.5 * sigma)
    axis = np.arange(-reach, reach + 1, dtype=np.float32)
    angle = rng.choice([rng.gauss(0, 0.3), rng.uniform(0, math.pi)])
    cos, sin = math.cos(angle), math.sin(angle)
    u, v = cos * axis + sin * axis[:, None], cos * axis[:, None] - sin * axis
    kind = rng.random()
    if kind < 0.42:
        ratio = rng.uniform(0.8, 1.25)
        kernel = np.exp(-((u / ratio) ** 2 + (v * ratio) ** 2) / (2 * sigma**2))
    elif kind < 0.7:
        kernel = np.clip(1.9 * sigma + 0.5 - np.hypot(u, v), 0, 1)
    elif kind < 0.76:
        kernel = np.exp(-((abs(u) - 0.9 * sigma) ** 2 + v**2) / (0.6 * sigma**2 + 0.3))
    else:
        breadth = rng.choice([0, 0.3]) * sigma**2 + 0.3
        kernel = np.clip(2.2 * sigma + 0.5 - abs(u), 0, 1) * np.exp(-(v**2) / breadth)
    return kernel / kernel.sum()


@cache
def _noise_table() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def noise(shape: tuple[int, ...], rng: Random) -> np.ndarray:
    """Unit Gaussian noise. Cutting it from a table is far quicker than drawing it."""
    table, count = _noise_table(), math.prod(shape)
    if count > len(table):
        return np.resize(table, shape)
    start = rng.randint(0, len(table) - count)
    return table[start : start + count].reshape(shape)
