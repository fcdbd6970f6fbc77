"""The losses of one map of ribbons."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from bcsr.curves.ribbons import draw_ribbons, openings

from ..words import Words

_MIN_HEIGHT = 1.2  # In cells. Lower text cannot be told from its neighbours, and is don't-care.
_FULL_HEIGHT = 5.0  # The cells of higher text count for less, as there are so many of them.
_FULL_COVER = 0.04  # So do those of an image with more ribbon than this, such as a page of prose.
# A line's ends count for more: a lone digit or a minus sign has few cells, and must not be lost.
_END_WEIGHT, _END_REACH = 2.5, 0.8
# So do the cells of a narrow gap between two ribbons, as one wrong cell there joins them.
_GAP_WEIGHT, _GAP = 2.0, np.ones((3, 3), np.uint8)
# Text with top and bottom swapped costs only this share. A network that cannot tell which way up
# text is would otherwise hedge with an outline of no height.
_SWAP_COST = 0.2


def ribbon_losses(
    outputs: Tensor, truth: Words, ignored: Words, stride: int, lines: bool = False
) -> dict[str, Tensor]:
    """Cross entropy and Dice loss of the scores, and L1 loss of the shapes on the ribbons.

    Args:
        outputs: (N, h, w, 6) predictions of `RibbonHead` for one map.
        lines: it is the map of lines, in which adjoining curves make one ribbon.
    """
    positive, emphasis, edges = _draw(truth, ignored, outputs.shape[:3], stride, lines)
    on = torch.from_numpy(positive).to(outputs.device)
    places = on.nonzero()
    targets = outputs.new_tensor(edges) - (places[:, None, [2, 1]] + 0.5)
    heights = (targets[:, 0] - targets[:, 1]).norm(dim=1).clamp(min=1)
    wanted = torch.column_stack([heights.log(), targets.flatten(1) / heights[:, None]])

    weights = (_FULL_HEIGHT / heights).clamp(max=1) * (heights >= _MIN_HEIGHT)
    cells = outputs.new_tensor(emphasis)
    cells[on] *= weights
    cover = (cells * on).mean((1, 2), keepdim=True)
    cells *= (cover / _FULL_COVER).clamp(min=1) ** -0.6
    weights = cells[on]

    logits, total = outputs[..., 0], weights.sum()
    entropy = F.binary_cross_entropy_with_logits(logits, on.float(), cells, reduction="sum")
    marked = cells * logits.sigmoid()
    shapes = outputs[on][:, 1:]
    errors, swapped = ((shapes - x).abs().sum(1) for x in (wanted, wanted[:, [0, 3, 4, 1, 2]]))
    errors = errors.minimum(swapped).lerp(errors, _SWAP_COST)
    return {
        "loss_ribbon": 0.5 * entropy / total.clamp(min=0.003 * cells.numel()),
        "loss_dice": 1 - (2 * marked[on].sum() + 1) / (marked.sum() + total + 1),
        "loss_curve": (weights * errors).sum() / total.clamp(min=1),
    }


def _draw(
    truth: Words, ignored: Words, shape: tuple[int, ...], stride: int, lines: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which of (N, h, w) cells lie on a ribbon, how much each counts, and (P, 2, 2) edges."""
    positive, emphasis, edges = np.zeros(shape, bool), np.ones(shape, np.float32), []
    truth, ignored = truth.to("cpu"), ignored.to("cpu")
    # In sixteenths of a cell, from the centre of the first.
    regions = (16 * (ignored.beziers.polygons(8) / stride - 0.5)).round().int()
    for image in range(shape[0]):
        curves = truth.points[truth.images == image].double().numpy() / stride
        owners, points = draw_ribbons(curves, (shape[1], shape[2]), lines)
        on = positive[image] = owners >= 0
        edges.append(points)
        emphasis[image, cv2.morphologyEx(on.view(np.uint8), cv2.MORPH_CLOSE, _GAP) > 0] = (
            _GAP_WEIGHT
        )
        for polygon in regions[ignored.images == image].numpy():
            cv2.fillPoly(emphasis[image], [polygon], 0, shift=4)
        ends = lines and _near_an_end(curves, owners[on], points)
        emphasis[image, on] = np.where(ends, _END_WEIGHT, 1)
    return positive, emphasis, np.concatenate(edges)


def _near_an_end(curves: np.ndarray, owners: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Which of P cells, given their (P,) curves and (P, 2, 2) edges, are at an end of a line."""
    opens = openings(curves)
    outer = np.column_stack([opens, np.roll(opens, -1)])[owners]
    ends = (curves[:, [0, 3]] + curves[:, [7, 4]])[owners] / 2
    distances = np.linalg.norm(ends - edges.mean(1, keepdims=True), axis=2)
    heights = np.linalg.norm(edges[:, :1] - edges[:, 1:], axis=2)
    return (outer & (distances < _END_REACH * heights)).any(1)
