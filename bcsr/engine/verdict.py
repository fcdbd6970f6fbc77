"""Whether training helped, from the same held-out samples before and after."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

_LOWER_IS_BETTER = {"CER"}
_SIGNIFICANCE = 0.05
_ENOUGH = 60  # With no change in this many samples, under 5% of others would change.


class Scores(NamedTuple):
    """One model on one set.

    Attributes:
        merits: (samples,) higher for each that it did better on.
    """

    figures: dict[str, float]
    merits: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """Two models on one set."""

    before: Scores
    after: Scores

    @property
    def wins(self) -> int:
        return int((self.after.merits > self.before.merits).sum())

    @property
    def losses(self) -> int:
        return int((self.after.merits < self.before.merits).sum())

    @property
    def better(self) -> bool:
        """Whether no figure got worse, and more than one sample speaks for the change."""
        gains = (
            (self.after.figures[name] - value) * (-1 if name in _LOWER_IS_BETTER else 1)
            for name, value in self.before.figures.items()
        )
        return min(gains) >= 0 and self.wins - self.losses > 1

    @property
    def clear(self) -> bool:
        """Whether there are enough samples to tell the change from chance, by a sign test."""
        if not (changed := self.wins + self.losses):
            return len(self.before.merits) >= _ENOUGH
        return bool(binomtest(self.wins, changed).pvalue < _SIGNIFICANCE)

    @property
    def clearly_worse(self) -> bool:
        return self.clear and self.losses > self.wins


def helped(*comparisons: Comparison) -> bool:
    """Whether some set got better, and none clearly worse."""
    return any(c.better for c in comparisons) and not any(c.clearly_worse for c in comparisons)
