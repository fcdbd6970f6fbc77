import csv
import io
import json
import re
import shutil
import subprocess
import weakref
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from bcsr.errors import InputError
from bcsr.formats import FORMATS, write_document
from bcsr.formats.labelme import labelme


def written(format, *results):
    write_document(format, results, file := io.BytesIO())
    return file.getvalue()


def cells(result):
    return [row["text"] for row in csv.DictReader(io.StringIO(result.to_csv()[1:]))]


def test_txt_has_paragraphs_and_keeps_the_count_of_pages(page):
    pages = page("Grüße aus", "Köln", "", "Ende"), page(page=2), page("vier", page=4)
    assert written("txt", *pages).decode() == "Grüße aus\nKöln\n\nEnde\n\f\f\fvier\n"


def test_csv_has_a_row_for_each_word(page):
    data = written("csv", page('é "a,b"', "", "c"), page("d", page=2))
    assert data.startswith(b"\xef\xbb\xbf")
    assert list(csv.reader(io.StringIO(data.decode("utf-8-sig")))) == [
        ["page", "paragraph", "line", "text", "confidence", "x0", "y0", "x1", "y1"],
        ["1", "1", "1", "é", "0.9000", "100", "100", "111", "120"],
        ["1", "1", "1", '"a,b"', "0.9000", "120", "100", "175", "120"],
        ["1", "2", "2", "c", "0.9000", "100", "160", "111", "180"],
        ["2", "1", "1", "d", "0.9000", "100", "100", "111", "120"],
    ]


def test_csv_leaves_amounts_and_words_alone(page):
    texts = "-4.50 -4,812.11 -4,50€ -$3 -5% +1.20 0 0.5 2024 a-b l'eau 12/03/2021 a@b.c"
    assert cells(page(texts)) == texts.split()


def test_csv_guards_formulas_and_codes(page):
    texts = "=1+1 -1+1 -A1 +A1 @SUM(A1) -2*3 'a 007 +33123456 4111111111111111 12E3"
    assert cells(page(texts)) == [f"'{text}" for text in texts.split()]


def test_csv_starts_no_formula_with_either_separator_and_can_be_undone(page):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("=+-@;,'\"aB"), rng.integers(1, 6))) for _ in range(500)]
    result = page(" ".join(texts))
    for separator in ",;":
        for line in result.to_csv().splitlines():
            (row,) = csv.reader([line], delimiter=separator)
            assert not any(cell.startswith(tuple("=+-@")) for cell in row), line
    assert [re.sub(r"(^|;)'", r"\1", cell) for cell in cells(result)] == texts


def test_hocr_is_xml_with_each_word_in_its_box(page):
    result = page("<b>é</b> a&\x01", path='a"; b.png', page=2)
    root = ElementTree.fromstring(result.to_hocr())
    (sheet,) = root.iterfind(".//*[@class='ocr_page']")
    assert sheet.get("title") == 'image "a%22%3B b.png"; bbox 0 0 600 400; ppageno 1'
    assert [(e.text, e.get("title")) for e in root.iterfind(".//*[@class='ocrx_word']")] == [
        ("<b>é</b>", "bbox 100 100 188 120; x_wconf 90"),
        ("a&\ufffd", "bbox 197 100 230 120; x_wconf 90"),
    ]


@pytest.mark.skipif(not shutil.which("hocr-check"), reason="needs hocr-tools")
@pytest.mark.parametrize("slope", [0, 0.8])
def test_hocr_tools_accept_hocr(page, tmp_path, slope):
    slanted = np.array([[1, slope], [0, 1]])
    result = page("Grüße aus", "Köln am Rhein", "", "x", move=lambda p: p @ slanted)
    (path := tmp_path / "a.hocr").write_bytes(written("hocr", result))
    run = {"capture_output": True, "encoding": "utf-8", "check": True}
    verdicts = subprocess.run(["hocr-check", path], **run).stderr.splitlines()
    assert len(verdicts) > 10 and all(line.startswith("ok") for line in verdicts)
    assert subprocess.run(["hocr-lines", path], **run).stdout == result.text + "\n"


def test_a_crops_one_word_is_cut_into_its_lines_and_words(page):
    result = page("first line", "second")
    word = replace(result.words[0], text="first line second")
    crop = replace(result, words=[word], lines=[replace(line, words=[0]) for line in result.lines])
    assert crop.to_txt() == "first line\nsecond\n"
    assert cells(crop) == cells(replace(crop, lines=[])) == ["first", "line", "second"]
    assert cells(replace(crop, words=[replace(word, text="")], lines=[])) == []


@pytest.mark.parametrize("format", FORMATS)
def test_pages_are_let_go_as_they_are_written(page, format):
    alive, counts = weakref.WeakSet(), []

    def results():
        for number in range(1, 11):
            alive.add(result := page("word", page=number, image=np.zeros((4, 6, 3), np.uint8)))
            counts.append(len(alive))
            yield result

    write_document(format, results(), io.BytesIO())
    assert len(counts) == 10 and max(counts) <= 3


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match="txt, csv, hocr, pdf"):
        written("docx")


def test_labelme_gives_a_curved_word_more_points(page):
    def bend(points):
        x, y = points[..., 0], points[..., 1]
        return np.stack([x, y + (y < 125) * (x - 140) ** 2 / 100], -1)

    content = json.loads(labelme(page("curving", "level", move=bend), "../a.png"))
    assert content["imagePath"] == "../a.png" and content["flags"] == {"model-labelled": True}
    assert [len(shape["points"]) for shape in content["shapes"]] == [10, 4]
