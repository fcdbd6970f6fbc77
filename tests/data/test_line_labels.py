from random import Random

import numpy as np
import pytest

from bcsr.curves.bernstein import outline
from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.data.lines import between, chain_words, with_lines
from bcsr.data.mappers import SpottingMapper
from bcsr.data.mappers.views import Window
from bcsr.structures import Alphabet


def box(x, y, width, height):
    return UNIT_RECTANGLE * (width, height) + (x, y)


def chained(*words, illegible=()):
    return chain_words(np.array(words), ~np.isin(range(len(words)), illegible))


@pytest.mark.parametrize("angle", [0, 0.5, np.pi / 2, 3])
def test_words_chain_along_their_row_until_a_wide_gap(angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    words = [box(85, 0, 30, 10), box(0, 0, 40, 10), box(45, 2, 35, 8), box(140, 0, 8, 10)]
    lines = chained(*np.array([*words, box(0, 11, 40, 10)]) @ turn)
    expected = [box(0, 0, 115, 10), box(140, 0, 8, 10), box(0, 11, 40, 10)]
    np.testing.assert_allclose(lines.curves @ turn.T, expected, atol=0.6)
    assert not len(lines.unsure)


def test_text_of_unlike_size_is_two_lines():
    assert len(chained(box(0, 0, 80, 40), box(85, 15, 30, 10)).curves) == 2


def test_a_middling_gap_and_an_illegible_word_are_dont_care():
    lines = chained(box(0, 0, 40, 10), box(54, 0, 40, 10), box(97, 0, 20, 10), illegible=[2])
    np.testing.assert_allclose(lines.curves, [box(0, 0, 40, 10), box(54, 0, 40, 10)])
    expected = [box(97, 0, 20, 10), box(91, 0, 9, 10), box(37, 0, 20, 10)]
    np.testing.assert_allclose(lines.unsure, expected)


def test_words_all_round_a_ring_are_one_line():
    angles = np.radians(np.arange(0, 360, 20)[:, None] + (0, 17))
    rungs = np.stack([np.sin(angles), -np.cos(angles)], -1)[..., None, :] * [[110], [95]]
    curves = chained(*between(rungs[:, 0], rungs[:, 1])).curves
    np.testing.assert_allclose(curves[1:, [0, 7]], curves[:-1, [3, 4]])
    assert np.linalg.norm(curves[:, 3] - curves[:, 0], axis=1).sum() > 0.97 * 2 * np.pi * 110
    assert abs(np.linalg.norm(outline(curves), axis=2) - 102.5).max() < 9.5


def test_a_column_runs_downwards_with_its_top_on_the_right():
    words = [
        {"text": "HOTEL", "bezier": box(0, 0, 10, 50)},
        {"text": "1", "bezier": box(90, 0, 5, 20)},
    ]
    column, digit = with_lines({"annotations": words})["line_truth"].curves
    np.testing.assert_allclose(column[[0, 3, 4, 7]], [[10, 0], [10, 50], [0, 50], [0, 0]])
    np.testing.assert_allclose(digit, words[1]["bezier"])


def test_tight_labels_are_given_their_sets_margin():
    record = {"annotations": [{"text": "a", "bezier": box(10, 10, 40, 10)}], "margin": 0.1}
    np.testing.assert_allclose(with_lines(record)["line_truth"].curves, [box(9, 9, 42, 12)])


@pytest.mark.parametrize(
    ("text", "traits", "words", "lines"),
    [("ab", {}, 2, 1), ("a b", {}, 0, 1), ("ab", {"lines": True}, 0, 2)],
)
@pytest.mark.parametrize("marks_lines", [False, True])
def test_labelled_lines_teach_only_the_line_map(text, traits, words, lines, marks_lines):
    labels = [{"text": text, "polygon": outline(box(x, 20, 30, 10), 2)} for x in (5, 40)]
    record = {"file_name": "", "pixels": np.zeros((50, 80, 3), np.uint8), "annotations": labels}
    options = {"max_size": (80, 80), "scales": [1], "turn_share": 0, "min_crop": 1}
    mapper = SpottingMapper(alphabet=Alphabet(), lines=marks_lines, **options)
    sample = mapper.augment(record | traits, Random(0))
    assert (~sample["instances"].gt_ignore).sum() == (words if marks_lines else 2)
    if marks_lines:
        assert (~sample["lines"].gt_ignore).sum() == lines


@pytest.mark.parametrize("scale", [0.4, 1, 1.7])
def test_a_tilted_window_moves_pixels_as_it_moves_points(scale):
    image = np.zeros((300, 400, 3), np.uint8)
    image[140:150, 200:210] = 255
    for seed in range(10):
        window = Window.around(np.array([205, 145]), (400, 300), 96, scale, True, Random(seed))
        light = window.apply_image(image)[..., 0].clip(min=20) - 20.0
        centre = np.average(np.argwhere(light >= 0)[:, ::-1] + 0.5, 0, light.ravel())
        np.testing.assert_allclose(centre, window.apply_coords(np.array([205, 145])), atol=0.25)
