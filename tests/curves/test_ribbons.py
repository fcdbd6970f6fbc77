import numpy as np
import pytest
import shapely

from bcsr.curves.bernstein import outline
from bcsr.curves.ribbons import INSET, draw_ribbons
from bcsr.curves.tracing import trace_ribbons
from bcsr.curves.turns import UNIT_RECTANGLE

ARC = np.array([[10, 30], [25, 10], [55, 10], [70, 30], [62, 38], [50, 22], [30, 22], [18, 38]])


def box(x, y, width, height):
    return UNIT_RECTANGLE * (width, height) + (x, y)


def traced(curves, shape, joined=False):
    owners, edges = draw_ribbons(np.array(curves), shape, joined)
    on = owners >= 0
    heights = np.linalg.norm(edges[:, 0] - edges[:, 1], axis=1)
    steps = (edges - (np.argwhere(on)[:, None, ::-1] + 0.5)).reshape(-1, 4) / heights[:, None]
    marks = np.full((6, *shape), -9.0)
    marks[:, on] = np.column_stack([np.full(len(edges), 9), np.log(heights), steps]).T
    return trace_ribbons(marks, 0.4).bands


@pytest.mark.parametrize("angle", [0, 0.7, np.pi / 2, np.pi, -2])
def test_a_ribbon_traces_back_to_its_word(angle):
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    word = (ARC - 40) @ turn.T + 50
    (band,) = traced([word], (100, 100))
    found, truth = shapely.Polygon(band.polygon), shapely.Polygon(outline(word))
    assert (found & truth).area > 0.85 * (found | truth).area
    assert np.linalg.norm(band.bezier[0] - word[0]) < 4


@pytest.mark.parametrize("turned", [False, True])
def test_a_line_of_any_length_is_traced_to_both_ends(turned):
    for length in range(40, 1000, 37):
        line, shape = box(4, 5, length, 10), (20, 1020)
        if turned:
            line, shape = (20, 0) + line[:, ::-1] * (-1, 1), shape[::-1]
        (band,) = traced([line], shape)
        np.testing.assert_allclose(band.bezier[[0, 3]], line[[0, 3]], atol=0.6)


def test_a_long_ribbon_is_its_box_less_the_inset():
    owners, edges = draw_ribbons(box(4, 5, 900, 10)[None], (20, 1000))
    inset, expected = round(10 * INSET), np.full((20, 1000), -1)
    expected[5 + inset : 15 - inset, 4 + inset : 904 - inset] = 0
    assert np.array_equal(owners, expected)
    x = np.nonzero(owners == 0)[1] + 0.5
    np.testing.assert_allclose(edges[..., 0], np.column_stack([x, x]))
    np.testing.assert_allclose(edges[..., 1], np.tile([5, 15], (len(x), 1)))


@pytest.mark.parametrize("joined", [False, True])
def test_adjoining_curves_make_one_ribbon_if_joined(joined):
    curves = [box(2, 2, 30, 8), box(32, 2, 30, 8), box(2, 12, 30, 8)]
    assert len(traced(curves, (24, 70), joined)) == (2 if joined else 3)


@pytest.mark.parametrize("shift", np.linspace(0, 1, 7))
def test_small_tight_lines_and_lone_letters_each_keep_a_ribbon(shift):
    lines = [box(1, 1 + shift + 2.3 * row, 40, 2.3) for row in range(8)]
    assert len(traced([*lines, box(45 + shift, 3 + shift, 0.8, 2)], (24, 50))) == 9


def test_curves_outside_the_map_or_with_no_area_mark_nothing():
    owners, edges = draw_ribbons(np.array([box(-50, -9, 20, 5), box(3, 3, 0, 0)]), (8, 8))
    assert (owners == -1).all() and edges.shape == (0, 2, 2)
