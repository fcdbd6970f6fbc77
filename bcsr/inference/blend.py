"""Restores the words of a photo in place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from bcsr.layers import bezier_align, bezier_paint
from bcsr.layers.blocks import bicubic
from bcsr.modeling import BCSR, Words
from bcsr.modeling.canvas import HEIGHT
from bcsr.structures import Beziers

from .results import Word

_MARGIN = 0.12  # Around a word, in text heights. The change fades to nothing across it.
_LARGE, _MAX_HEIGHT = 96, 640  # Text heights. A large word is restored only if it is blurred.
_BLURRED = 0.07  # Its detail that is too fine for the restorer, as a share of its contrast.
_PAINTED_HEIGHT = 4 * HEIGHT  # The change to a higher word is painted at this size, and enlarged.


@dataclass
class _Patch:
    """A word's window in the enlarged photo.

    Attributes:
        window: rows and columns.
        pixels: (3, h, w) uint8, a copy from before any word was restored.
        region: the word and its margin within the window.
        strip: (3, H, W), that region straightened.
        size: about the height and length of that region in the window's pixels.
    """

    window: tuple[slice, slice]
    pixels: Tensor
    region: Beziers
    strip: Tensor
    size: tuple[int, int]


def restore_photo(
    image: np.ndarray, words: Sequence[Word], restorer: BCSR, scale: int
) -> np.ndarray:
    """Enlarge an (h, w, 3) photo, and restore each word straightened and paint the change back."""
    enlarged = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    beziers = Beziers(np.array([word.bezier for word in words]))
    chosen = torch.tensor([_gains(image, beziers[i]) for i in range(len(words))], dtype=torch.bool)
    regions = beziers[chosen].expanded(_MARGIN).scaled(scale, scale)
    patches = [_cut(enlarged, regions[i]) for i in range(len(regions))]
    if not patches:
        return enlarged

    inset = HEIGHT * _MARGIN / (1 + 2 * _MARGIN)
    boxes = [[inset, inset, patch.strip.shape[2] - inset, HEIGHT - inset] for patch in patches]
    scores = torch.tensor([word.confidence for word in words])[chosen]
    level = Words.unread(
        torch.arange(len(boxes)), Beziers.from_boxes(torch.tensor(boxes)).tensor, scores
    )
    if restorer.prior_generator:
        texts = restorer.prior_generator.reader.alphabet.encode([word.text for word in words])
        level = level.replace(texts=texts[chosen])
    inputs = [{"image": patch.strip, "scale": 1} for patch in patches]
    strips = restorer.restore(inputs, level.to(restorer.device))
    for patch, strip in zip(patches, strips, strict=True):
        _paste(enlarged, patch, strip.cpu() - patch.strip)
    return enlarged


def _gains(image: np.ndarray, word: Beziers) -> bool:
    """Whether to restore a word. A large, sharp one holds more detail than could be added."""
    height = float(word.sizes()[0])
    if not _LARGE <= height < _MAX_HEIGHT:
        return height < _LARGE
    fine = _cut(image, word, 2 * HEIGHT).strip
    coarse = bicubic(bicubic(fine, (HEIGHT, fine.shape[2] // 2)), (2 * HEIGHT, fine.shape[2]))
    inner = np.s_[:, 4:-4, 4:-4]
    return bool((fine - coarse)[inner].std((1, 2)).sum() < _BLURRED * fine.std((1, 2)).sum())


def _cut(image: np.ndarray, region: Beziers, rows: int = HEIGHT) -> _Patch:
    limit = torch.tensor(image.shape[1::-1])
    box = region.boxes().tensor[0]
    start = (box[:2].floor().long() - 1).clamp(torch.tensor(0), limit - 1)
    end = (box[2:].ceil().long() + 1).clamp(start + 1, limit)
    window = np.s_[int(start[1]) : int(end[1]), int(start[0]) : int(end[0])]
    pixels = torch.from_numpy(image[window].copy()).permute(2, 0, 1)
    region = Beziers(region.tensor - start)
    rois = region.rois(torch.zeros(1))

    height, length = (max(round(float(size)), 1) for size in region.sizes())
    width = rows * min(max(round(length / height), 1), 128)
    mean = pixels.float().mean((1, 2), keepdim=True)  # What lies beyond the photo's edge.
    strip = bezier_align((pixels - mean)[None], rois, (rows, width), sampling_ratio=0)[0] + mean
    return _Patch(window, pixels, region, strip, (height, length))


def _paste(enlarged: np.ndarray, patch: _Patch, change: Tensor) -> None:
    """Add a (3, HEIGHT, W) change to the patch's own pixels, fading out over the margin."""
    zoom = min(_PAINTED_HEIGHT / patch.size[0], 1)
    height, length = (max(round(2 * zoom * size), 8) for size in patch.size)  # Finer than pixels.
    fade = height * _MARGIN / (1 + 2 * _MARGIN)
    down, along = (_ramp(count, fade) for count in (height, length))
    layers = torch.cat([bicubic(change, (height, length)), torch.outer(down, along)[None]])
    _, rows, columns = patch.pixels.shape
    grid = math.ceil(zoom * rows), math.ceil(zoom * columns)
    rois = patch.region.scaled(grid[1] / columns, grid[0] / rows).rois(torch.zeros(1))
    painted = bicubic(bezier_paint(layers[None], rois, (1, *grid))[0], (rows, columns))
    current = torch.from_numpy(enlarged[patch.window]).permute(2, 0, 1)
    blended = torch.lerp(current.float(), patch.pixels + painted[:3], painted[3:])
    current.copy_(blended.round_().clamp_(0, 255))


def _ramp(count: int, fade: float) -> Tensor:
    """(count,) weights that rise from 0 at both ends to 1 over `fade` cells."""
    cells = torch.arange(count)
    return (cells.minimum(count - 1 - cells) / fade).clamp(max=1)
