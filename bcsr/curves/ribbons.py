"""Between curve pairs and ribbons: maps that mark the middle of each word and point to its edges.

All coordinates are in cells of the map.
"""

import numpy as np
from numpy.polynomial import polynomial

from .bernstein import bernstein

INSET = 0.3  # A ribbon stops this many text heights short of its word's edges and ends.
_MIN_REACH = 0.55  # From its middle, so that the ribbon of the smallest text has no holes.
_T = np.linspace(0, 1, 32)
_WEIGHTS = bernstein(_T)
_FIT = np.linalg.pinv(_WEIGHTS)


def draw_ribbons(
    curves: np.ndarray, shape: tuple[int, int], joined: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The ribbons of (K, 8, 2) curves on a map of this height and width.

    Args:
        joined: a curve pair that starts where the one before it ends continues that one's ribbon.

    Returns:
        (height, width): the curve pair that each cell belongs to, or -1. And for those P cells in
        row order, (P, 2, 2): the points above and below each, on the top and the bottom curve.
    """
    owners = np.full(shape, -1, np.int32)
    if not len(curves):
        return owners, np.zeros((0, 2, 2))
    sources, starts, ends = _quadrilaterals(curves)
    opens = np.ones(len(curves), bool)
    if joined:
        opens[1:] = abs(curves[1:, [0, 7]] - curves[:-1, [3, 4]]).max((1, 2)) > 1e-2
    ribbons = (opens.cumsum() - 1)[sources]
    steps = np.linalg.norm((ends - starts).mean(1), axis=1)
    lengths = np.bincount(ribbons, steps)
    # How far each quadrilateral's start is past the middle of its ribbon.
    offsets = steps.cumsum() - steps - (lengths.cumsum() - lengths / 2)[ribbons]

    quads, cells = _cells_near(starts, ends, shape)
    before, after = (_past(edges, quads, cells + 0.5) for edges in (starts, ends))
    inside = (before >= 0) & (after < 0)
    quads, cells, along = quads[inside], cells[inside], before[inside] / (before - after)[inside]
    edges = starts[quads] + along[:, None, None] * (ends - starts)[quads]
    down = edges[:, 1] - edges[:, 0]
    heights, length = np.linalg.norm(down, axis=1) + 1e-6, lengths[ribbons[quads]]
    across = ((cells + 0.5 - edges.mean(1)) * down).sum(1) / heights
    on = (abs(across) <= np.maximum((0.5 - INSET) * heights, _MIN_REACH)) & (
        abs(offsets[quads] + along * steps[quads])
        <= np.maximum(length / 2 - INSET * np.minimum(heights, length), _MIN_REACH)
    )
    # Where ribbons cross, the cell goes to the smaller text.
    chosen = np.flatnonzero(on)[heights[on].argsort()]
    places, first = np.unique(cells[chosen] @ (1, shape[1]), return_index=True)
    owners.flat[places] = sources[quads[chosen[first]]]
    return owners, edges[chosen[first]]


def _quadrilaterals(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut (K, 8, 2) curves into Q nearly straight pieces.

    Returns:
        The (Q,) curve pair of each, and the (Q, 2, 2) top and bottom of its start and of its end.
    """
    sides = np.stack([curves[:, :4], curves[:, :3:-1]], axis=1)
    bends = abs(np.diff(sides, 2, axis=2)).max((1, 2, 3))
    counts = np.ceil(np.sqrt(3 * bends)).clip(1, 16).astype(int)
    sources, ranks = _ranges(counts)
    starts, ends = (
        np.einsum("qc,qscx->qsx", bernstein(rank / counts[sources]), sides[sources])
        for rank in (ranks, ranks + 1)
    )
    return sources, starts, ends


def _cells_near(
    starts: np.ndarray, ends: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The (C,) quadrilateral and (C, 2) x and y of each cell in a box around each one's ribbon."""
    edges = np.concatenate([starts, ends], axis=1)
    corners = edges + INSET * (edges[:, [1, 0, 3, 2]] - edges)
    low = np.ceil(corners.min(1) - 0.5 - _MIN_REACH).clip(0, shape[::-1]).astype(int)
    high = np.ceil(corners.max(1) - 0.5 + _MIN_REACH).clip(0, shape[::-1]).astype(int)
    quads, ranks = _ranges((high - low).prod(1))
    rows, columns = np.divmod(ranks, (high - low)[quads, 0])
    return quads, low[quads] + np.column_stack([columns, rows])


def _past(edges: np.ndarray, quads: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far (C, 2) points lie, along the text, past the edge of (Q, 2, 2) that each is given."""
    down = edges[:, 1] - edges[:, 0]
    down /= np.linalg.norm(down, axis=1, keepdims=True) + 1e-9
    return _cross(points - edges[quads, 0], down[quads])


def _ranges(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every index i of (K,) counts, paired with each of 0 to counts[i] - 1."""
    indices = np.repeat(np.arange(len(counts)), counts)
    return indices, np.arange(len(indices)) - (counts.cumsum() - counts)[indices]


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
