"""Fit a pair of cubic Bezier curves to a text polygon.

Inside this module a point is the complex number x + iy. With y pointing down, positive areas
and positive turns are clockwise on screen.
"""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from bcsr.curves.bernstein import bernstein

_T = np.linspace(0, 1, 33)
_WEIGHTS = bernstein(_T)
_THIRDS = np.linspace([1, 0], [0, 1], 4)  # (4, 2): the ends of a line -> its control points
_QUAD = np.kron(np.eye(2), _THIRDS)  # (8, 4): the same for both edges of a quadrilateral
_SLIDE = 0.3  # cost of an error along a side, relative to one across it; 1 fixes t to arc length
_MAX_CORNERS = 16  # bounds the search, which tries every four of them


def fit_bezier(polygon: ArrayLike) -> np.ndarray:
    """Fit the two long sides of a text polygon with cubic Bezier curves.

    A clockwise polygon is taken to start at the top-left corner of its text, however the text is
    rotated. An anticlockwise one may start at the top-left or the bottom-left. The other corners
    come from the shape, so the sides need not have equal numbers of points. An outline that starts
    at no such corner is read from left to right.

    Args:
        polygon: (n, 2) points, n >= 4, in either winding. Points may repeat.

    Returns:
        (8, 2) float64 control points, clockwise on screen: the top curve in reading order, then
        the bottom curve backwards. The curves end on vertices of the polygon.

    Raises:
        ValueError: if the shape is wrong, a coordinate is not finite, or there is no area.
    """
    xy = np.ascontiguousarray(polygon, dtype=np.float64)
    if xy.ndim != 2 or xy.shape[1] != 2:
        raise ValueError(f"a polygon must have shape (n, 2), got {xy.shape}")
    if len(xy) < 4:
        raise ValueError(f"a polygon needs at least 4 points, got {len(xy)}")
    if not np.isfinite(xy).all():
        raise ValueError("a polygon's coordinates must be finite, got NaN or infinity")

    ring = xy.view(np.complex128).ravel()
    if len(ring) > 4:
        ring = ring[ring != np.concatenate([ring[1:], ring[:1]])]
        if len(ring) < 4:
            ring = np.resize(ring, 4)
    if len(ring) == 4:
        return _QUAD @ _as_xy(_order_quad(*ring.tolist()))
    return _as_xy(np.concatenate([_fit_side(side) for side in _split_sides(ring)]))


def _as_xy(points: ArrayLike) -> np.ndarray:
    """(n,) complex -> (n, 2) float."""
    return np.asarray(points).view(np.float64).reshape(-1, 2)


def _cross(u: complex, v: complex) -> float:
    return u.real * v.imag - u.imag * v.real


def _check_area(area: float, length: float) -> None:
    """Reject an area that is only rounding error for a polygon of about this length."""
    if abs(area) <= 1e-9 * length**2:
        raise ValueError("the polygon has no area")


def _order_quad(a: complex, b: complex, c: complex, d: complex) -> list[complex]:
    """The corners clockwise from the top-left. Plain Python is faster than numpy at this size."""
    if _segments_cross(b, c, d, a):
        c, d = d, c
    elif _segments_cross(a, b, c, d):
        b, c = c, b
    area = _cross(c - a, d - b) / 2
    _check_area(area, abs(c - a) + abs(d - b))
    if area > 0:
        return [a, b, c, d]
    # The first edge is either the bottom or the left end: read the way that goes further right.
    return [d, c, b, a] if b.real >= d.real else [a, d, c, b]


def _segments_cross(a: complex, b: complex, c: complex, d: complex) -> bool:
    """Whether ab and cd meet at a point inside both."""
    return (
        _cross(b - a, c - a) * _cross(b - a, d - a) < 0
        and _cross(d - c, a - c) * _cross(d - c, b - c) < 0
    )


def _arc_length(path: np.ndarray) -> np.ndarray:
    """The distance along a polyline to each of its points: (n,) -> (n,)."""
    return np.concatenate([[0], np.abs(path[1:] - path[:-1]).cumsum()])


