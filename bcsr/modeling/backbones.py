"""Feature pyramids for finding text."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import safetensors.torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, FPN, Backbone, build_resnet_backbone
from detectron2.modeling.backbone.fpn import LastLevelP6P7
from torch import Tensor, nn

from bcsr.layers.blocks import conv_bn, conv_bn_relu
from bcsr.networks.model_file import SHIPPED

from .weights import load_state, read_model

_LEVELS = "p2", "p3", "p4", "p5"
# From torchvision's and timm's names for a ResNet's tensors to detectron2's.
_RESNET_NAMES = [
    (r"^(conv1|bn1)", r"stem.\1"),
    (r"^layer(\d)", lambda match: f"res{int(match[1]) + 1}"),
    (r"bn(\d)", r"conv\1.norm"),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.norm"),
]


@BACKBONE_REGISTRY.register()
def build_bezier_resnet_fpn_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> Backbone:
    """The paper's ResNet and FPN, with "p2" to "p7" at strides 4 to 128."""
    resnet, fpn = build_resnet_backbone(cfg, input_shape), cfg.MODEL.FPN
    if cfg.MODEL.BACKBONE.WEIGHTS:
        tensors = {}
        for name, tensor in _pretrained(cfg.MODEL.BACKBONE.WEIGHTS).items():
            for pattern, replacement in _RESNET_NAMES:
                name = re.sub(pattern, replacement, name)  # type: ignore[call-overload]
            tensors[name] = tensor
        _load_part(resnet, tensors, cfg.MODEL.BACKBONE.WEIGHTS)
    top = LastLevelP6P7(fpn.OUT_CHANNELS, fpn.OUT_CHANNELS, "p5")
    return FPN(resnet, fpn.IN_FEATURES, fpn.OUT_CHANNELS, fpn.NORM, top, fpn.FUSE_TYPE)


@BACKBONE_REGISTRY.register()
class MobilePyramid(Backbone):
    """MobileNetV4-Conv-Small, merged from the top down into "p5" to "p2", at strides 32 to 4.

    Args:
        channels: of the merged maps at strides 4, 8, 16 and 32.
        weights: ImageNet weights to start from: a safetensors file or a Hugging Face model.
            Or bcsr://spotter, for all of that model's backbone.
        frozen_stages: how many of the stem and the four stages keep their weights in training.
        out_features: the maps to give.
    """

    @configurable
    def __init__(
        self,
        *,
        channels: Sequence[int],
        weights: str = "",
        frozen_stages: int = 0,
        out_features: Collection[str] = ("p2",),
    ) -> None:
        import timm  # It takes a second to import, which crops should not pay for.

        super().__init__()
        net: Any = timm.create_model("mobilenetv4_conv_small")
        shipped = weights.startswith(SHIPPED)
        if weights and not shipped:
            _load_part(net, _pretrained(weights), weights)
        self.stem = nn.Sequential(net.conv_stem, net.bn1)
        self.stages = net.blocks[:4]
        for part in [self.stem, *self.stages][:frozen_stages]:
            part.requires_grad_(False)
        self.laterals = nn.ModuleList(
            conv_bn(*pair, size=1) for pair in zip((32, 64, 96, 128), channels, strict=True)
        )
        self.reduce = nn.ModuleList(
            conv_bn_relu(coarse, fine) for fine, coarse in pairwise(channels)
        )
        self._out_features = [name for name in _LEVELS if name in out_features]
        self._out_feature_channels = dict(zip(_LEVELS, channels, strict=True))
        self._out_feature_strides = dict(zip(_LEVELS, (4, 8, 16, 32), strict=True))
        if shipped:
            tensors = read_model(weights)[1].items()
            _load_part(self, {name.removeprefix("backbone."): t for name, t in tensors}, weights)

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: ShapeSpec) -> dict[str, Any]:
        backbone = cfg.MODEL.BACKBONE
        return {
            "channels": backbone.CHANNELS,
            "weights": backbone.WEIGHTS,
            "frozen_stages": backbone.FROZEN_STAGES,
            "out_features": {"p2", *cfg.MODEL.PROPOSAL_HEAD.IN_FEATURES},
        }

    @property
    def size_divisibility(self) -> int:
        return 32

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        x, maps = self.stem(images), []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            x = stage(x)
            maps.append(lateral(x))
        merged = [F.relu(maps.pop())]
        for reduce in reversed(self.reduce):
            coarser = F.interpolate(reduce(merged[0]), scale_factor=2, mode="bilinear")
            merged.insert(0, F.relu(maps.pop() + coarser))
        return {name: merged[_LEVELS.index(name)] for name in self._out_features}


def _pretrained(name: str) -> dict[str, Tensor]:
    if not Path(name).is_file():
        from huggingface_hub import hf_hub_download

        name = hf_hub_download(name, "model.safetensors")
    return safetensors.torch.load_file(name)


def _load_part(model: nn.Module, tensors: dict[str, Tensor], source: str) -> None:
    """Load all of `model` from tensors that may hold more, such as a classifier."""
    load_state(
        model, {name: tensors[name] for name in model.state_dict() if name in tensors}, source
    )
