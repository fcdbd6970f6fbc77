"""From curve pairs to ribbons: maps that mark the middle of each text and point to its edges.

All coordinates are in cells of the map.
"""

import numpy as np

from .bands import cross
from .bernstein import bernstein

INSET = 0.3  # A ribbon stops this many text heights short of its text's edges and ends.
_MIN_REACH = 0.55  # From its middle, so that the ribbon of the smallest text has no holes.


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
    opens = openings(curves) if joined else np.ones(len(curves), bool)
    ribbons = (opens.cumsum() - 1)[sources]
    steps = np.linalg.norm((ends - starts).mean(1), axis=1)
    lengths = np.bincount(ribbons, steps)
    # How far each quadrilateral's start is past the middle of its ribbon.
    offsets = steps.cumsum() - steps - (lengths.cumsum() - lengths / 2)[ribbons]

    quads, cells = _cells_near(starts, ends, shape)
    before, after = (_past(edges, quads, cells + 0.5) for edges in (starts, ends))
    # A narrow letter may lie between the centres of two cells.
    slack = np.maximum(_MIN_REACH - lengths / 2, 0)[ribbons[quads]]
    inside = (before >= -slack) & (after < slack) & (before > after)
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


def openings(curves: np.ndarray) -> np.ndarray:
    """Which of (K, 8, 2) curves do not start where the pair before them ends: (K,)."""
    opens = np.ones(len(curves), bool)
    opens[1:] = abs(curves[1:, [0, 7]] - curves[:-1, [3, 4]]).max((1, 2)) > 1e-2
    return opens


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
    return cross(points - edges[quads, 0], down[quads])


def _ranges(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every index i of (K,) counts, paired with each of 0 to counts[i] - 1."""
    indices = np.repeat(np.arange(len(counts)), counts)
    return indices, np.arange(len(indices)) - (counts.cumsum() - counts)[indices]
