from random import Random

import numpy as np
import pytest
import torch
from detectron2.layers import ShapeSpec

from bcsr.curves.tracing import trace_ribbons
from bcsr.data.mappers import SpottingMapper
from bcsr.errors import InputError
from bcsr.modeling.proposal_heads import RibbonHead
from bcsr.modeling.words import Features, Words
from bcsr.structures import Alphabet

WORDS = [(8, 8, 56, 24), (64, 8, 120, 24), (8, 40, 48, 56), (104, 40, 120, 56)]
LINES = [(8, 8, 120, 24), *WORDS[2:]]


def head_of(*maps):
    shape = ShapeSpec(channels=24, stride=4)
    return RibbonHead(name="p2", shape=shape, convs=1, min_score=0.4, maps=maps)


def boxes(marks):
    polygons = [4 * band.polygon for band in trace_ribbons(marks.numpy(), 0.4).bands]
    return [(*polygon.min(0), *polygon.max(0)) for polygon in polygons]


def test_the_head_learns_words_and_lines_from_labelled_words():
    labels = [
        {"text": "ab", "polygon": np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])}
        for x0, y0, x1, y1 in WORDS
    ]
    record = {"file_name": "", "pixels": np.zeros((64, 128, 3), np.uint8), "annotations": labels}
    options = {"max_size": (128, 128), "scales": [1], "turn_share": 0, "min_crop": 1}
    inputs = [SpottingMapper(alphabet=Alphabet(), lines=True, **options).augment(record, Random(0))]
    truth = *Words.from_targets(inputs), Words.from_targets(inputs, "lines")
    features = Features({"p2": torch.randn(1, 24, 16, 32)}, torch.tensor([[128.0, 64]]))

    head = head_of("words", "lines")
    optimizer = torch.optim.Adam(head.parameters(), 0.02)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, 100)
    for _ in range(100):
        optimizer.zero_grad()
        sum(head.losses(features, *truth)[0].values()).backward()
        optimizer.step()
        schedule.step()

    words, lines = head(features.maps["p2"])[0].detach().split(6)
    np.testing.assert_allclose(boxes(words), WORDS, atol=3)
    np.testing.assert_allclose(boxes(lines), LINES, atol=3)
    np.testing.assert_allclose(head.propose(features).beziers.boxes().tensor, WORDS, atol=3)


def test_lines_start_as_copies_of_a_trained_heads_words():
    old, new = head_of("words").eval(), head_of("words", "lines").eval()
    new.load_state_dict(old.state_dict())
    features = torch.randn(1, 24, 8, 10)
    torch.testing.assert_close(new(features), old(features).repeat(1, 2, 1, 1))


def test_unknown_maps_are_refused():
    with pytest.raises(InputError, match="MAPS"):
        head_of("lines")
