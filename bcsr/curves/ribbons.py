"""Between curve pairs and ribbons: maps that mark the middle of each word and point to its edges.

All coordinates are in cells of the map.
"""

import cv2
import numpy as np
from numpy.polynomial import polynomial

from .bernstein import bernstein

INSET = 0.3  # A ribbon stops this many text heights short of its word's edges and ends.
_T = np.linspace(0, 1, 32)
_WEIGHTS = bernstein(_T)
_FIT = np.linalg.pinv(_WEIGHTS)


def draw_ribbons(curves: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The ribbons of (K, 8, 2) curves on a map of this height and width.

    Returns:
        (height, width): the word that each cell belongs to, or -1. And for those P cells in row
        order, (P, 2, 2): the points above and below each, on the top and the bottom curve.
    """
    edges = np.stack([_WEIGHTS @ curves[:, :4], _WEIGHTS @ curves[:, :3:-1]], axis=2)
    middles = edges.mean(2)
    heights = np.linalg.norm(edges[:, :, 0] - edges[:, :, 1], axis=2).mean(1)
    lengths = np.linalg.norm(np.diff(middles, axis=1), axis=2).sum(1)
    owners = np.full(shape, -1, np.int32)
    for k in np.argsort(-heights):
        inset = INSET * min(heights[k] / max(lengths[k], 1e-3), 1)
        weights = bernstein(np.linspace(inset, 1 - inset, 12))
        top, bottom = weights @ curves[k, :4], weights @ curves[k, :3:-1]
        # Filling takes in the cells that the outline touches, which widens it by about one.
        step = min(INSET + 0.4 / max(heights[k], 1e-3), 0.5) * (bottom - top)
        outline = np.concatenate([top + step, (bottom - step)[::-1]]) - 0.5
        cv2.fillPoly(owners, [(16 * outline).round().astype(np.int32)], int(k), shift=4)
    rows, columns = np.nonzero(owners >= 0)
    words, cells = owners[rows, columns], np.column_stack([columns, rows]) + 0.5
    nearest = np.square(middles[words] - cells[:, None]).sum(2).argmin(1)
    return owners, edges[words, nearest] + _slide(
        cells, edges[words, nearest], middles, words, nearest
    )


def _slide(
    cells: np.ndarray,
    edges: np.ndarray,
    middles: np.ndarray,
    words: np.ndarray,
    nearest: np.ndarray,
) -> np.ndarray:
    """(P, 1, 2) shifts along the text that put each cell on the line between its two points."""
    along, across = np.gradient(middles, axis=1)[words, nearest], edges[:, 0] - edges[:, 1]
    amount = _cross(cells - edges[:, 1], across) / np.minimum(_cross(along, across), -1e-3)
    return (amount.clip(-1, 1)[:, None] * along)[:, None]


def trace_ribbon(edges: np.ndarray, margin: float) -> np.ndarray:
    """The (8, 2) curves of one word, from the (P, 2, 2) top and bottom points of its cells.

    Args:
        margin: how far past its ribbon's ends the word reaches, in text heights.
    """
    middles, ups = edges.mean(1), edges[:, 0] - edges[:, 1]
    height = max(float(np.linalg.norm(ups, axis=1).mean()), 1e-3)
    spread, axes = np.linalg.eigh(np.cov(middles.T, bias=True))
    up = ups.mean(0)
    long = spread[1] > max(4 * spread[0], (0.25 * height) ** 2)
    axis = axes[:, 1] if long else np.array([-up[1], up[0]]) / max(np.hypot(*up), 1e-6)
    # The text runs with its top on the left. Cells that disagree with the rest are turned over.
    axis = axis if _cross(axis, up) <= 0 else -axis
    edges = np.where((_cross(axis, ups) > 0)[:, None, None], edges[:, ::-1], edges)

    position = middles @ axis
    position -= position.min()
    length = float(position.max())
    if length < 0.7 * height:  # Too short to show a shape: a parallelogram.
        centre = edges.mean(0) + (length / 2 - position.mean()) * axis
        steps = np.linspace(-0.5, 0.5, 4)[:, None] * (
            length + 1 + 2 * margin * min(height, 2.5 * (length + 1))
        )
        return np.concatenate([centre[0] + steps * axis, centre[1] - steps * axis])

    degree = min(
        1 + int(length > 1.2 * height) + int(length > 3 * height),
        len(np.unique(position.round())) - 1,
    )
    t = position / length
    for _ in range(2):  # Make t follow the length along the ribbon, not along its chord.
        line = polynomial.polyval(_T, _polyfit(t, middles, degree)).T
        lengths = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
        t = np.interp(t, _T, lengths / max(lengths[-1], 1e-6))
    fitted = _polyfit(t, edges.reshape(-1, 4), degree)
    reach = (0.5 + margin * height) / max(lengths[-1], 1)
    top, bottom = np.split(
        _FIT @ polynomial.polyval(np.linspace(-reach, 1 + reach, len(_T)), fitted).T, 2, axis=1
    )
    return np.concatenate([top, bottom[::-1]])


def _polyfit(t: np.ndarray, values: np.ndarray, degree: int) -> np.ndarray:
    return np.linalg.lstsq(polynomial.polyvander(t, degree), values, rcond=1e-6)[0]


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
