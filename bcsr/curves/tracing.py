"""From a map of ribbons to the bands of its words or lines.

A ribbon runs along the middle of its text, and each of its cells points to the text's top and
bottom edge. All coordinates are in cells.

Shapes: K ribbons, P cells in all.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from .bands import Band, cross
from .ribbons import INSET

_T = np.linspace(0, 1, 17)
_POWERS = np.arange(4)
_MAX_CELLS = 192  # Of one ribbon, when fitting a cubic to it.
_MISFIT = 0.13  # In text heights. A ribbon that strays further from its cubic is followed instead.
_COLLAPSED = 0.7  # Of its usual height.
_STRIDE = 0.6  # In text heights, when following one.


class Ribbons(NamedTuple):
    """The ribbons of one map.

    Attributes:
        bands: the text that each marks.
        scores: (K,) the mean chance that its cells are text.
        labels: (h, w), the ribbon that each cell belongs to, or -1.
    """

    bands: list[Band]
    scores: np.ndarray
    labels: np.ndarray


class _Groups(NamedTuple):
    """Cells in the order of their ribbons: their (P,) ribbons, and the (K,) first and count."""

    owners: np.ndarray
    starts: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> "_Groups":
        _, starts, owners, counts = np.unique(labels, True, True, True)
        return cls(owners, starts, counts)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(P, ...) -> (K, ...)."""
        return (np.add.reduceat(values, self.starts).T / self.counts).T


