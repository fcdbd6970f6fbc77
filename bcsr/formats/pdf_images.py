"""Pictures in a PDF, with no loss: a JPEG's or PNG's own data where a PDF can hold it."""

import struct
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import ExifTags, Image

from .pdf_file import PdfFile

_SPACES = {1: "/DeviceGray", 3: "/DeviceRGB"}
_PROFILE_SPACES = {1: b"GRAY", 3: b"RGB "}


def is_embeddable(image: Image.Image, data: bytes) -> bool:
    """Whether the file `data`, which holds `image`, can go into a PDF as it is."""
    if image.mode not in ("1", "L", "RGB") or image.has_transparency_data:
        return False
    if image.format == "PNG":
        depth, interlaced = data[24], data[28]
        return depth <= 8 and not interlaced
    return image.format in ("JPEG", "MPO")


def add_file(pdf: PdfFile, image: Image.Image, data: bytes) -> str:
    """Write an embeddable file's picture, as stored and with its profile. Gives its reference."""
    channels, profile = len(image.getbands()), image.info.get("icc_profile") or b""
    space = _SPACES[channels]
    if profile[16:20] == _PROFILE_SPACES[channels]:
        space = f"[/ICCBased {pdf.add_compressed(profile, f'/N {channels}')}]"
    if image.format == "PNG":
        return _add_png(pdf, data, space)
    return pdf.add(f"{_entries(*image.size, space, 8)} /Filter /DCTDecode", _unlocated(image, data))


def _unlocated(image: Image.Image, jpeg: bytes) -> bytes:
    """A JPEG, less its metadata if that says where it was taken: no PDF viewer would show that."""
    if ExifTags.IFD.GPSInfo in image.getexif() or b"GPS" in image.info.get("xmp", b""):
        for kind, content in getattr(image, "applist", ()):
            if kind == "APP1":
                jpeg = jpeg.replace(
                    b"\xff\xe1" + struct.pack(">H", len(content) + 2) + content, b""
                )
    return jpeg


def add_pixels(pdf: PdfFile, pixels: np.ndarray) -> str:
    """Write (h, w, 3) RGB, as grey or as black and white if that is all. Gives its reference."""
    red, green, blue = cv2.split(pixels)
    if not (np.array_equal(red, green) and np.array_equal(red, blue)):
        plane, space = cv2.merge([blue, green, red]), _SPACES[3]
    elif cv2.countNonZero(cv2.inRange(red, 1, 254)):
        plane, space = red, _SPACES[1]
    else:
        entries = _entries(red.shape[1], red.shape[0], _SPACES[1], 1)
        return pdf.add_compressed(np.packbits(red > 0, 1).tobytes(), entries)
    return _add_png(pdf, cv2.imencode(".png", plane)[1].tobytes(), space)


def _entries(width: int, height: int, space: str, bits: int) -> str:
    size = f"/Width {width} /Height {height} /BitsPerComponent {bits}"
    return f"/Type /XObject /Subtype /Image {size} /ColorSpace {space}"


def _add_png(pdf: PdfFile, png: bytes, space: str) -> str:
    width, height, bits, kind = struct.unpack_from(">IIBB", png, 16)
    layout = f"/Colors {3 if kind == 2 else 1} /BitsPerComponent {bits} /Columns {width}"
    coding = f"/Filter /FlateDecode /DecodeParms << /Predictor 15 {layout} >>"
    return pdf.add(f"{_entries(width, height, space, bits)} {coding}", b"".join(_png_data(png)))


def _png_data(png: bytes) -> Iterator[memoryview]:
    start = 8
    while start + 8 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        if kind == b"IEND":
            return
        if kind == b"IDAT":
            yield memoryview(png)[start + 8 : start + 8 + length]
        start += length + 12
