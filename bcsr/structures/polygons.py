"""Overlap between outlines."""

from collections.abc import Sequence

import numpy as np
import shapely


def areas(polygons: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """K valid shapely regions from (n, 2) outlines in either winding, which may cross themselves."""
    regions = np.array([shapely.Polygon(p if len(p) > 2 else None) for p in polygons], object)
    invalid = ~shapely.is_valid(regions)
    regions[invalid] = shapely.buffer(shapely.make_valid(regions[invalid]), 0)
    return regions


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The (K, M) areas that K and M regions share."""
    shared = np.zeros((len(first), len(second)))
    i, j = shapely.STRtree(second).query(first)
    shared[i, j] = shapely.area(shapely.intersection(first[i], second[j]))
    return shared
