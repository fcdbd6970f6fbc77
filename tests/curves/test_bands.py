import cv2
import numpy as np
import pytest
import shapely
import torch

from bcsr.curves.bands import Band
from bcsr.curves.ribbons import INSET
from bcsr.curves.tracing import trace_ribbons
from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.layers import bezier_align


def arc(degrees, radius=40, height=7, start=None, centre=(60, 60)):
    start = -degrees / 2 if start is None else start
    angles = np.radians(np.linspace(start, start + degrees, 91))
    rays = np.column_stack([np.sin(angles), -np.cos(angles)])[:, None]
    return Band(centre + rays * np.array([[radius + height / 2], [radius - height / 2]]))


def marks_of(*bands, shape=(120, 160)):
    """What a perfect network would give, from many cuts and shapely."""
    marks = np.zeros((6, *shape), np.float32)
    marks[0] = -9
    for band in bands:
        core = band.expanded(-INSET, -INSET)
        rows, columns = np.indices(shape).reshape(2, -1)
        inside = shapely.contains_xy(shapely.Polygon(core.polygon), columns + 0.5, rows + 0.5)
        cuts = band.at(np.linspace(0, 1, 2000))
        for row, column in zip(rows[inside], columns[inside], strict=True):
            cell = np.array([column, row]) + 0.5
            cut = cuts[np.square(cuts.mean(1) - cell).sum(1).argmin()]
            height = np.linalg.norm(cut[0] - cut[1])
            marks[:, row, column] = 3, np.log(height), *((cut - cell) / height).ravel()
    return marks


def overlap(first, second):
    a, b = (shapely.Polygon(band.polygon).buffer(0) for band in (first, second))
    return (a & b).area / (a | b).area


@pytest.mark.parametrize("seed", range(12))
def test_straightening_matches_bezier_align_up_to_the_border(seed):
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.integers(0, 256, (12, 40, 3), np.uint8), (240, 72))
    size = (240, 72) if seed < 2 else rng.uniform((40, 10), (200, 50))
    points = UNIT_RECTANGLE * size + (0 if seed < 2 else (15, 11))
    points[[1, 2, 5, 6], 1] += 0 if seed < 2 else rng.uniform(-10, 10)
    rows, columns = (96, 320) if seed == 1 else (24, 96)
    rois = torch.tensor([[0, *points.ravel()]]).float()
    planes = torch.tensor(image).permute(2, 0, 1)[None].float()
    expected = bezier_align(planes, rois, (rows, columns), sampling_ratio=0)[0].permute(1, 2, 0)
    error = abs(Band.from_bezier(points).straighten(image, rows, columns) - expected.numpy())
    assert error.mean() < 0.5 and error.max() < 3


def test_beyond_the_image_lies_its_mean_colour():
    image = np.tile(np.uint8([[[0] * 3], [[200] * 3]]), (10, 40, 1))
    assert (Band.from_box(-40, 0, 40, 20).straighten(image, 20, 80)[:, :37] == 100).all()


def test_locating_undoes_walking():
    band, rng = arc(300), np.random.default_rng(0)
    places = rng.uniform(0, 1, (200, 2))
    cuts = band.at(places[:, 0])
    points = cuts[:, 0] + places[:, 1:] * (cuts[:, 1] - cuts[:, 0])
    np.testing.assert_allclose(band.locate(points), places, atol=0.005)


@pytest.mark.parametrize(
    "band",
    [
        Band.from_box(10, 10, 150, 15),
        Band.from_box(10, 10, 22, 20),
        Band.from_box(10, 10, 90, 18).upside_down(),
        arc(70),
        arc(170),
        arc(300),
        arc(330, start=40),
    ],
)
def test_a_ribbon_gives_its_band_back(band):
    ribbons = trace_ribbons(marks_of(band), 0.4)
    (found,) = ribbons.bands
    assert overlap(found, band) > 0.88
    assert np.linalg.norm(found.cuts[0] - band.cuts[0], axis=1).max() < 0.5 * band.height
    assert set(ribbons.labels.flat) == {-1, 0}
    assert ribbons.scores == pytest.approx([1 / (1 + np.exp(-3))])


def test_a_ring_keeps_its_height_where_the_finder_doubts_which_way_is_up():
    marks = marks_of(band := arc(280))
    marks[2:, 75:] *= 0.2
    (found,) = trace_ribbons(marks, 0.4).bands
    assert overlap(found, band) > 0.88


def test_ribbons_are_traced_apart_and_specks_are_none():
    bands = [Band.from_box(5, 8 * row, 30 + 9 * row, 8 * row + 6) for row in range(12)]
    marks = marks_of(*bands)
    marks[:2, 110, 150] = 3
    found = trace_ribbons(marks, 0.4).bands
    assert all(overlap(*pair) > 0.88 for pair in zip(found, bands, strict=True))
    assert trace_ribbons(marks_of(), 0.4).bands == []
