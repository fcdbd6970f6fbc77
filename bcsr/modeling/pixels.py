"""The map named "pixels", from which BezierAlign pools strips."""

import torch
import torch.nn.functional as F
from torch import Tensor


def centred_pixels(images: Tensor, sizes: Tensor, multiple: int = 1) -> tuple[Tensor, Tensor]:
    """Each image less its mean colour, so that the zeros beyond an edge look like more of it.

    Its last row and column are repeated once, so that a result does not depend on how much padding
    the rest of the batch causes.

    Args:
        images: (N, H, W, 3) from 0 to 255, which are zero beyond their (N, 2) `sizes`, w and h.

    Returns:
        (N, 3, H', W') pixels over 255, whose sides are 2 more than a `multiple`; (N, 3) means.
    """
    count, rows, columns, _ = images.shape
    width, height = (side + -side % multiple + 2 for side in (columns, rows))
    pixels = F.pad(images, (0, 0, 0, width - columns, 0, height - rows)).contiguous().float()
    every, (right, bottom) = torch.arange(count, device=images.device), sizes.unbind(1)
    means = pixels.detach().sum(1).sum(1) / (right * bottom)[:, None]
    pixels[every, bottom] = pixels[every, bottom - 1]
    pixels[every, :, right] = pixels[every, :, right - 1]
    down, across = (
        torch.arange(side, device=images.device) <= last[:, None]
        for side, last in ((height, bottom), (width, right))
    )
    fill = (across[..., None] * means[:, None]).view(count, 1, -1)
    lines = pixels.view(count, height, -1).addcmul_(down[..., None].float(), fill, value=-1)
    return lines.div_(255).view(count, height, width, 3).permute(0, 3, 1, 2), means
