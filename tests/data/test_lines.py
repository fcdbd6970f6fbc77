import math
from collections import Counter
from random import Random

import numpy as np
import pytest
import torch
from detectron2.layers import ShapeSpec

from bcsr.data.crops import load_crop
from bcsr.data.geometry import Crop
from bcsr.data.joining import with_runs
from bcsr.data.loaders import BatchGroups
from bcsr.data.mappers import ReadingMapper
from bcsr.data.synth import LineSynthesiser
from bcsr.data.synth.composing import Style, set_line
from bcsr.data.synth.fonts import open_fonts
from bcsr.data.synth.lines import KINDS
from bcsr.data.synth.marks import Icons
from bcsr.data.synth.phrases import PhraseSampler
from bcsr.modeling.growth import AccentedLinear, grow_alphabet
from bcsr.modeling.recognition_heads.base import CaseMerger, ctc_loss
from bcsr.modeling.recognition_heads.conv_attention import ConvAttentionHead
from bcsr.structures import Alphabet
from bcsr.text.charset import LATIN, PRINTABLE_ASCII


@pytest.mark.parametrize("characters", [LATIN, PRINTABLE_ASCII, "0123456789"], ids=len)
def test_phrases_are_tidy_and_within_the_alphabet(characters):
    phrases, rng = PhraseSampler(Alphabet(characters)), Random(0)
    texts = [phrases(rng) for _ in range(2 * len(characters))]
    assert all(text and text == " ".join(text.split()) for text in texts)
    assert set("".join(texts)) <= set(characters)


def test_phrases_use_nearly_every_latin_character():
    phrases, rng = PhraseSampler(Alphabet(LATIN)), Random(0)
    assert len(set(LATIN) - set("".join(phrases(rng) for _ in range(8000)))) < 30


@pytest.mark.parametrize("kind", KINDS)
def test_a_line_depends_only_on_its_seed_and_lies_in_its_crop(kind):
    synthesiser = LineSynthesiser(alphabet=Alphabet(LATIN), kinds={kind: 1})
    for seed in range(8):
        crop, again = synthesiser(Random(seed)), synthesiser(Random(seed))
        assert np.array_equal(crop.image, again.image) and crop.image.dtype == np.uint8
        assert bool(crop.text) == (kind != "nothing") and set(crop.text) <= set(LATIN)
        corners, slack = crop.bezier[[0, 3, 4, 7]], 0.3 * crop.text_size[0]
        assert (corners > -slack).all() and (corners - slack < crop.image.shape[1::-1]).all()


def test_some_words_are_set_in_the_inset_font():
    fonts = {font.family: font for font in open_fonts() if font.style == "Book"}
    plain, mono = fonts["DejaVu Sans"], fonts["DejaVu Sans Mono"]

    def widths(font, inset=None):
        lines = (set_line("i_i", font, Style(inset=inset), Icons(), Random(n)) for n in range(40))
        return Counter(line.box[2] - line.box[0] for line in lines)

    ((narrow, _),), ((wide, _),) = widths(plain).most_common(1), widths(mono).most_common(1)
    mixed = widths(plain, mono)
    assert narrow < wide and mixed[narrow] > 5 and mixed[wide] > 5


@pytest.mark.parametrize("angle", [0, 0.5, math.pi])
def test_neighbouring_words_are_joined_in_reading_order(angle):
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    places = {"two": (45, 0), "one": (0, 0), "far": (150, 0), "below": (0, 14), "!": (40, 14)}
    box = np.array([[0, 0], [40, 0], [40, 10], [0, 10]])
    words = [{"text": text, "polygon": (box + at) @ turn} for text, at in places.items()]
    (run,) = with_runs({"file_name": "", "annotations": words})["annotations"][len(words) :]
    assert run["text"] == "one two"
    np.testing.assert_allclose(run["bezier"][[0, 4]] @ turn.T, [[0, 0], [85, 10]], atol=1e-3)


@pytest.mark.parametrize(("training", "size"), [(True, (14, 54)), (False, (10, 50))])
def test_tight_outlines_are_loosened_for_training_alone(training, size):
    words = [{"text": "a", "polygon": np.array([[9, 9], [59, 9], [59, 19], [9, 19]])}]
    pixels = np.zeros((40, 80, 3), np.uint8)
    photo = {"file_name": "", "pixels": pixels, "annotations": words, "margin": 0.2}
    (record,) = ReadingMapper(alphabet=Alphabet(), max_height=48).select([photo], training)
    assert load_crop(record).text_size == pytest.approx(size, abs=0.01)


def test_batches_of_long_lines_hold_fewer_of_them():
    def source(rng):
        return Crop(np.zeros((10, rng.randint(10, 300), 3), np.uint8), "a")

    mapper = ReadingMapper(alphabet=Alphabet(), max_height=48, augmentation=False)
    batches = BatchGroups([source], [1], mapper, 40, 4, seed=0)[0]
    columns = [int((batch.sizes[:, 0] + 15).sum()) for batch in batches]
    assert sum(map(len, batches)) == 160 and max(columns) < 1.15 * min(columns)


def test_the_loss_ignores_case_only_where_told_and_can_ask_for_nothing():
    alphabet, image = Alphabet("aAéÉ1"), np.zeros((8, 8, 3), np.uint8)
    crops = [Crop(image, "AÉ1", caseless=True), Crop(image, "AÉ1"), Crop(image, "")]
    texts = ReadingMapper(alphabet=alphabet, max_height=48).batch(crops, Random(0)).texts
    logits = torch.randn(3, 3, len(alphabet))
    p = logits.softmax(2)
    expected = [
        p[0, 0, :2].sum() * p[0, 1, 2:4].sum() * p[0, 2, 4],
        p[1, 0, 1] * p[1, 1, 3] * p[1, 2, 4],
        p[2, :, alphabet.blank].prod(),
    ]
    losses = ctc_loss(CaseMerger(alphabet)(logits, texts), texts)
    torch.testing.assert_close((-losses).exp(), torch.stack(expected))


def test_an_accent_is_learnt_for_all_its_letters_and_stored_in_plain_rows():
    alphabet, x = Alphabet("eaéáà"), torch.ones(1, 4)
    layer, plain = AccentedLinear(4, alphabet), torch.nn.Linear(4, len(alphabet))
    before = layer(x)[0]
    before[2].backward()
    layer.parts.data += layer.parts.grad
    assert (layer(x)[0] != before).tolist() == [False, False, True, True, False, False, False]
    expected = layer(x)
    for other in plain, layer:
        other.load_state_dict(layer.state_dict())
        torch.testing.assert_close(other(x), expected)


def test_new_characters_start_behind_those_that_they_resemble():
    old, new = Alphabet(), Alphabet(LATIN)
    shape = ShapeSpec(channels=3, height=8)
    small, large = (
        ConvAttentionHead(shape=shape, classes=len(a), channels=[4, 4, 4, 8], depths=[0, 0, 1])
        for a in (old, new)
    )
    large.load_state_dict(grow_alphabet(small.state_dict(), large.state_dict(), old, new, 4))
    strips = torch.randn(2, 3, 8, 16)
    expected = small(strips)[..., old.classes("eoLC")] - 4
    torch.testing.assert_close(large(strips)[..., new.classes("éøŁ€")], expected)
