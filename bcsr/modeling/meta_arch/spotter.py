"""Finds text as Bezier curves and reads along them."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import META_ARCH_REGISTRY, Backbone, build_backbone
from torch import Tensor, nn

from bcsr.errors import InputError
from bcsr.layers import bezier_align
from bcsr.structures import Alphabet, Beziers
from bcsr.structures.batches import CropBatch, pad_images

from ..dictionary import Dictionary
from ..pooler import BezierPooler
from ..proposal_heads import ProposalHead, RibbonHead
from ..recognition_heads import CTCHead, RecognitionHead
from ..registry import PROPOSAL_HEAD_REGISTRY, RECOGNITION_HEAD_REGISTRY
from ..tiling import in_tiles
from ..weights import load_weights
from ..words import Features, Words

_BATCH_PIXELS = 1_500_000
_NARROW = 0.7
_STRETCH = 1.4


@META_ARCH_REGISTRY.register()
class BezierSpotter(nn.Module):
    """The paper's text prior generator (TPG): backbone, proposal head, BezierAlign, recognition.

    Args:
        backbone: None where both heads work on pixels.
        dictionary: decodes a CTC head's steps, in place of taking the likeliest class at each.
        pixel_mean, pixel_std: normalise the backbone's input, in RGB from 0 to 255.
        retry_below: words read with less confidence are also read along the proposal head's
            alternative curves, and the likeliest reading is kept.
        min_score: if not 0, words with a lower score or no text are dropped.
        calibration: the slope and offset of Platt scaling of the scores, or nothing.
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
        min_score: float,
        calibration: Sequence[float] = (),
        dictionary: Dictionary | None = None,
    ) -> None:
        super().__init__()
        self.backbone = backbone
        self.proposal_head = proposal_head
        self.pooler = pooler
        self.recognition_head = recognition_head
        self.alphabet = alphabet
        self.dictionary = dictionary
        self.retry_below = retry_below
        self.min_score = min_score
        self.calibration = calibration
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
        return {
            "backbone": backbone,
            "proposal_head": PROPOSAL_HEAD_REGISTRY.get(model.PROPOSAL_HEAD.NAME)(cfg, shapes),
            "pooler": pooler,
            "recognition_head": head,
            "alphabet": alphabet,
            "dictionary": Dictionary(alphabet, language) if language else None,
            "pixel_mean": model.PIXEL_MEAN,
            "pixel_std": model.PIXEL_STD,
            "retry_below": model.RECOGNITION_HEAD.RETRY_BELOW,
            "min_score": model.RECOGNITION_HEAD.MIN_SCORE,
            "calibration": model.RECOGNITION_HEAD.CALIBRATION,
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
            `pred_texts` (padded classes of `alphabet`), `pred_steps` (see `Words`) and `scores`.
        """
        if not self.training:
            if not inputs:
                return []
            words = self.find([item["image"] for item in inputs])
            return [{"instances": instances} for instances in words.to_instances(inputs)]

        features = (
            self.extract_padded(inputs.images, inputs.sizes)
            if isinstance(inputs, CropBatch)
            else self.extract([item["image"] for item in inputs])
        )
        head = self.proposal_head
        truth, ignored = (words.to(self.device) for words in Words.from_targets(inputs))
        if isinstance(head, RibbonHead) and "lines" in head.maps:
            lines = Words.from_targets(inputs, "lines")
            losses, words = head.losses(features, truth, ignored, lines)
        else:
            losses, words = head.losses(features, truth, ignored)
        if any(param.requires_grad for param in self.recognition_head.parameters()):
            losses["loss_text"] = self._text_loss(features, words[(words.texts >= 0).any(1)])
        return losses

    def find(self, images: Sequence[Tensor], heights: tuple[float, float] | None = None) -> Words:
        """The words of any number of (3, h, w) images, in the order of their images.

        Args:
            heights: only text from the first of these heights up to the second is read.
        """
        parts = []
        for indices in _similar_sizes(images):
            words = self.spot(self.extract([images[index] for index in indices]), heights)
            parts.append(words.replace(images=words.images.new_tensor(indices)[words.images]))
        words = Words.cat(parts)
        return words[words.images.argsort(stable=True)] if len(images) > 1 else words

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

    def steps(self, beziers: Beziers) -> list[int]:
        """The number of steps in which the recognition head would read each region."""
        widths, shape = (
            self.pooler.widths(beziers.aspect_ratios()).tolist(),
            self.pooler.output_shape,
        )
        blanks = {
            w: torch.zeros(1, shape.channels, shape.height, w, device=self.device)
            for w in set(widths)
        }
        steps = {width: self.recognition_head(blank).shape[1] for width, blank in blanks.items()}
        return [steps[width] for width in widths]

    def extract(self, images: Sequence[Tensor]) -> Features:
        """Batch (3, h, w) images and run the backbone."""
        return self.extract_padded(*pad_images(images))

    def extract_stacked(self, images: Tensor) -> Features:
        """Run the backbone on (N, 3, H, W) images."""
        count, _, rows, columns = images.shape
        ones = torch.ones(count, dtype=torch.long, device=self.device)
        sizes = torch.stack([ones * columns, ones * rows], 1)
        return self.extract_padded(images.permute(0, 2, 3, 1), sizes)

    def extract_padded(self, images: Tensor, sizes: Tensor) -> Features:
        """Run the backbone on (N, H, W, 3) images, which are zero beyond their (N, 2) w and h.

        "pixels" holds each image less its mean colour, so the zeros that BezierAlign finds beyond
        an edge look like more of the image. Its last row and column are repeated once, so that a
        result does not depend on how much padding the rest of the batch causes.
        """
        count, rows, columns, _ = images.shape
        multiple = max(self.backbone.size_divisibility, 1) if self.backbone else 1
        rounded = [(side + multiple - 1) // multiple * multiple for side in (columns, rows)]
        width, height = rounded[0] + 2, rounded[1] + 2
        margins = 0, 0, 0, width - columns, 0, height - rows
        pixels = F.pad(images.to(self.device), margins).contiguous().float()

        sizes = sizes.to(self.device)
        every, (right, bottom) = torch.arange(count, device=self.device), sizes.unbind(1)
        means = pixels.detach().sum(1).sum(1) / (right * bottom)[:, None]
        pixels[every, bottom] = pixels[every, bottom - 1]
        edge = pixels[every, :, right - 1][:, :, None]  # ONNX has no assignment to such an index.
        pixels.scatter_(2, right.view(-1, 1, 1, 1).expand_as(edge), edge)
        down, across = (
            torch.arange(side, device=self.device) <= last[:, None]
            for side, last in ((height, bottom), (width, right))
        )
        fill = (across[..., None] * means[:, None]).view(count, 1, -1)
        lines = pixels.view(count, height, -1).addcmul_(down[..., None].float(), fill, value=-1)
        maps = {"pixels": lines.div_(255).view(count, height, width, 3).permute(0, 3, 1, 2)}
        if self.backbone:
            offset = (means[..., None, None] - self.pixel_mean) / self.pixel_std
            visible = maps["pixels"][:, :, : rounded[1], : rounded[0]]

            def normalised(tile: Tensor) -> Tensor:  # As planes, on which arithmetic is faster.
                planes = tile.clone(memory_format=torch.contiguous_format)
                return planes.mul_(255 / self.pixel_std).add_(offset)

            maps |= in_tiles(self.backbone, visible, normalised)
        return Features(maps, sizes.to(pixels))

    def spot(self, features: Features, heights: tuple[float, float] | None = None) -> Words:
        """Find and read every word, or those within `heights`."""
        proposals = self.proposal_head.propose(features)
        if heights and len(proposals):
            height = proposals.beziers.sizes()[0]
            proposals = proposals[(heights[0] <= height) & (height < heights[1])]
        if self.min_score:  # Reading can only lower a score.
            proposals = proposals[self._calibrated(proposals.scores) >= self.min_score]
        words = self.read_hard(features, proposals)
        words = words.replace(scores=self._calibrated(words.scores))
        if not self.min_score:
            return words
        return words[(words.scores >= self.min_score) & (words.texts >= 0).any(1)]

    def _calibrated(self, scores: Tensor) -> Tensor:
        if not self.calibration:
            return scores
        slope, offset = self.calibration
        return (slope * scores.logit(1e-6) + offset).sigmoid()

    def read_hard(self, features: Features, proposals: Words) -> Words:
        """As `read`, but trying the proposal head's alternatives for doubtful words."""
        words = self.read(features, proposals)
        unsure = words.scores < self.retry_below * proposals.scores
        # Vertical text taken for level is squeezed into a letter or two, and can look certain.
        doubtful = (unsure | (proposals.aspect_ratios < _NARROW)).nonzero()[:, 0]
        if not len(doubtful):
            return words
        owners, others = self.proposal_head.alternatives(features, proposals[doubtful])
        owners = doubtful[owners]
        # An alternative that would lose even if it were read with certainty is not read.
        hopeful = others.scores * proposals.scores[owners] > _merit(words)[owners]
        owners, others = owners[hopeful], others[hopeful]
        reread = self.read(features, others.replace(scores=proposals.scores[owners]))
        odds = others.scores
        if not self.proposal_head.searches:  # Crowded letters come apart on a wider strip.
            reread = Words.cat([reread, self.read(features, proposals[doubtful], _STRETCH)])
            owners, odds = torch.cat([owners, doubtful]), F.pad(odds, (0, len(doubtful)), value=1)
        candidates = Words.cat([words, reread])
        merit = torch.cat([_merit(words), _merit(reread, odds)])
        return candidates.best(torch.cat([torch.arange(len(words)).to(owners), owners]), merit)

    def read(self, features: Features, words: Words, stretch: float = 1) -> Words:
        """The words with their texts, and their scores multiplied by each text's probability.

        Args:
            stretch: each word is pooled as if it were this much longer.
        """
        if not len(words):
            return words
        parts, order, head = [], [], self.recognition_head
        for indices, width in self.pooler.groups(words, stretch):
            part = words[indices] if len(indices) < len(words) else words
            strips = self.pooler(features, part, width)
            if isinstance(head, CTCHead):
                steps = (logits := head(strips)).float().softmax(2)
                texts, probabilities = (
                    self.dictionary.decode(steps) if self.dictionary else head.decode(logits)
                )
                if not self.proposal_head.searches:
                    part = part.replace(steps=steps)
            else:
                texts, probabilities = head.read(strips)
            parts.append(part.replace(texts=texts, scores=part.scores * probabilities))
            order.append(indices)
        return Words.cat(parts)[torch.cat(order).argsort()] if len(parts) > 1 else parts[0]


def _merit(words: Words, odds: Tensor | float = 1) -> Tensor:
    """(K,) by which readings compete. Reading nothing is easy along a wrong curve, so it loses."""
    return words.scores * odds - (words.texts < 0).all(1).float()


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
