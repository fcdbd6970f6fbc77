import itertools
import re

import numpy as np
import pytest
import torch

from bcsr.text.charset import UNKNOWN, Charset
from bcsr.text.ctc import Effort, Search, align, anything, likeliest
from bcsr.text.lexicons import Lexicon
from bcsr.text.patterns import Pattern

AB = Charset("ab")
SYMBOLS = ["a", "b", UNKNOWN, ""]


def search(steps, start, effort=Effort(10**6, 10**6, 0)):  # noqa: B008
    beams = Search(start, effort)
    for options in likeliest(steps, SYMBOLS, 0, len(SYMBOLS)):
        beams.advance(options)
    return beams.texts()


@pytest.mark.parametrize(
    ("start", "allows"),
    [
        (anything(SYMBOLS), lambda text: True),
        (Pattern("a+b?|bab", AB).start(), re.compile("a+b?|bab").fullmatch),
        (Lexicon(["a", "aa", "abba", "b"]).start(), {"a", "aa", "abba", "b"}.__contains__),
    ],
)
def test_the_search_sums_paths_as_enumeration_does(random_steps, enumerated, start, allows):
    for length in [1, 2, 3, 4, 5, 6] * 2:
        steps = random_steps(length, AB)
        expected = {text: value for text, value in enumerated(steps, AB).items() if allows(text)}
        assert search(steps, start) == pytest.approx(expected)


def test_probabilities_are_those_of_torchs_loss(random_steps):
    for _ in range(3):
        steps = random_steps(40, AB)
        found = search(steps, Pattern("(ab){3,9}|a{5}b+a", AB).start())
        assert len(found) > 20
        for text, value in found.items():
            target, logs = torch.tensor(AB.classes(text)), torch.tensor(steps).double().log()
            loss = torch.nn.functional.ctc_loss(logs, target, (40,), (len(text),), AB.blank, "sum")
            assert -np.log(value) == pytest.approx(float(loss))


def test_a_narrow_search_keeps_texts_that_have_come_less_far(strip):
    doubt = {"a": 0.35, "b": 0.35, "": 0.3}
    steps = strip(*[doubt] * 6, "aba", charset=AB)
    start = Pattern("[ab]{4}", AB).start()
    assert not any(search(steps, start, Effort(5, 5, 0)).values())
    assert any(search(steps, start, Effort(5, 1, 0)).values())


def test_alignment_is_the_likeliest_path(random_steps):
    for length in [1, 2, 3, 4, 5] * 4:
        steps, best = random_steps(length, AB, 1), {}
        paths = itertools.product([0, 1, AB.blank], repeat=length)
        for path in sorted(paths, key=lambda path: steps[range(length), path].prod()):
            runs = [(c, list(run)) for c, run in itertools.groupby(range(length), path.__getitem__)]
            runs = [(c, run) for c, run in runs if c != AB.blank]
            best[tuple(c for c, _ in runs)] = [(run[0], run[-1] + 1) for _, run in runs]
        assert {classes: align(steps, classes) for classes in best} == best
