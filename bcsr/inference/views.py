"""Chooses the scales at which to look at a page, and has the network mark each view."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from bcsr.networks import Network
from bcsr.networks.workers import side_by_side

# The overview, in which most text is found, has at least this longer side and this area.
_OVERVIEW, _OVERVIEW_PIXELS = 1280, 850_000
_MAX_ZOOM = 3
_MAX_PIXELS = 52_000_000  # Of the finest view.
_LARGE = 18  # A view from afar keeps text from this height, in its own pixels.
_COVERED = 20  # Text this high is found well, and needs no finer view.
_SMALL, _HINT = 10, 0.0  # Text under this height is worth a closer look, from this logit.
_TILE, _MARGIN, _BLOCK = 1024, 32, 32
_NOTHING = -20  # The logit where the network has not looked.

Box = tuple[int, int, int, int]


class Level(NamedTuple):
    """A scale at which to search, and the heights of the text kept, in its own pixels.

    Attributes:
        hinted: only where the level before it shows signs of small text.
    """

    scale: float
    shortest: float = 0
    tallest: float = math.inf
    hinted: bool = False


class View(NamedTuple):
    """The (6 M, h, w) marks of a level, and the (2,) corner and size of their cells on the page."""

    level: Level
    marks: np.ndarray
    corner: np.ndarray
    cell: np.ndarray


def levels(height: int, width: int) -> list[Level]:
    """The searches of a page, coarsest first.

    Large text falls apart in the overview, so views from afar compete with it for that.
    """
    area = height * width
    overview = min(
        max(_OVERVIEW / max(height, width), math.sqrt(_OVERVIEW_PIXELS / area)), _MAX_ZOOM
    )
    overview = 1 if 0.85 < overview < 1.15 else overview
    far = min(overview / 3, 1)
    found = [Level(far / 9, _LARGE), Level(far / 3, _LARGE), Level(far, _LARGE), Level(overview)]
    finest = math.sqrt(_MAX_PIXELS / area)
    # At half its size a page still shows signs of any text that could be read.
    if (half := min(finest, 1) / 2) > 1.3 * overview:
        steps = math.ceil(math.log(half / overview, _MAX_ZOOM))
        scales = pairwise(np.geomspace(overview, half, steps + 1).tolist())
        found += [Level(scale, tallest=_COVERED * scale / before) for before, scale in scales]
    last = found[-1].scale
    if (closest := min(max(2 * last, 1), finest, _MAX_ZOOM + 1)) > 1.3 * last:
        found.append(Level(closest, tallest=_COVERED * closest / last, hinted=True))
    return found


def scaled(image: np.ndarray, scale: float) -> np.ndarray:
    """An (h, w, 3) image at another scale, without aliasing."""
    size = max(round(scale * image.shape[1]), 1), max(round(scale * image.shape[0]), 1)
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:  # Halving is quick.
        half = image.shape[1] // 2, image.shape[0] // 2
        exact = half[0] * 2 == image.shape[1] and half[1] * 2 == image.shape[0]
        image = cv2.resize(image, half, interpolation=cv2.INTER_AREA if exact else cv2.INTER_LINEAR)
    if size == image.shape[1::-1]:
        return image
    shrinking = cv2.INTER_LINEAR if size[0] > 0.6 * image.shape[1] else cv2.INTER_AREA
    return cv2.resize(image, size, interpolation=cv2.INTER_CUBIC if scale > 1 else shrinking)


def mark_views(image: np.ndarray, plan: list[Level], mark: Network, threads: int) -> Iterator[View]:
    """The view of each level that has anything to look at."""
    views, source, zoom = {}, image, 1.0
    for level in reversed([level for level in plan if not level.hinted]):
        views[level] = scaled(source, level.scale / zoom)
        if level.scale < 1:  # The next is made from this one.
            source, zoom = views[level], level.scale
    stride, marks, before = mark.settings["stride"], np.zeros(0), 1.0
    for level in plan:
        part, corner = image, np.zeros(2, int)
        if level.hinted:
            if not (boxes := _hints(marks, stride, level.scale / before)):
                continue
            # Only the part that holds the boxes is scaled.
            start = np.maximum(np.min(boxes, 0)[:2] - _MARGIN, 0)
            end = np.ceil((np.max(boxes, 0)[2:] + _MARGIN) / level.scale).astype(int)
            corner = np.minimum(start / level.scale, np.subtract(image.shape[1::-1], 1)).astype(int)
            part = image[corner[1] : end[1], corner[0] : end[0]]
            view, boxes = scaled(part, level.scale), (boxes - np.tile(start, 2)).tolist()
        else:
            view = views.pop(level)
            boxes = [(0, 0, view.shape[1], view.shape[0])]
        if min(view.shape[:2]) >= level.shortest:
            marks, before = _mark(view, boxes, mark, threads), level.scale
            yield View(level, marks, corner, stride * np.divide(part.shape, view.shape)[1::-1])


def _hints(marks: np.ndarray, stride: int, zoom: float) -> list[Box]:
    """Boxes around the small text that (6 M, h, w) marks hint at, in a view `zoom` times larger."""
    small = ((marks[::6] > _HINT) & (marks[1::6] < math.log(_SMALL / stride))).any(0)
    blocks = (np.argwhere(small) * (stride * zoom / _BLOCK)).astype(int)
    if not len(blocks):
        return []
    grid = np.zeros(blocks.max(0) + 3, np.uint8)
    np.add.at(grid, tuple(blocks.T), 1)
    grid = cv2.dilate((grid > 1).view(np.uint8), np.ones((1, 5), np.uint8))
    boxes = _BLOCK * cv2.connectedComponentsWithStats(grid)[2][1:, :4]
    return [(x, max(y - _BLOCK, 0), x + w, y + h + _BLOCK) for x, y, w, h in boxes.tolist()]


def _mark(view: np.ndarray, boxes: list[Box], mark: Network, threads: int) -> np.ndarray:
    """The marks of a view within the boxes, in bounded memory.

    Tiles overlap and only their middles are kept. Ribbons are traced on the joined map, so text
    across a seam is found once, like any other.
    """
    stride, multiple = mark.settings["stride"], mark.settings["multiple"]
    height, width = view.shape[:2]
    ground = cv2.mean(view[::8, ::8])

    def mark_tile(tile: Box) -> np.ndarray:
        x0, y0, x1, y1 = tile
        left, top = max(x0 - _MARGIN, 0), max(y0 - _MARGIN, 0)
        pixels = view[top : y1 + _MARGIN, left : x1 + _MARGIN]
        below, right = (-side % multiple for side in pixels.shape[:2])
        pixels = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=ground)
        return mark.run(pixels[None])[0][_cells((x0 - left, y0 - top, x1 - left, y1 - top), stride)]

    tiles = [tile for box in boxes for tile in _tiles(box, width, height)]
    if tiles == [(0, 0, width, height)]:
        return mark_tile(tiles[0])
    channels = 6 * len(mark.settings["maps"])
    marks = np.zeros((channels, -(-height // stride), -(-width // stride)), np.float32)
    marks[::6] = _NOTHING

    def fill(tile: Box) -> None:
        marks[_cells(tile, stride)] = mark_tile(tile)

    side_by_side(fill, tiles, threads if len(boxes) == 1 else 1)  # Boxes may overlap.
    return marks


def _tiles(box: Box, width: int, height: int) -> Iterator[Box]:
    """The part of a box that lies in a view, in equal tiles if it is large."""
    x0, y0, x1, y1 = box[0], box[1], min(box[2], width), min(box[3], height)
    if x1 <= x0 or y1 <= y0:
        return
    large = (x1 - x0) * (y1 - y0) > 1.3 * _TILE**2

    def spans(start: int, end: int) -> Iterator[tuple[int, int]]:
        count = math.ceil((end - start) / _TILE) if large else 1
        return pairwise(
            [*range(start, end, _BLOCK * math.ceil((end - start) / count / _BLOCK)), end]
        )

    for (top, bottom), (left, right) in product(spans(y0, y1), spans(x0, x1)):
        yield left, top, right, bottom


def _cells(box: Box, stride: int) -> tuple[slice, slice, slice]:
    x0, y0, x1, y1 = box
    return np.s_[:, y0 // stride : -(-y1 // stride), x0 // stride : -(-x1 // stride)]
