"""Finding and decoding images, however a device saved them."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from bcsr.errors import ImageError

SUFFIXES = (
    ".avif",
    ".bmp",
    ".gif",
    ".heic",
    ".heif",
    ".hif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".mpo",
    ".png",
    ".ppm",
    ".pgm",
    ".tif",
    ".tiff",
    ".webp",
)
MAX_PIXELS = 120_000_000

# Pillow would hand EPS files to Ghostscript, whatever their suffix.
_FORMATS = "JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF", "HEIF"
register_heif_opener()

ImageSource = str | Path | BinaryIO | Image.Image | np.ndarray


def is_image_name(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def find_images(paths: Iterable[str | Path]) -> list[Path]:
    """Each path itself or, for a folder, the images below it in natural order, but hidden ones."""
    found = []
    for path in map(Path, paths):
        if not path.is_dir():
            found.append(path)
            continue
        files = (file for file in path.rglob("*") if is_image_name(file.name) and not file.is_dir())
        visible = (
            f for f in files if not any(p.startswith(".") for p in f.relative_to(path).parts)
        )
        found += sorted(visible, key=_natural)
    return found


def _natural(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


@contextmanager
def open_image(source: str | Path | BinaryIO, name: object = None) -> Iterator[Image.Image]:
    """Open an image without decoding it. Any failure inside the block is an `ImageError`."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            # Given a name, Pillow maps the file, and then scrambles a rotated TIFF.
            Path(source).open("rb") if isinstance(source, str | Path) else source as file,
            Image.open(file, formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise ImageError(f"{name or source}: more than {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise ImageError(f"{name or source}: not an image in a known format") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ImageError(f"{name or source}: {cause}".rstrip()) from error


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8. From 5 on, width and height swap when it is displayed."""
    if image.format == "TIFF":  # Pillow turns these as it opens them.
        return 1
    # Asked directly, a PNG would be decoded in search of a late EXIF chunk.
    value = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    return int(value) if value in range(1, 9) else 1


def oriented_points(points: np.ndarray, width: int, height: int, turn: int) -> np.ndarray:
    """Where (n, 2) points of a stored image of this size are shown under an EXIF orientation."""
    x, y = points.T
    x = width - x if turn in (2, 3, 7, 8) else x
    y = height - y if turn in (3, 4, 6, 7) else y
    return np.column_stack([y, x] if turn > 4 else [x, y])


def read_image(source: ImageSource, exif: bool = True, name: object = None) -> np.ndarray:
    """(h, w, 3) uint8 RGB, as a viewer shows it or, without `exif`, as its pixels are stored.

    Arrays are (h, w) or (h, w, 1, 3 or 4): uint8, uint16, or floats from 0 to 1.
    """
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        return _from_pillow(source, exif)
    with open_image(source, name) as image:
        return _from_pillow(image, exif)


def _from_pillow(image: Image.Image, exif: bool) -> np.ndarray:
    image.load()
    if exif and orientation(image) > 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        return _from_array(np.asarray(image).clip(0, 65535).astype(np.uint16))
    mode = "F" if image.mode == "F" else "RGBA" if image.has_transparency_data else "RGB"
    return _from_array(np.asarray(image if image.mode == mode else image.convert(mode)))


def _from_array(pixels: np.ndarray) -> np.ndarray:
    shape = pixels.shape
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise ImageError(f"An image array is (height, width, 3), not {shape}")
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    elif pixels.dtype.kind in "fb" and pixels.min() >= 0 and pixels.max() <= 1:
        pixels = (pixels * np.float32(255)).round().astype(np.uint8)
    elif pixels.dtype != np.uint8:
        raise ImageError(
            f"Pixels are uint8, uint16 or floats from 0 to 1, not these {pixels.dtype}"
        )
    if pixels.shape[2] == 4:
        return _flatten(pixels)
    return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels


def _flatten(rgba: np.ndarray) -> np.ndarray:
    """Lay an image on white or black, whichever differs more from what is drawn."""
    image = Image.fromarray(rgba)
    visible = image.getchannel("A").point(lambda alpha: 255 * (alpha > 0))
    counts = image.convert("L").histogram(visible)
    light = np.arange(256) @ counts > 160 * sum(counts)
    ground = Image.new("RGB", image.size, "black" if light else "white")
    ground.paste(image, mask=image)
    return np.asarray(ground)
