"""The shipped weights, on an evenly spread sample of each test set.

A floor lies a little under the sample's figure. `tools/evaluate.py --limit N` prints that figure.
"""

from functools import cache

import pytest

from bcsr.evaluation.bench import Bench
from bcsr.evaluation.figures import NO_TEXT, READING
from bcsr.evaluation.systems import Bcsr

# The images to take from each of a figure's sets, and its floor.
FLOORS = {
    "sroie": (5, 91),
    "sroie/amounts": (5, 95),
    "funsd": (3, 77),
    "borndigital": (10, 86),
    "tapus": (3, 90),
    "tapus/accents": (3, 88),
    "wildreceipt": (5, 89),
    "plate-crops": (100, 81),
    "plate-photos": (10, 90),
    "cases": (12, 86),
    "far-streets": (20, 40),
    "far-receipts": (5, 62),
    "shaken-receipts": (3, 72),
    "far-plates": (100, 14),
    "totaltext": (10, 67),
    "icdar2015": (10, 66),
    "words": (100, 86),
    "textzoom": (300, 69),
}

bench = cache(lambda limit: Bench("test", limit))


@pytest.mark.parametrize("name", READING)
def test_each_figure_is_above_its_floor(datasets, name):
    limit, floor = FLOORS[name]
    assert bench(limit).score(Bcsr(), READING[name]) >= floor


def test_photos_without_text_give_next_to_nothing(datasets):
    words_in_100_photos = bench(10).score(Bcsr(), NO_TEXT["backgrounds/words"])
    assert words_in_100_photos <= 10
