"""Searchable PDFs, as Poppler, pdfium and qpdf see them."""

import io
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
import shapely
from PIL import ExifTags, Image, ImageCms

from bcsr.errors import ImageError
from bcsr.formats import write_document
from bcsr.imaging.images import read_image
from bcsr.inference.results import Word

pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")

TEXT = "Grüße aus Łódź, țară", "„Привет“ (a\\b) 5 €", "", "I a 1 -4.50"
NOISE = np.random.default_rng(0).integers(0, 256, (400, 600, 3), np.uint8)


def encoded(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def searchable(results, source=None):
    write_document("pdf", results, file := io.BytesIO(), source)
    with pikepdf.open(io.BytesIO(file.getvalue()), attempt_recovery=False) as pdf:
        assert not pdf.check_pdf_syntax()
    return file.getvalue()


def pdftotext(data, *options):
    done = subprocess.run(["pdftotext", *options, "-", "-"], input=data, capture_output=True)
    assert not done.stderr and not done.returncode
    return done.stdout.decode()


def poppler_boxes(data):
    """Each word and its x0, y0, x1, y1, in points from the top left of the displayed page."""
    pattern = r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<'
    found = re.findall(pattern, pdftotext(data, "-bbox", "-cropbox"))
    return {text: np.array(box, float) for *box, text in found}


def assert_words_lie_in_place(data, result, scale):
    boxes = poppler_boxes(data)
    assert sorted(boxes) == sorted(word.text for word in result.words)
    for word in result.words:
        box = np.array([*word.polygon.min(0), *word.polygon.max(0)]) - 2 * result.window[:2]
        np.testing.assert_allclose(boxes[word.text], scale * box, atol=0.1)


def shown(data, number=1, scale=1.0):
    return (
        pdfium.PdfDocument(data)[number - 1].render(scale, rev_byteorder=True).to_numpy()[..., :3]
    )


def stored(data):
    """The first picture of each page."""
    with pikepdf.open(io.BytesIO(data)) as pdf:
        return [pikepdf.PdfImage(p.Resources.XObject.Page).as_pil_image().copy() for p in pdf.pages]


def scan(*contents, **entries):
    """A PDF with a page for each content stream. The pages share their resources."""
    pdf = pikepdf.new()
    font = pikepdf.Object.parse(b"<< /Type /Font /Subtype /Type1 /BaseFont /Courier >>")
    resources = pdf.make_indirect(pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font)))
    for content in contents:
        sheet = pdf.add_blank_page(page_size=(600, 400)).obj
        sheet.Contents, sheet.Resources = pdf.make_stream(content), resources
        for key, value in entries.items():
            sheet[f"/{key}"] = value
    pdf.docinfo["/Title"] = "Kept"
    pdf.save(file := io.BytesIO())
    return file.getvalue()


def test_text_comes_in_order_and_lies_on_its_words(page):
    result = page(*TEXT)
    data = searchable([result], encoded(Image.fromarray(NOISE), "JPEG", dpi=(144, 144)))
    lines = list(filter(None, TEXT))
    assert list(filter(None, pdftotext(data).splitlines())) == lines
    text = pdfium.PdfDocument(data)[0].get_textpage().get_text_range()
    assert [line.strip() for line in text.splitlines()] == lines
    assert_words_lie_in_place(data, result, 0.5)


@pytest.mark.parametrize("degrees", [3, -12, 30, -60, 90, 150, "arc"])
def test_each_letter_of_a_slanted_or_curved_word_lies_on_it(page, degrees):
    def move(points):
        z = points @ (1, 1j) - (200 + 110j)
        if degrees == "arc":
            z = -1j * (80 - z.imag) * np.exp(1j * z.real / 80)
        else:
            z = z * np.exp(1j * np.radians(degrees))
        return np.stack([z.real + 300, z.imag + 200], -1)

    result = page("HARBOURSIDE café", move=move)
    data = result.to_pdf(encoded(Image.fromarray(NOISE), "JPEG", dpi=(72, 72)))
    boxes, text = poppler_boxes(data), pdfium.PdfDocument(data)[0].get_textpage()
    assert sorted(boxes) == sorted(text.get_text_range().split()) == ["HARBOURSIDE", "café"]
    for word in result.words:
        outline = shapely.Polygon(word.polygon)
        assert outline.contains(shapely.box(*boxes[word.text]).centroid)
        start, _ = text.search(word.text).get_next()
        for k in range(start, start + len(word.text)):
            left, bottom, right, top = text.get_charbox(k)
            assert outline.contains(shapely.Point((left + right) / 2, 400 - (bottom + top) / 2))


@pytest.mark.parametrize("turn", range(1, 9))
def test_a_jpeg_goes_in_as_it_is_and_is_shown_upright(page, turn):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = turn
    picture = Image.fromarray(NOISE[:2, :3]).resize((600, 400))
    jpeg = encoded(picture, "JPEG", exif=exif, dpi=(72, 72))
    upright = read_image(jpeg)
    data = searchable([result := page("word", size=upright.shape[1::-1])], jpeg)
    assert abs(shown(data).astype(int) - upright).mean() < 1
    assert jpeg[jpeg.index(b"\xff\xdb") :] in data
    assert_words_lie_in_place(data, result, 1)


@pytest.mark.parametrize(
    ("format", "mode"),
    [("PNG", mode) for mode in ("1", "L", "P", "RGB", "RGBA", "I;16")]
    + [("TIFF", "1"), ("TIFF", "L"), ("JPEG", "CMYK"), ("WEBP", "RGB"), ("GIF", "P")],
)
def test_other_images_lose_nothing(page, format, mode):
    picture = Image.fromarray(NOISE[:41, :61])
    source = encoded(picture.convert("L" if mode == "I;16" else mode).convert(mode), format)
    (kept,) = stored(searchable([page(size=(61, 41))], source))
    np.testing.assert_array_equal(kept.convert("RGB"), read_image(source))


