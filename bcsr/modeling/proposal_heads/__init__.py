"""Heads that find the curves of text."""

from .base import ProposalHead
from .crop import CropBezierHead

__all__ = ["CropBezierHead", "ProposalHead"]
