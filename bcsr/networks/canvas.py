"""The size in which a restoring network sees a crop."""

HEIGHT = 32  # Of a crop that its text fills. Restorers are trained at this height.
_STEP = 16
_MAX_HEIGHT, _MAX_WIDTH = 96, 4096


def canvas_size(rows: int, columns: int, text_height: float) -> tuple[int, int]:
    """The height and width, multiples of 16, for an upright crop and its text's height."""
    # Curved or loosely cut text takes up only part of its crop's height.
    wanted = 0.8 * HEIGHT * rows / max(text_height, 1)
    height = min(max(int(wanted / _STEP) * _STEP, HEIGHT), _MAX_HEIGHT)
    ideal = columns * height / rows
    step = _STEP * (1 + (ideal >= 8 * _STEP))
    return height, min(max(round(ideal / step) * step, 2 * _STEP), _MAX_WIDTH)
