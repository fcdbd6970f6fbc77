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
    "sroie": (5, 92),
    "sroie/amounts": (5, 95),
    "funsd": (3, 78),
    "borndigital": (10, 87),
    "tapus": (3, 90),
    "tapus/accents": (3, 91),
    "wildreceipt": (5, 86),
    "plate-crops": (100, 83),
    "plate-photos": (10, 90),
    "cases": (12, 94),
    "far-streets": (20, 38),
    "far-receipts": (5, 62),
    "shaken-receipts": (3, 69),
    "far-plates": (100, 20),
    "totaltext": (10, 71),
    "icdar2015": (10, 66),
    "words": (100, 88),
    "textzoom": (300, 70),
}

bench = cache(lambda limit: Bench("test", limit))


@pytest.mark.parametrize("name", READING)
def test_each_figure_is_above_its_floor(datasets, name):
    limit, floor = FLOORS[name]
    assert bench(limit).score(Bcsr(), READING[name]) >= floor


def test_photos_without_text_give_next_to_nothing(datasets):
    words_in_100_photos = bench(10).score(Bcsr(), NO_TEXT["backgrounds/words"])
    assert words_in_100_photos <= 10


def test_the_hrnet_recogniser_reads_words(datasets):
    assert bench(30).score(Bcsr(("bcsr://hrnet",)), READING["words"]) >= 70
