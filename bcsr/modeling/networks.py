"""The torch engine: a model's parts as the networks that the pipeline calls.

The same modules are exported as a model file's graphs. `bcsr.networks` gives their shapes.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bcsr.layers.blocks import bicubic
from bcsr.networks import Network, Networks, Spotted
from bcsr.networks.base import THUMBNAIL

from .meta_arch.bcsr import BCSR
from .meta_arch.spotter import BezierSpotter
from .priors import SpotterPrior
from .proposal_heads.crop import CropBezierHead
from .proposal_heads.ribbon import RibbonHead
from .recognition_heads import CTCHead

Shape = tuple[int | str, ...]
_GPU_COLUMNS = 32_768  # Of the strips in one batch.


class Part(nn.Module):
    """One network: arrays in and out, around modules of a model.

    Attributes:
        inputs: the name and shape of each. A letter is an axis of any size.
        output: the name of the result.
    """

    inputs: dict[str, Shape]
    output: str
    settings: dict[str, Any]

    def sizes(self, count: int) -> dict[str, int]:
        """Valid sizes of the lettered axes, which differ for each `count` from 2 up."""
        return {"N": count, "H": 32 * count, "W": 32 * (count + 3), "T": 5 * count + 1}


class Mark(Part):
    output = "marks"
    mean: Tensor
    gain: Tensor

    def __init__(self, spotter: Any) -> None:
        super().__init__()
        self.backbone, self.head = spotter.backbone, spotter.proposal_head
        self.register_buffer("mean", spotter.pixel_mean, False)
        self.register_buffer("gain", 1 / spotter.pixel_std, False)
        self.inputs = {"images": ("N", "H", "W", 3)}
        self.settings = {
            "maps": self.head.maps,
            "stride": self.head.stride,
            "multiple": max(self.backbone.size_divisibility, self.head.stride),
            "min_score": self.head.min_score,
            "word_calibration": list(spotter.confidence["WORD"]),
            "line_calibration": list(spotter.confidence["LINE"]),
        }

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.backbone((_planes(images) - self.mean) * self.gain)[self.head.name])


class Locate(Part):
    output = "shifts"

    def __init__(self, reader: Any) -> None:
        super().__init__()
        self.head = reader.proposal_head
        self.inputs, self.settings = {"thumbnails": ("N", *THUMBNAIL, 3)}, {}

    def forward(self, thumbnails: Tensor) -> Tensor:
        return self.head.regress(_centred(thumbnails))


class Recognise(Part):
    output = "probabilities"

    def __init__(self, reader: Any) -> None:
        super().__init__()
        self.head, pooler = reader.recognition_head, reader.pooler
        self.inputs = {"strips": ("N", pooler.output_shape.height, "W", 3)}
        self.settings = {
            "characters": reader.alphabet.characters,
            "height": pooler.output_shape.height,
            "base_width": pooler.base_width,
            "width_per_aspect": pooler.width_per_aspect,
            "retry_below": reader.retry_below,
            "dictionary": reader.dictionary,
            "calibration": list(reader.confidence["READING"]),
        }

    def forward(self, strips: Tensor) -> Tensor:
        return self.head(_centred(strips)).softmax(2)


class Restore(Part):
    """An SR network, told the pipeline's reading if it takes one."""

    output = "changes"

    def __init__(self, restorer: Any) -> None:
        super().__init__()
        self.sr_network, self.tp_transformer = restorer.sr_network, restorer.tp_transformer
        characters = restorer.prior_generator.characters if self.tp_transformer else ""
        self.inputs = {"images": ("N", "H", "W", 3)}
        if characters:
            self.inputs["priors"] = "N", "T", len(characters) + 1
            if self.tp_transformer.placement == "curve":
                self.inputs["places"] = "N", "h", "w", 2
        self.settings = _restoring_settings(restorer) | {"characters": characters}

    def sizes(self, count: int) -> dict[str, int]:
        rows, columns, cell = 16 * count, 16 * (count + 3), self.sr_network.cell
        cells = {"h": rows, "w": columns, "H": cell * rows, "W": cell * columns}
        return super().sizes(count) | cells

    def forward(
        self, images: Tensor, priors: Tensor | None = None, places: Tensor | None = None
    ) -> Tensor:
        low, scale = _planes(images) / 255, self.sr_network.scale
        height, width = scale * images.shape[1], scale * images.shape[2]
        guidance = None
        if "places" in self.inputs:
            guidance = self.tp_transformer.at(priors, places)
        elif priors is not None:
            cell = self.sr_network.cell
            guidance = self.tp_transformer(priors, None, (height // cell, width // cell))
        enlarged = low if scale == 1 else bicubic(low, (height, width)).clamp(0, 1)
        return (255 * (self.sr_network(low, guidance) - enlarged)).permute(0, 2, 3, 1)


def _restoring_settings(model: BCSR) -> dict[str, Any]:
    sizes = {"scale": model.sr_network.scale, "cell": model.sr_network.cell}
    return {"characters": "", "strength": list(model.strength)} | sizes


def parts_of(model: Any) -> dict[str, Part] | None:
    """A model's networks by name, or None if it does not divide into them."""
    if isinstance(model, BCSR):
        generator = model.prior_generator
        if generator and not _works_as(generator, SpotterPrior, "forward", "straighten"):
            return None
        reading = parts_of(generator.reader) if generator else {}
        if reading is None or "mark" in reading or not _works_as(model, BCSR, "run"):
            return None
        # The pipeline places a prior along the text only at half the size of the images.
        restore = Restore(model)
        divides = model.sr_network.scale == 1 or "places" not in restore.inputs
        return {**reading, "restore": restore} if divides else None
    if not (
        _works_as(model, BezierSpotter, "find", "read", "extract_padded")
        and _works_as(model.recognition_head, CTCHead, "read", "decode")
        and model.pooler.averages_pixels
    ):
        return None
    if _works_as(model.proposal_head, RibbonHead, "propose"):
        return {"mark": Mark(model), "recognise": Recognise(model)}
    if _works_as(model.proposal_head, CropBezierHead, "propose"):
        return {"locate": Locate(model), "recognise": Recognise(model)}
    return None


def _works_as(module: nn.Module, base: type, *methods: str) -> bool:
    """Whether a module keeps these methods of `base`. The pipeline does their work in numpy."""
    return isinstance(module, base) and all(
        getattr(type(module), name) is getattr(base, name) for name in methods
    )


def networks_of(model: Any) -> Networks:
    """The networks of a model in evaluation mode, which run on its device."""
    if (parts := parts_of(model)) is not None:
        batching = {} if model.device.type == "cpu" else {"batch_columns": _GPU_COLUMNS}
        return {
            name: Network(partial(run_part, part, model.device), part.settings | batching)
            for name, part in parts.items()
        }
    if isinstance(model, BCSR):
        reading = networks_of(model.prior_generator.reader) if model.prior_generator else {}
        whole = partial(run_part, partial(_restore_unaided, model), model.device)
        return {**reading, "restore": Network(whole, _restoring_settings(model))}
    searches = isinstance(model, BezierSpotter) and model.proposal_head.searches
    settings = {"characters": model.alphabet.characters, "searches": searches}
    return {"forward": Network(partial(_forward, model), settings)}


@torch.no_grad()
def run_part(part: Any, device: torch.device | str, *arrays: np.ndarray) -> np.ndarray:
    return part(*(torch.tensor(array, device=device) for array in arrays)).cpu().numpy()


@torch.no_grad()
def _forward(model: nn.Module, images: Sequence[np.ndarray]) -> list[list[Spotted]]:
    outputs = model([{"image": torch.tensor(image).permute(2, 0, 1)} for image in images])
    return [
        [
            Spotted(bezier, [c for c in classes if c >= 0], score)
            for bezier, classes, score in zip(
                found.pred_beziers.tensor.numpy(),
                found.pred_texts.tolist(),
                found.scores.tolist(),
                strict=True,
            )
        ]
        for found in (output["instances"].to("cpu") for output in outputs)
    ]


def _restore_unaided(model: BCSR, images: Tensor) -> Tensor:
    """As `Restore`, for a model that reads the images for itself, and may enlarge them."""
    low, scale = _planes(images), model.sr_network.scale
    size = scale * images.shape[1], scale * images.shape[2]
    return (255 * model.run(low, size)[0] - bicubic(low, size).clamp(0, 255)).permute(0, 2, 3, 1)


def _planes(images: Tensor) -> Tensor:
    """(N, H, W, 3) uint8 -> (N, 3, H, W) float32."""
    return images.permute(0, 3, 1, 2).float()


def _centred(images: Tensor) -> Tensor:
    """The same, less each image's mean colour and over 255, as a spotter's "pixels" are."""
    planes = _planes(images) / 255
    return planes - planes.mean((2, 3), keepdim=True)
