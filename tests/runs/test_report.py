import base64
import io
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.inference.results import Line, Result, Word
from bcsr.runs.report import open_report


class Report(HTMLParser):
    """The tags, text and pictures of a report on one result."""

    def __init__(self, folder, *added):
        super().__init__()
        self.tags, self.texts, self.pictures = [], [], []
        with open_report(path := folder / "report.html") as add:
            add(*added)
        self.feed(path.read_text(encoding="utf-8").partition("</nav>")[2])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "img":
            data = base64.b64decode(dict(attributes)["src"].partition(",")[2])
            self.pictures.append(np.asarray(Image.open(io.BytesIO(data))))

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_a_region_of_a_later_page_shows_its_own_pixels(tmp_path):
    second = Image.new("L", (200, 100), 0)
    second.paste(200, (115, 55, 165, 85))
    Image.new("L", (200, 100)).save(
        path := tmp_path / "a.tif", save_all=True, append_images=[second]
    )
    restored = np.array(second.crop((100, 50, 200, 100)).resize((200, 100)).convert("RGB")) // 2
    word = Word.along("word", 0.9, UNIT_RECTANGLE * (40, 20) + (120, 60), (200, 100))
    result = Result(str(path), 200, 100, [word], restored, 2, region=(100, 50, 200, 100))
    report = Report(tmp_path, result)
    assert f"{path}, page 2, region 100,50,200,100" in report.texts
    after, before, *crops = report.pictures
    assert (after.shape, before.shape) == ((100, 200, 3), (50, 100, 3))
    assert [crop.mean() for crop in crops] == pytest.approx([200, 100], abs=2)


@pytest.mark.parametrize("size", [(3000, 1), (1, 3000), (70_000, 2), (1, 1)])
def test_any_shape_of_image_is_shown_and_text_stays_text(tmp_path, size):
    pixels, text = np.zeros((*size[::-1], 3), np.uint8), '"></pre><script>é&amp;'
    word = Word.along(text, 0.3, UNIT_RECTANGLE * size, size)
    report = Report(tmp_path, Result(text, *size, [word], pixels), pixels)
    assert len(report.pictures) == 4 and report.texts.count(text) == 3
    assert "script" not in dict(report.tags)


def test_the_words_of_a_dense_page_start_folded(tmp_path):
    pixels = np.zeros((50, 50, 3), np.uint8)
    words = Word.many(
        ["a"] * 120, [0.5] + [1] * 119, np.tile(UNIT_RECTANGLE * 9, (120, 1, 1)), (50, 50)
    )
    lines = [Line("a", 1, words[0].polygon, list(range(k, k + 40))) for k in (0, 40, 80)]
    report = Report(tmp_path, Result(None, 50, 50, words, pixels, lines=lines), pixels)
    assert "120 words, 1 doubtful" in report.texts
    assert report.tags.count(("div", {"class": "line"})) == 3
    assert not any("open" in attributes for _, attributes in report.tags)
