import numpy as np
import pytest

from bcsr.curves.bands import Band
from bcsr.inference.guidance import as_decided, guidance
from bcsr.inference.reading import Passage
from bcsr.inference.restoring import Restorer
from bcsr.networks import Network
from bcsr.text.charset import Charset
from bcsr.text.decoding import Reading, Token

CHARSET = Charset(" abcdé")
BOX = 20, 20, 180, 40


def line(options, text, probability):
    """A line whose every third step has these characters and chances, and is decided as `text`."""
    steps = np.zeros((3 * len(options), len(CHARSET)), np.float32)
    for step, chances in zip(steps[1::3], options, strict=True):
        step[CHARSET.classes("".join(chances))] = list(chances.values())
    steps[:, -1] = 1 - steps.sum(1)
    tokens = [Token(word, probability, 0, len(steps)) for word in text.split()]
    passage = Passage(Band.from_box(*BOX), 1, steps, Reading(tokens, probability))
    return as_decided([passage])[0]


def test_a_certain_word_decides_its_letters_and_a_doubtful_one_does_not():
    options = [{"c": 1}, {"a": 0.9, "é": 0.1}, {" ": 1}, {"b": 1}]
    certain, doubtful = (guidance(line(options, "cé b", p), CHARSET) for p in (0.99, 0.05))
    assert CHARSET.decode(certain.steps.argmax(1)) == "cé b" and certain.steps.max(1).min() == 1
    np.testing.assert_allclose(doubtful.steps, line(options, "", 0).passage.steps, atol=1e-6)
    assert doubtful.firmness[1::3].tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize("text", ["", "d", "abababab"])
def test_a_text_that_is_not_in_the_steps_is_not_drawn(text):
    own = line([{"a": 1}, {"b": 1}], text, 1)
    steps, firmness = guidance(own, CHARSET)
    assert not firmness.any() and np.array_equal(steps, own.passage.steps)


@pytest.mark.parametrize("cell", [2, 3])
def test_the_change_is_kept_at_certain_characters_and_held_back_at_a_doubtful_one(cell):
    def brighten(images, priors, places):
        assert images.shape[1:3] == (cell * places.shape[1], cell * places.shape[2])
        assert "".join("aé_"[i] for i in priors[0].argmax(1)[1::3]) == "ééaéé"
        return np.full(images.shape, 100, np.float32)

    settings = {"characters": "aé", "strength": [0.2, 1], "cell": cell}
    options = [{"é": 1}] * 2 + [{"a": 0.9, "é": 0.1}] + [{"é": 1}] * 2
    restorer, page = Restorer(Network(brighten, settings), CHARSET), np.zeros((60, 200, 3), "u1")
    restored = restorer.restore_page(page, [line(options, "ééééé", 0.05)], 2)[..., 0]
    assert restored[60, 72::64][:5].tolist() == pytest.approx([100, 100, 20, 100, 100], abs=7)
    assert not restored[:32].any() and not restored[:, :32].any()
