"""Finding and decoding images, however a device saved them."""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO, TextIOBase
from pathlib import Path
from typing import IO, BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from bcsr.errors import ImageError

from .colours import flatten, to_8_bits, to_srgb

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

# Pillow would hand EPS files to Ghostscript, whatever their suffix. It has the first five at
# hand, and imports all of its plugins on reaching the sixth.
_FORMATS = "JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF"
_HEIF_BRANDS = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", re.DOTALL)
_PNG_METADATA = b"eXIf", b"tEXt", b"zTXt", b"iTXt"
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_BAND_PIXELS = 1 << 18
_UNNAMED = "An image"

ImageFile = str | Path | bytes | bytearray | memoryview | BinaryIO
ImageSource = ImageFile | Image.Image | np.ndarray


def is_image_name(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def find_images(paths: Iterable[str | Path]) -> list[Path]:
    """Each path itself or, for a folder, the images below it in natural order, but hidden ones."""
    found = []
    for path in map(Path, paths):
        files = (file for file in files_below(path) if is_image_name(file.name))
        found += sorted(files, key=natural_order) if path.is_dir() else [path]
    return found


def files_below(folder: Path) -> Iterator[Path]:
    """The visible files at any depth. Links are followed, and each folder is entered once."""
    entered, starts = set(), [folder]
    for start in starts:  # Linked folders come last, so that a folder goes by its own name.
        for parent, folders, names in os.walk(start):
            if (real := os.path.realpath(parent)) in entered:
                folders.clear()
                continue
            entered.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            links = (link for name in folders if (link := Path(parent, name)).is_symlink())
            starts += (
                link for link in links if not folder.resolve().is_relative_to(link.resolve())
            )
            yield from (Path(parent, name) for name in names if not name.startswith("."))


def natural_order(path: Path) -> list[str | int]:
    """A key that sorts `9.png` before `10.png`."""
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


@contextmanager
def open_image(source: ImageFile, name: object = None) -> Iterator[Image.Image]:
    """Open an image without decoding it. Any failure inside the block is an `ImageError`.

    A file that was given open stays open.
    """
    with named_errors(name or source_name(source)), ExitStack() as stack:
        image = stack.enter_context(_identify(seekable(source, stack)))
        _check_size(image)
        yield image


def source_name(source: object) -> object:
    """What messages call an image."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "filename", None) or getattr(source, "name", None)
    return name if isinstance(name, str) else _UNNAMED


@contextmanager
def named_errors(name: object) -> Iterator[None]:
    """Turn any failure in the block into one `ImageError` that starts with the name."""
    try:
        yield
    except Image.DecompressionBombError as error:
        raise ImageError(f"{name}: more than {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise ImageError(f"{name}: not an image in a known format") from error
    except Exception as error:  # Decoders raise all kinds on damaged data.
        if isinstance(error, ImageError) and str(error).startswith(str(name)):
            raise
        cause = getattr(error, "strerror", None) or str(error) or "it cannot be decoded"
        cause = " ".join(cause.removeprefix(f"{_UNNAMED}: ").split())
        raise ImageError(f"{name}: {cause}") from error


def seekable(source: ImageFile, stack: ExitStack) -> BinaryIO:
    """The source as a file that can seek. The stack closes it only if it was opened here."""
    if isinstance(source, bytes | bytearray | memoryview):
        return BytesIO(source)
    if isinstance(source, str | os.PathLike):
        # Given a name, Pillow maps the file, and then scrambles a rotated TIFF.
        source = stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
    if isinstance(source, TextIOBase):
        raise TypeError("the file is open as text; open it with 'rb'")
    if not hasattr(source, "read"):
        raise TypeError(
            f"give a path, bytes, a file, a PIL image or an array, not {type(source).__name__}"
        )
    return source if hasattr(source, "seekable") and source.seekable() else BytesIO(source.read())


def _identify(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        file.seek(0)
        if not _HEIF_BRANDS.match(file.read(12)):
            raise
    from pi_heif import HeifImageFile  # Used directly, as registering it changes the host's Pillow.

    file.seek(0)
    return HeifImageFile(file)


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if not image.width or not image.height:
        raise ValueError("it has no pixels")


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8. From 5 on, width and height swap when it is displayed."""
    if image.format == "TIFF":  # Pillow turns these as it opens them.
        return 1
    if image.format == "PNG" and (file := _undecoded(image)) and _has_late_metadata(file):
        image.load()
    try:
        # Asked directly, every PNG would be decoded in search of late metadata.
        value = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):  # Viewers pass over damaged EXIF data.
        return 1
    return int(value) if value in range(1, 9) else 1


def _undecoded(image: Image.Image) -> IO[bytes] | None:
    """The image's file, if its pixels have yet to be read."""
    return getattr(image, "fp", None) if getattr(image, "tile", None) else None


