from collections import Counter
from itertools import count, islice
from random import Random

import numpy as np
import pytest
import torch
from detectron2.modeling import build_model

from bcsr.curves.turns import turn_points
from bcsr.data.augment import reframe
from bcsr.data.geometry import Crop
from bcsr.data.loaders import echoed
from bcsr.data.synth import PrintSynthesiser
from bcsr.engine import Trainer
from bcsr.modeling.pixels import centred_pixels
from bcsr.structures.batches import pad_images


@pytest.mark.parametrize("name", ["fast/reader.yaml", "fast/restorer.yaml", "paper/hrnet.yaml"])
def test_a_batch_gives_the_losses_of_its_dicts(config, name):
    cfg = config(
        name, {"DATASETS.TRAIN": ("synthetic", "synthetic_print"), "DATASETS.TRAIN_SHARES": []}
    )
    model, batch = build_model(cfg), next(Trainer.build_train_loader(cfg))
    losses = []
    for inputs in batch, list(batch):
        torch.manual_seed(0)
        losses.append(model(inputs))
    torch.testing.assert_close(*losses)
    assert len(batch[1:3]) == 2 and torch.equal(batch[1:3][0]["image"], batch[1]["image"])


def test_pixels_are_centred_and_end_in_one_repeated_row_and_column():
    images = [
        torch.randint(256, (3, *size), dtype=torch.uint8) for size in [(5, 9), (8, 3), (1, 1)]
    ]
    for image, found in zip(images, centred_pixels(*pad_images(images))[0], strict=True):
        centred = (image.numpy() - image.numpy().mean((1, 2), keepdims=True)) / 255
        expected = np.pad(centred, ((0, 0), (0, 1), (0, 1)), "edge")
        rest = [(0, whole - own) for whole, own in zip(found.shape, expected.shape, strict=True)]
        np.testing.assert_allclose(found, np.pad(expected, rest), atol=1e-5)


@pytest.mark.parametrize("uses", [1, 2, 5])
def test_each_batch_is_echoed_well_apart_and_alike_after_a_resume(uses):
    whole = list(islice(echoed(count, 0, uses), 3000))
    for start in 1, 7, 203, 1234:
        assert list(islice(echoed(count, start, uses), 500)) == whole[start : start + 500]
    assert {Counter(whole)[number] for number in range(200, 400)} == {uses}
    assert all(len(set(whole[i : i + 50])) == 50 for i in range(1000, 2900))


def test_a_pair_is_reframed_alike():
    sharp = np.random.default_rng(0).integers(0, 256, (32, 96, 3), np.uint8)
    crop = reframe(Crop(255 - sharp, "a", sharp=sharp), Random(0))
    assert crop.image.shape != sharp.shape
    np.testing.assert_allclose(255 - crop.image.astype(int), crop.sharp, atol=1)


def test_print_comes_with_a_sharper_twin(model):
    synthesiser, rng = PrintSynthesiser(layouts={"straight": 1}), Random(0)
    crops = [synthesiser(rng) for _ in range(40)]
    right = {
        name: sum(
            result.text.lower() == crop.text.lower()
            for crop, result in zip(
                crops, model.read([getattr(c, name) for c in crops], True), strict=True
            )
        )
        for name in ("image", "sharp")
    }
    assert 10 < right["image"] < right["sharp"] > 32


@pytest.mark.parametrize("turns", range(-2, 5))
def test_points_turn_with_their_pixels(turns):
    image = np.zeros((4, 7))
    image[1, 5] = 1
    expected = np.argwhere(np.rot90(image, turns))[:, ::-1] + 0.5
    for points in np.array([[5.5, 1.5]]), torch.tensor([[5.5, 1.5]]):
        np.testing.assert_array_equal(turn_points(points, turns, 7, 4), expected)
        assert points.tolist() == [[5.5, 1.5]]
