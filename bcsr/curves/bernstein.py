"""Cubic Bezier curves in numpy."""

from functools import cache

import numpy as np


def bernstein(t: np.ndarray) -> np.ndarray:
    """The four cubic Bernstein weights (Eq. 3) at each parameter: (...,) -> (..., 4)."""
    s = 1 - t
    return np.stack([s**3, 3 * s**2 * t, 3 * s * t**2, t**3], axis=-1)


@cache
def evenly_spaced(samples: int) -> np.ndarray:
    """The (samples, 4) weights of parameters from 0 to 1. All callers share the array."""
    return bernstein(np.linspace(0, 1, samples))


def outline(points: np.ndarray, samples: int = 20) -> np.ndarray:
    """The polygon that a curve pair encloses: (..., 8, 2) -> (..., 2 * samples, 2)."""
    weights = evenly_spaced(samples)
    return np.concatenate([weights @ points[..., :4, :], weights @ points[..., 4:, :]], axis=-2)
