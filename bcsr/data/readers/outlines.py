"""Outlines as (n, 2) points, clockwise from the corner where the text starts.

Angles are in radians, clockwise on screen.
"""

import math
from typing import Any

import cv2
import numpy as np

MAX_COORDINATE = 1e6


def points(values: Any) -> np.ndarray:
    """(n, 2) floats from pairs or a flat list."""
    array = np.array(values, float)
    pairs = array.ndim < 2 or array.shape[-1] == 2 or array.size == array.shape[-1]
    if array.size % 2 or not pairs or not abs(array).max(initial=0) < MAX_COORDINATE:
        raise ValueError(f"expected pairs of x and y, got {str(values)[:60]}")
    return array.reshape(-1, 2)


def rectangle(corners: Any, angle: float = 0) -> np.ndarray:
    """The box around two or more corners in any order, then turned about its centre."""
    corners = points(corners)
    (x0, y0), (x1, y1) = corners.min(0), corners.max(0)
    box = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])
    return turned(box, angle, box.mean(0))


def sized_rectangle(box: Any, angle: float = 0) -> np.ndarray:
    """The `rectangle` with this left, top, width and height."""
    if len(box) != 4:
        raise ValueError(f"expected a box's x, y, width and height, got {str(box)[:60]}")
    return rectangle(points(box).cumsum(0), angle)


def turned(outline: np.ndarray, angle: float, pivot: np.ndarray) -> np.ndarray:
    """(n, 2) points turned about a (2,) pivot."""
    cos, sin = math.cos(angle), math.sin(angle)
    return (outline - pivot) @ [[cos, sin], [-sin, cos]] + pivot if angle else outline


def upright(box: np.ndarray, angle: float) -> np.ndarray:
    """The (4, 2) corners of a rectangle, reordered for text that runs at this angle."""
    x, y = (turned(box, -angle, box.mean(0)) - box.mean(0)).T
    return box[np.argsort(np.arctan2(y, x))]


def undragged(outline: np.ndarray) -> np.ndarray:
    """An outline, made `upright` if it is a box that was dragged from any of its corners.

    Such a box starts along its top or bottom. Other outlines keep the order of their clicks.
    """
    if len(outline) != 4:
        return outline
    a, b, c, d = outline
    skew = max(np.abs(a + c - b - d).max(), abs(math.dist(a, c) - math.dist(b, d)))
    x, y = b - a
    return upright(outline, math.atan(y / x)) if skew <= 2 and abs(y) < abs(x) else outline


def enclosing(parts: list[Any]) -> np.ndarray:
    """One outline for a word that is drawn in several parts."""
    if len(parts) == 1:
        return points(parts[0])
    corners = np.concatenate(list(map(points, parts))).astype(np.float32)
    *_, degrees = box = cv2.minAreaRect(corners)
    return upright(
        cv2.boxPoints(box).astype(float).round(2), math.radians((degrees + 45) % 90 - 45)
    )
