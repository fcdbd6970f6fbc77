import itertools
from collections import Counter

import numpy as np
import pytest

from bcsr.text.charset import LATIN, Charset


@pytest.fixture(scope="session")
def latin():
    return Charset(LATIN)


@pytest.fixture(scope="session")
def strip(latin):
    """Makes steps from characters that are certain, and from dicts with "" for the blank.

    Each character takes one step, and with `gaps` a blank follows it.
    """

    def make(*parts, charset=latin, gaps=True):
        rows = []
        for part in parts:
            for options in [part] if isinstance(part, dict) else [{c: 1} for c in part]:
                rows += [options, {"": 1}] if gaps else [options]
        steps = np.zeros((len(rows), len(charset)), np.float32)
        for row, options in zip(steps, rows, strict=True):
            for symbol, value in options.items():
                row[charset.classes(symbol)[0] if symbol else charset.blank] = value
        return steps

    return make


@pytest.fixture
def random_steps():
    rng = np.random.default_rng(0)

    def make(length, charset, spread=0.5):
        return rng.dirichlet(np.full(len(charset), spread), length).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def enumerated():
    """The probability of every text, by summing over every path."""

    def total(steps, charset):
        totals, rows = Counter(), steps.tolist()
        for path in itertools.product(range(len(charset)), repeat=len(steps)):
            chance = 1.0
            for row, index in zip(rows, path, strict=True):
                chance *= row[index]
            totals[charset.decode(index for index, _ in itertools.groupby(path))] += chance
        return totals

    return total
