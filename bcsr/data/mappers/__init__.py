"""Mappers turn records and synthetic crops into the dicts that models take."""

from .base import Mapper, to_tensor
from .reading import ReadingMapper
from .restoring import RestoringMapper
from .spotting import SpottingMapper

__all__ = ["Mapper", "ReadingMapper", "RestoringMapper", "SpottingMapper", "to_tensor"]
