"""Level rectangles and quarter turns."""

from typing import Any

import numpy as np

# Where the 8 control points of an upright rectangle lie, as fractions of its width and height.
UNIT_RECTANGLE = np.array([[i / 3, 0] for i in range(4)] + [[1 - i / 3, 1] for i in range(4)])
# Text that advances at least this far to the right for each unit up or down counts as level.
_LEVEL_SLOPE = 0.6


def turn_points(points: Any, turns: int, width: float, height: float) -> Any:
    """Where (..., 2) points of an image of this size lie after quarter turns anticlockwise."""
    for _ in range(turns % 4):
        points = points[..., [1, 0]]
        points[..., 1] = width - points[..., 1]
        width, height = height, width
    return points


def levelling_turns(points: np.ndarray) -> np.ndarray:
    """The (...) quarter turns anticlockwise that make the text of (..., 8, 2) curves run right."""
    along = points[..., 3, :] + points[..., 4, :] - points[..., 0, :] - points[..., 7, :]
    x, y = along[..., 0], along[..., 1]
    nearest = np.rint(np.arctan2(y, x) / (np.pi / 2)).astype(int) % 4
    return np.where(x > _LEVEL_SLOPE * abs(y), 0, nearest)
