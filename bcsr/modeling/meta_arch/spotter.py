"""Finds text as Bezier curves and reads along them."""

from collections.abc import Sequence
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import META_ARCH_REGISTRY, Backbone, build_backbone
from torch import Tensor, nn

from bcsr.layers import bezier_align
from bcsr.structures import Alphabet

from ..pooler import BezierPooler
from ..proposal_heads import ProposalHead
from ..recognition_heads import RecognitionHead
from ..registry import PROPOSAL_HEAD_REGISTRY, RECOGNITION_HEAD_REGISTRY
from ..words import Features, Words


@META_ARCH_REGISTRY.register()
class BezierSpotter(nn.Module):
    """The paper's text prior generator (TPG): backbone, proposal head, BezierAlign, recognition.

    Args:
        backbone: None where both heads work on pixels.
        pixel_mean, pixel_std: normalise the backbone's input, in RGB from 0 to 255.
        retry_below: words read with less confidence are also read along the proposal head's
            alternative curves, and the likeliest reading is kept.
    """

    pixel_mean: Tensor
    pixel_std: Tensor

    @configurable
    def __init__(
        self,
        *,
        backbone: Backbone | None,
        proposal_head: ProposalHead,
        pooler: BezierPooler,
        recognition_head: RecognitionHead,
        alphabet: Alphabet,
        pixel_mean: Sequence[float],
        pixel_std: Sequence[float],
        retry_below: float,
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.proposal_head = proposal_head
        self.pooler = pooler
        self.recognition_head = recognition_head
        self.alphabet = alphabet
        self.retry_below = retry_below
        self.register_buffer("pixel_mean", torch.tensor(pixel_mean)[:, None, None], False)
        self.register_buffer("pixel_std", torch.tensor(pixel_std)[:, None, None], False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        model = cfg.MODEL
        backbone = build_backbone(cfg) if model.BACKBONE.NAME else None
        shapes = {"pixels": ShapeSpec(channels=3, stride=1)}
        shapes |= backbone.output_shape() if backbone else {}
        pooler = BezierPooler(cfg, shapes)
        recognition_head = RECOGNITION_HEAD_REGISTRY.get(model.RECOGNITION_HEAD.NAME)
        return {
            "backbone": backbone,
            "proposal_head": PROPOSAL_HEAD_REGISTRY.get(model.PROPOSAL_HEAD.NAME)(cfg, shapes),
            "pooler": pooler,
            "recognition_head": recognition_head(cfg, pooler.output_shape),
            "alphabet": Alphabet(model.ALPHABET),
            "pixel_mean": model.PIXEL_MEAN,
            "pixel_std": model.PIXEL_STD,
            "retry_below": model.RECOGNITION_HEAD.RETRY_BELOW,
        }

    @property
    def device(self) -> torch.device:
        return self.pixel_mean.device

    def forward(self, inputs: list[dict[str, Any]]) -> dict[str, Tensor] | list[dict[str, Any]]:
        """
        Args:
            inputs: for each image, "image", (3, h, w) RGB from 0 to 255; in training "instances"
                with `gt_beziers`, `gt_has_curves` and `gt_texts`; optionally "height" and "width",
                the size in which to give the results.

        Returns:
            In training, the losses. Otherwise "instances" for each image, with `pred_beziers`,
            `pred_texts` (padded classes of `alphabet`) and `scores`.
        """
        features = self.extract([item["image"] for item in inputs])
        if not self.training:
            return [{"instances": found} for found in self.spot(features).to_instances(inputs)]
        truth = Words.from_targets([item["instances"] for item in inputs]).to(self.device)
        losses, words = self.proposal_head.losses(features, truth)
        if not len(words):  # Every process must give the same losses, from the same parameters.
            words = words.main(features.sizes)
        head, strips = (
            self.recognition_head,
            self.pooler(features, words, self.pooler.shared_width(words)),
        )
        loss = head.loss(head.encode(strips), words.texts)
        return {**losses, "loss_text": loss * bool(len(truth))}

    def visualise(self, inputs: list[dict[str, Any]]) -> list[list[Tensor]]:
        """For each training input: the image, and its main word straightened."""
        features = self.extract([item["image"] for item in inputs])
        rois = self.proposal_head.propose(features).main(features.sizes).rois
        strips = 128 + 255 * bezier_align(features.maps["pixels"], rois, (32, 128))
        return [[item["image"], strip] for item, strip in zip(inputs, strips, strict=True)]

    def extract(self, images: Sequence[Tensor]) -> Features:
        """Batch (3, h, w) images and run the backbone.

        "pixels" holds each image less its mean colour, so the zeros that BezierAlign finds beyond
        an edge look like more of the image. Its last row and column are repeated once, so that a
        result does not depend on how much padding the rest of the batch causes.
        """
        sizes = torch.tensor([image.shape[:0:-1] for image in images])
        multiple = max(self.backbone.size_divisibility, 1) if self.backbone else 1
        width, height = ((sizes.amax(0) + 1 + multiple) // multiple * multiple).tolist()
        pixels = torch.zeros(len(images), height, width, 3, device=self.device)
        means = []
        for index, image in enumerate(images):
            canvas = pixels[index]
            _, rows, columns = image.shape
            colours = image.to(self.device).permute(1, 2, 0).float()
            means.append(colours.detach().mean((0, 1)))
            canvas[:rows, :columns] = colours - means[-1]
            canvas[rows] = canvas[rows - 1]
            canvas[:, columns] = canvas[:, columns - 1]
        maps = {"pixels": pixels.permute(0, 3, 1, 2).div_(255)}
        if self.backbone:
            colours = 255 * maps["pixels"] + torch.stack(means)[..., None, None]
            maps |= self.backbone((colours - self.pixel_mean) / self.pixel_std)
        return Features(maps, sizes.to(pixels))

    def spot(self, features: Features) -> Words:
        """Find and read every word."""
        words = self.read(features, self.proposal_head.propose(features))
        doubtful = (words.scores < self.retry_below).nonzero()[:, 0]
        if not len(doubtful):
            return words
        owners, others = self.proposal_head.alternatives(features, words[doubtful])
        candidates = Words.cat([words, self.read(features, others)])
        owners = torch.cat([torch.arange(len(words), device=self.device), doubtful[owners]])
        # Reading nothing is easy along a wrong curve, so any text beats none.
        merit = candidates.scores - (candidates.texts < 0).all(1).float()
        return candidates.best(owners, merit)

    def read(self, features: Features, words: Words) -> Words:
        """The words with their texts, and their scores multiplied by each text's probability."""
        if not len(words):
            return words
        parts, order = [], []
        for indices, width in self.pooler.groups(words):
            part = words[indices]
            texts, probabilities = self.recognition_head.read(self.pooler(features, part, width))
            parts.append(part.replace(texts=texts, scores=part.scores * probabilities))
            order.append(indices)
        return Words.cat(parts)[torch.cat(order).argsort()]
