import difflib
from random import Random

import numpy as np
import pytest

from bcsr.evaluation import rules
from bcsr.evaluation.confidence import Judged, by_band, judge
from bcsr.evaluation.degradations import far, far_plate, shaken
from bcsr.evaluation.rules import Reading, Tally, WordF, pooled
from bcsr.evaluation.spotting import Spotted
from bcsr.text.equality import caseless


def box(x0, x1, y=0):
    return np.array([[x0, y], [x1, y], [x1, y + 10], [x0, y + 10]], float)


def labels(*texts):
    return [{"text": text, "ignore": text == "###"} for text in texts]


@pytest.mark.parametrize(
    ("rule", "truth", "text", "tally"),
    [
        (WordF(), ["a a b.", "###"], "b\na", (2, 5, ["a", "b."], ["b"])),
        (WordF(), ["l\u2019été"], "l'été", (2, 2, [], [])),
        (WordF(), ["TOTAL"], "Total", (0, 2, ["TOTAL"], ["Total"])),
        (WordF(caseless), ["TOTAL"], "Total", (2, 2, [], [])),
        (WordF(only=rules.AMOUNT), ["-3.90 1.00 RM2.00"], "3.90 1.00", (2, 4, ["-3.90"], ["3.90"])),
        (WordF(only=rules.ACCENTED), ["à la fête 2\xd73"], "à le fete", (2, 3, ["fête"], [])),
        (
            rules.phrases_found,
            ["NETSALES", "no", "9.50", "###"],
            "Net\nsales 950",
            (1, 2, ["9.50"], ()),
        ),
        (rules.words_in_order, ["1 2 3 4"], "2 3 4 5", (6, 8, ["1"], ["5"])),
        (rules.word_right, ["It's"], "ITS", (1, 1, (), ())),
        (rules.word_right, ["ROOM"], "R00M", (0, 1, ["ROOM"], ["R00M"])),
        (rules.plate_right, ["RKO99AN"], "rk-099 an", (1, 1, (), ())),
        (rules.plate_right, ["FWE50"], "EFWE50", (0, 1, ["FWE50"], ["EFWE50"])),
        (rules.plate_found, ["FWE50"], "Audi FWE 5O", (1, 1, (), ())),
        (rules.word_count, [], "two words", (2, 1, (), ())),
        (rules.any_text, [], "", (0, 1, (), [])),
    ],
)
def test_each_rule(rule, truth, text, tally):
    assert rule(labels(*truth), Reading(text)) == tally


def test_order_matters_only_to_the_rule_that_asks_for_it():
    rng = Random(0)
    for _ in range(50):
        true = rng.choices("abcd", k=rng.randint(1, 12))
        read = rng.sample(true, len(true))
        arguments = labels(" ".join(true)), Reading(" ".join(read))
        in_order = pooled([rules.words_in_order(*arguments)])
        assert pooled([WordF()(*arguments)]) == 100
        assert (in_order == 100) == (true == read)
        assert in_order >= 100 * difflib.SequenceMatcher(None, true, read).ratio() - 1e-9


def test_counts_are_pooled_and_not_averaged():
    assert pooled([Tally(1, 1), Tally(0, 3), Tally(0, 0)]) == 25


def test_end_to_end_names_its_errors():
    truth = [{"text": "one", "polygon": box(0, 30)}, {"text": "two", "polygon": box(40, 70)}]
    words = [Spotted(box(0, 30), "ONE", 1), Spotted(box(40, 70), "too", 1)]
    assert rules.end_to_end(truth, Reading("", words)) == (2, 4, ["two"], ["too"])


def test_words_and_lines_are_judged_where_they_lie():
    truth = [
        {"text": "TOTAL 3.90", "polygon": box(0, 100)},
        {"text": "CASH 5.00", "polygon": box(0, 100, 20)},
        {"text": "TAX 0.20", "polygon": box(0, 100, 40)},
        {"text": "###", "polygon": box(0, 100, 60), "ignore": True},
    ]
    places = [(0, 50, 0), (60, 100, 0), (0, 50, 20), (0, 40, 40), (60, 100, 40), (0, 50, 60)]
    texts = "Total", "3.90", "Cash", "Tax", "5.00", "blur"
    words = [Spotted(box(*place), text, 0.8) for place, text in zip(places, texts, strict=True)]
    members = [0, 1], [2], [3, 4], [5]
    lines = [(Spotted(box(0, 100, 20 * i), "", 0.5), own) for i, own in enumerate(members)]
    judged = judge({"annotations": truth, "caseless": True}, Reading("", words, lines))
    assert [item.right for item in judged["word"]] == [True, True, True, True, False]
    assert [item.right for item in judged["line"]] == [True, False, False]
    assert not judge({"annotations": truth}, Reading("", words))["word"][0].right


def test_bands_hold_both_ends():
    bands = by_band([Judged("a", 0, False), Judged("b", 1, True), Judged("c", 0.9, False)])
    assert (bands["0 to 0.3"], bands["0.9 to 1"]) == ([False], [True, False])


def test_far_images_shrink_and_shaken_points_become_lines():
    image = np.zeros((60, 121, 3), np.uint8)
    assert (far(image, 3).shape, far_plate(image).shape) == ((20, 40, 3), (12, 24, 3))
    image[30, 60] = 210
    assert shaken(image, 0)[30, 56:65, 0].tolist() == [0, *[30] * 7, 0]
    assert shaken(image, np.pi / 2)[26:35, 60, 0].tolist() == [0, *[30] * 7, 0]


@pytest.mark.parametrize("angle", range(8))
def test_a_shake_is_as_long_at_any_angle(angle):
    image = np.zeros((15, 15, 3), np.float32)
    image[7, 7] = 1
    y, x = np.mgrid[-7:8, -7:8]
    along = x * np.cos(angle) + y * np.sin(angle)
    variance = (shaken(image, angle)[..., 0] * along**2).sum()
    assert variance == pytest.approx(np.var(np.arange(7)), rel=0.1)
