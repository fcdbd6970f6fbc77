"""Restorers that differ only in what they are told, for `tools/ablate.py`.

One frozen reader serves them all, so it reads each batch once. Shapes: N crops, T steps along the
text, P classes of the prior.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import Tensor, nn

from bcsr.layers.blocks import bicubic
from bcsr.structures import Beziers
from bcsr.structures.batches import CropBatch

from .losses import pixel_loss
from .priors import SpotterPrior
from .registry import SR_NETWORK_REGISTRY
from .sr_networks import SRNetwork
from .tp_transformer import TPTransformer
from .weights import load_model
from .words import Words


class Told(NamedTuple):
    """A batch of crops, and all that a restorer might be told of them.

    Attributes:
        images, sharp: (N, 3, H, W) from 0 to 255: the enlarged crops and their targets.
        priors: by source, (N, T, P) probabilities and the (N, 8, 2) curves that they run along.
    """

    images: Tensor
    sharp: Tensor
    priors: dict[str, tuple[Tensor, Tensor]]


class Teller:
    """Reads crops along the "curves" that it finds and along their "boxes", and places the "truth".

    The truth is the label, at the steps along the curves where the reader thinks it likeliest.
    """

    def __init__(self, cfg: CfgNode) -> None:
        reader = load_model(cfg.MODEL.PRIOR.WEIGHTS, cfg.MODEL.DEVICE)
        self._generator = SpotterPrior(reader=reader, characters=cfg.MODEL.PRIOR.CHARACTERS).eval()
        self._device = cfg.MODEL.DEVICE

    @torch.no_grad()
    def __call__(self, inputs: Sequence[dict[str, Any]]) -> Told:
        if isinstance(inputs, CropBatch) and inputs.sharp is not None:
            low, sharp = inputs.images.movedim(3, 1), inputs.sharp.movedim(3, 1)
        else:
            low, sharp = (torch.stack([item[key] for item in inputs]) for key in ("image", "sharp"))
        count, _, height, width = sharp.shape
        images = bicubic(low.to(self._device), (height, width)).float().clamp(0, 255)
        boxes = Beziers.from_boxes(images.new_tensor([[0, 0, width, height]]).repeat(count, 1))

        generator = self._generator
        along_curves, curves = generator.straighten(images, None)
        along_boxes, _ = generator.straighten(images, boxes.tensor)
        logits = generator.head(torch.cat([along_curves, along_boxes])).float()
        curved, boxed = (logits.softmax(2) @ generator.folding).split(count)
        texts = Words.from_targets(inputs)[0].texts.to(self._device)
        priors = {
            "curves": (curved, curves),
            "boxes": (boxed, boxes.tensor),
            "truth": (generator.given(curved, texts)[0], curves),
        }
        return Told(images, sharp.to(images), priors)


@META_ARCH_REGISTRY.register()
class ToldRestorer(nn.Module):
    """BCSR less its reader, trained by the pixel loss alone.

    Args:
        source: one of the `Teller`'s priors, or empty for none. The config's PRIOR.NAME.
    """

    @configurable
    def __init__(
        self, *, source: str, tp_transformer: TPTransformer | None, sr_network: SRNetwork, norm: int
    ) -> None:
        super().__init__()
        self.source, self.norm = source, norm
        self.sr_network, self.tp_transformer = sr_network, tp_transformer
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        source, sr = cfg.MODEL.PRIOR.NAME, cfg.MODEL.SR
        return {
            "source": source,
            "sr_network": SR_NETWORK_REGISTRY.get(sr.NAME)(cfg),  # First, so all start alike.
            "tp_transformer": TPTransformer(cfg) if source else None,
            "norm": sr.LOSS.PIXEL_NORM,
        }

    def forward(self, told: Told) -> dict[str, Tensor] | list[dict[str, Any]]:
        """The loss in training, and otherwise each crop's (3, H, W) uint8 "restored"."""
        guidance, (height, width) = None, told.images.shape[2:]
        if self.tp_transformer:
            probabilities, points = told.priors[self.source]
            size = height // 2, width // 2
            guidance = self.tp_transformer(probabilities, Beziers(points / 2), size)
        images = told.images.contiguous(memory_format=torch.channels_last)
        restored = self.sr_network(images / 255, guidance).float()
        if self.training:
            return {"loss_pixel": pixel_loss(restored, told.sharp / 255, self.norm)}
        return [{"restored": image} for image in (255 * restored).round().clamp(0, 255).byte()]
