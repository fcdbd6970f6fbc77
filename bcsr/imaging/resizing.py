"""Changing an image's size."""

import cv2
import numpy as np


def resize(image: np.ndarray, height: float, width: float) -> np.ndarray:
    """Resize without aliasing, to at least 2 x 2."""
    size = max(round(width), 2), max(round(height), 2)
    shrinks = size[0] < 0.7 * image.shape[1] or size[1] < 0.7 * image.shape[0]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
