"""Super-resolution guided by a text prior."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import Tensor, nn

from bcsr.layers.blocks import bicubic
from bcsr.structures import Beziers
from bcsr.structures.batches import CropBatch

from ..canvas import Canvas
from ..losses import gradient_loss, learning_brightness_only, pixel_loss, tp_losses
from ..priors import Prior, PriorGenerator
from ..registry import PRIOR_GENERATOR_REGISTRY, SR_NETWORK_REGISTRY
from ..sr_networks import SRNetwork
from ..tp_transformer import TPTransformer
from ..weights import load_weights
from ..words import Words

_BATCH_PIXELS = 16 * 32 * 128


@META_ARCH_REGISTRY.register()
class BCSR(nn.Module):
    """A prior generator reads the crop; the TP transformer hands the reading to an SR network.

    Args:
        prior_generator, tp_transformer: both None for super-resolution with no prior.
        tune_prior: train the prior generator too, against a frozen copy that sees the sharp image.
        prior_noise: the share of training crops that get a blank prior or another crop's, so that
            the network trusts a prior only as far as the pixels agree.
        loss_weights: of "pixel" (Eq. 8), "gradient", "tp_l1" and "tp_kl" (alpha and beta of
            Eq. 10), and of the frozen reader's "feature" and "text" losses on the restored image.
        strength: how much of the network's change is applied at test time to text read with no
            confidence, and with full confidence. Where the reading may be wrong, so may the drawn
            strokes, and part of the input then stays visible.
    """

    training_only = ("teacher.",)
    """Prefixes of the tensors that a model file leaves out."""

    _anchor: Tensor

    @configurable
    def __init__(
        self,
        *,
        prior_generator: PriorGenerator | None,
        tp_transformer: TPTransformer | None,
        sr_network: SRNetwork,
        tune_prior: bool,
        prior_noise: float,
        loss_weights: Mapping[str, float],
        pixel_norm: int,
        tp_reduction: str,
        strength: tuple[float, float] = (1, 1),
    ) -> None:
        super().__init__()
        self.prior_generator = prior_generator
        self.tp_transformer = tp_transformer
        self.sr_network = sr_network
        self.teacher = copy.deepcopy(prior_generator) if tune_prior else None
        if self._judge:
            self._judge.requires_grad_(False)
        self.prior_noise = prior_noise
        self.loss_weights = {name: weight for name, weight in loss_weights.items() if weight}
        self.pixel_norm = pixel_norm
        self.tp_reduction = tp_reduction
        self.strength = strength
        self.register_buffer("_anchor", torch.empty(0), persistent=False)
        self.register_load_state_dict_pre_hook(_supply_teacher)
        self.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        prior, sr, loss = cfg.MODEL.PRIOR, cfg.MODEL.SR, cfg.MODEL.SR.LOSS
        generator = PRIOR_GENERATOR_REGISTRY.get(prior.NAME)(cfg) if prior.NAME else None
        if generator and prior.WEIGHTS:
            load_weights(generator.reader, prior.WEIGHTS, cfg.MODEL.ALPHABET)
        return {
            "prior_generator": generator,
            "tp_transformer": TPTransformer(cfg) if generator else None,
            "sr_network": SR_NETWORK_REGISTRY.get(sr.NAME)(cfg),
            "tune_prior": prior.TUNE,
            "prior_noise": prior.NOISE,
            "loss_weights": {name.lower(): weight for name, weight in loss.WEIGHTS.items()},
            "pixel_norm": loss.PIXEL_NORM,
            "tp_reduction": loss.TP_REDUCTION,
            "strength": tuple(sr.STRENGTH),
        }

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    @property
    def _judge(self) -> PriorGenerator | None:
        """The reader that does not learn."""
        return self.teacher or self.prior_generator

    def is_guided_by(self, reader: nn.Module) -> bool:
        """Whether the prior comes from this very model."""
        return self.prior_generator is not None and self.prior_generator.reader is reader

    def train(self, mode: bool = True) -> "BCSR":
        super().train(mode)
        if self._judge:
            self._judge.eval()
        return self

    def forward(self, inputs: Sequence[dict[str, Any]]) -> dict[str, Tensor] | list[dict[str, Any]]:
        """
        Args:
            inputs: for each crop, "image", (3, h, w) RGB from 0 to 255. In training also "sharp",
                (3, H, W) with one size for the batch, and "instances" with `gt_texts`. Otherwise
                an optional "scale", 2 by default.

        Returns:
            In training, the losses. Otherwise "restored", (3, scale * h, scale * w) uint8, and
            with a prior its reader's "instances".
        """
        if self.training:
            return self._losses(inputs)
        if not self.prior_generator:
            return [{"restored": image} for image in self.restore(inputs, None)]
        outputs = self.prior_generator.reader(inputs)
        words = Words.from_predictions([output["instances"] for output in outputs], inputs)
        sizes = words.points.new_tensor([item["image"].shape[:0:-1] for item in inputs])
        restored = self.restore(inputs, words.main(sizes))
        return [{**out, "restored": image} for out, image in zip(outputs, restored, strict=True)]

    def restore(self, inputs: Sequence[dict[str, Any]], words: Words | None) -> list[Tensor]:
        """Restore crops of any size, given the one word of each if it has been read.

        Any `texts` and `steps` of the words are in the classes of the prior generator's reader.

        The network works on a `Canvas` of each. What it changes there is added to a bicubic
        enlargement, so a large, sharp crop keeps its detail.
        """
        images = [item["image"].to(self.device) for item in inputs]
        canvases = Canvas.for_images(images, None if words is None else words.points)
        scores = torch.ones(len(images), device=self.device) if words is None else words.scores
        groups = defaultdict(list)
        lengths = [0] * len(images) if words is None else words.steps.any(2).sum(1).tolist()
        for index, (canvas, length) in enumerate(zip(canvases, lengths, strict=True)):
            groups[canvas.size, length].append(index)

        generator = self.prior_generator
        odds = generator.odds(words) if generator and words else None
        restored = {}
        for ((height, width), length), members in groups.items():
            for batch in torch.tensor(members).split(max(_BATCH_PIXELS // (height * width), 1)):
                indices = batch.tolist()
                size = self.input_size((height, width))
                low = torch.stack([bicubic(canvases[i].turn(images[i]), size) for i in indices])
                curves = (
                    None if words is None else torch.stack([canvases[i].points for i in indices])
                )
                steps = words.steps[indices, :length] if words and length else None
                enlarged, sharpened, _ = self.run(
                    low, (height, width), curves, steps, None if odds is None else odds[indices]
                )
                for i, change in zip(indices, 255 * sharpened - enlarged, strict=True):
                    change, scale = canvases[i].turn_back(change), inputs[i].get("scale", 2)
                    restored[i] = self.add_change(images[i], change, scores[i], scale)
        return [restored[index] for index in range(len(images))]

    def add_change(self, images: Tensor, change: Tensor, scores: Tensor, scale: Any) -> Tensor:
        """Enlarge (..., 3, h, w) crops into uint8, with as much of the (..., 3, H, W) change as
        their (...) scores allow."""
        least, most = self.strength
        strengths = least + (most - least) * scores.clamp(0, 1)[..., None, None, None]
        size = images.shape[-2] * scale, images.shape[-1] * scale
        restored = bicubic(strengths * change, size).add_(bicubic(images, size))
        return restored.round_().clamp_(0, 255).byte()

    def visualise(self, inputs: Sequence[dict[str, Any]]) -> list[list[Tensor]]:
        """For each training input: the crop, its restoration and the target."""
        pairs = zip(inputs, self(inputs), strict=True)
        return [[item["image"], output["restored"], item["sharp"]] for item, output in pairs]

    def input_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return size[0] // self.sr_network.scale, size[1] // self.sr_network.scale

    def run(
        self,
        low: Tensor,
        size: tuple[int, int],
        points: Tensor | None = None,
        steps: Tensor | None = None,
        odds: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Prior | None]:
        """Enlarge the SR network's (N, 3, h, w) input to `size`, and restore it.

        Args:
            points, steps: the (N, 8, 2) curves of the text at that size, and the reader's
                (N, T, A) probabilities along them, where they are known already.
            odds: (N, P) factors on the classes of each crop's prior.

        Returns:
            (N, 3, *size) bicubic enlargements to 255, restorations to 1, and the prior if it was
            read here.
        """
        low = low.contiguous(memory_format=torch.channels_last)
        enlarged = bicubic(low, size)
        if not (self.prior_generator and self.tp_transformer):
            return enlarged, self.sr_network(low / 255, None).float(), None
        if points is None or steps is None:
            probabilities, points, _ = prior = self.prior_generator(enlarged, points)
        else:
            probabilities, prior = steps @ self.prior_generator.folding, None
        if odds is not None:
            probabilities = F.normalize(probabilities * odds[:, None], 1, 2)
        guidance = self.tp_transformer(
            self._corrupt(probabilities) if self.training else probabilities,
            Beziers(points / 2),
            (size[0] // 2, size[1] // 2),
        )
        return enlarged, self.sr_network(low / 255, guidance).float(), prior

    def _corrupt(self, probabilities: Tensor) -> Tensor:
        draw = torch.rand(len(probabilities), 1, 1, device=self.device)
        blank = F.pad(torch.zeros_like(probabilities[..., 1:]), (0, 1), value=1)
        wrong = torch.where(draw < self.prior_noise / 2, blank, probabilities.roll(1, 0))
        return torch.where(draw < self.prior_noise, wrong, probabilities)

    def _losses(self, inputs: Sequence[dict[str, Any]]) -> dict[str, Tensor]:
        if isinstance(inputs, CropBatch) and inputs.sharp is not None:
            sharp, batches = inputs.sharp.movedim(3, 1), [inputs.images.movedim(3, 1)]
        else:
            sharp = torch.stack([item["sharp"] for item in inputs])
            batches = [item["image"][None] for item in inputs]
        sharp, size = sharp.to(self.device).float(), (sharp.shape[2], sharp.shape[3])
        low = [bicubic(batch.to(self.device), self.input_size(size)) for batch in batches]
        _, restored, prior = self.run(torch.cat(low), size)

        losses = {"pixel": pixel_loss(restored, sharp / 255, self.pixel_norm)}
        if "gradient" in self.loss_weights:
            losses["gradient"] = gradient_loss(restored, sharp / 255)
        legibility = self.loss_weights.keys() & {"feature", "text"}
        if prior and self._judge and (self.teacher or legibility):
            # All readings follow one curve, so that their steps correspond.
            target = self._judge(sharp, prior.points)
            if self.teacher:
                losses["tp_l1"], losses["tp_kl"] = tp_losses(
                    prior.probabilities, target.probabilities, self.tp_reduction
                )
            if legibility:
                head = self._judge.head
                shown = 255 * learning_brightness_only(restored)
                features = head.encode(self._judge.straighten(shown, prior.points)[0])
                texts = Words.from_targets(inputs)[0].texts.to(self.device)
                losses["feature"] = (
                    F.l1_loss(features, target.features) / target.features.abs().mean()
                )
                known = (texts >= 0).any(1)
                losses["text"] = (
                    head.loss(features[known], texts[known]) if known.any() else 0 * losses["pixel"]
                )
        weights = self.loss_weights
        return {f"loss_{name}": weights[name] * losses[name] for name in losses if name in weights}


def _supply_teacher(model: BCSR, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Start the teacher as the prior generator, where the loaded tensors hold none."""
    student = f"{prefix}prior_generator."
    if model.teacher:
        for name in [name for name in state if name.startswith(student)]:
            state.setdefault(f"{prefix}teacher.{name.removeprefix(student)}", state[name])
