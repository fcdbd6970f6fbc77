"""Evaluates a model through the pipeline, so that it is judged by what its users will get."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.structures import Instances
from torch import nn

from bcsr.inference import Model
from bcsr.modeling import BCSR, networks_of
from bcsr.modeling.networks import parts_of
from bcsr.structures import Beziers


def as_users_get_it(model: nn.Module) -> nn.Module:
    """A model that reads by the pipeline's networks, within it. Any other stays as it is."""
    return Pipelined(model) if "recognise" in (parts_of(model) or {}) else model


class Pipelined(nn.Module):
    """Takes a model's test inputs and gives its outputs, but from `bcsr.inference.Model`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self._restores = model, isinstance(model, BCSR)
        self._alphabet = (model.prior_generator.reader if self._restores else model).alphabet
        networks = networks_of(model)
        self._crops = "mark" not in networks
        self._pipeline = Model([networks], str(model.device), threads=1)
        self.training = model.training

    def forward(self, inputs: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        images = [item["image"].permute(1, 2, 0).byte().cpu().numpy() for item in inputs]
        results = (
            self._pipeline.restore(images, self._crops, inputs[0].get("scale", 2))
            if self._restores
            else self._pipeline.read(images, self._crops)
        )
        outputs = []
        for item, result in zip(inputs, results, strict=True):
            height, width = item.get("height", result.height), item.get("width", result.width)
            beziers = Beziers(np.array([word.bezier for word in result.words]))
            instances = Instances(
                (height, width),
                pred_beziers=beziers.scaled(width / result.width, height / result.height),
                pred_texts=self._alphabet.encode([word.text for word in result.words]),
                scores=torch.tensor([word.confidence for word in result.words]),
            )
            outputs.append({"instances": instances})
            if self._restores:
                outputs[-1]["restored"] = torch.from_numpy(result.image).permute(2, 0, 1)
        return outputs
