"""Building blocks that take no config."""

from .bezier_align import BezierAlign, bezier_align
from .bezier_align_reference import bezier_align_reference
from .bezier_paint import bezier_paint
from .tps import ThinPlateSpline

__all__ = [
    "BezierAlign",
    "ThinPlateSpline",
    "bezier_align",
    "bezier_align_reference",
    "bezier_paint",
]
