"""Runs systems over sets of images, each only once, and scores them."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from itertools import chain
from statistics import fmean
from typing import Any, TypeVar

from tqdm import tqdm

from .figures import Figure
from .rules import Reading, Tally, pooled
from .sets import SETS, Sample, samples

T = TypeVar("T")
System = Callable[[Sequence[Sample]], list[T]]
_CROPS_AT_ONCE = 256


@dataclass
class Bench:
    """Holds what each system gave for each set.

    Attributes:
        split: "test" or "val".
        limit: the most images to take from each set.
        pool: processes that share the work.
    """

    split: str = "test"
    limit: int | None = None
    pool: Executor | None = None
    outputs: dict[tuple[Any, str], dict[Sample, Any]] = field(default_factory=dict, init=False)

    def samples(self, *names: str) -> list[Sample]:
        return [sample for name in names for sample in samples(name, self.split, self.limit)]

    def run(self, system: System[T], name: str) -> dict[Sample, T]:
        """What a system gives for each image of a set."""
        if (system, name) not in self.outputs:
            chosen, size = self.samples(name), _CROPS_AT_ONCE if SETS[name].crops else 1
            parts = [chosen[i : i + size] for i in range(0, len(chosen), size)]
            done = self.pool.map(system, parts) if self.pool else map(system, parts)
            outputs = tqdm(chain.from_iterable(done), name, len(chosen), False, disable=None)
            self.outputs[system, name] = dict(zip(chosen, outputs, strict=True))
        return self.outputs[system, name]

    def tallies(self, system: System[Reading], figure: Figure) -> dict[Sample, Tally]:
        return {
            sample: figure.rule(sample.record["annotations"], reading)
            for name in figure.sets
            for sample, reading in self.run(system, name).items()
        }

    def score(self, system: System[Reading], figure: Figure) -> float:
        groups: dict[object, list[Tally]] = {}
        for sample, tally in self.tallies(system, figure).items():
            groups.setdefault(sample if figure.each else sample.set, []).append(tally)
        return fmean(map(pooled, groups.values()))
