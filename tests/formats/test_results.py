import json
from dataclasses import replace

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from PIL import Image

from bcsr.imaging import drawing
from bcsr.inference.results import Result
from bcsr.text.charset import LATIN

GREEN = 0, 200, 83


def outlined(picture):
    """The x0, y0, x1, y1 of the outlines in a picture."""
    y, x = np.nonzero((picture == GREEN).all(2))
    return x.min(), y.min(), x.max(), y.max()


def test_text_has_line_breaks_and_json_has_lines(page):
    result = page("one two", "", "three", page=3)
    result.words[0] = replace(result.words[0], alternatives=(("ore", np.float32(0.05)),))
    assert result.text == "one two\nthree"
    assert replace(result, lines=[]).text == "one two three"
    entry = json.loads(json.dumps(result.to_dict()))
    assert entry["page"] == 3
    assert [(line["text"], line["words"]) for line in entry["lines"]] == [
        ("one two", [0, 1]),
        ("three", [2]),
    ]
    assert entry["words"][0]["alternatives"] == [{"text": "ore", "confidence": 0.05}]
    assert "alternatives" not in entry["words"][1]


@pytest.mark.parametrize("texts", [(), ("Grüße ț", "", "007")])
def test_state_loses_nothing(page, texts):
    result = page(*texts, move=lambda p: p * np.pi / 2, path="a", page=2, region=(1, 2, 30, 40))
    if texts:
        odd = {"polygon": result.words[0].polygon[::2] / 3, "alternatives": (("x", 1 / 3),)}
        result.words[0] = replace(result.words[0], **odd)
    again = Result.from_state(json.loads(json.dumps(result.to_state())))

    def contents(r):
        return {**vars(r), "words": list(map(vars, r.words)), "lines": list(map(vars, r.lines))}

    np.testing.assert_equal(contents(again), contents(result))
    assert again.region == result.region


def test_drawing_takes_the_results_own_page(page, tmp_path):
    first, second = (Image.new("L", (600, 400), shade) for shade in (50, 200))
    first.save(path := tmp_path / "scan.tif", save_all=True, append_images=[second])
    picture = page("word", path=str(path), page=2).draw()
    assert picture.shape == (400, 600, 3) and picture[0, 0, 0] == 200
    assert outlined(picture) == pytest.approx((100, 100, 144, 120), abs=1)
    with pytest.raises(ValueError, match="in memory"):
        page("word").draw()


def test_drawing_a_region_shows_that_part(page):
    restored = np.zeros((400, 800, 3), np.uint8)
    result = page("word", region=(50, 40, 450, 240), image=restored)
    assert outlined(result.draw()) == pytest.approx((100, 120, 188, 160), abs=1)
    picture = result.draw(np.zeros((400, 600, 3), np.uint8))
    assert picture.shape == (200, 400, 3)
    assert outlined(picture) == pytest.approx((50, 60, 94, 80), abs=1)


def test_a_dense_page_is_not_written_over(page):
    paper = np.full((800, 600, 3), 128, np.uint8)
    result = page(*["dense lines of text"] * 20, size=(600, 800), move=lambda p: p * (1, 0.7))
    scan, copy = np.split(result.draw(paper), 2, axis=1)
    assert not (scan.max(2) < 100).any()
    inked = (copy < 100).all(2)
    for word in result.words:
        (x0, y0), (x1, y1) = (word.polygon[[0, 10]] * len(scan) / 800).astype(int)
        assert inked[y0:y1, x0:x1].any()


@pytest.mark.parametrize("size", [(3000, 1), (1, 3000), (1, 1)])
@pytest.mark.parametrize("texts", [(), ("a b", "c")])
def test_any_shape_can_be_drawn(page, size, texts):
    picture = page(*texts, size=size).draw(np.zeros((*size[::-1], 3), np.uint8))
    assert 400 <= max(picture.shape) <= 16_000


def test_the_font_has_every_letter_that_is_read():
    assert set(map(ord, LATIN)) <= TTFont(drawing._FONT).getBestCmap().keys()
