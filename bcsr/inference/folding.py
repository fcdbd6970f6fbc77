"""Folds batch norm into the convolution before it, which saves a pass over every feature map."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

_TIMM_SEQUENCES = "ConvBnAct", "ConvNormAct"  # Their children run in order too.


def fold_batch_norm(model: nn.Module) -> None:
    """Change a model in evaluation mode in place. It can no longer be trained or saved."""
    for parent in list(model.modules()):
        if not isinstance(parent, nn.Sequential) and type(parent).__name__ not in _TIMM_SEQUENCES:
            continue
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                fused = fuse_conv_bn_eval(conv, norm)
                fused.weight.data = fused.weight.contiguous(memory_format=torch.channels_last)
                setattr(parent, first, fused)
                setattr(parent, second, getattr(norm, "act", nn.Identity()))
