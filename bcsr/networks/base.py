"""What an engine gives the pipeline."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

THUMBNAIL = 32, 64
"""The rows and columns in which `locate` sees a crop."""


class Network(NamedTuple):
    """A function of arrays, and the settings that say how to feed it and what it returns."""

    run: Callable[..., Any]
    settings: Mapping[str, Any]


Networks = dict[str, Network]
"""The networks of one model, by name."""


class Spotted(NamedTuple):
    """A word that a whole model found and read: its (8, 2) curves, classes and score."""

    bezier: np.ndarray
    classes: list[int]
    score: float
