from random import Random

import numpy as np
import pytest
import torch
from detectron2.modeling import build_model

from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.data.geometry import Crop
from bcsr.engine.tasks import build_mapper


@pytest.fixture
def mapper(config):
    return build_mapper(config("fast/restorer.yaml", {"DATALOADER.BATCH_USES": 2}))


def bar(length, height=30):
    """White "text" that fills its curves, on black."""
    image = np.pad(np.full((height, length, 3), 255, np.uint8), ((40, 40), (40, 40), (0, 0)))
    return Crop(image, "a", UNIT_RECTANGLE * (length, height) + 40)


def test_the_curves_of_a_canvas_lie_on_its_text_however_short_that_is(mapper):
    batch = mapper.batch([bar(30)] * 20 + [bar(150)] * 30, Random(0))
    for image, points in zip(batch.sharp, batch.points, strict=True):
        ink = (image[..., 0] > 127).nonzero().flip(1).float()
        torch.testing.assert_close(ink.amin(0), points.amin(0), atol=0.4 * len(image), rtol=0)
        torch.testing.assert_close(ink.amax(0), points.amax(0), atol=0.4 * len(image), rtol=0)


def test_each_use_degrades_afresh_and_leaves_real_pairs_and_a_few_others(mapper, sign):
    sharp = np.asarray(sign("EXIT", height=40))
    pair = Crop(sharp // 2, "EXIT", sharp=sharp)
    rng = Random(0)
    made = [mapper.augment(Crop(sharp, "EXIT"), rng) for _ in range(100)]
    batch = mapper.batch([pair, *made], rng)
    first, second = mapper.vary(batch), mapper.vary(batch)
    assert first.images[0].equal(batch.images[0]) and first.sharp[0].equal(batch.sharp[0])
    assert (first.images != second.images).flatten(1).any(1).sum() > 90
    assert 0 < (first.images == first.sharp).flatten(1).all(1).sum() < 20


def test_the_prior_given_a_text_is_the_mean_of_the_paths_that_spell_it(config):
    generator = build_model(config("fast/restorer.yaml", {"MODEL.PRIOR.CHARACTERS": "ab"}))
    generator = generator.prior_generator
    steps = torch.rand(4, 3).softmax(1)
    paths = torch.cartesian_prod(*[torch.arange(3)] * 4)
    paths = paths[[[c for c in p.unique_consecutive().tolist() if c < 2] == [1, 0] for p in paths]]
    chances = steps[range(4), paths].prod(1)
    wanted = (torch.eye(3)[paths] * chances[:, None, None]).sum(0) / chances.sum()
    posterior, chance = generator.given(steps[None], generator.reader.alphabet.encode(["ba"]))
    torch.testing.assert_close((posterior[0], chance[0]), (wanted, chances.sum()))
