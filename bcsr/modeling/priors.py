"""Prior generators: readers that tell the SR network what the text probably says.

Shapes: N images, T steps along the text, P prior classes.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from bcsr.networks.canvas import CELLS
from bcsr.structures import Alphabet, Beziers
from bcsr.structures.alphabet import PADDING

from .meta_arch.recognizer import TextRecognizer
from .meta_arch.spotter import BezierSpotter
from .recognition_heads import RecognitionHead
from .recognition_heads.base import ctc_loss
from .registry import PRIOR_GENERATOR_REGISTRY
from .words import Words


class Prior(NamedTuple):
    """What a reader makes of each of N crops.

    Attributes:
        probabilities: (N, T, P), f_TP of Eq. 2.
        points: (N, 8, 2), the curves that the T steps run along.
        features: the recognition head's encoding of the text.
    """

    probabilities: Tensor
    points: Tensor
    features: Tensor


class PriorGenerator(nn.Module, ABC):
    """Wraps a reader and folds its classes into those of the prior.

    Args:
        reader: a meta-architecture with an `alphabet` and a `recognition_head`.
        characters: the prior's classes, which a blank follows.
        text_height: the usual one in its images, in pixels.
    """

    folding: Tensor

    @configurable
    def __init__(self, *, reader: Any, characters: str, text_height: float = 32) -> None:
        super().__init__()
        self.characters, self.text_height = characters, text_height
        self.reader = reader
        alphabet: Alphabet = reader.alphabet
        self.register_buffer(
            "folding", torch.from_numpy(alphabet.merging(self.characters)).to(reader.device), False
        )

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        prior = cfg.MODEL.PRIOR
        return {
            "reader": cls.build_reader(cfg),
            "characters": prior.CHARACTERS,
            "text_height": CELLS * cfg.MODEL.SR.CELL * (0.85 if prior.GIVEN_CURVES else 1),
        }

    @staticmethod
    @abstractmethod
    def build_reader(cfg: CfgNode) -> nn.Module:
        """The untrained reader that `cfg` describes."""

    @abstractmethod
    def straighten(self, images: Tensor, points: Tensor | None) -> tuple[Tensor, Tensor]:
        """The recognition head's input for each image, and the (N, 8, 2) curves it lies along."""

    @property
    def head(self) -> RecognitionHead:
        return self.reader.recognition_head

    def forward(self, images: Tensor, points: Tensor | None = None) -> Prior:
        """Read (N, 3, H, W) crops from 0 to 255, along given (N, 8, 2) curves or found ones."""
        strips, points = self.straighten(images, points)
        features = self.head.encode(strips)
        probabilities = self.head.classify(features).float().softmax(2) @ self.folding
        return Prior(probabilities, points, features)

    def given(self, probabilities: Tensor, texts: Tensor) -> tuple[Tensor, Tensor]:
        """What a CTC head's (N, T, P) probabilities become, once its (N, L) texts are known.

        Returns:
            The posterior at each step, and the (N,) probability that each text had.
        """
        classes = self.folding.argmax(1)[texts].masked_fill(texts == PADDING, PADDING)
        with torch.enable_grad():
            logits = (probabilities.detach().float() + 1e-7).log().requires_grad_()
            losses = ctc_loss(logits, classes)
            (excess,) = torch.autograd.grad(losses.sum(), logits)
        return (logits.detach().softmax(2) - excess).clamp(0, 1), (-losses.detach()).exp()


@PRIOR_GENERATOR_REGISTRY.register()
class SpotterPrior(PriorGenerator):
    """The paper's TPG: reads along the Bezier curves of each crop's main text."""

    build_reader = staticmethod(BezierSpotter)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.reader.proposal_head.requires_grad_(False)  # Tuning teaches the reading alone.

    def train(self, mode: bool = True) -> "SpotterPrior":
        super().train(mode)
        self.reader.proposal_head.eval()
        return self

    def straighten(self, images: Tensor, points: Tensor | None) -> tuple[Tensor, Tensor]:
        features = self.reader.extract_stacked(images)
        if points is None:
            with torch.no_grad():
                points = self.reader.proposal_head.propose(features).main(features.sizes).points
        words = Words.unread(torch.arange(images.shape[0], device=images.device), points)
        # The width follows the images, not the curves, so no crop's prior depends on another's.
        width = int(self.reader.pooler.widths(torch.tensor([images.shape[3] / self.text_height])))
        return self.reader.pooler(features, words, width), points


@PRIOR_GENERATOR_REGISTRY.register()
class RecognizerPrior(PriorGenerator):
    """Reads each crop whole with a `TextRecognizer`, such as a CRNN."""

    build_reader = staticmethod(TextRecognizer)

    def straighten(self, images: Tensor, points: Tensor | None) -> tuple[Tensor, Tensor]:
        count, _, height, width = images.shape
        whole = Beziers.from_boxes(images.new_tensor([[0, 0, width, height]] * count))
        return self.reader.extract(images.unbind()), whole.tensor
