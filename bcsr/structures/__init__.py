"""Curves and text as data."""

from .alphabet import Alphabet, fold
from .beziers import Beziers
from .fitting import fit_bezier

__all__ = ["Alphabet", "Beziers", "fit_bezier", "fold"]
