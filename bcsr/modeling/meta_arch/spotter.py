"""Finds text as Bezier curves and reads along them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import META_ARCH_REGISTRY, Backbone, build_backbone
from torch import Tensor, nn

from bcsr.errors import InputError
from bcsr.layers import bezier_align
from bcsr.structures import Alphabet
from bcsr.structures.batches import CropBatch, WindowBatch, pad_images
from bcsr.text.wordlist import language_codes

from ..pixels import centred_pixels
from ..pooler import BezierPooler
from ..proposal_heads import ProposalHead, RibbonHead
from ..recognition_heads import CTCHead, RecognitionHead
from ..registry import PROPOSAL_HEAD_REGISTRY, RECOGNITION_HEAD_REGISTRY
from ..weights import load_weights
from ..words import Features, Words

_BATCH_PIXELS = 1_500_000


@META_ARCH_REGISTRY.register()
class BezierSpotter(nn.Module):
    """The paper's text prior generator (TPG): backbone, proposal head, BezierAlign, recognition.

    Args:
        backbone: None where both heads work on pixels.
        pixel_mean, pixel_std: normalise the backbone's input, in RGB from 0 to 255.
        retry_below, dictionary, confidence: the config's keys of these names. They are for the
            pipeline, which runs this model's parts; `forward` reads each proposal once, plainly.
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
        retry_below: float = 0.7,
        dictionary: str = "",
        confidence: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.proposal_head = proposal_head
        self.pooler = pooler
        self.recognition_head = recognition_head
        self.alphabet = alphabet
        self.dictionary = dictionary
        self.retry_below = retry_below
        self.confidence = {"READING": (), "WORD": (), "LINE": (), **(confidence or {})}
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
        head = RECOGNITION_HEAD_REGISTRY.get(model.RECOGNITION_HEAD.NAME)(cfg, pooler.output_shape)
        if source := model.RECOGNITION_HEAD.FROZEN_FROM:
            load_weights(head.requires_grad_(False), source, model.ALPHABET, "recognition_head.")
        alphabet, language = Alphabet(model.ALPHABET), model.RECOGNITION_HEAD.DICTIONARY
        if language and not isinstance(head, CTCHead):
            raise InputError("MODEL.RECOGNITION_HEAD.DICTIONARY needs a CTC head: set it to ''")
        if language not in ("", "all"):
            language_codes(language)  # It refuses an unknown one now, and not after training.
        return {
            "backbone": backbone,
            "proposal_head": PROPOSAL_HEAD_REGISTRY.get(model.PROPOSAL_HEAD.NAME)(cfg, shapes),
            "pooler": pooler,
            "recognition_head": head,
            "alphabet": alphabet,
            "dictionary": language,
            "pixel_mean": model.PIXEL_MEAN,
            "pixel_std": model.PIXEL_STD,
            "retry_below": model.RECOGNITION_HEAD.RETRY_BELOW,
            "confidence": model.CONFIDENCE,
        }

    @property
    def device(self) -> torch.device:
        return self.pixel_mean.device

    def forward(self, inputs: Sequence[dict[str, Any]]) -> dict[str, Tensor] | list[dict[str, Any]]:
        """
        Args:
            inputs: for each image, "image", (3, h, w) RGB from 0 to 255; in training "instances"
                with `gt_beziers`, `gt_texts` and perhaps `gt_has_curves` and `gt_ignore`, and
                "lines", the same for a head that marks lines too;
                optionally "height" and "width", the size in which to give the results.

        Returns:
            In training, the losses. Otherwise "instances" for each image, with `pred_beziers`,
            `pred_texts` (padded classes of `alphabet`) and `scores`.
        """
        if not self.training:
            if not inputs:
                return []
            words = self.find([item["image"] for item in inputs])
            return [{"instances": instances} for instances in words.to_instances(inputs)]

        features = (
            self.extract_padded(inputs.images, inputs.sizes)
            if isinstance(inputs, CropBatch | WindowBatch)
            else self.extract([item["image"] for item in inputs])
        )
        head = self.proposal_head
        if isinstance(inputs, WindowBatch):
            return cast(RibbonHead, head).map_losses(features, inputs.ribbons.float())
        truth, ignored = (words.to(self.device) for words in Words.from_targets(inputs))
        if isinstance(head, RibbonHead) and "lines" in head.maps:
            lines = Words.from_targets(inputs, "lines")
            losses, words = head.losses(features, truth, ignored, lines)
        else:
            losses, words = head.losses(features, truth, ignored)
        if any(param.requires_grad for param in self.recognition_head.parameters()):
            losses["loss_text"] = self._text_loss(features, words[(words.texts >= 0).any(1)])
        return losses

    def find(self, images: Sequence[Tensor]) -> Words:
        """The words of any number of (3, h, w) images, in the order of their images."""
        parts = []
        for indices in _similar_sizes(images):
            features = self.extract([images[index] for index in indices])
            words = self.read(features, self.proposal_head.propose(features))
            parts.append(words.replace(images=words.images.new_tensor(indices)[words.images]))
        words = Words.cat(parts)
        return words[words.images.argsort(stable=True)]

    def _text_loss(self, features: Features, words: Words) -> Tensor:
        # With no words the head still runs, as other processes expect its gradients.
        weight, head = float(len(words) > 0), self.recognition_head
        words = words if len(words) else words.main(features.sizes)
        strips = self.pooler(features, words, self.pooler.shared_width(words))
        return weight * head.loss(head.encode(strips), words.texts)

    def visualise(self, inputs: list[dict[str, Any]]) -> list[list[Tensor]]:
        """For each training input: the image, and its main word straightened."""
        features = self.extract([item["image"] for item in inputs])
        rois = self.proposal_head.propose(features).main(features.sizes).rois
        strips = 128 + 255 * bezier_align(features.maps["pixels"], rois, (32, 128))
        return [[item["image"], strip] for item, strip in zip(inputs, strips, strict=True)]

    def extract(self, images: Sequence[Tensor]) -> Features:
        """Batch (3, h, w) images and run the backbone."""
        return self.extract_padded(*pad_images(images))

    def extract_stacked(self, images: Tensor) -> Features:
        """Run the backbone on (N, 3, H, W) images."""
        sizes = torch.tensor([images.shape[:1:-1]] * len(images))
        return self.extract_padded(images.permute(0, 2, 3, 1), sizes)

    def extract_padded(self, images: Tensor, sizes: Tensor) -> Features:
        """Run the backbone on (N, H, W, 3) images, which are zero beyond their (N, 2) w and h."""
        multiple = max(self.backbone.size_divisibility, 1) if self.backbone else 1
        sizes = sizes.to(self.device)
        pixels, means = centred_pixels(images.to(self.device), sizes, multiple)
        maps = {"pixels": pixels}
        if self.backbone:
            # As planes, on which arithmetic is faster.
            planes = pixels[:, :, :-2, :-2].clone(memory_format=torch.contiguous_format)
            offset = (means[..., None, None] - self.pixel_mean) / self.pixel_std
            maps |= self.backbone(planes.mul_(255 / self.pixel_std).add_(offset))
        return Features(maps, sizes.to(pixels))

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


def _similar_sizes(images: Sequence[Tensor]) -> Iterator[list[int]]:
    """Indices in batches that stay small once padded, however the sizes differ."""
    batch: list[int] = []
    widest = 0
    for index in sorted(range(len(images)), key=lambda index: images[index].shape):
        _, height, width = images[index].shape
        if batch and (len(batch) + 1) * height * max(widest, width) > _BATCH_PIXELS:
            yield batch
            batch, widest = [], 0
        batch.append(index)
        widest = max(widest, width)
    if batch:
        yield batch
