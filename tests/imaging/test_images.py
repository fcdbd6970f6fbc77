import os
import struct
import subprocess
import sys
import warnings
import zlib
from io import BytesIO
from pathlib import Path
from random import Random

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from bcsr.errors import ImageError
from bcsr.imaging import images
from bcsr.imaging.images import find_images, open_image, orientation, oriented_points, read_image

# 64x32 and white with a red top left quarter, to be shown turned clockwise.
HEIC = Path(__file__).with_name("files") / "turned.heic"
RAMP = np.arange(10, 250, dtype=np.uint8).reshape(12, 20)


def encoded(image, format, **options):
    file = BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def tiff(data, width, height, bits, photometric=1, sample_format=1, samples=1, turn=1):
    """An uncompressed TIFF, written by hand as Pillow cannot write most depths."""
    tags = {256: width, 257: height, 258: bits, 259: 1, 262: photometric, 273: 8, 274: turn}
    tags |= {277: samples, 278: height, 279: len(data), 339: sample_format}
    entries = b"".join(struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + directory


def widened(pixels, bits, dtype):
    return (pixels / 255 * (2**bits - 1)).round().astype(dtype)


def sixteen_bit(image):
    return Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257)


def alpha_only(image):
    drawn = Image.new("RGBA", image.size)
    drawn.putalpha(ImageOps.invert(image.convert("L")))
    return drawn


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        ("grey.png", lambda image: image.convert("L")),
        ("palette.gif", lambda image: image.convert("P", palette=Image.Palette.ADAPTIVE)),
        ("cmyk.JPG", lambda image: image.convert("CMYK")),
        ("deep.png", sixteen_bit),
        ("deep.tiff", sixteen_bit),
        ("alpha.png", alpha_only),
        ("straße 招牌.webp", lambda image: image),
    ],
)
def test_images_as_devices_save_them_decode_alike(tmp_path, sign, name, convert):
    image = sign("Harbour")
    convert(image).save(tmp_path / name, **({} if "tiff" in name else {"quality": 100}))
    assert find_images([tmp_path]) == [tmp_path / name]
    assert np.abs(read_image(tmp_path / name) - np.asarray(image, float)).mean() < 1


def test_white_text_in_alpha_goes_on_black(sign):
    drawn = np.array(alpha_only(sign("EXIT")))
    drawn[..., :3] = 255
    np.testing.assert_array_equal(read_image(drawn)[..., 0], drawn[..., 3])


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".jpg", ".avif", ".webp"])
@pytest.mark.parametrize("turn", range(1, 9))
def test_points_follow_the_exif_orientation(tmp_path, turn, suffix):
    image, exif, path = Image.new("L", (7, 4)), Image.Exif(), tmp_path / f"a{suffix}"
    image.putpixel((5, 1), 255)
    exif[0x0112] = turn
    image.save(path, exif=exif.tobytes())
    x, y = oriented_points(np.array([[5.5, 1.5]]), 7, 4, turn)[0].astype(int)
    assert read_image(path)[y, x, 0] > 150


def test_bad_files_are_named(tmp_path, sign, monkeypatch):
    sign("Harbour").save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:1000])
    (tmp_path / "script.png").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n")
    for name, cause in (
        ("cut.jpg", "runcated"),
        ("script.png", "not an image"),
        ("no.png", "No such"),
    ):
        with pytest.raises(ImageError, match=f"{name}: .*{cause}"):
            read_image(tmp_path / name)
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(ImageError, match="more than 100 pixels"):
        read_image(tmp_path / "whole.jpg")


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "AVIF", "HEIF"])
def test_a_damaged_file_decodes_or_is_named_on_one_line(sign, format):
    file, rng, refusals = BytesIO(), Random(0), []
    file.write(HEIC.read_bytes()) if format == "HEIF" else sign("Harbour").save(file, format)
    for _ in range(60):
        damaged = bytearray(file.getvalue())
        for _ in range(3):
            damaged[rng.randrange(min(len(damaged), 600))] = rng.randrange(256)
        try:
            read_image(BytesIO(damaged), name="photo")
        except ImageError as error:
            refusals.append(str(error))
    assert refusals
    assert all(line.startswith("photo: ") and "\n" not in line for line in refusals)


@pytest.mark.parametrize(
    "array", [np.zeros((3, 8, 9), "u1"), np.zeros((0, 4, 3), "u1"), np.full((4, 4, 3), 200.0)]
)
def test_ambiguous_arrays_are_refused(array):
    with pytest.raises(ImageError):
        read_image(array)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
