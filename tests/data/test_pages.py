import json
from random import Random

import cv2
import numpy as np
import pytest
import shapely

from bcsr.cli import main
from bcsr.curves.bernstein import outline
from bcsr.data.synth.fonts import FontSet
from bcsr.data.synth.pages import KINDS, PageSynthesiser
from bcsr.data.synth.pages.camera import View
from bcsr.data.synth.pages.lettering import Style
from bcsr.data.synth.pages.sheet import Box, Sheet
from bcsr.data.synth.pages.signs import wrap

WHITE = 255, 255, 255


def style(size, **options):
    return Style(FontSet().choose("a", Random(0)), size, **options)


def assert_outlined(sheet):
    """Both kinds of outline hold all of the ink, and no more room than type leaves."""
    ink = sheet.pixels[..., 3] > 100
    for curves in sheet.words, sheet.lines:
        inside = np.zeros(ink.shape, np.uint8)
        for polygon in outline(np.array(curves)):
            cv2.fillPoly(inside, [(polygon - 0.5).round().astype(np.int32)], 1)
        assert inside[ink].all() and ink.sum() > 0.05 * inside.sum()


@pytest.mark.parametrize(
    "options", [{}, {"tracking": 0.5}, {"stretch": 0.7}, {"dotted": True}, {"stacked": True}]
)
def test_outlines_follow_the_ink_through_any_view(options):
    for seed in range(5):
        flat, picture = Sheet(300, 40), Sheet(500, 500)
        flat.write("Total: 4.50 kg", style(20, **options), flat.box, WHITE)
        view = View.random(300, Random(seed), bent=True).moved((150, 20), (250, 250))
        picture.embed(flat, view.forward, view.inverse, picture.box)
        assert picture.texts == ["Total:", "4.50", "kg"]
        assert_outlined(picture)


@pytest.mark.parametrize("radius", [60, -60])
def test_a_ring_is_one_line_of_adjoining_curves(radius):
    sheet = Sheet(180, 180)
    wrap(sheet, style(18).set("ALL THE WAY ROUND " * 3, 350), radius, 0.3, WHITE)
    assert_outlined(sheet)
    lines = np.array(sheet.lines)
    np.testing.assert_allclose(lines[1:, [0, 7]], lines[:-1, [3, 4]], atol=1e-6)


def test_only_what_fits_is_drawn_and_labelled():
    sheet = Sheet(200, 30)
    line = sheet.write("one two three four five", style(20), Box(0, 0, 100, 30), WHITE)
    assert sheet.texts == ["one", "two"] and line.right < 104
    assert not sheet.pixels[:, 100:].any()


@pytest.mark.parametrize("kind", KINDS)
def test_pages_depend_on_their_seed_and_have_each_word_on_a_line(kind):
    synthesiser, words = PageSynthesiser(size=192, kinds={kind: 1}), 0
    for seed in range(8):
        page = synthesiser(Random(seed))
        assert page["pixels"].shape == (192, 192, 3)
        lines = shapely.union_all(shapely.polygons(outline(page["line_truth"].curves)))
        for word in page["annotations"]:
            words += 1
            assert lines.contains(shapely.Point(outline(word["bezier"], 3)[[1, 4]].mean(0)))
    assert np.array_equal(page["pixels"], synthesiser(Random(seed))["pixels"])
    assert (words == 0) == (kind == "blank")


def test_the_command_writes_pages(tmp_path):
    assert main(["synth", "--pages", "-n", "3", "-o", str(tmp_path / "pages")]) == 0
    labels = json.loads((tmp_path / "pages" / "labels.json").read_text())
    assert len(labels["images"]) == 3 < len(labels["annotations"])
