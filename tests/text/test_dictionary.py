import itertools
import string
from collections import Counter
from random import Random

import pytest
import torch
from detectron2.modeling import build_model

from bcsr.errors import InputError
from bcsr.modeling import dictionary
from bcsr.modeling.dictionary import Dictionary
from bcsr.structures import Alphabet

ASCII = Alphabet()


def read(*steps, alphabet=ASCII, language="en"):
    """A step is characters that are certain, or a dict of probabilities with "" for the blank."""
    rows = []
    for step in steps:
        for options in [step] if isinstance(step, dict) else [{c: 1} for c in step]:
            rows += [options, {"": 1}]
    probabilities = torch.zeros(1, len(rows), len(alphabet))
    for row, options in zip(probabilities[0], rows, strict=True):
        for symbol, value in options.items():
            row[alphabet.encode([symbol])[0, 0] if symbol else alphabet.blank] = value
    texts, scores = Dictionary(alphabet, language).decode(probabilities)
    return alphabet.decode(texts[0].tolist()), float(scores)


@pytest.mark.parametrize(
    ("steps", "text"),
    [
        (["Cl", {"o": 0.7, "u": 0.3}, "b,"], "Club,"),
        (["un", {"": 0.8, "i": 0.2}, "ts"], "units"),
        (["Compare", {"l": 0.7, "!": 0.3}], "Compare!"),
        (["McDona", {"i": 0.7, "l": 0.3}, "d's"], "McDonald's"),
        ([{"Z": 0.8, "2": 0.2}, "37"], "237"),
        (["the h", {"o": 0.6, "a": 0.4}, "rbour 12"], "the harbour 12"),
    ],
)
def test_doubt_is_settled_for_a_word_or_a_number(steps, text):
    found, score = read(*steps)
    assert found == text and 0.5 < score < 0.99


def test_what_is_clearly_written_stays():
    assert read("ACCOMOD", {"A": 0.96, "": 0.04}, "TION") == ("ACCOMODATION", pytest.approx(0.96))
    assert read("Establishe", {"o": 0.96, "d": 0.04})[0] == "Establisheo"
    assert read({"B": 0.96, "8": 0.04}, "05")[0] == "B05"
    assert read("Establishe", {"o": 0.6, "q": 0.399, "d": 0.001})[0] == "Establisheo"
    rng = Random(0)
    for _ in range(50):
        text = "".join(rng.choices(ASCII.characters.strip(), k=rng.randint(1, 12)))
        assert read(text) == (text, pytest.approx(1))


def test_a_doubtful_space_is_neither_added_nor_removed():
    assert read("4711", {"": 0.6, " ": 0.4}, "0815")[0] == "47110815"
    assert read("har", {" ": 0.6, "": 0.4}, "bour")[0] == "har bour"
    assert read(" ") == ("", 1) and read({"": 1}) == ("", 1)


def test_doubt_about_case_is_no_doubt_about_the_word():
    assert read({"S": 0.55, "s": 0.45}, "ale") == ("Sale", pytest.approx(1))


def test_another_language_and_alphabet():
    steps, german = ["Gr", {"u": 0.6, "ü": 0.4}, "ße"], ASCII.extended("üß")
    assert read(*steps, alphabet=german, language="de")[0] == "Grüße"
    with pytest.raises(InputError, match="no dictionary for the language 'zz'"):
        read({"a": 0.5, "b": 0.5}, language="zz")


def test_the_search_sums_alignments_as_enumeration_does(monkeypatch):
    monkeypatch.setattr(dictionary, "_odds", lambda *_: 1)
    monkeypatch.setattr(dictionary, "_BEAMS", 10**4)
    for name in "_RULED_OUT", "_BEAM_RANGE", "_HOPELESS", "_DISCOUNT":
        monkeypatch.setattr(dictionary, name, 0)
    alphabet, logits = Alphabet(string.ascii_lowercase[:2]), 2 * torch.randn(20, 5, 4)
    texts, scores = Dictionary(alphabet, "en").decode(logits.softmax(2))
    for text, score, steps in zip(texts, scores, logits.softmax(2).numpy(), strict=True):
        totals = Counter()
        for path in itertools.product(range(4), repeat=5):
            merged = alphabet.decode(c for c, _ in itertools.groupby(path))
            totals[merged] += steps[range(5), path].prod()
        assert (alphabet.decode(text.tolist()), score) == pytest.approx(totals.most_common(1)[0])


def test_it_needs_a_ctc_head(config):
    cfg = config("fast/reader.yaml", {"MODEL.RECOGNITION_HEAD.NAME": "AttentionHead"})
    with pytest.raises(InputError, match="needs a CTC head"):
        build_model(cfg)
