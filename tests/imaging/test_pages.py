import io
import shutil
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from bcsr.errors import ImageError
from bcsr.imaging.pages import open_pages, read_pages


def noise(seed, width=40, height=30):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def pdf(*pages, catalog=b"", trailer=b""):
    """A PDF by hand. A page is its dictionary's entries, its content, and the pixels of /I.

    /F is a form that draws /I at half of the unit size.
    """

    def stream(entries, data):
        return b"<<%s /Length %d>>stream\n%s\nendstream" % (entries, len(data), data)

    kids = b" ".join(b"%d 0 R" % (3 + 4 * index) for index in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R%s>>" % catalog]
    objects += [b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages))]
    for entries, content, pixels in pages:
        at = len(objects) + 1
        font = b"/Font<</H<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
        resources = b"/Resources<</XObject<</I %d 0 R/F %d 0 R>>%s>>" % (at + 2, at + 3, font)
        image = b"/Subtype/Image/Height %d/Width %d" % pixels.shape[:2]
        image += b"/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/FlateDecode"
        objects += [
            b"<</Type/Page/Parent 2 0 R/Contents %d 0 R%s%s>>" % (at + 1, resources, entries),
            stream(b"", content),
            stream(image, zlib.compress(pixels.tobytes(), 0)),
            stream(b"/Subtype/Form/BBox[0 0 1 1]", b".5 0 0 .5 0 0 cm /I Do"),
        ]
    file, offsets = bytearray(b"%PDF-1.4\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(b"%010d 00000 n \n" % len(file))
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    table = b"xref\n0 %d\n0000000000 65535 f \n%s" % (size, b"".join(offsets))
    end = b"trailer<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF" % (size, trailer, len(file))
    return bytes(file + table + end)


def scan(pixels, dpi=300, entries=b"", more=b""):
    height, width = np.array(pixels.shape[:2]) * 72 / dpi
    content = b"q %.4f 0 0 %.4f 0 0 cm /I Do Q " % (width, height)
    return b"/MediaBox[0 0 %.4f %.4f]%s" % (width, height, entries), content + more, pixels


def saved(frames, format, **options):
    first, *rest = (Image.fromarray(frame) for frame in frames)
    first.save(file := io.BytesIO(), format, save_all=True, append_images=rest, **options)
    return file.getvalue()


def tiff(*pages):
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as writer:
        for pixels, tags in pages:
            Image.fromarray(pixels).save(writer, "TIFF", tiffinfo=tags)
            writer.newFrame()
        return file.getvalue()


def holds(source, expected):
    pages = list(read_pages(source))
    assert [page.number for page in pages] == list(range(1, len(expected) + 1))
    return all(map(np.array_equal, (page.pixels for page in pages), expected))


def test_a_scan_gives_its_own_pixels_at_any_resolution():
    random = np.random.default_rng(0)
    scans = [noise(seed, *random.integers(20, 400, 2)) for seed in range(30)]
    resolutions = random.choice([72, 96, 150, 200, 300, 400, 600], len(scans))
    assert holds(pdf(*map(scan, scans, resolutions)), scans)


@pytest.mark.parametrize("quarters", range(4))
def test_a_page_is_cropped_and_rotated(quarters):
    pixels = noise(0, 80, 60)
    whole = scan(pixels, 300, b"/Rotate %d" % (90 * quarters))
    assert holds(pdf(whole), [np.rot90(pixels, -quarters)])
    page = scan(pixels, 144, b"/CropBox[5 0 35 20]/Rotate %d" % (90 * quarters))
    assert holds(pdf(page), [np.rot90(pixels[20:, 10:70], -quarters)])


def test_a_scan_is_still_one_inside_a_form_or_under_invisible_text():
    pixels = noise(0)
    wrapped = b"/MediaBox[0 0 40 30]", b"80 0 0 60 0 0 cm /F Do", pixels
    searchable = scan(pixels, 72, more=b"BT 3 Tr /H 9 Tf (word) Tj ET")
    assert holds(pdf(wrapped, searchable), [pixels, pixels])


@pytest.mark.parametrize(("dpi", "width"), [(36, 800), (288, 144)])
def test_text_over_a_picture_has_200_dpi_or_the_pictures(dpi, width):
    (page,) = read_pages(pdf(scan(noise(0, 144, 72), dpi, more=b"BT /H 9 Tf (word) Tj ET")))
    assert page.pixels.shape == (width // 2, width, 3)


def test_a_drawn_page_looks_as_poppler_shows_it():
    if not shutil.which("pdftoppm"):
        pytest.skip("needs poppler")
    boxes = b"/MediaBox[10 20 190 164]/CropBox[28 38 172 110]/Rotate 270"
    file = pdf((boxes, b"1 0 0 rg 40 50 60 20 re f 0 0 1 rg 150 90 90 90 re f", noise(0)))
    shown = subprocess.check_output(["pdftoppm", "-cropbox", "-r", "200", "-"], input=file)
    (page,), expected = read_pages(file), np.asarray(Image.open(io.BytesIO(shown)))
    assert page.pixels.shape == expected.shape == (400, 200, 3)
    assert (page.pixels != expected).any(2).mean() < 0.01


@pytest.mark.parametrize("kind", [b"Widget/FT/Tx/T(name)/V(Ada)", b"FreeText"])
def test_filled_fields_and_notes_are_shown(kind):
    note = b"<</Subtype/%s/F 4/Rect[18 18 54 54]/AP<</N 6 0 R>>>>" % kind
    page = b"/MediaBox[0 0 72 72]/Annots[%s]" % note, b"", np.zeros((1, 1, 3), np.uint8)
    (page,) = read_pages(pdf(page, catalog=b"/AcroForm<</Fields[]>>"))
    assert page.pixels[102:148, 52:98].max() == 0 and page.pixels[:98].min() == 255


def test_bad_pdfs_are_named(tmp_path):
    keys = b"/O<%s>/U<%s>" % (b"12" * 32, b"34" * 32)
    lock = b"/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4%s>>" % keys
    whole = pdf(scan(noise(0)))
    for cause, content in ("locked", pdf(scan(noise(0)), trailer=lock)), ("damaged", whole[:90]):
        (path := tmp_path / "a.pdf").write_bytes(content)
        (error,) = read_pages(path)
        assert str(error).startswith(f"{path}: the PDF is {cause}")


def test_a_bad_page_of_a_pdf_fails_alone():
    vast = b"/MediaBox[0 0 14400 14400]", b"", noise(0)
    white = np.full((9, 9, 3), 255, np.uint8)
    file = pdf(scan(noise(0)), vast, scan(noise(1)), scan(white))
    file = file.replace(b"/FlateDecode", b"/DCTDecode  ", 1)
    broken, large, *good = read_pages(file)
    assert "page 1: this page of the PDF is damaged" in str(broken)
    assert "page 2: the page is 200 by 200 inches" in str(large)
    assert [page.number for page in good] == [3, 4]


def test_pdfs_can_be_read_from_several_threads():
    scans = [noise(seed) for seed in range(20)]
    file = pdf(*map(scan, scans))
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: holds(file, scans), range(8)))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("format", ["PDF", "TIFF"])
def test_many_pages_take_the_memory_of_a_few(tmp_path, format):
    def resident():
        with open("/proc/self/statm") as status:  # noqa: PTH123
            return int(status.read().split()[1]) * 4096

    pixels, count = noise(0, 400, 400), 120
    content = pdf(*[scan(pixels)] * count) if format == "PDF" else saved([pixels] * count, format)
    (path := tmp_path / "book").write_bytes(content)
    memory = [resident() for page in read_pages(path) if page.number]
    assert len(memory) == count and max(memory) - memory[10] < len(content) / 5


