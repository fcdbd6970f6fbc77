"""Text regions bounded by two cubic Bezier curves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.structures import Boxes
from fvcore.transforms import Transform
from torch import Tensor

from bcsr.curves.bernstein import bernstein, evenly_spaced
from bcsr.curves.turns import UNIT_RECTANGLE

_TOP = np.pad(evenly_spaced(8), ((0, 0), (0, 4)))
_BOTTOM = _TOP[:, ::-1]
# (15, 8): from control points to 8 vectors across the text, and 7 that join their middles.
_SPANS = np.vstack([_TOP - _BOTTOM, np.diff(_TOP + _BOTTOM, axis=0) / 2])


class Beziers:
    """K curve pairs, usable as a field of detectron2's `Instances`.

    Attributes:
        tensor: (K, 8, 2) float32 control points as (x, y): the top curve in reading order, then
            the bottom curve backwards. Pixel i covers [i, i + 1).
    """

    def __init__(self, tensor: Tensor | np.ndarray | Sequence[Any]) -> None:
        tensor = torch.as_tensor(tensor, dtype=torch.float32)
        if tensor.shape[1:] not in ((8, 2), (16,)) and tensor.shape != (0,):
            raise ValueError(f"Expected (K, 8, 2) or (K, 16) points, got {tuple(tensor.shape)}")
        self.tensor = tensor.reshape(-1, 8, 2)

    @classmethod
    def from_boxes(cls, boxes: Tensor) -> Beziers:
        """Level text that fills each of (K, 4) boxes, given as x0, y0, x1, y1."""
        start, end = boxes.float()[:, None].split(2, dim=-1)
        return cls(start + start.new_tensor(UNIT_RECTANGLE) * (end - start))

    @classmethod
    def cat(cls, items: Sequence[Beziers]) -> Beziers:
        """Join several `Beziers` into one."""
        return cls(torch.cat([item.tensor for item in items]) if items else [])

    def __len__(self) -> int:
        return len(self.tensor)

    def __getitem__(self, item: int | slice | Tensor) -> Beziers:
        return Beziers(self.tensor[item].reshape(-1, 8, 2))

    def __repr__(self) -> str:
        return f"Beziers({self.tensor})"

    @property
    def device(self) -> torch.device:
        return self.tensor.device

    def to(self, device: torch.device | str) -> Beziers:
        return Beziers(self.tensor.to(device))

    def sample(self, samples: int = 20) -> tuple[Tensor, Tensor]:
        """Points on the top and the bottom curve, each (K, samples, 2) in reading order."""
        weights = self.tensor.new_tensor(evenly_spaced(samples))
        with torch.autocast(self.device.type, enabled=False):
            return weights @ self.tensor[:, :4], weights @ self.tensor[:, 4:].flip(1)

    def polygons(self, samples: int = 20) -> Tensor:
        """The outlines, (K, 2 * samples, 2), starting where the text starts."""
        top, bottom = self.sample(samples)
        return torch.cat([top, bottom.flip(1)], dim=1)

    def boxes(self) -> Boxes:
        """Boxes around the curves. Control points may lie outside them."""
        polygons = self.polygons()
        return Boxes(torch.cat([polygons.amin(1), polygons.amax(1)], dim=1))

    def sizes(self) -> tuple[Tensor, Tensor]:
        """Mean distance between the curves, and length of the line midway between them: (K,)."""
        with torch.autocast(self.device.type, enabled=False):
            spans = torch.linalg.vector_norm(self.tensor.new_tensor(_SPANS) @ self.tensor, dim=2)
        return spans[:, :8].mean(1), spans[:, 8:].sum(1)

    def aspect_ratios(self) -> Tensor:
        """Length over height of each straightened region: (K,)."""
        heights, lengths = self.sizes()
        return lengths / heights.clamp(min=1)

    def expanded(self, margin: float) -> Beziers:
        """The regions grown on every side by `margin` times their height."""
        reach = (margin / self.aspect_ratios().clamp(min=margin)).cpu().numpy()[:, None]
        thirds = np.linspace(0, 1, 4)
        extend = np.linalg.inv(bernstein(thirds)) @ bernstein(thirds * (1 + 2 * reach) - reach)
        top, bottom = (
            self.tensor.new_tensor(extend) @ side
            for side in (self.tensor[:, :4], self.tensor[:, 4:].flip(1))
        )
        step = margin * (top - bottom)
        return Beziers(torch.cat([top + step, (bottom - step).flip(1)], dim=1))

    def scaled(self, scale_x: float, scale_y: float) -> Beziers:
        """The same regions in a resized image."""
        return Beziers(self.tensor * self.tensor.new_tensor([scale_x, scale_y]))

    def transformed(self, transform: Transform) -> Beziers:
        """The same regions after an affine detectron2 transform or a list of them.

        The top curve stays at the top of the letters and the first point at the first letter, so
        text pooled from a flipped image is not mirrored.
        """
        # `apply_coords` writes into its argument, hence the copy.
        points = self.tensor.detach().cpu().numpy().astype(np.float64).reshape(-1, 2)
        return Beziers(transform.apply_coords(points).reshape(-1, 8, 2)).to(self.device)

    def rois(self, image_indices: Tensor) -> Tensor:
        """The (K, 17) input of `bezier_align`, given the (K,) image that each region lies in."""
        return torch.cat([image_indices[:, None].to(self.tensor), self.tensor.flatten(1)], dim=1)
