"""What the mappers share."""

from abc import ABC, abstractmethod
from random import Random
from typing import Any

import numpy as np
import torch
from detectron2.structures import Instances
from torch import Tensor

from bcsr.structures import Alphabet, Beziers
from bcsr.structures.beziers import UNIT_RECTANGLE

from ..crops import TEST_CONTEXT, TRAINING_CONTEXT, as_crops
from ..geometry import Crop
from ..records import Record

Input = dict[str, Any]


class Mapper[Sample](ABC):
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

    @abstractmethod
    def batch(self, samples: list[Sample], rng: Random) -> list[Input]:
        """A model's training inputs."""

    @abstractmethod
    def __call__(self, record: Record) -> Input:
        """A model's test input, with the truth that evaluators need."""


class CropMapper(Mapper[Crop]):
    """A mapper of word crops. Given photos, it cuts their words out."""

    alphabet: Alphabet

    def select(self, records: list[Record], training: bool) -> list[Record]:
        return list(as_crops(records, TRAINING_CONTEXT if training else TEST_CONTEXT))

    def aspect_ratio(self, sample: Crop) -> float:
        height, length = sample.text_size
        return length / height

    def to_input(self, crop: Crop) -> Input:
        height, width = crop.image.shape[:2]
        bezier = UNIT_RECTANGLE * (width, height) if crop.bezier is None else crop.bezier
        instances = Instances(
            (height, width),
            gt_beziers=Beziers(bezier[None]),
            gt_has_curves=torch.tensor([crop.bezier is not None]),
            gt_texts=self.alphabet.encode([crop.text]),
        )
        item = {"image": to_tensor(crop.image), "text": crop.text, "instances": instances}
        return item if crop.sharp is None else {**item, "sharp": to_tensor(crop.sharp)}


def to_tensor(image: np.ndarray) -> Tensor:
    """(h, w, 3) -> (3, h, w), sharing memory where the array allows it."""
    return torch.from_numpy(np.require(image, requirements=["C", "W"])).permute(2, 0, 1)
