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

from .guidance import guidance
from .painting import enlarge_with, paint, places
from .words import CutLine

_LARGE, _MAX_HEIGHT = 96, 640  # Text heights. Large text is restored only if it is blurred.
_BLURRED = 0.07  # Its detail that is too fine for the restorer, as a share of its contrast.
_LEAST_ODDS = 1e-4
_BATCH_PIXELS = 8 * 32 * 128


class _Canvas(NamedTuple):
    """(H, W, 3) pixels for the network, the band of their text, and what was read there."""

    pixels: np.ndarray
    band: Band
    line: CutLine


class Restorer:
    """Has `restore` sharpen lines, which a reader of this `charset` has read."""

    def __init__(self, restore: Network, charset: Charset, threads: int = 1) -> None:
        self._restore, self._charset, self._threads = restore, charset, threads
        self._zoom = restore.settings.get("scale", 1)  # From what it takes to what it gives.
        self._cell = restore.settings.get("cell", 2)

    def restore_crops(
        self, images: Sequence[np.ndarray], lines: Sequence[CutLine], scale: int
    ) -> list[np.ndarray]:
        """Enlarge (h, w, 3) crops and restore each whole, turned so that its text runs right."""
        bands = [line.passage.band for line in lines]
        turns = levelling_turns(np.array([band.bezier for band in bands])).tolist()
        canvases = []
        for image, line, band, turn in zip(images, lines, bands, turns, strict=True):
            upright = Image.fromarray(np.rot90(image, turn))
            rows, columns = canvas_size(*upright.size[::-1], band.height, self._cell)
            size = columns // self._zoom, rows // self._zoom
            cuts = turn_points(band.cuts, turn, *image.shape[1::-1])
            pixels = np.asarray(upright.resize(size, Image.Resampling.BICUBIC))
            canvases.append(_Canvas(pixels, Band(cuts * np.divide(size, upright.size)), line))
        each = zip(images, self._changes(canvases), turns, strict=True)
        return [enlarge_with(image, np.rot90(change, -turn), scale) for image, change, turn in each]

    def restore_page(self, image: np.ndarray, lines: Sequence[CutLine], scale: int) -> np.ndarray:
        """Enlarge an (h, w, 3) page, restore each line straightened, and paint the change back."""
        enlarged = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        regions, canvases, height = [], [], CELLS * self._cell
        inset = height * MARGIN / (1 + 2 * MARGIN)
        for line in lines:
            if _gains(image, found := line.passage.band):
                regions.append(region := Band(scale * found.expanded(MARGIN, MARGIN).cuts))
                width = height * min(max(round(region.aspect_ratio), 1), 256)
                ends = width * MARGIN / (found.aspect_ratio + 2 * MARGIN)
                band = Band.from_box(ends, inset, width - ends, height - inset)
                strip = region.straighten(enlarged, height // self._zoom, width // self._zoom)
                canvases.append(_Canvas(strip, band, line))
        paint(enlarged, regions, self._changes(canvases), inset / height)
        return enlarged

    def _changes(self, canvases: Sequence[_Canvas]) -> list[np.ndarray]:
        """The (H, W, 3) float32 change to each canvas.

        Less of it is kept at a character that may be wrong, as the drawn strokes then may be too.
        """
        members = defaultdict(list)
        for index, (pixels, _, line) in enumerate(canvases):
            members[*pixels.shape[:2], len(line.passage.steps)].append(index)
        batches = []
        for (height, width, _), indices in sorted(members.items(), reverse=True):
            size = max(_BATCH_PIXELS // (height * width), 1)
            batches += [indices[i : i + size] for i in range(0, len(indices), size)]
        least, most = self._restore.settings["strength"]

        def run(indices: list[int]) -> dict[int, np.ndarray]:
            own = [canvases[index] for index in indices]
            guides = [guidance(canvas.line, self._charset) for canvas in own]
            where = [_prior_places(canvas, self._cell) for canvas in own]
            inputs = [[canvas.pixels for canvas in own]]
            if self._restore.settings["characters"]:
                inputs += [[self._prior(guide.steps) for guide in guides], where]
            changes = self._restore.run(*map(np.stack, inputs))
            for change, (_, firmness), cells in zip(changes, guides, where, strict=True):
                if firmness.min() == firmness.max():
                    change *= least + (most - least) * firmness[0]
                    continue
                steps = cells[..., 0] * len(firmness) - 0.5
                strength = np.interp(steps, range(len(firmness)), least + (most - least) * firmness)
                change *= cv2.resize(strength.astype(np.float32), change.shape[1::-1])[..., None]
            return dict(zip(indices, changes, strict=True))

        parts = side_by_side(run, batches, self._threads if len(batches) > 8 else 1)
        changes = {index: change for part in parts for index, change in part.items()}
        return [changes[index] for index in range(len(canvases))]

    @cached_property
    def _columns(self) -> np.ndarray:
        """(A,) the prior's class for each of the reader's."""
        return self._charset.merging(self._restore.settings["characters"]).argmax(1)

    def _prior(self, steps: np.ndarray) -> np.ndarray:
        """(T, A) -> (T, P). Not as a matrix product, which would wake BLAS's threads."""
        prior = np.zeros((len(steps), self._columns[-1] + 1), np.float32)
        rows, classes = np.divmod(np.flatnonzero(steps > _LEAST_ODDS), steps.shape[1])
        np.add.at(prior, (rows, self._columns[classes]), steps[rows, classes])
        return prior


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