def _has_late_metadata(png: IO[bytes]) -> bool:
    """Whether a chunk that may hold an orientation follows the pixels."""
    png.seek(8)
    late = False
    while len(header := png.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        if kind == b"IEND" or (late and kind in _PNG_METADATA):
            return kind != b"IEND"
        late |= kind == b"IDAT"
        png.seek(length + 4, os.SEEK_CUR)
    return False


def oriented_points(points: np.ndarray, width: int, height: int, turn: int) -> np.ndarray:
    """Where (n, 2) points of a stored image of this size are shown under an EXIF orientation."""
    x, y = points.T
    x = width - x if turn in (2, 3, 7, 8) else x
    y = height - y if turn in (3, 4, 6, 7) else y
    return np.column_stack([y, x] if turn > 4 else [x, y])


def read_image(source: ImageSource, exif: bool = True, name: object = None) -> np.ndarray:
    """(h, w, 3) uint8 sRGB, as a viewer shows it or, without `exif`, as its pixels are stored.

    Arrays are (h, w) or (h, w, 1, 3 or 4): integers from 0, or floats from 0 to 1.

    Raises:
        ImageError: with `name` or the file's own, and the cause.
    """
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        with named_errors(name or source_name(source)):
            return _from_pillow(source, exif)
    with open_image(source, name) as image:
        return _from_pillow(image, exif)


def _from_pillow(image: Image.Image, exif: bool) -> np.ndarray:
    _check_size(image)
    narrow = _decode(image)
    turn, profile = orientation(image) if exif else 1, image.info.get("icc_profile")
    width, height = image.size[::-1] if turn > 4 else image.size
    pixels = np.empty((height, width, 4 if narrow.has_transparency_data else 3), np.uint8)
    # Band by band, as each step on a whole photo would hold another copy of it.
    step = max(1, _BAND_PIXELS // width)
    for top in range(0, height, step):
        rows = pixels[top : top + step]
        start = height - top - len(rows) if turn in (3, 4, 7, 8) else top
        end = start + len(rows)
        band = narrow.crop((start, 0, end, width) if turn > 4 else (0, start, width, end))
        rows[:] = np.asarray(to_srgb(band.transpose(_TURNS[turn]) if turn > 1 else band, profile))
    return flatten(pixels) if pixels.shape[2] == 4 else pixels


def _decode(image: Image.Image) -> Image.Image:
    """The image itself or, if it has more than 8 bits a sample, a copy with 8."""
    file = _undecoded(image)
    deep_colour = file and image.mode in ("RGB", "RGBA") and _stores_16_bits(image)
    image.load()
    # Of 16-bit colour Pillow keeps the high bytes, which are all but empty for 8 to 14 bits.
    if file and deep_colour and np.max(image.getextrema()[:3]) < 64:
        return _decode_deep_colour(image, file)
    if not image.mode.startswith(("I", "F")):
        return image
    samples, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if image.mode == "I" and tags and tags.get(ExifTags.Base.SampleFormat, (1,)) == (1,):
        samples = samples.view(np.uint32)  # Pillow has no mode for these.
    grey = to_8_bits(samples)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == 0:  # White is zero.
        grey = 255 - grey
    if "transparency" in image.info:
        grey = np.dstack([grey, (samples != image.info["transparency"]) * np.uint8(255)])
    return Image.fromarray(grey)


def _stores_16_bits(image: Image.Image) -> bool:
    layout = str(image.tile[0].args)  # type: ignore[attr-defined]
    return bool(re.search(r"(RGB.?|LA);16|'RGB', 65535", layout)) and image.format != "BMP"


def _decode_deep_colour(image: Image.Image, file: IO[bytes]) -> Image.Image:
    if file.closed:
        data = np.fromfile(str(source_name(image)), np.uint8)
    else:
        file.seek(0)
        data = np.frombuffer(file.read(), np.uint8)
    frame = image.tell()
    _, (samples,) = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, range=(frame, frame + 1))
    narrow = Image.fromarray(to_8_bits(samples[..., 2::-1]))
    if image.mode == "RGBA":
        narrow.putalpha(Image.fromarray(to_8_bits(samples[..., 3])))
    return narrow


def _from_array(pixels: np.ndarray) -> np.ndarray:
    shape, kind = pixels.shape, pixels.dtype.kind
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise ImageError(f"An image array is (height, width, 3), not {shape}")
    if not (kind in "ub" or (kind in "if" and pixels.min() >= 0)) or (
        kind == "f" and pixels.max() > 1
    ):
        raise ImageError(
            f"Pixels are integers from 0, or floats from 0 to 1, not these {pixels.dtype}"
        )
    colours = to_8_bits(pixels[..., :3])
    if pixels.shape[2] == 4:
        return flatten(np.dstack([colours, to_8_bits(pixels[..., 3])]))
    return colours.repeat(3, axis=2) if pixels.shape[2] == 1 else colours