def test_fewer_bits_than_the_file_has_room_for(tmp_path, bits, channels, suffix):
    channels = min(channels, 3) if suffix == ".pnm" else channels
    rgb = np.dstack([RAMP] * 3 if channels == 1 else [RAMP, RAMP // 2, 255 - RAMP])
    deep = widened(np.dstack([rgb, np.full_like(RAMP, 255)]), bits, np.uint16)[..., :channels]
    cv2.imwrite(
        path := str(tmp_path / f"a{suffix}"),
        deep[..., [2, 1, 0, 3][:channels]] if channels > 1 else deep,
    )
    with Image.open(path) as lazy:
        for source in (path, lazy, deep):
            np.testing.assert_allclose(read_image(source), rgb, atol=1)


@pytest.mark.parametrize("turn", range(1, 9))
def test_deep_colour_is_turned_once(turn):
    rgb = np.dstack([RAMP, RAMP // 2, 255 - RAMP])
    deep = tiff(widened(rgb, 12, "<u2").tobytes(), 20, 12, 16, 2, samples=3, turn=turn)
    plain = tiff(rgb.tobytes(), 20, 12, 8, 2, samples=3, turn=turn)
    np.testing.assert_array_equal(read_image(deep), read_image(plain))


def test_each_page_has_its_own_depth(tmp_path):
    pages = [np.dstack([RAMP] * 3), np.dstack([255 - RAMP] * 3)]
    deep = [widened(page, bits, "u2") for page, bits in zip(pages, (12, 10), strict=True)]
    cv2.imwritemulti(str(tmp_path / "a.tif"), deep)
    with open_image(tmp_path / "a.tif") as image:
        for number, page in enumerate(pages):
            image.seek(number)
            np.testing.assert_array_equal(read_image(image), page)


@pytest.mark.parametrize(
    "samples",
    [
        *(widened(RAMP, bits, "<i4") for bits in (8, 12, 16, 24, 31)),
        widened(RAMP, 32, "<u4"),
        widened(RAMP, 15, "<i2") // 8,
        (RAMP / 255).astype("<f4"),
        RAMP.astype("<f4"),
    ],
)
def test_wide_numbers_give_the_8_bit_picture(samples):
    kind = "uif".index(samples.dtype.kind) + 1
    file = tiff(samples.tobytes(), 20, 12, 8 * samples.itemsize, sample_format=kind)
    np.testing.assert_allclose(read_image(file)[..., 0], RAMP, atol=1)


def test_signed_samples_start_at_their_lowest():
    file = tiff(np.array([-32768, 0, 32767], "<i2").tobytes(), 3, 1, 16, sample_format=2)
    assert read_image(file)[0, :, 0].tolist() == [0, 128, 255]


def test_packed_12_bit_samples():
    assert read_image(tiff(b"\x80\x0f\xff", 2, 1, 12))[0, :, 0].tolist() == [128, 255]


def test_a_dark_picture_widened_to_16_bits_stays_dark():
    np.testing.assert_array_equal(read_image(widened(RAMP // 8, 16, "u2"))[..., 0], RAMP // 8)


@pytest.mark.parametrize(
    "samples", [RAMP, widened(RAMP, 12, "<u2"), widened(RAMP, 16, "<u2"), RAMP / np.float32(255)]
)
def test_white_is_zero(samples):
    kind = 3 if samples.dtype.kind == "f" else 1
    file = tiff(samples.tobytes(), 20, 12, 8 * samples.itemsize, 0, kind)
    np.testing.assert_array_equal(read_image(file)[..., 0], 255 - RAMP)


@pytest.mark.parametrize("format", ["PNG", "GIF"])
@pytest.mark.parametrize("ink", ["black", "white", "gray", "yellow", "navy"])
@pytest.mark.parametrize("emblem", ["black", "white", "gold", "navy"])
def test_a_logo_keeps_its_text_and_its_emblem(sign, format, ink, emblem):
    letters = ImageOps.invert(sign({"Tea Room": (320, 120)}, (500, 300)).convert("L"))
    letters = letters.point(lambda level: 255 * (level > 127))
    logo = Image.new("RGBA", letters.size)
    logo.paste(emblem, (10, 10, 290, 290))
    logo.paste(ink, mask=letters)
    pixels = read_image(encoded(logo, format)).astype(int)
    ground = pixels[0, -1]
    assert np.abs(pixels[np.asarray(letters) > 0] - ground).max(1).min() > 100
    assert np.abs(pixels[100, 100] - ground).max() > 100


def test_a_profile_is_applied_whatever_it_calls_itself():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    image = Image.new("RGB", (16, 16), (200, 90, 30))
    cut_out = image.convert("RGBA")
    cut_out.putpixel((0, 0), (0, 0, 0, 0))
    for drawn, format in (
        (image, "JPEG"),
        (image, "TIFF"),
        (image.quantize(), "PNG"),
        (cut_out, "PNG"),
    ):
        for profile, shown in (
            (swapped, (30, 90, 200)),
            (srgb, (200, 90, 30)),
            (b"?", (200, 90, 30)),
        ):
            pixels = read_image(encoded(drawn, format, icc_profile=profile))
            np.testing.assert_allclose(pixels[8, 8], shown, atol=2)


def test_exif_after_the_pixels_of_a_png_is_seen_before_decoding():
    exif, png = Image.Exif(), encoded(Image.fromarray(RAMP), "PNG")
    exif[0x0112] = 6
    chunk = b"eXIf" + exif.tobytes().removeprefix(b"Exif\0\0")
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    png = png[:-12] + chunk + png[-12:]
    with open_image(png) as image:
        assert orientation(image) == 6
    np.testing.assert_array_equal(read_image(png)[..., 0], np.rot90(RAMP, -1))


@pytest.mark.parametrize("turn", range(1, 9))
def test_bands_join_as_pillow_turns_the_whole(monkeypatch, turn):
    monkeypatch.setattr(images, "_BAND_PIXELS", 100)
    exif = Image.Exif()
    exif[0x0112] = turn
    png = encoded(Image.fromarray(RAMP), "PNG", exif=exif)
    shown = ImageOps.exif_transpose(Image.open(BytesIO(png)))
    np.testing.assert_array_equal(read_image(png)[..., 0], shown)


def test_heic_is_decoded_upright():
    pixels = read_image(HEIC)
    assert pixels.shape == (64, 32, 3)
    np.testing.assert_allclose(pixels[8, [8, 24]], [(255, 255, 255), (200, 30, 30)], atol=6)


def test_heic_costs_nothing_until_needed_and_leaves_pillow_alone():
    script = f"""
import sys
from PIL import Image
from bcsr.imaging.images import read_image
assert "pi_heif" not in sys.modules
read_image({str(HEIC)!r})
assert "HEIF" not in Image.OPEN
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_bytes_files_and_pipes_are_read_and_left_open(tmp_path):
    png = encoded(Image.fromarray(RAMP), "PNG")
    (tmp_path / "a.png").write_bytes(png)
    outlet, inlet = os.pipe()
    os.write(inlet, png)
    os.close(inlet)
    with (tmp_path / "a.png").open("rb") as file, os.fdopen(outlet, "rb") as pipe:
        for source in (png, bytearray(png), memoryview(png), file, file, pipe, BytesIO(png)):
            np.testing.assert_array_equal(read_image(source)[..., 0], RAMP)
            assert not getattr(source, "closed", False)


def test_what_is_no_image_is_refused_briefly(tmp_path):
    (tmp_path / "a.png").touch()
    with (tmp_path / "a.png").open() as text:
        for source, cause in (text, "'rb'"), (None, "NoneType"), (b"?" * 9999, "known format$"):
            with pytest.raises(ImageError, match=f"^.{{0,300}}{cause}"):
                read_image(source)


def test_the_hosts_warning_filters_hold_while_an_image_is_open():
    before = list(warnings.filters)
    with open_image(HEIC):
        assert warnings.filters == before


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "GIF", "TIFF"])
def test_a_truncated_image_is_one_error_however_it_was_opened(tmp_path, sign, format):
    whole = encoded(sign("Harbour"), format)
    (path := tmp_path / "cut").write_bytes(whole[: len(whole) * 3 // 4])
    with Image.open(path) as lazy, pytest.raises(ImageError, match="cut: "):
        read_image(lazy)
    with pytest.raises(ImageError) as caught, open_image(path) as image:
        read_image(image)
    assert str(caught.value).startswith(f"{path}: ")
    assert str(caught.value).count(": ") == 1


def test_linked_folders_are_entered_once(tmp_path):
    for name in ("set/b/10.png", "set/b/9.png", "set/.hidden/1.png", "far/1.png", "beside.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for link, target in ("a", "b"), ("b/up", ".."), ("c", "../far"), ("d", "d"), ("e", ".."):
        (tmp_path / "set" / link).symlink_to(target)
    found = [
        path.relative_to(tmp_path / "set").as_posix() for path in find_images([tmp_path / "set"])
    ]
    assert found == ["b/9.png", "b/10.png", "c/1.png"]
