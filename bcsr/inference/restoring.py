"""Restores text: the network sharpens it at a set size, and its change is added to an enlargement.

Shapes: T steps along a text, A classes of the reader, P classes of the prior.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from bcsr.curves.bands import Band
from bcsr.curves.turns import levelling_turns, turn_points
from bcsr.networks import Network
from bcsr.networks.canvas import CELLS, MARGIN, canvas_size
from bcsr.networks.workers import side_by_side
from bcsr.text.charset import Charset

from .painting import enlarge_with, paint, places
from .reading import Passage

_LARGE, _MAX_HEIGHT = 96, 640  # Text heights. Large text is restored only if it is blurred.
_BLURRED = 0.07  # Its detail that is too fine for the restorer, as a share of its contrast.
_LEAST_ODDS = 1e-3
_BATCH_PIXELS = 8 * 32 * 128


class _Canvas(NamedTuple):
    """(H, W, 3) pixels for the network, the band of their text, and what was read there."""

    pixels: np.ndarray
    band: Band
    passage: Passage


class Restorer:
    """Has `restore` sharpen passages, which a reader of this `charset` has read."""

    def __init__(self, restore: Network, charset: Charset, threads: int = 1) -> None:
        self._restore, self._charset, self._threads = restore, charset, threads
        self._zoom = restore.settings.get("scale", 1)  # From what it takes to what it gives.
        self._cell = restore.settings.get("cell", 2)

    def restore_crops(
        self, images: Sequence[np.ndarray], passages: Sequence[Passage], scale: int
    ) -> list[np.ndarray]:
        """Enlarge (h, w, 3) crops and restore each whole, turned so that its text runs right."""
        turns = levelling_turns(np.array([passage.band.bezier for passage in passages])).tolist()
        canvases = []
        for image, passage, turn in zip(images, passages, turns, strict=True):
            upright = Image.fromarray(np.rot90(image, turn))
            rows, columns = canvas_size(*upright.size[::-1], passage.band.height, self._cell)
            size = columns // self._zoom, rows // self._zoom
            cuts = turn_points(passage.band.cuts, turn, *image.shape[1::-1])
            pixels = np.asarray(upright.resize(size, Image.Resampling.BICUBIC))
            canvases.append(_Canvas(pixels, Band(cuts * np.divide(size, upright.size)), passage))
        each = zip(images, self._changes(canvases), turns, strict=True)
        return [enlarge_with(image, np.rot90(change, -turn), scale) for image, change, turn in each]

    def restore_page(
        self, image: np.ndarray, passages: Sequence[Passage], scale: int
    ) -> np.ndarray:
        """Enlarge an (h, w, 3) page, restore each line straightened, and paint the change back."""
        enlarged = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        regions, canvases, height = [], [], CELLS * self._cell
        inset = height * MARGIN / (1 + 2 * MARGIN)
        for passage in passages:
            if _gains(image, passage.band):
                regions.append(region := Band(scale * passage.band.expanded(MARGIN, MARGIN).cuts))
                width = height * min(max(round(region.aspect_ratio), 1), 256)
                ends = width * MARGIN / (passage.band.aspect_ratio + 2 * MARGIN)
                band = Band.from_box(ends, inset, width - ends, height - inset)
                strip = region.straighten(enlarged, height // self._zoom, width // self._zoom)
                canvases.append(_Canvas(strip, band, passage))
        paint(enlarged, regions, self._changes(canvases), inset / height)
        return enlarged

    def _changes(self, canvases: Sequence[_Canvas]) -> list[np.ndarray]:
        """The (H, W, 3) float32 change to each canvas.

        Less of it is kept where the reading may be wrong, as the drawn strokes then may be too.
        """
        members = defaultdict(list)
        for index, (pixels, _, passage) in enumerate(canvases):
            members[*pixels.shape[:2], len(passage.steps)].append(index)
        batches = []
        for (height, width, _), indices in sorted(members.items(), reverse=True):
            size = max(_BATCH_PIXELS // (height * width), 1)
            batches += [indices[i : i + size] for i in range(0, len(indices), size)]
        least, most = self._restore.settings["strength"]

        def run(indices: list[int]) -> dict[int, np.ndarray]:
            own = [canvases[index] for index in indices]
            inputs = [[canvas.pixels for canvas in own]]
            if self._restore.settings["characters"]:
                inputs.append([self.prior(canvas.passage) for canvas in own])
                inputs.append([_prior_places(canvas, self._cell) for canvas in own])
            changes = self._restore.run(*map(np.stack, inputs))
            for change, canvas in zip(changes, own, strict=True):
                change *= least + (most - least) * canvas.passage.certainty
            return dict(zip(indices, changes, strict=True))

        parts = side_by_side(run, batches, self._threads if len(batches) > 8 else 1)
        changes = {index: change for part in parts for index, change in part.items()}
        return [changes[index] for index in range(len(canvases))]

    @cached_property
    def _merging(self) -> np.ndarray:
        return self._charset.merging(self._restore.settings["characters"])

    def prior(self, passage: Passage) -> np.ndarray:
        """(T, P) probabilities, in which each word's other letters fade as the word gets surer.

        The decoder may choose letters that are not the likeliest at their steps, and the restored
        image should show the same ones.
        """
        prior = np.einsum("ta,ap->tp", passage.steps, self._merging)  # It wakes no BLAS threads.
        for token in passage.reading.tokens:
            chosen = self._merging[[*self._charset.classes(token.text), -1]].any(0)
            odds = max((1 - token.probability) ** 2, _LEAST_ODDS)
            prior[token.start : token.end, ~chosen] *= odds
        return prior / prior.sum(1, keepdims=True)


def _prior_places(canvas: _Canvas, cell: int) -> np.ndarray:
    """(H / cell, W / cell, 2): where in the text each cell of the network's first map lies."""
    height, width = canvas.pixels.shape[:2]
    band = Band(canvas.band.cuts / cell)
    where = places(band, height // cell, width // cell)
    # In training the prior is painted, which also wets the cells that the band only touches.
    touched = abs(where - 0.5) < 0.5 + 0.5 / np.maximum([band.length, band.height], 1)
    return np.where(touched, where.clip(0, 1), where)


def _gains(image: np.ndarray, band: Band) -> bool:
    """Whether to restore a text. A large, sharp one holds more detail than could be added."""
    if not _LARGE <= band.height < _MAX_HEIGHT:
        return band.height < _LARGE
    columns = 32 * min(max(round(band.aspect_ratio), 1), 128)
    fine = band.straighten(image, 64, 2 * columns).astype(np.float32)
    coarse = cv2.resize(fine, (columns, 32), interpolation=cv2.INTER_AREA)
    detail = fine - cv2.resize(coarse, fine.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return bool(detail[4:-4, 4:-4].std((0, 1)).sum() < _BLURRED * fine.std((0, 1)).sum())
