"""Overlap between outlines."""

from collections.abc import Sequence

import numpy as np
import shapely


def areas(polygons: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """K shapely regions from (n, 2) outlines in either winding, which may cross themselves."""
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


def suppress(
    polygons: Sequence[np.ndarray] | np.ndarray, limit: float, by_smaller: bool = False
) -> list[int]:
    """Non-maximum suppression of outlines, given best first: the indices to keep.

    Unlike their boxes, the outlines of nested arcs or slanted lines hardly overlap.

    Args:
        limit: of the shared area over the union or, with `by_smaller`, over the smaller outline.
    """
    regions = areas(polygons)
    sizes, tree = shapely.area(regions), shapely.STRtree(regions)
    alive, kept = np.ones(len(regions), bool), []
    for i in range(len(regions)):
        if alive[i]:
            kept.append(i)
            near = tree.query(regions[i])
            near = near[alive[near] & (near > i)]
            shared = shapely.area(shapely.intersection(regions[i], regions[near]))
            union, smaller = sizes[i] + sizes[near] - shared, np.minimum(sizes[i], sizes[near])
            alive[near] = shared <= limit * (smaller if by_smaller else union)
    return kept
