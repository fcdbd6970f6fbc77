"""Fits the keys of MODEL.CONFIDENCE on labelled images, and puts them into model files."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from bcsr.data import Record
from bcsr.data.records import load_image
from bcsr.inference import Model
from bcsr.inference.calibration import calibrated, fit_calibration
from bcsr.inference.pipeline import Frame, Pipeline
from bcsr.inference.words import Cut
from bcsr.networks import Network
from bcsr.networks.model_file import ModelFile
from bcsr.text.equality import Form

from .confidence import Judged, judge
from .rules import Reading

# The network whose settings repeat each key, and the key's name there.
_SETTINGS = {
    "READING": ("recognise", "calibration"),
    "WORD": ("mark", "word_calibration"),
    "LINE": ("mark", "line_calibration"),
}
_ENOUGH = 50

Labelled = Iterable[tuple[Record, Form]]
"""Records, each with the form in which its texts must be right."""


class Fit(NamedTuple):
    """The weights of one key, and the texts that they were fitted on, with their new confidence."""

    weights: list[float]
    judged: list[Judged]


def fit_crops(model: Model, crops: Labelled) -> dict[str, Fit]:
    """READING, or nothing if there are too few crops."""
    crops, raw = list(crops), _with_reading(model, [])
    results = raw.read((load_image(record) for record, _ in crops), crops=True)
    judged = [
        item
        for (record, form), result in zip(crops, results, strict=True)
        for item in judge(record, Reading.of(result), form)["crop"]
    ]
    return _fit(model, "READING", judged, [(item.confidence,) for item in judged])


def fit_pages(
    model: Model, pages: Labelled, reading: Sequence[float] | None = None
) -> dict[str, Fit]:
    """WORD and LINE, each if there are enough of them.

    Args:
        reading: new weights for READING, on whose result these build.
    """
    reading = _weights(model, "READING") if reading is None else reading
    plain = _with_reading(model, reading).pipeline()
    pipeline = _Recording(**{key.name: getattr(plain, key.name) for key in fields(plain)})
    read = []
    for record, form in pages:
        image = load_image(record)
        result = pipeline.page(image, Frame((image.shape[1], image.shape[0])))
        read.append((record, Reading.of(result), form))

    inputs = {key: (calibrated(reading, p), score) for key, (p, score) in pipeline.scores.items()}
    words = [item for page in read for item in judge(*page)["word"]]
    if not (fits := _fit(model, "WORD", words, [inputs[word.confidence] for word in words])):
        return {}
    lines = []
    for record, found, form in read:
        chances = [calibrated(fits["WORD"].weights, *inputs[word.score]) for word in found.words]
        products = [
            (line._replace(score=math.prod(chances[i] for i in own)), own)
            for line, own in found.lines
        ]
        lines += judge(record, found._replace(lines=products), form)["line"]
    return fits | _fit(model, "LINE", lines, [(line.confidence,) for line in lines])


def store(file: ModelFile, fits: Mapping[str, Fit]) -> None:
    """Set the weights in a file's config, and in those of its networks that use them."""
    for key, (weights, _) in fits.items():
        network, setting = _SETTINGS[key]
        file.config.setdefault("CONFIDENCE", {})[key] = weights
        if network in file.networks:
            file.networks[network]["settings"][setting] = weights


@dataclass(frozen=True)
class _Recording(Pipeline):
    """Keeps the reader's probability and the finder's score behind each word's confidence."""

    scores: dict[float, tuple[float, float]] = field(default_factory=dict)

    def confidence(self, word: Cut) -> float:
        self.scores[confidence := super().confidence(word)] = word.probability, word.score
        return confidence


def _fit(
    model: Model, key: str, judged: Sequence[Judged], inputs: Sequence[tuple[float, ...]]
) -> dict[str, Fit]:
    if len(judged) < _ENOUGH:
        return {}
    right = np.array([item.right for item in judged], float)
    weights = fit_calibration(np.array(inputs), right, _weights(model, key))
    each = zip(judged, inputs, strict=True)
    return {key: Fit(weights, [x._replace(confidence=calibrated(weights, *s)) for x, s in each])}


def _weights(model: Model, key: str) -> Sequence[float]:
    network, setting = _SETTINGS[key]
    return list(model.library[network].settings[setting])


def _with_reading(model: Model, weights: Sequence[float]) -> Model:
    library, (name, setting) = model.library, _SETTINGS["READING"]
    networks = {own: library[own] for own in (name, "locate", "mark")}
    networks[name] = Network(library[name].run, {**library[name].settings, setting: weights})
    return Model([networks], library.device, threads=library.threads)