def test_a_colour_profile_is_kept(page):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    data = searchable([page()], encoded(Image.fromarray(NOISE), "JPEG", icc_profile=profile))
    with pikepdf.open(io.BytesIO(data)) as pdf:
        assert pdf.pages[0].Resources.XObject.Page.ColorSpace[1].read_bytes() == profile


def test_a_faxs_pages_keep_their_paper_and_unread_ones_stay(page):
    sheets = [Image.new("L", (600, 400), shade) for shade in (10, 20, 30)]
    tiff = encoded(sheets[0], "TIFF", save_all=True, append_images=sheets[1:], dpi=(200, 100))
    data = searchable([page("second", page=2)], tiff)
    assert [sheet.getpixel((0, 0)) for sheet in stored(data)] == [10, 20, 30]
    assert [sheet.get_size() for sheet in pdfium.PdfDocument(data)] == [(216, 288)] * 3
    assert [text.strip() for text in pdftotext(data).split("\f")] == ["", "second", "", ""]
    assert len(stored(page("second", page=2).to_pdf(tiff))) == 1


def test_a_page_that_cannot_be_decoded_says_so(page):
    sheets = [Image.fromarray(NOISE)] * 2
    tiff = encoded(sheets[0], "TIFF", save_all=True, append_images=sheets[1:])
    first, second, _ = pdftotext(searchable([page("first")], tiff[:-1000])).split("\f")
    assert first.strip() == "first" and "Page 2 of the input cannot be shown" in second


@pytest.mark.parametrize("size", [(30_000, 1), (1, 1)])
def test_a_page_stays_within_the_formats_limits(page, size):
    data = page(size=size).to_pdf(Image.new("RGB", size))
    assert 3 <= max(pdfium.PdfDocument(data)[0].get_size()) <= 14_400


@pytest.mark.parametrize(
    "source",
    [scan(b""), encoded(Image.new("L", (600, 400)), "PNG", dpi=(72, 72))],
    ids=["pdf", "png"],
)
def test_a_restored_region_fills_a_page_of_its_own_size(page, source):
    result = page("restored text", region=(50, 60, 350, 260), image=NOISE)
    data = searchable([result], source)
    np.testing.assert_array_equal(stored(data)[0], NOISE)
    assert pdfium.PdfDocument(data)[0].get_size() == pytest.approx((300, 200), abs=0.1)
    assert_words_lie_in_place(data, result, 1)


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize(
    "boxes",
    [{}, {"MediaBox": [-50, 700, 650, -30]}, {"CropBox": [40, 30, 620, 380]}],
    ids=["plain", "odd", "cropped"],
)
def test_a_pdfs_own_pages_are_unchanged(page, rotate, boxes):
    # The content leaves its state changed, as that of some scanners does.
    source = scan(b"q 2 0 0 2 9 9 cm 1 0 0 rg 50 50 70 30 re f", Rotate=rotate, **boxes)
    before = shown(source, scale=2)
    result = page("Grüße aus", "Köln", size=before.shape[1::-1])
    data = searchable([result], source)
    np.testing.assert_array_equal(shown(data, scale=2), before)
    assert_words_lie_in_place(data, result, 0.5)
    assert pdfium.PdfDocument(data).get_metadata_value("Title") == "Kept"
    assert data == searchable([result], source)


def test_text_that_a_page_has_is_not_doubled(page):
    source = scan(b"BT /F 18 Tf 100 284 Td (typed words) Tj ET", b"", b"")
    results = [page("typed words", "scanned"), page("third", page=3)]
    once = searchable(results, source)
    for data in once, searchable(results, once):
        texts = [sorted(text.split()) for text in pdftotext(data).split("\f")]
        assert texts == [["scanned", "typed", "words"], [], ["third"], []]
    assert pdftotext(results[1].to_pdf(source)).split() == ["third"]


def test_a_pdfs_encryption_is_kept(page):
    with pikepdf.open(io.BytesIO(scan(b""))) as pdf:
        pdf.save(source := io.BytesIO(), encryption=pikepdf.Encryption(owner="owner", user=""))
    data = searchable([page("word")], source)
    assert pdftotext(data).split() == ["word"] and pikepdf.open(io.BytesIO(data)).is_encrypted


def test_a_missing_input_is_named_unless_the_page_is_restored(page, tmp_path):
    result = page("word", path=str(tmp_path / "gone.png"))
    with pytest.raises(ImageError, match=r"gone\.png"):
        result.to_pdf()
    assert pdftotext(replace(result, image=NOISE).to_pdf()).split() == ["word"]


@pytest.mark.parametrize("text", ["section 10 makes it a rule of the road", "1 2 3"])
def test_words_whose_outlines_overlap_keep_their_spaces(page, text):
    result = page(text)
    grow = np.array([-7, -2, 2, 7, 7, 2, -2, -7])[:, None] * (1, 0)
    words = [Word.along(word.text, 1, word.bezier + grow, (600, 400)) for word in result.words]
    assert pdftotext(replace(result, words=words).to_pdf(NOISE)).strip() == text


def test_a_photos_location_stays_out(page):
    (exif := Image.Exif())[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "at home"}
    jpeg = encoded(Image.fromarray(NOISE), "JPEG", exif=exif)
    data = searchable([page()], jpeg)
    assert b"at home" in jpeg and b"at home" not in data
    np.testing.assert_array_equal(stored(data)[0], read_image(jpeg))
