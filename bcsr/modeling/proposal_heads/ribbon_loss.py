"""The losses of one map of ribbons."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bcsr.curves.ribbons import draw_ribbons

from ..words import Words

_MIN_HEIGHT = 1.2  # In cells. Lower text cannot be told from its neighbours, and is don't-care.
_FULL_HEIGHT = 5.0  # The cells of higher text count for less, as there are so many of them.
_FULL_COVER = 0.04  # So do those of an image with more ribbon than this, such as a page of prose.


def ribbon_losses(
    outputs: Tensor, truth: Words, ignored: Words, stride: int, joined: bool = False
) -> dict[str, Tensor]:
    """Cross entropy and Dice loss of the scores, and L1 loss of the shapes on the ribbons.

    Args:
        outputs: (N, h, w, 6) predictions of `RibbonHead` for one map.
        joined: adjoining curves of the truth make one ribbon.
    """
    positive, counted, edges = _draw(truth, ignored, outputs.shape[:3], stride, joined)
    on = torch.from_numpy(positive).to(outputs.device)
    places = on.nonzero()
    targets = outputs.new_tensor(edges) - (places[:, None, [2, 1]] + 0.5)
    heights = (targets[:, 0] - targets[:, 1]).norm(dim=1).clamp(min=1)
    wanted = torch.column_stack([heights.log(), targets.flatten(1) / heights[:, None]])

    weights = (_FULL_HEIGHT / heights).clamp(max=1) * (heights >= _MIN_HEIGHT)
    cells = outputs.new_tensor(counted).index_put((on,), weights)
    cover = (cells * on).mean((1, 2), keepdim=True)
    cells *= (cover / _FULL_COVER).clamp(min=1) ** -0.6
    weights = cells[on]

    logits, total = outputs[..., 0], weights.sum()
    entropy = F.binary_cross_entropy_with_logits(logits, on.float(), cells, reduction="sum")
    marked = cells * logits.sigmoid()
    errors = (outputs[on][:, 1:] - wanted).abs().sum(1)
    return {
        "loss_ribbon": 0.5 * entropy / total.clamp(min=0.003 * cells.numel()),
        "loss_dice": 1 - (2 * marked[on].sum() + 1) / (marked.sum() + total + 1),
        "loss_curve": (weights * errors).sum() / total.clamp(min=1),
    }


def _draw(
    truth: Words, ignored: Words, shape: tuple[int, ...], stride: int, joined: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which of (N, h, w) cells lie on a ribbon, which count, and the former's (P, 2, 2) edges."""
    positive, counted, edges = np.zeros(shape, bool), np.ones(shape, np.uint8), []
    truth, ignored = truth.to("cpu"), ignored.to("cpu")
    # In sixteenths of a cell, from the centre of the first.
    regions = (16 * (ignored.beziers.polygons(8) / stride - 0.5)).round().int()
    for image in range(shape[0]):
        curves = truth.points[truth.images == image].double().numpy() / stride
        owners, points = draw_ribbons(curves, (shape[1], shape[2]), joined)
        positive[image] = owners >= 0
        edges.append(points)
        for polygon in regions[ignored.images == image].numpy():
            cv2.fillPoly(counted[image], [polygon], 0, shift=4)
    return positive, counted, np.concatenate(edges)
