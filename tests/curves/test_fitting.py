import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from bcsr.curves.bernstein import bernstein, outline
from bcsr.curves.fitting import fit_bezier

CORNERS = [0, 3, 4, 7]
BOX = np.array([[0, 0], [90, 0], [90, 30], [0, 30]])
COUNTS = [(3, 3), (3, 4), (5, 3), (5, 5), (7, 7), (4, 9), (200, 150)]

seeds = pytest.mark.parametrize("seed", range(3))


def word(seed, top, bottom):
    """A word on a circular arc, with `top` and `bottom` points on its sides, and its corners."""
    rng = np.random.default_rng(seed)
    bend = rng.uniform(0.3, 1.2) * rng.choice([-1, 1])
    radius, height = 200 / bend, rng.uniform(25, 50)
    sides = [
        -1j * (radius + height / 2) * np.exp(0.5j * bend * np.linspace(-1, 1, top)),
        -1j * (radius - height / 2) * np.exp(0.5j * bend * np.linspace(1, -1, bottom)),
    ]
    z = np.concatenate(sides) * np.exp(1j * rng.uniform(-0.5, 0.5))
    polygon = np.stack([z.real, z.imag], axis=1)
    return polygon, polygon[[0, top - 1, top, -1]]


def iou(polygon, curves):
    a, b = shapely.Polygon(polygon), shapely.Polygon(outline(curves))
    return a.intersection(b).area / a.union(b).area


def test_straight_edges_get_thirds():
    expected = [[0, 0], [30, 0], [60, 0], [90, 0], [90, 30], [60, 30], [30, 30], [0, 30]]
    uneven = [[0, 0], [5, 0], [90, 0], [90, 30], [80, 30], [70, 30], [0, 30]]
    for polygon in BOX, BOX.tolist(), np.asfortranarray(BOX, np.float32), uneven:
        curves = fit_bezier(polygon)
        assert curves.dtype == np.float64
        assert_allclose(curves, expected, atol=1e-9)


@pytest.mark.parametrize("rise", [(-30, -30), (25, 10), (-20, 20)])
def test_known_curves_are_recovered(rise):
    top = np.array([[0, 0], [70, rise[0]], [140, rise[1]], [210, 0]])
    curves = np.concatenate([top, top[::-1] + np.array([0, 30])])
    assert_allclose(outline(fit_bezier(outline(curves, 50))), outline(curves), atol=1)


def test_three_points_give_a_quadratic():
    curves = fit_bezier([[0, 0], [30, -20], [100, 0], [95, 25], [35, 5], [5, 25]])
    assert_allclose(np.diff(curves.reshape(2, 4, 2), n=3, axis=1), 0, atol=1e-9)


@seeds
@pytest.mark.parametrize(("top", "bottom"), COUNTS)
def test_fit_is_close_and_evenly_paced_between_the_true_corners(seed, top, bottom):
    polygon, corners = word(seed, top, bottom)
    curves = fit_bezier(polygon)
    assert_allclose(curves[CORNERS], corners)
    assert iou(polygon, curves) > (0.95 if min(top, bottom) > 3 else 0.85)
    points = bernstein(np.linspace(0, 1, 20)) @ curves.reshape(2, 4, 2)
    steps = np.linalg.norm(np.diff(points, axis=1), axis=2)
    assert_allclose(steps / steps.mean(1, keepdims=True), 1, atol=0.15)


@seeds
@pytest.mark.parametrize(("top", "bottom"), [(2, 2), (2, 3), *COUNTS])
def test_winding_and_repeats_change_nothing(seed, top, bottom):
    polygon, _ = word(seed, top, bottom)
    repeats = np.random.default_rng(seed).integers(1, 4, len(polygon))
    closed = np.concatenate([polygon, polygon[:1]])
    for same in polygon[::-1], closed[:0:-1], closed, closed[::-1], polygon.repeat(repeats, 0):
        assert_allclose(fit_bezier(same), fit_bezier(polygon), atol=1e-6)


