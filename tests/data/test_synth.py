from itertools import islice
from random import Random

import cv2
import numpy as np
import pytest
import torch

from bcsr.data.mappers import SpottingMapper
from bcsr.data.synth import LAYOUTS, Synthesiser, synthetic_records
from bcsr.data.synth.text import TextSampler
from bcsr.data.synth.typeset import Line
from bcsr.data.synth.warp import warp_line
from bcsr.engine import Trainer
from bcsr.errors import DataError
from bcsr.imaging.drawing import straighten
from bcsr.structures import Alphabet


@pytest.mark.parametrize("scenes", [False, True])
def test_an_image_depends_only_on_its_seed(scenes):
    first, again, other = (
        list(synthetic_records(Synthesiser(), 4, seed, scenes=scenes)) for seed in (1, 1, 2)
    )
    assert all(np.array_equal(a["pixels"], b["pixels"]) for a, b in zip(first, again, strict=True))
    assert not np.array_equal(first[0]["pixels"], other[0]["pixels"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_curves_undo_the_warp(layout):
    board = cv2.resize(np.uint8([[255, 0] * 3, [0, 255] * 3]), (120, 24), interpolation=0)
    expected = cv2.resize(np.pad(board, ((3, 3), (4, 4))), (128, 30)) > 127
    for seed in range(25):
        mask, bezier = warp_line(Line(board, (0, 0, 120, 24)), layout, Random(seed))
        strip = straighten(np.dstack([mask] * 3), bezier, 30)[..., 0]
        assert ((cv2.resize(strip, (128, 30)) > 127) == expected).mean() > 0.9


def test_vertical_words_run_up_or_down():
    synthesiser = Synthesiser(words=["vertical"], layouts={"vertical": 1})
    for seed in range(10):
        crop = synthesiser(Random(seed))
        assert crop.image.shape[0] > crop.image.shape[1] == crop.upright().image.shape[0]


def test_texts_stay_within_the_alphabet():
    synthesiser = Synthesiser(alphabet=Alphabet("0123456789"))
    assert all(synthesiser(Random(seed)).text.isdigit() for seed in range(20))


def test_characters_are_never_dropped():
    with pytest.raises(DataError, match="outside the alphabet: ß"):
        Synthesiser(words=["Straße"])
    with pytest.raises(DataError, match="None of the fonts can draw '招牌'"):
        Synthesiser(alphabet=Alphabet().extended("招牌"), words=["招牌"])(Random(0))


@pytest.mark.parametrize("window", [0, 96])
def test_photo_augmentation_keeps_curves_on_their_words(window):
    image = np.zeros((120, 160, 3), np.uint8)
    image[50:70, 50:80, 0], image[50:70, 80:110, 1] = 255, 255
    word = {"text": "ab", "polygon": np.array([[50, 50], [110, 50], [110, 70], [50, 70]])}
    mapper = SpottingMapper(
        alphabet=Alphabet(),
        max_size=(160, 160),
        scales=[0.5, 0.6],
        turn_share=0.75,
        min_crop=0.8,
        window=window,
    )
    for seed in range(12):
        item = mapper.augment(
            {"file_name": "", "pixels": image, "annotations": [word]}, Random(seed)
        )
        strip = straighten(
            item["image"].permute(1, 2, 0).numpy(), item["instances"].gt_beziers.tensor[0].numpy()
        )
        assert strip[10:30, 10:45, 0].min() > 200 < strip[10:30, -45:-10, 1].min()


def test_batches_depend_only_on_the_iteration(config):
    def image(start, workers, index):
        cfg = config("fast/reader.yaml", {"DATALOADER.NUM_WORKERS": workers})
        return next(islice(Trainer.build_train_loader(cfg, 7, start), index, None))[0]["image"]

    assert torch.equal(image(0, 0, 5), image(3, 2, 2))
    assert not torch.equal(image(0, 0, 5), image(0, 0, 3))


def test_texts_hold_only_the_alphabets_own_characters_whatever_their_case():
    characters = "İIi\N{LATIN SMALL LETTER DOTLESS I}ßSs"
    texts, rng = TextSampler(Alphabet(characters)), Random(0)
    drawn = "".join(texts(rng) for _ in range(200))
    assert "İ" in drawn and set(drawn) <= set(characters)
