"""Curves and text as data."""

from bcsr.curves.fitting import fit_bezier

from .alphabet import Alphabet
from .beziers import Beziers

__all__ = ["Alphabet", "Beziers", "fit_bezier"]
