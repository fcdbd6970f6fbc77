"""Heads that find the curves of text."""

from .base import ProposalHead
from .crop import CropBezierHead
from .dense import DenseBezierHead
from .ribbon import RibbonHead

__all__ = ["CropBezierHead", "DenseBezierHead", "ProposalHead", "RibbonHead"]