def trace_ribbons(marks: np.ndarray, min_score: float) -> Ribbons:
    """The ribbons in (6, h, w) marks, each made of connected cells above `min_score`.

    A cell's marks are the logit of its score, the log of the text's height, and the (x, y) steps
    to the top and to the bottom edge in text heights.
    """
    marked = marks[0] > math.log(min_score / (1 - min_score))
    count, labels = cv2.connectedComponents(marked.view(np.uint8))
    index = np.flatnonzero(marked)
    index = index[labels.flat[index].argsort(kind="stable")]
    numbers = np.full(count, -1, np.int32)
    nothing = Ribbons([], np.zeros(0), np.broadcast_to(-1, labels.shape))
    if not len(index):
        return nothing
    groups = _Groups.of(labels.flat[index])
    values = marks[:, *np.divmod(index, marked.shape[1])].T.astype(float)
    heights = np.exp(values[:, 1].clip(-1, 7))
    # A speck is no ribbon for text of the height that it claims.
    real = groups.counts >= 0.02 * groups.mean(heights) ** 2
    if not real.any():
        return nothing
    numbers[1:][real] = np.arange(real.sum())
    scores = groups.mean(1 / (1 + np.exp(-values[:, 0])))[real]

    cells = np.column_stack(np.divmod(index, marked.shape[1]))
    edges = cells[:, None, ::-1] + 0.5 + heights[:, None, None] * values[:, 2:].reshape(-1, 2, 2)
    rank = np.arange(len(index)) - groups.starts[groups.owners]
    spread = rank % (1 + groups.counts // _MAX_CELLS)[groups.owners] == 0
    sample = real[groups.owners] & (spread | _at_an_end(cells, groups))
    cuts, winding = _fit_cubics(edges[sample], _Groups.of(groups.owners[sample]))
    bands = list(map(Band, cuts))
    starts, counts = groups.starts[real], groups.counts[real]
    for k in np.flatnonzero(winding):
        bands[k] = _follow(edges[starts[k] : starts[k] + counts[k]]) or bands[k]
    return Ribbons(bands, scores, numbers[labels])


def _at_an_end(cells: np.ndarray, groups: _Groups) -> np.ndarray:
    """Which of (P, 2) cells are first or last along the longer side of their ribbon's box."""
    low, high = (way.reduceat(cells, groups.starts) for way in (np.minimum, np.maximum))
    outermost = (cells == low[groups.owners]) | (cells == high[groups.owners])
    return outermost[np.arange(len(cells)), (high - low).argmax(1)[groups.owners]]


def _fit_cubics(edges: np.ndarray, groups: _Groups) -> tuple[np.ndarray, np.ndarray]:
    """(K, n, 2, 2) cuts from (P, 2, 2) top and bottom points, and (K,) which ribbons they miss."""
    owners = groups.owners
    middles, ups = edges.mean(1), edges[:, 0] - edges[:, 1]
    heights = groups.mean(np.hypot(*ups.T)).clip(min=1e-3)
    offsets = middles - groups.mean(middles)[owners]
    spread, axes = np.linalg.eigh(groups.mean(offsets[:, :, None] * offsets[:, None]))
    up = groups.mean(ups)
    long = spread[:, 1] > np.maximum(4 * spread[:, 0], (0.25 * heights) ** 2)
    axis = np.where(long[:, None], axes[..., 1], _onward(up))
    # The text runs with its top on the left. Cells that disagree with the rest are turned over.
    axis = np.where(cross(axis, up)[:, None] <= 0, axis, -axis)
    edges = np.where((cross(axis[owners], ups) > 0)[:, None, None], edges[:, ::-1], edges)

    position = (offsets * axis[owners]).sum(1)
    position -= np.minimum.reduceat(position, groups.starts)[owners]
    lengths = np.maximum.reduceat(position, groups.starts).clip(min=1e-3)
    # A ribbon that is too short to show a shape gives a parallelogram.
    degrees = (lengths[:, None] > heights[:, None] * (0.7, 1.2, 3)).sum(1)
    chords = np.tile(axis * lengths[:, None], 2)[:, None]
    free = degrees[:, None] >= _POWERS

    def fit(t: np.ndarray) -> np.ndarray:
        """(K, 4, 4): the coefficients of each power of t, for the top and bottom x and y."""
        basis = np.vander(t, 4, True) * free[owners]
        rest = edges.reshape(-1, 4) - t[:, None] * chords[owners, 0]
        normal = groups.mean(basis[:, :, None] * np.hstack([basis, rest])[:, None])
        ridge = np.diag([0, 1e-7, 1e-7, 1e-7])
        fitted = np.linalg.solve(normal[..., :4] + ridge, normal[..., 4:])
        fitted[:, 1:2] += chords
        return fitted

    t, apart = position / lengths[owners], 2 * np.arange(len(lengths))[:, None]
    for _ in range(2):  # Make t follow the length along the ribbon, not along its chord.
        line = (np.vander(_T, 4, True) @ fit(t)).reshape(-1, len(_T), 2, 2).mean(2)
        walked = np.linalg.norm(np.diff(line, axis=1, prepend=line[:, :1]), axis=2).cumsum(1)
        lengths = walked[:, -1].clip(min=1e-3)
        t = np.interp(t + 2 * owners, (_T + apart).ravel(), (walked / lengths[:, None]).ravel())
    fitted = fit(t)

    missed = np.einsum("pi,pij->pj", np.vander(t, 4, True), fitted[owners]) - edges.reshape(-1, 4)
    misfit = np.sqrt(groups.mean(np.square(missed[:, :2] + missed[:, 2:]).sum(1))) / 2
    reach = (0.5 + INSET * np.minimum(heights, 2.5 * (lengths + 1))) / lengths
    whole = _T * (1 + 2 * reach[:, None]) - reach[:, None]
    cuts = (whole[..., None] ** _POWERS @ fitted).reshape(-1, len(_T), 2, 2)
    return cuts, (misfit > _MISFIT * heights) & (groups.counts >= 12)


def _follow(edges: np.ndarray) -> Band | None:
    """The band of a ribbon of any shape, by walking along its (P, 2, 2) top and bottom points.

    None if the walk takes in too little of it, as for a blot.
    """
    middles, ups = edges.mean(1), edges[:, 0] - edges[:, 1]
    height = max(float(np.hypot(*ups.T).mean()), 2)
    stride, fresh = _STRIDE * height, np.ones(len(edges), bool)
    first = len(edges) // 2
    sides: list[list[np.ndarray]] = [[], []]
    agreement = 0
    for way, side in zip((1, -1), sides, strict=True):
        centre, up = middles[first], ups[first]
        onward = way * _onward(up)
        target = centre if way == 1 else centre + stride * onward
        while (near := np.square(middles - target).sum(1) < stride**2)[fresh].any():
            signs = np.sign(ups[near] @ up)
            agreement += signs.sum()
            fresh &= ~near
            centre, up = middles[near].mean(0), signs @ ups[near] / len(signs)
            side.append(np.array([centre + up / 2, centre - up / 2]))
            # Slanted letters lean along the text, so the way walked counts too.
            walked = centre - side[-2].mean(0) if len(side) > 1 else 0
            onward = _unit(way * _onward(up) + walked / stride)
            target = centre + stride * onward
    cuts = np.array(sides[1][::-1] + sides[0])
    if len(cuts) < 4 or fresh.mean() > 0.35:
        return None
    cuts = _reopened(cuts)
    cuts[1:-1] = (cuts[:-2] + 2 * cuts[1:-1] + cuts[2:]) / 4
    walked = np.append(0, np.hypot(*np.diff(cuts.mean(1), axis=0).T).cumsum())
    even = np.interp(np.linspace(0, walked[-1], len(cuts)), walked, np.linspace(0, 1, len(cuts)))
    band = Band(Band(cuts).at(even)).expanded(INSET + _STRIDE / 4 + 0.5 / height, 0)
    return band if agreement >= 0 else band.upside_down()


def _reopened(cuts: np.ndarray) -> np.ndarray:
    """(n, 2, 2) cuts along a walk, with those that have collapsed set square across it.

    Where a ring turns upside down, the finder hedges between the text's top and its bottom.
    """
    middles, ups = cuts.mean(1, keepdims=True), cuts[:, 0] - cuts[:, 1]
    square = -_onward(np.gradient(middles[:, 0], axis=0))
    heights = (ups * square).sum(1)
    usual = np.median(heights)
    opened = middles + usual / 2 * np.stack([square, -square], axis=1)
    return np.where((heights < _COLLAPSED * usual)[:, None, None], opened, cuts)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-6)


def _onward(up: np.ndarray) -> np.ndarray:
    """The direction of reading, for text whose letters point `up`: (..., 2) in and out."""
    return _unit(up[..., ::-1] * (-1, 1))
