"""The losses of one map of ribbons."""

import torch.nn.functional as F
from torch import Tensor

# Text with top and bottom swapped costs only this share. A network that cannot tell which way up
# text is would otherwise hedge with an outline of no height.
_SWAP_COST = 0.2


def ribbon_losses(outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """Cross entropy and Dice loss of the scores, and L1 loss of the shapes on the ribbons.

    Args:
        outputs: (N, h, w, 6) predictions of `RibbonHead` for one map.
        targets: (N, h, w, 7), as `ribbon_targets` gives them.
    """
    logits, on, cells = outputs[..., 0], targets[..., 0], targets[..., 6]
    weights, marked = cells * on, cells * logits.sigmoid()
    total = weights.sum()
    entropy = F.binary_cross_entropy_with_logits(logits, on, cells, reduction="sum")
    heights = (outputs[..., 1] - targets[..., 1]).abs()
    errors, swapped = (
        (outputs[..., 2:] - ways).abs().sum(3)
        for ways in (targets[..., 2:6], targets[..., 2:6].roll(2, 3))
    )
    errors = heights + errors.minimum(swapped).lerp(errors, _SWAP_COST)
    return {
        "loss_ribbon": 0.5 * entropy / total.clamp(min=0.003 * cells.numel()),
        "loss_dice": 1 - (2 * (marked * on).sum() + 1) / (marked.sum() + total + 1),
        "loss_curve": (weights * errors).sum() / total.clamp(min=1),
    }
