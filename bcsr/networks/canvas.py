"""The size in which a restoring network sees text.

Its first map has a cell for each square of 2 x 2 or 3 x 3 pixels.
"""

CELLS = 16  # Across a line, or a crop that its text fills. Restorers are trained at this height.
MARGIN = 0.12  # Around a line, in text heights.
_STEP = 8
_MAX_HEIGHT, _MAX_WIDTH = 48, 2048


def canvas_size(rows: int, columns: int, text_height: float, cell: int = 2) -> tuple[int, int]:
    """The height and width, multiples of 8 cells, for an upright crop and its text's height."""
    # Curved or loosely cut text takes up only part of its crop's height.
    wanted = 0.8 * CELLS * rows / max(text_height, 1)
    height = min(max(int(wanted / _STEP) * _STEP, CELLS), _MAX_HEIGHT)
    ideal = columns * height / rows
    step = _STEP * (1 + (ideal >= 8 * _STEP))
    return cell * height, cell * min(max(round(ideal / step) * step, 2 * _STEP), _MAX_WIDTH)
