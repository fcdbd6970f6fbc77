"""The fixed ways in which test images are made poor. Images are (h, w, 3) uint8 RGB."""

import math
from io import BytesIO

import cv2
import numpy as np
from PIL import Image, ImageFilter

_SHAKE_LENGTH, _FAR_PLATE_HEIGHT = 7, 12


def far(image: np.ndarray, factor: float) -> np.ndarray:
    """A Gaussian blur of sigma `factor` / 2, a box-shrink by `factor`, and JPEG at quality 75."""
    blurred = Image.fromarray(image).filter(ImageFilter.GaussianBlur(factor / 2))
    size = max(round(blurred.width / factor), 1), max(round(blurred.height / factor), 1)
    blurred.resize(size, Image.Resampling.BOX).save(file := BytesIO(), "JPEG", quality=75)
    return np.asarray(Image.open(file))


def far_plate(image: np.ndarray) -> np.ndarray:
    """As `far`, to a height of 12 pixels."""
    return far(image, len(image) / _FAR_PLATE_HEIGHT)


def shaken(image: np.ndarray, angle: float) -> np.ndarray:
    """Seven pixels of straight motion, at an angle in radians."""
    middle, size = _SHAKE_LENGTH // 2, (_SHAKE_LENGTH, _SHAKE_LENGTH)
    level = np.zeros(size, np.float32)
    level[middle] = 1
    turn = cv2.getRotationMatrix2D((middle, middle), -math.degrees(angle), 1)
    kernel = cv2.warpAffine(level, turn, size)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def bicubic(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """The image stretched by Pillow, as TextZoom's protocol does it."""
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BICUBIC))
