"""Adds a restorer's changes to an enlarged image."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from PIL import Image

from bcsr.curves.bands import Band

_BLOCK_PIXELS = 4_000_000
_PIECE = 12  # A line is painted in pieces of this many heights, whose boxes stay small at a slant.


def places(band: Band, rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 2) float32: where each pixel of an image lies in a band, as `Band.locate`."""
    # They vary smoothly, so a coarse grid with a spare point on each side is enough.
    step = max(int(band.height / 4), 1)
    x, y = ((np.arange(-1, -(-side // step) + 1) + 0.5) * step for side in (columns, rows))
    points = np.stack(np.broadcast_arrays(x, y[:, None]), axis=2)
    coarse = band.locate(points.reshape(-1, 2)).reshape(points.shape).clip(-99, 99)
    fine = cv2.resize(coarse.astype(np.float32), None, fx=step, fy=step)
    return fine[step : step + rows, step : step + columns]


def enlarge_with(image: np.ndarray, change: np.ndarray, scale: int) -> np.ndarray:
    """An (h, w, 3) image enlarged, plus an (H, W, 3) change of any size, in bounded memory."""
    height, width = scale * image.shape[0], scale * image.shape[1]
    picture, planes = Image.fromarray(image), list(map(Image.fromarray, change.transpose(2, 0, 1)))
    enlarged = np.empty((height, width, 3), np.uint8)
    for top in range(0, height, rows := max(_BLOCK_PIXELS // width, 1)):
        bottom = min(top + rows, height)
        base, *changes = (
            np.asarray(
                layer.resize(
                    (width, bottom - top),
                    Image.Resampling.BICUBIC,
                    (0, layer.height * top / height, layer.width, layer.height * bottom / height),
                )
            )
            for layer in (picture, *planes)
        )
        enlarged[top:bottom] = cv2.add(base, cv2.merge(changes), dtype=cv2.CV_8U)
    return enlarged


def paint(
    image: np.ndarray, regions: Sequence[Band], changes: Sequence[np.ndarray], fade: float
) -> None:
    """Lay each (H, W, 3) change along its region of an (h, w, 3) image, in place.

    Args:
        fade: the share of a region's height over which its change fades out at each edge. Where
            regions overlap, the later one covers the earlier, and their changes do not add up.
    """
    windows = [list(_windows(image, region)) for region in regions]
    for region, change, own in zip(regions, changes, windows, strict=True):
        if region.height < 0.8 * len(change):  # Sampling it as it is would alias.
            size = max(round(region.length), 2), max(round(region.height), 2)
            change = cv2.resize(change, size, interpolation=cv2.INTER_AREA)
        reach = np.array([region.aspect_ratio / fade, 1 / fade], np.float32)
        for (start, end), (x0, y0, x1, y1), before in own:
            where = places(Band(region.cuts - (x0, y0)), y1 - y0, x1 - x0)
            inside = np.minimum(where, 1 - where) * reach
            weight = np.minimum(inside[..., 0], inside[..., 1]).clip(0, 1)
            weight *= (start <= where[..., 0]) & (where[..., 0] < end)
            grid = where * np.array(change.shape[1::-1], np.float32) - np.float32(0.5)
            laid = cv2.remap(change, grid, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
            restored, current = cv2.add(before, laid, dtype=cv2.CV_8U), image[y0:y1, x0:x1]
            current[:] = cv2.blendLinear(restored, current, weight, 1 - weight)


def _windows(
    image: np.ndarray, region: Band
) -> Iterator[tuple[tuple[float, float], tuple[int, int, int, int], np.ndarray]]:
    """For each piece of a region: its span, its box, and a copy of the pixels there."""
    count = max(math.ceil(region.aspect_ratio / _PIECE), 1)
    for index in range(count):
        span = index / count, (index + 1) / count
        x0, y0, x1, y1 = box = region.part(*span).window(image.shape[1], image.shape[0])
        yield span, box, image[y0:y1, x0:x1].copy()