def test_a_tiffs_pages_come_without_its_thumbnails():
    first, second, third = noise(0), noise(1, 20, 50), noise(2)
    file = tiff((first, {}), (noise(3, 8, 6), {254: 1}), (second, {254: 2}), (third, {274: 6}))
    assert holds(file, [first, second, np.rot90(third, -1)])
    assert holds(saved([first, first], "TIFF"), [first, first])


def test_a_raw_photo_is_not_taken_for_its_thumbnail():
    (error,) = read_pages(tiff((noise(0), {254: 1})))
    assert "only its preview" in str(error)


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("format", ["TIFF", "GIF", "PNG"])
def test_a_truncated_file_gives_its_whole_pages_and_an_error(format):
    file = saved([noise(seed) for seed in range(3)], format)
    first, *rest = read_pages(file[: len(file) // 2])
    assert first.pixels.shape == (30, 40, 3)
    assert rest and all(isinstance(error, ImageError) for error in rest)


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_an_animation_gives_each_distinct_frame_once(format):
    a, b, c = (noise(seed) // 128 * 255 for seed in range(3))
    assert holds(saved([a, b, a, b, c], format, lossless=True), [a, b, c])


def test_an_mpos_preview_is_no_page():
    (page,) = read_pages(saved([noise(0), noise(0, 8, 6)], "MPO"))
    assert page.pixels.shape == (30, 40, 3)


@pytest.mark.parametrize("format", ["PDF", "TIFF"])
def test_too_many_pages_are_refused(monkeypatch, format):
    monkeypatch.setattr("bcsr.imaging.pages.MAX_PAGES", 2)
    (error,) = read_pages(saved([noise(0)] * 3, format))
    assert "more than 2 pages" in str(error)


def test_an_open_file_stays_open_and_the_callers_errors_stay_its_own():
    for content in pdf(scan(noise(0)), scan(noise(1))), saved([noise(0), noise(1)], "TIFF"):
        with pytest.raises(KeyError), open_pages(file := io.BytesIO(content), "-") as pages:
            assert np.array_equal(pages.read(2).pixels, noise(1)) and pages.read(1).path == "-"
            raise KeyError
        assert not file.closed


def test_the_content_tells_a_pdf():
    assert holds(b"Content-Type: application/pdf\r\n\r\n" + pdf(scan(noise(0))), [noise(0)])
    Image.fromarray(noise(0)).save(file := io.BytesIO(), "JPEG", comment="%PDF-1.4")
    (page,) = read_pages(file)
    assert page.pixels.shape == (30, 40, 3)