@pytest.mark.parametrize(("angle", "scale"), [(0.4, 1e-3), (np.pi / 2, 1), (np.pi, 40)])
@pytest.mark.parametrize(("top", "bottom"), [(2, 2), *COUNTS])
def test_fit_follows_a_similarity(angle, scale, top, bottom):
    polygon, _ = word(0, top, bottom)
    matrix = scale * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    expected = fit_bezier(polygon) @ matrix - 5000
    assert_allclose(fit_bezier(polygon @ matrix - 5000), expected, rtol=0, atol=1e-5 * scale)


def test_a_narrow_letter_stays_upright():
    quad = [[0, 0], [10, 0], [10, 40], [0, 40]]
    for polygon in quad, quad[::-1], [[0, 0], [5, 0], [10, 0], [10, 20], [0, 20]]:
        assert_allclose(fit_bezier(polygon)[[0, 3]], [[0, 0], [10, 0]])


@seeds
@pytest.mark.parametrize(("top", "bottom"), [(2, 2), (2, 3), (3, 3), (3, 4), (5, 5)])
def test_a_double_click_is_one_corner(seed, top, bottom):
    polygon, corners = word(seed, top, bottom)
    rng = np.random.default_rng(seed)
    for i in range(len(polygon) + 1):
        click = polygon[i % len(polygon)] + rng.uniform(-1, 1, 2)
        curves = fit_bezier(np.insert(polygon, min(i + 1, len(polygon)), click, axis=0))
        assert_allclose(curves[CORNERS], corners, atol=1)


def test_a_stray_click_does_not_move_the_ends():
    curves = fit_bezier([[0, 0], [45, -9], [90, 0], [90, 30], [45, 21], [0, 30], [7, 29]])
    assert_allclose(curves[CORNERS], BOX)


@seeds
def test_a_pixel_outline_may_start_anywhere(seed):
    polygon, corners = word(seed, 4, 4)
    dense = shapely.get_coordinates(shapely.LinearRing(polygon).segmentize(1)).round()
    for shift in 100, 150, 350:
        assert_allclose(fit_bezier(np.roll(dense, shift, axis=0))[CORNERS], corners, atol=3)


@pytest.mark.parametrize("order", [[0, 1, 3, 2], [0, 2, 1, 3]])
def test_a_crossed_quadrilateral_is_untangled(order):
    assert_allclose(fit_bezier(BOX[order]), fit_bezier(BOX))


@pytest.mark.parametrize("order", [[0, 1, 1, 2], [0, 1, 2, 0], [0, 0, 1, 1, 2], [2, 1, 0, 0]])
def test_a_triangle_fits(order):
    assert iou(BOX[:3], fit_bezier(BOX[order])) == pytest.approx(1)


def test_control_points_stay_near_any_polygon():
    rng = np.random.default_rng(0)
    for n in rng.integers(4, 40, 200):
        assert np.abs(fit_bezier(rng.uniform(-1, 1, (n, 2)))).max() < 5


@pytest.mark.parametrize(
    ("polygon", "message"),
    [
        (np.zeros(8), "shape"),
        (np.zeros((4, 3)), "shape"),
        (BOX[:3], "at least 4"),
        ([*BOX, [np.nan, 0]], "finite"),
        ([*BOX, [0, np.inf]], "finite"),
        (np.ones((4, 2)), "no area"),
        (np.ones((6, 2)), "no area"),
        (BOX[[0, 0, 1, 1, 1]], "no area"),
        (np.linspace([0.1, 0.2], [7, 3], 4), "no area"),
        (np.linspace([0.1, 0.2], [7, 3], 9), "no area"),
    ],
)
def test_bad_polygons_are_rejected(polygon, message):
    with pytest.raises(ValueError, match=message):
        fit_bezier(polygon)
