"""What the crop evaluators share."""

from abc import ABC, abstractmethod
from itertools import chain
from typing import Any

import numpy as np
from detectron2.evaluation import DatasetEvaluator
from detectron2.utils import comm

Rows = list[dict[str, float]]


def as_columns(rows: Rows) -> dict[str, np.ndarray]:
    """A (samples,) array of each figure."""
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


class RowEvaluator(DatasetEvaluator, ABC):
    """Measures each sample, gathers the rows of all processes, and summarises their columns.

    The result is `{task: {metric: value, "count": samples}}`.
    """

    task: str

    def __init__(self) -> None:
        self.reset()

    @abstractmethod
    def measure(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> Rows:
        """A row of figures for each sample of a batch."""

    def summarise(self, columns: dict[str, np.ndarray]) -> dict[str, float]:
        """The metrics, from a (samples,) array of each figure. By default their means."""
        return {name: float(values.mean()) for name, values in columns.items()}

    def reset(self) -> None:
        self._rows: Rows = []

    def process(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> None:
        self._rows += self.measure(inputs, outputs)

    def evaluate(self) -> dict[str, dict[str, float]]:
        rows = list(chain.from_iterable(comm.gather(self._rows)))
        if not rows:
            return {}
        return {self.task: {**self.summarise(as_columns(rows)), "count": float(len(rows))}}
