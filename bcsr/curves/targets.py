"""What a ribbon head should predict for labelled curves, and how much each cell counts.

All coordinates are in cells of the map.
"""

import cv2
import numpy as np

from .bernstein import outline
from .ribbons import draw_ribbons, openings

_MIN_HEIGHT = 1.2  # Lower text cannot be told from its neighbours, and is don't-care.
_FULL_HEIGHT = 5.0  # The cells of higher text count for less, as there are so many of them.
_FULL_COVER = 0.04  # So do those of an image with more ribbon than this, such as a page of prose.
# A line's ends count for more: a lone digit or a minus sign has few cells, and must not be lost.
_END_WEIGHT, _END_REACH = 2.5, 0.8
# So do the cells of a narrow gap between two ribbons, as one wrong cell there joins them.
_GAP_WEIGHT, _GAP = 2.0, np.ones((3, 3), np.uint8)


def ribbon_targets(
    curves: np.ndarray, ignored: np.ndarray, shape: tuple[int, int], lines: bool = False
) -> np.ndarray:
    """The targets of one map of this height and width.

    Args:
        curves, ignored: (K, 8, 2) legible texts, and (I, 8, 2) don't-care regions.
        lines: it is the map of lines, in which adjoining curves make one ribbon.

    Returns:
        (height, width, 7) float32. The first is 1 on a ribbon. There the next five are the log of
        the text's height, and the way to its top and bottom edge in heights. The last is a weight.
    """
    owners, edges = draw_ribbons(curves, shape, lines)
    on = owners >= 0
    ways = edges - (np.argwhere(on)[:, None, ::-1] + 0.5)
    heights = np.linalg.norm(ways[:, 0] - ways[:, 1], axis=1).clip(min=1)

    weights = np.ones(shape, np.float32)
    weights[cv2.morphologyEx(on.view(np.uint8), cv2.MORPH_CLOSE, _GAP) > 0] = _GAP_WEIGHT
    # In sixteenths of a cell, from the centre of the first.
    for polygon in (16 * (outline(ignored, 8) - 0.5)).round().astype(np.int32):
        cv2.fillPoly(weights, [polygon], 0, shift=4)
    emphasis = np.where(lines and _near_an_end(curves, owners[on], edges), _END_WEIGHT, 1)
    weights[on] = emphasis * np.minimum(_FULL_HEIGHT / heights, 1) * (heights >= _MIN_HEIGHT)

    targets = np.zeros((*shape, 7), np.float32)
    targets[on, :6] = np.column_stack(
        [np.ones_like(heights), np.log(heights), ways.reshape(-1, 4) / heights[:, None]]
    )
    cover = float(weights[on].sum()) / on.size
    targets[..., 6] = weights * max(cover / _FULL_COVER, 1) ** -0.6
    return targets


def _near_an_end(curves: np.ndarray, owners: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Which of P cells, given their (P,) curves and (P, 2, 2) edges, are at an end of a line."""
    opens = openings(curves)
    outer = np.column_stack([opens, np.roll(opens, -1)])[owners]
    ends = (curves[:, [0, 3]] + curves[:, [7, 4]])[owners] / 2
    distances = np.linalg.norm(ends - edges.mean(1, keepdims=True), axis=2)
    heights = np.linalg.norm(edges[:, :1] - edges[:, 1:], axis=2)
    return (outer & (distances < _END_REACH * heights)).any(1)