def _split_sides(ring: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut a ring (n,) at its four corners, into the top side and the backwards bottom side."""
    n = len(ring)
    area = np.vdot(ring[:-1] - ring[0], ring[1:] - ring[0]).imag / 2
    if area < 0:
        ring = ring[::-1]
    closed = np.concatenate([ring, ring[:1]])
    arc = _arc_length(closed)
    perimeter = arc[-1]
    _check_area(area, perimeter)
    height = 2 * abs(area) / perimeter  # of the text, roughly
    reach = height / 3
    turn = _turns(closed, arc, reach)

    # Reversing moved the first point to n - 1. It is the top-left corner, or else the last one is.
    starts = [0] if area > 0 else [0, n - 1]
    if perimeter - arc[-2] < reach:  # too close to be two corners
        starts = [max(starts, key=lambda i: turn[i])]
    if n <= _MAX_CORNERS:
        corners = _corner_choices(n)
    else:
        candidates = np.union1d(starts, _sharpest(turn, arc[:-1], reach))
        corners = candidates[_corner_choices(len(candidates))]

    # Score each choice in radians of turn. The ends run from corners 1 and 3 to corners 2 and 0.
    first, last = corners[[1, 3]], corners[[2, 0]]
    end_length = (arc[last] - arc[first]) % perimeter
    end_chord = np.abs(ring[last] - ring[first])
    advance = (ring[corners[1]] - ring[corners[0]]) + (ring[corners[2]] - ring[corners[3]])
    starts_first = (corners[0] == starts[0]) | (corners[0] == starts[-1])
    single_edges = ((last - first) % n == 1).all(0)
    halves = single_edges & (2 * ((corners[1] - corners[0]) % n + 1) == n)
    score = (
        np.minimum(turn, np.pi / 2)[corners].sum(0)  # sharp corners
        - np.pi * np.maximum(1 - end_chord / reach, 0).sum(0)  # none of them counted twice
        - 2 * end_length.sum(0) / perimeter  # short ends
        - (end_length - end_chord).sum(0) / height  # straight ends
        + 1.2 * starts_first  # the annotator's starting point
        + 0.9 * single_edges  # the usual layout: no points within an end
        + 1.0 * halves  # and as many on one side as on the other
        + 0.5 * advance.real / perimeter  # left to right
    )
    start, *rest = corners[:, score.argmax()]
    top_right, bottom_right, bottom_left = ((i - start) % n for i in rest)
    ring = np.concatenate([ring[start:], ring[:start]])
    return ring[: top_right + 1], ring[bottom_right : bottom_left + 1]


def _turns(closed: np.ndarray, arc: np.ndarray, reach: float) -> np.ndarray:
    """The angle turned at each vertex of a closed polyline: (n + 1,) -> (n,).

    It is measured over `reach` on each side, so that pixel steps and double clicks are not
    corners. It lies in (-3 pi / 4, 5 pi / 4], so that a spike is convex whichever way it folds.
    """
    before, after = np.interp(np.add.outer([-reach, reach], arc[:-1]) % arc[-1], arc, closed)
    rotation = (after - closed[:-1]) * (closed[:-1] - before).conj()
    return np.angle(rotation * (1 - 1j)) + np.pi / 4


def _sharpest(turn: np.ndarray, arc: np.ndarray, gap: float) -> list[int]:
    """Indices of the sharpest vertices. Those within `gap` of a sharper one come last."""
    chosen = []
    for _ in range(_MAX_CORNERS):
        chosen.append(int(turn.argmax()))
        turn = turn - 2 * np.pi * (np.abs(arc - arc[chosen[-1]]) < gap)
        turn[chosen[-1]] = -np.inf
    return chosen


@cache
def _corner_choices(n: int) -> np.ndarray:
    """Every four of n vertices in ring order, from each of the four as a start: (4, choices)."""
    fours = np.array(list(combinations(range(n), 4))).T
    return np.concatenate([np.roll(fours, shift, axis=0) for shift in range(4)], axis=1)


def _fit_side(side: np.ndarray) -> np.ndarray:
    """The least-squares cubic with the same ends as a polyline: (m,) -> (4,).

    The fit is to points spaced evenly along the edges, since vertices alone leave the curve free
    to swing between them. Each gets its chord-length t. Errors along the side count for less than
    errors across it, which stands in for refining t while keeping the speed nearly constant.
    """
    control = _THIRDS @ side[[0, -1]]
    if len(side) == 2:
        return control
    arc = _arc_length(side)
    target = np.interp(_T * arc[-1], arc, side)
    basis = _WEIGHTS[1:-1, 1:3]
    if len(side) == 3:  # a raised quadratic: both inner points leave the thirds by one offset
        basis = basis.sum(1, keepdims=True)

    # Turn each error into the frame of the side: the real part along it, the imaginary across.
    frame = np.exp(-1j * np.angle(target[2:] - target[:-2]))[:, None]
    error = (target - _WEIGHTS @ control)[1:-1, None]
    system = frame * np.concatenate([basis, 1j * basis, error], axis=1)
    system = np.concatenate([_SLIDE * system.real, system.imag])
    normal = system[:, :-1].T @ system
    x, y = np.linalg.solve(normal[:, :-1], normal[:, -1]).reshape(2, -1)
    control[1:3] += x + 1j * y
    return control
