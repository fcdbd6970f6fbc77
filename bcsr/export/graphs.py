"""The models' own parts, joined into modules that take and return plain tensors.

Sizes that follow the text stay in 0-d tensors, since tracing would fix a Python number.

Shapes: N images of H x W pixels, K words, T steps along each, A classes.
"""

import json
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from bcsr.curves.ribbons import INSET
from bcsr.errors import WeightsError
from bcsr.layers.blocks import bicubic
from bcsr.modeling import BCSR, BezierSpotter, Words
from bcsr.modeling.canvas import canvas_sizes
from bcsr.modeling.priors import SpotterPrior
from bcsr.modeling.proposal_heads.ribbon import RibbonHead
from bcsr.modeling.recognition_heads.base import CTCHead
from bcsr.modeling.words import Features
from bcsr.structures import Beziers

Axes = dict[str, dict[int, str]]
_IMAGES: Axes = {"images": {0: "N", 1: "H", 2: "W"}}


class Graph(nn.Module, ABC):
    """What one ONNX file computes. Its first input is (N, H, W, 3) uint8 RGB images.

    Attributes:
        inputs, outputs: the tensors' names in order, each with its dynamic axes.
    """

    inputs: ClassVar[Axes] = _IMAGES
    outputs: ClassVar[Axes]

    @abstractmethod
    def metadata(self) -> dict[str, str]:
        """What a program needs to interpret the outputs."""

    def example(self, images: Tensor) -> tuple[Tensor, ...]:
        """Valid inputs that go with (N, H, W, 3) images."""
        return (images,)


class ReaderGraph(Graph):
    """Finds the curves of each crop's one word or line, and reads along them."""

    outputs: ClassVar[Axes] = {"curves": {0: "N"}, "probabilities": {0: "N", 1: "T"}}

    def __init__(self, reader: Any) -> None:
        super().__init__()
        _require_reading(reader)
        _require_crops(reader)
        self.reader = reader

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, 8, 2) curves and (N, T, A) probabilities."""
        features = self.reader.extract_stacked(_planes(images))
        words = self.reader.proposal_head.propose(features)
        return words.points, _read(self.reader, features, words)

    def metadata(self) -> dict[str, str]:
        return {"alphabet": self.reader.alphabet.characters}


class RibbonGraph(Graph):
    """Marks the ribbons of a photo's words, on a map of h x w cells."""

    outputs: ClassVar[Axes] = {name: {0: "N", 1: "h", 2: "w"} for name in ("scores", "shapes")}

    def __init__(self, spotter: BezierSpotter) -> None:
        super().__init__()
        _require(spotter.proposal_head, RibbonHead)
        self.spotter: Any = spotter

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, h, w) scores and (N, h, w, 5) shapes."""
        head = self.spotter.proposal_head
        rows, columns = ((size + head.stride - 1) // head.stride for size in images.shape[1:3])
        maps = head.predict(self.spotter.extract_stacked(_planes(images)))[:, :rows, :columns]
        return maps[..., 0].sigmoid(), maps[..., 1:]

    def metadata(self) -> dict[str, str]:
        head = self.spotter.proposal_head
        return {"stride": str(head.stride), "min_score": str(head.min_score), "inset": str(INSET)}


class CurveReaderGraph(Graph):
    """Reads along given curves."""

    inputs: ClassVar[Axes] = _IMAGES | {"curves": {0: "K"}, "owners": {0: "K"}}
    outputs: ClassVar[Axes] = {"probabilities": {0: "K", 1: "T"}}

    def __init__(self, spotter: BezierSpotter) -> None:
        super().__init__()
        _require_reading(spotter)
        self.spotter = spotter

    def forward(self, images: Tensor, curves: Tensor, owners: Tensor) -> tuple[Tensor]:
        """(K, T, A) probabilities along (K, 8, 2) curves, which lie in the (K,) images."""
        features = self.spotter.extract_stacked(_planes(images))
        return (_read(self.spotter, features, Words.unread(owners, curves)),)

    def metadata(self) -> dict[str, str]:
        return {
            "alphabet": self.spotter.alphabet.characters,
            "calibration": json.dumps(list(self.spotter.calibration)),
            "min_score": str(self.spotter.min_score),
        }

    def example(self, images: Tensor) -> tuple[Tensor, ...]:
        count, height, width, _ = images.shape
        boxes = torch.tensor([[1, 1, width - 1, height - 1]] * (count + 1))
        return images, Beziers.from_boxes(boxes).tensor, torch.arange(count + 1) % count


class RestorerGraph(Graph):
    """Restores upright crops, along the curves that the reader finds in them."""

    inputs: ClassVar[Axes] = _IMAGES | {"confidences": {0: "N"}, "scale": {}}
    outputs: ClassVar[Axes] = {"restored": {0: "N", 1: "scale_H", 2: "scale_W"}}

    def __init__(self, restorer: BCSR, reader: Any) -> None:
        super().__init__()
        _require_crops(reader)
        if restorer.prior_generator:
            _require(restorer.prior_generator, SpotterPrior)
            _require_reading(restorer.prior_generator.reader)
        self.restorer, self.reader = restorer, reader

    def forward(self, images: Tensor, confidences: Tensor, scale: Tensor) -> tuple[Tensor]:
        """(N, scale * H, scale * W, 3) uint8, given the (N,) confidences of their readings."""
        crops = _planes(images)
        features = self.reader.extract_stacked(crops)
        words = self.reader.proposal_head.propose(features)
        shared = self.restorer.is_guided_by(self.reader)
        beziers, steps = words.beziers, _read(self.reader, features, words) if shared else None
        columns, rows = features.sizes.unbind(1)
        canvas = canvas_sizes(rows, columns, beziers.sizes()[0]).amax(0)
        points = beziers.tensor * (canvas.flip(0) / features.sizes)[:, None]
        size: Any = canvas[0], canvas[1]
        low = bicubic(crops, self.restorer.input_size(size))
        enlarged, sharpened, _ = self.restorer.run(low, size, points, steps)
        restored = self.restorer.add_change(crops, 255 * sharpened - enlarged, confidences, scale)
        return (restored.permute(0, 2, 3, 1),)

    def metadata(self) -> dict[str, str]:
        return {"strength": json.dumps(self.restorer.strength)}

    def example(self, images: Tensor) -> tuple[Tensor, ...]:
        return images, torch.linspace(0, 1, len(images)), torch.tensor(len(images))


def _planes(images: Tensor) -> Tensor:
    """(N, H, W, 3) uint8 -> (N, 3, H, W) float32."""
    return images.permute(0, 3, 1, 2).float()


def _read(model: BezierSpotter, features: Features, words: Words) -> Tensor:
    """(K, T, A) probabilities, from strips as wide as the longest word needs."""
    width = model.pooler.widths(words.beziers.aspect_ratios()).max()
    return model.recognition_head(model.pooler(features, words, width)).softmax(2)


def _require(part: nn.Module, kind: type) -> None:
    if not isinstance(part, kind):
        raise WeightsError(f"it has a {type(part).__name__} where export needs a {kind.__name__}")


def _require_crops(reader: Any) -> None:
    _require(reader, BezierSpotter)
    if reader.proposal_head.searches:
        raise WeightsError(f"it finds a crop's text with a {type(reader.proposal_head).__name__}")


def _require_reading(model: Any) -> None:
    _require(model, BezierSpotter)
    _require(model.recognition_head, CTCHead)
    if len(model.pooler.strides) > 1:
        raise WeightsError("it pools from several maps, and export needs one")
