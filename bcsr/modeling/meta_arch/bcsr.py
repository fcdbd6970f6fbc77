"""Super-resolution guided by a text prior."""

import copy
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import Tensor, nn

from bcsr.errors import InputError
from bcsr.layers.blocks import bicubic, moments
from bcsr.networks.canvas import canvas_size
from bcsr.structures import Beziers
from bcsr.structures.batches import CropBatch

from ..losses import gradient_loss, learning_brightness_only, pixel_loss, tp_losses
from ..priors import Prior, PriorGenerator
from ..recognition_heads import CTCHead
from ..recognition_heads.base import ctc_loss
from ..registry import PRIOR_GENERATOR_REGISTRY, SR_NETWORK_REGISTRY
from ..sr_networks import SRNetwork
from ..tp_transformer import TPTransformer
from ..weights import load_weights
from ..words import Words

_BATCH_PIXELS = 16 * 32 * 128
_GRAIN = 0.4  # The most noise through which the frozen reader judges, as a share of the contrast.


@META_ARCH_REGISTRY.register()
class BCSR(nn.Module):
    """A prior generator reads the crop; the TP transformer hands the reading to an SR network.

    Args:
        prior_generator, tp_transformer: both None for super-resolution with no prior.
        tune_prior: train the prior generator too, against a frozen copy that sees the sharp image.
        prior_noise: the share of training crops that get a blank prior or another crop's, so that
            the network trusts a prior only as far as the pixels agree.
        prior_truth: the share whose prior is moved towards the true text, most of them all the
            way. The network so learns to draw a certain character even where the pixels are poor.
        given_curves: in training, read along a sample's own curves where it has any.
        loss_weights: of "pixel" (Eq. 8), "gradient", "tp_l1" and "tp_kl" (alpha and beta of
            Eq. 10), and of the frozen reader's "feature" and "text" losses on the restored image.
        strength: how much of the network's change the pipeline applies at a doubtful character,
            and at a certain one. Where the reading may be wrong, so may the drawn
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
        prior_truth: float = 0,
        given_curves: bool = False,
    ) -> None:
        super().__init__()
        self.prior_generator = prior_generator
        self.tp_transformer = tp_transformer
        self.sr_network = sr_network
        self.teacher = copy.deepcopy(prior_generator) if tune_prior else None
        if self._judge:
            self._judge.requires_grad_(False)
        self.prior_noise, self.prior_truth = prior_noise, prior_truth
        self.given_curves = given_curves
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
        if generator and prior.TRUTH and not isinstance(generator.head, CTCHead):
            raise InputError("MODEL.PRIOR.TRUTH needs a reader with a CTC head: set it to 0")
        return {
            "prior_generator": generator,
            "tp_transformer": TPTransformer(cfg) if generator else None,
            "sr_network": SR_NETWORK_REGISTRY.get(sr.NAME)(cfg),
            "tune_prior": prior.TUNE,
            "prior_noise": prior.NOISE,
            "prior_truth": prior.TRUTH,
            "given_curves": prior.GIVEN_CURVES,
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
        outputs = [{"restored": image} for image in self._restore(inputs)]
        if self.prior_generator:
            for output, read in zip(outputs, self.prior_generator.reader(inputs), strict=True):
                output.update(read)
        return outputs

    def _restore(self, inputs: Sequence[dict[str, Any]]) -> list[Tensor]:
        """The network works on crops of a set height, and its change is added to an enlargement."""
        images = [item["image"].to(self.device) for item in inputs]
        groups = defaultdict(list)
        for index, (_, rows, columns) in enumerate(image.shape for image in images):
            groups[canvas_size(rows, columns, rows, self.sr_network.cell)].append(index)
        restored = {}
        for size, members in groups.items():
            for batch in torch.tensor(members).split(max(_BATCH_PIXELS // math.prod(size), 1)):
                low = torch.stack([bicubic(images[i], self.input_size(size)) for i in batch])
                changes = 255 * self.run(low, size)[0] - bicubic(low, size)
                for i, change in zip(batch.tolist(), changes, strict=True):
                    height, width = (inputs[i].get("scale", 2) * s for s in images[i].shape[1:])
                    enlarged = bicubic(images[i], (height, width)) + bicubic(
                        change, (height, width)
                    )
                    restored[i] = enlarged.round_().clamp_(0, 255).byte()
        return [restored[index] for index in range(len(images))]

    def visualise(self, inputs: Sequence[dict[str, Any]]) -> list[list[Tensor]]:
        """For each training input: the crop, its restoration and the target."""
        pairs = zip(inputs, self(inputs), strict=True)
        return [[item["image"], output["restored"], item["sharp"]] for item, output in pairs]

    def input_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return size[0] // self.sr_network.scale, size[1] // self.sr_network.scale

    def run(self, low: Tensor, size: tuple[int, int]) -> tuple[Tensor, Prior | None]:
        """Read the SR network's (N, 3, h, w) input, from 0 to 255, and restore it.

        Returns:
            (N, 3, *size) restorations from 0 to 1, and the prior.
        """
        prior = self.prior_generator(bicubic(low, size)) if self.prior_generator else None
        return self._guided(low, size, prior), prior

    def _guided(self, low: Tensor, size: tuple[int, int], prior: Prior | None) -> Tensor:
        guidance, cell = None, self.sr_network.cell
        if prior and self.tp_transformer:
            guidance = self.tp_transformer(
                self._corrupt(prior.probabilities) if self.training else prior.probabilities,
                Beziers(prior.points / cell),
                (size[0] // cell, size[1] // cell),
            )
        low = low.contiguous(memory_format=torch.channels_last)
        return self.sr_network(low / 255, guidance).float()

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
        truth, prior, known = Words.from_targets(inputs)[0].to(self.device), None, None
        if generator := self.prior_generator:
            prior = self._read(generator, bicubic(torch.cat(low), size), truth)
        guide = prior
        if generator and prior and self.prior_truth:
            guide, known = self._towards_truth(generator, prior, truth.texts)
        restored = self._guided(torch.cat(low), size, guide)

        losses = {"pixel": pixel_loss(restored, sharp / 255, self.pixel_norm)}
        if "gradient" in self.loss_weights:
            losses["gradient"] = gradient_loss(restored, sharp / 255)
        # All readings follow one curve, so that their steps correspond.
        if prior and self.teacher:
            target = self.teacher(sharp, prior.points).probabilities
            losses["tp_l1"], losses["tp_kl"] = tp_losses(
                prior.probabilities, target, self.tp_reduction
            )
        if prior and self.loss_weights.keys() & {"feature", "text"}:
            losses |= self._legibility(restored, sharp, truth.replace(points=prior.points), known)
        weights = self.loss_weights
        return {f"loss_{name}": weights[name] * losses[name] for name in losses if name in weights}

    def _read(self, generator: PriorGenerator, images: Tensor, truth: Words) -> Prior:
        if not self.given_curves:
            return generator(images)
        found = generator.straighten(images, None)[1]
        return generator(images, torch.where(truth.scores[:, None, None] > 0, truth.points, found))

    def _towards_truth(
        self, generator: PriorGenerator, prior: Prior, texts: Tensor
    ) -> tuple[Prior, Tensor]:
        """The moved prior, and the (N,) weight that it then gives to each true text."""
        posterior, chances = generator.given(prior.probabilities, texts)
        draw = torch.rand_like(chances)
        shares = (3 * (1 - draw / self.prior_truth)).clamp(0, 1) * (texts >= 0).any(1)
        moved = prior.probabilities.float().lerp(posterior, shares[:, None, None])
        return prior._replace(probabilities=moved), shares + (1 - shares) * chances

    def _legibility(
        self, restored: Tensor, sharp: Tensor, truth: Words, known: Tensor | None
    ) -> dict[str, Tensor]:
        """The frozen reader's losses. It looks through noise, which hides marks that are faint.

        Args:
            known: (N,) how far the prior held each text. One that it lacked would be invented.
        """
        judge = self._judge
        assert judge
        level = _GRAIN * moments(sharp)[1] * torch.rand_like(sharp[:, :1, :1, :1])
        grain = level * torch.randn_like(sharp[:, :1])
        target, features = (
            judge.head.encode(judge.straighten(images + grain, truth.points)[0])
            for images in (sharp, 255 * learning_brightness_only(restored))
        )
        losses = {"feature": F.l1_loss(features, target) / target.float().abs().mean()}
        lengths = (truth.texts >= 0).sum(1)
        if "text" in self.loss_weights and isinstance(judge.head, CTCHead):
            each = ctc_loss(judge.head.classify(features), truth.texts) * (lengths > 0)
            each = each if known is None else each * known
            losses["text"] = each.sum() / lengths.sum().clamp(min=1)
        elif "text" in self.loss_weights:
            rows = lengths > 0
            losses["text"] = (
                judge.head.loss(features[rows], truth.texts[rows])
                if rows.any()
                else 0 * losses["feature"]
            )
        return losses


def _supply_teacher(model: BCSR, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Start the teacher as the prior generator, where the loaded tensors hold none."""
    student = f"{prefix}prior_generator."
    if model.teacher:
        for name in [name for name in state if name.startswith(student)]:
            state.setdefault(f"{prefix}teacher.{name.removeprefix(student)}", state[name])
