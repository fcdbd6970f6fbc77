"""Turns samples of any depth, colour space and transparency into 8-bit sRGB."""

from collections.abc import Callable
from functools import lru_cache
from io import BytesIO
from itertools import product

import cv2
import numpy as np
from PIL import Image

_WHITE, _GREY, _BLACK = 255, 128, 0
_RIM = np.ones((7, 7), np.uint8)  # Wide enough to reach through a letter's outline to its fill.
_CLEAR = 96  # A colour this many levels from the ground is plain to see.
_TOLERATED = 0.01  # The share of outlines that white or black may hide.


def to_8_bits(samples: np.ndarray) -> np.ndarray:
    """uint8 samples of the same shape, scaled by the depth that the values use.

    Cameras and scanners put 8 to 14 bits into wider numbers, and files seldom say how many.
    """
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype == np.uint16 and not (samples % 257).any():  # Widened from 8 bits.
        return (samples >> 8).astype(np.uint8)
    levels = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    levels -= min(float(levels.min()), 0)
    top = float(levels.max())
    if top <= 1 or (samples.dtype.kind == "f" and top < 16):
        white = max(top, 1)
    else:
        white = next(
            (2**bits - 1 for bits in (8, 10, 12, 14, *range(16, 33)) if top < 2**bits), top
        )
    levels *= 255 / white
    return levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An 8-bit image of any mode as RGB or, if it has transparency, as RGBA."""
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA") if image.mode == "La" else image
        grey, image = image.mode in ("L", "LA"), image.convert("RGBA")
        if not profile:
            return image
        alpha, image = image.getchannel("A"), image.convert("L" if grey else "RGB")
    if image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    if profile and (transform := _transform(profile, image.mode)):
        image = transform(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if alpha is not None:
        image.putalpha(alpha)
    return image


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> Callable[[Image.Image], Image.Image] | None:
    """None for a profile that changes nothing, and for a broken one, which viewers pass over."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
    colours = np.array([*product(range(0, 256, 51), repeat=Image.getmodebands(mode))], np.uint8)
    probe = Image.frombytes(mode, (len(colours), 1), colours.tobytes())
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform.apply if np.abs(change).max() > 1 else None


def flatten(rgba: np.ndarray) -> np.ndarray:
    """Lay (h, w, 4) uint8 pixels on a ground that hides nothing drawn, giving (h, w, 3)."""
    alpha = np.ascontiguousarray(rgba[..., 3])
    if alpha.min() == alpha.max():
        return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)
    # Only the rim of a shape meets the ground, so thin letters outweigh a large emblem.
    rim = alpha - cv2.erode(alpha, _RIM)
    places = np.flatnonzero(rim)
    rows, columns = np.unravel_index(places[:: len(places) // 100_000 + 1], rim.shape)
    level = _ground(rgba[rows, columns, :3].astype(np.float32), rim[rows, columns])
    image = Image.fromarray(rgba)
    ground = Image.new("RGB", image.size, (level,) * 3)
    ground.paste(image, mask=image)
    return np.array(ground)


def _ground(colours: np.ndarray, weights: np.ndarray) -> int:
    """The grey level against which (n, 3) colours with (n,) weights show best."""

    def hidden(level: int) -> float:
        distances = np.sqrt(np.square(colours - level).mean(1))
        return float(np.average((1 - distances / _CLEAR).clip(0), weights=weights))

    light = np.average(colours @ (0.299, 0.587, 0.114), weights=weights) > 160
    for level in (_BLACK, _WHITE) if light else (_WHITE, _BLACK):
        if hidden(level) < _TOLERATED:
            return level
    return min(_WHITE, _BLACK, _GREY, key=hidden)
