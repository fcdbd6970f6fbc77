"""What the mappers share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.structures import Alphabet
from bcsr.structures.batches import CropBatch, pad_images

from ..crops import TEST_CONTEXT, TRAINING_CONTEXT, as_crops
from ..geometry import Crop
from ..records import Record

Input = dict[str, Any]
Sample = TypeVar("Sample")


class Mapper(ABC, Generic[Sample]):
    """Prepares the data of one task. Calling it on a record gives a test input."""

    @abstractmethod
    def select(self, records: list[Record], training: bool) -> list[Record]:
        """A dataset's records in the form that this task uses."""

    @abstractmethod
    def augment(self, item: Record | Crop, rng: Random) -> Sample:
        """One random view of a record or of a synthetic crop."""

    @abstractmethod
    def aspect_ratio(self, sample: Sample) -> float:
        """Samples with similar values share a batch."""

    def cost(self, sample: Sample) -> float:
        """The work of training on a sample, in any unit."""
        return 1

    @abstractmethod
    def batch(self, samples: list[Sample], rng: Random) -> Sequence[Input]:
        """A model's training inputs."""

    def vary(self, batch: Any) -> Sequence[Input]:
        """Another view of a batch that is used several times, made by torch on its device."""
        return batch

    @abstractmethod
    def __call__(self, record: Record) -> Input:
        """A model's test input, with the truth that evaluators need."""


class CropMapper(Mapper[Crop]):
    """A mapper of word crops. Given photos, it cuts their words out."""

    alphabet: Alphabet

    def select(self, records: list[Record], training: bool) -> list[Record]:
        return list(
            as_crops(records, TRAINING_CONTEXT if training else TEST_CONTEXT, even=training)
        )

    def aspect_ratio(self, sample: Crop) -> float:
        height, length = sample.text_size
        return length / height

    def collate(self, crops: Sequence[Crop], sharp: Sequence[np.ndarray] = ()) -> CropBatch:
        """The crops as one batch, with (H, W, 3) targets of one size if there are any."""
        images, sizes = pad_images([to_tensor(crop.image) for crop in crops])
        points = [
            UNIT_RECTANGLE * crop.image.shape[1::-1] if crop.bezier is None else crop.bezier
            for crop in crops
        ]
        return CropBatch(
            images,
            sizes,
            torch.from_numpy(np.array(points, np.float32)),
            torch.tensor([crop.bezier is not None for crop in crops]),
            self.alphabet.encode([crop.text for crop in crops]),
            torch.from_numpy(np.stack(sharp)) if sharp else None,
        )


def to_tensor(image: np.ndarray) -> Tensor:
    """(h, w, 3) -> (3, h, w), sharing memory where the array allows it."""
    if min(image.strides) < 0:  # A reversed axis of one pixel counts as contiguous.
        image = image.copy()
    return torch.from_numpy(np.require(image, requirements=["C", "W"])).permute(2, 0, 1)
