"""Building blocks that take no config."""

from .bezier_align import BezierAlign, bezier_align
from .bezier_align_reference import bezier_align_reference

__all__ = ["BezierAlign", "bezier_align", "bezier_align_reference"]
