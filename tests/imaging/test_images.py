from io import BytesIO
from random import Random

import numpy as np
import pytest
from PIL import Image, ImageOps

from bcsr.errors import ImageError
from bcsr.imaging import images
from bcsr.imaging.images import find_images, oriented_points, read_image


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
        ("IMG_0001.HEIC", lambda image: image),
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


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".jpg", ".avif", ".heic"])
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


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "AVIF", "HEIF"])
def test_a_damaged_file_decodes_or_is_named_on_one_line(sign, format):
    file, rng, refusals = BytesIO(), Random(0), []
    sign("Harbour").save(file, format)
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
