import numpy as np
import pytest

from bcsr.curves.bands import Band
from bcsr.inference.reading import Passage, Reader
from bcsr.inference.voting import vote
from bcsr.networks import Network
from bcsr.text.charset import Charset
from bcsr.text.decoding import Decoder

CHARSET = Charset("AB18-")
DECODER = Decoder(CHARSET, None, r"[AB]-?\d")
CROP, BAND = np.zeros((20, 60, 3), np.uint8), Band.from_box(0, 0, 60, 20)


def steps(*parts):
    """A step for each dict of characters and their probabilities."""
    rows = np.zeros((len(parts), len(CHARSET)), np.float32)
    for row, part in zip(rows, parts, strict=True):
        row[CHARSET.classes("".join(part))] = list(part.values())
    return rows


def voted(first, others):
    """The reading of a crop whose every other strip shows `others`, and the number of those."""
    seen = []

    def recognise(strips):
        seen.extend(strips)
        return [others] * len(strips)

    network = Network(recognise, {"height": 24, "base_width": 24, "width_per_aspect": 20})
    passage = Passage(BAND, 1, first, DECODER.decode(first))
    return vote(CROP, passage, Reader(network, DECODER)).reading, len(seen)


def test_a_sure_fit_is_not_read_again():
    reading, count = voted(steps({"A": 1}, {"1": 1}), steps({"B": 1}, {"1": 1}))
    assert (reading.text, count) == ("A1", 0)


def test_a_doubtful_fit_is_outvoted():
    reading, count = voted(steps({"A": 0.6, "B": 0.4}, {"1": 1}), steps({"B": 1}, {"1": 1}))
    assert (reading.text, count) == ("B1", 3)
    assert reading.probability == pytest.approx(0.75, abs=0.02)


def test_readings_that_differ_in_a_separator_agree():
    first = steps({"A": 0.6, "B": 0.4}, {"1": 1})
    reading, _ = voted(first, steps({"A": 1}, {"-": 1}, {"1": 1}))
    assert reading.text == "A-1" and reading.probability > 0.85


def test_a_fit_that_one_reading_alone_finds_is_unlikely():
    reading, _ = voted(steps({"A": 0.8, "B": 0.2}, {"1": 1}), steps({"-": 1}))
    assert reading.text == "A1" and reading.probability < 0.25
