"""Reads a crop whole: the HRNet dual-branch recogniser, and simpler ones such as a CRNN."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import META_ARCH_REGISTRY, Backbone, build_backbone
from torch import Tensor, nn

from bcsr.errors import InputError
from bcsr.layers.blocks import bicubic
from bcsr.layers.dual_branch import MultiScaleFusion, SupervisedAttention, sr_branch
from bcsr.layers.filters import blurred, stretched
from bcsr.structures import Alphabet, Beziers
from bcsr.structures.batches import CropBatch

from ..recognition_heads import RecognitionHead
from ..rectifiers import Rectifier
from ..registry import RECOGNITION_HEAD_REGISTRY, RECTIFIER_REGISTRY
from ..words import Words


@META_ARCH_REGISTRY.register()
class TextRecognizer(nn.Module):
    """Rectifier, encoder and recognition head, with a super-resolution branch in training.

    Args:
        encoder: gives maps from stride 4 down. With None, the head reads the rectified pixels.
        attention: the paper's SAM, on the finest map.
        fusion: joins the encoder's maps into the head's input.
        sr_branch: restores the unblurred image from the finest map.
        max_blur: the largest sigma, in rectified pixels, of the random blur in training.
        sr_weight: lambda_1 of Eq. 3. lambda_2 is 1.
        test_sr_branch: run the branch in tests too, which reading does not need.
    """

    _anchor: Tensor

    @configurable
    def __init__(
        self,
        *,
        rectifier: Rectifier,
        encoder: Backbone | None,
        attention: SupervisedAttention | None,
        fusion: MultiScaleFusion | None,
        sr_branch: nn.Module | None,
        recognition_head: RecognitionHead,
        alphabet: Alphabet,
        max_blur: float,
        sr_weight: float,
        test_sr_branch: bool = False,
    ) -> None:
        super().__init__()
        self.rectifier = rectifier
        self.encoder = encoder
        self.attention = attention
        self.fusion = fusion
        self.sr_branch = sr_branch
        self.recognition_head = recognition_head
        self.alphabet = alphabet
        self.max_blur = max_blur
        self.sr_weight = sr_weight
        self.test_sr_branch = test_sr_branch
        self.register_buffer("_anchor", torch.empty(0), persistent=False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        model, options = cfg.MODEL, cfg.MODEL.RECOGNIZER
        rectifier = RECTIFIER_REGISTRY.get(model.RECTIFIER.NAME)(cfg)
        shape = ShapeSpec(channels=3, height=rectifier.output_size[0])
        encoder = attention = fusion = branch = None
        if model.BACKBONE.NAME:
            encoder = build_backbone(cfg)
            channels = [spec.channels for spec in encoder.output_shape().values()]
            attention = SupervisedAttention(channels[0]) if options.SAM else None
            fusion = MultiScaleFusion(channels, options.FUSED_CHANNELS, options.FUSION)
            branch = sr_branch(channels[0], options.SR_BRANCH) if options.SR_BRANCH else None
            shape = ShapeSpec(channels=options.FUSED_CHANNELS, height=shape.height // 4)
        if cfg.TEST.SR_BRANCH and not branch:
            raise InputError("TEST.SR_BRANCH needs a model with MODEL.RECOGNIZER.SR_BRANCH")
        head = RECOGNITION_HEAD_REGISTRY.get(model.RECOGNITION_HEAD.NAME)(cfg, shape)
        return {
            "rectifier": rectifier,
            "encoder": encoder,
            "attention": attention,
            "fusion": fusion,
            "sr_branch": branch,
            "recognition_head": head,
            "alphabet": Alphabet(model.ALPHABET),
            "max_blur": options.MAX_BLUR,
            "sr_weight": options.SR_WEIGHT,
            "test_sr_branch": cfg.TEST.SR_BRANCH,
        }

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    def forward(self, inputs: Sequence[dict[str, Any]]) -> dict[str, Tensor] | list[dict[str, Any]]:
        """As `BezierSpotter.forward`, for crops. The one word of each has the crop's outline.

        With `test_sr_branch`, each output also has "rectified" and the branch's "reconstructed"
        copy of that, both (3, h, w) from 0 to 1.
        """
        head = self.recognition_head
        if not self.training:
            images = [item["image"] for item in inputs]
            strips, finest = self._encode(rectified := self._rectify(images))
            texts, scores = head.read(strips)
            boxes = torch.tensor([[0, 0, image.shape[2], image.shape[1]] for image in images])
            points = Beziers.from_boxes(boxes).tensor.to(self.device)
            words = Words(torch.arange(len(images), device=self.device), points, scores, texts)
            outputs = [{"instances": instances} for instances in words.to_instances(inputs)]
            if self.sr_branch and self.test_sr_branch:
                copies = self.sr_branch(finest).clamp(0, 1)
                for output, sharp, copy in zip(outputs, rectified, copies, strict=True):
                    output |= {"rectified": sharp, "reconstructed": copy}
            return outputs

        sharp = self._rectify(
            inputs if isinstance(inputs, CropBatch) else [item["image"] for item in inputs]
        )
        strips, finest = self._encode(self._blur(sharp))
        texts = Words.from_targets(inputs)[0].texts.to(self.device)
        losses = {"loss_text": head.loss(head.encode(strips), texts)}
        if self.sr_branch:
            losses["loss_sr"] = self.sr_weight * F.l1_loss(self.sr_branch(finest), sharp.detach())
        return losses

    def extract(self, images: Sequence[Tensor]) -> Tensor:
        """The head's (N, C, h, w) input for (3, h, w) crops from 0 to 255."""
        return self._encode(self._rectify(images))[0]

    def visualise(self, inputs: list[dict[str, Any]]) -> list[list[Tensor]]:
        """For each training input: the crop and its rectified form."""
        images = [item["image"] for item in inputs]
        return [list(pair) for pair in zip(images, 255 * self._rectify(images), strict=True)]

    def _rectify(self, images: CropBatch | Sequence[Tensor]) -> Tensor:
        size = self.rectifier.input_size
        if isinstance(images, CropBatch):
            padded, sizes = images.images.to(self.device), images.sizes.to(self.device)
            batch = stretched(padded.movedim(3, 1), sizes, size)
        else:
            batch = torch.stack([bicubic(image.to(self.device), size) for image in images])
        return self.rectifier(batch.clamp(0, 255) / 255)

    def _blur(self, images: Tensor) -> Tensor:
        if not self.max_blur:
            return images
        sigmas = self.max_blur * torch.rand(len(images), device=images.device)
        return blurred(images, sigmas.clamp(min=0.1))

    def _encode(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The head's input and the finest feature map."""
        images = (2 * images - 1).contiguous(memory_format=torch.channels_last)
        if not (self.encoder and self.fusion):
            return images, images
        finest, *coarser = self.encoder(images).values()
        if self.attention:
            finest = self.attention(finest, images)
        return self.fusion([finest, *coarser]), finest
