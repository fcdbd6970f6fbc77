"""Scores a model on held-out records through the pipeline, as its users would get it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from detectron2.config import CfgNode
from detectron2.evaluation import inference_context

from bcsr.data import Record
from bcsr.data.mappers import RestoringMapper
from bcsr.data.records import load_image
from bcsr.evaluation.base import as_columns
from bcsr.evaluation.recognition import score_text, summarise_texts
from bcsr.evaluation.restoration import image_psnr
from bcsr.evaluation.rules import Reading
from bcsr.evaluation.spotting import score_photo, summarise_photos
from bcsr.inference import Model
from bcsr.modeling import networks_of

from .verdict import Scores


def measure(cfg: CfgNode, model: Any, records: Sequence[Record], dictionary: bool = True) -> Scores:
    """The figures of the config's TASK."""
    with inference_context(model):
        pipeline = Model([networks_of(model)], cfg.MODEL.DEVICE, dictionary=dictionary, threads=1)
        if cfg.TASK == "restore":
            return _restoring(pipeline, list(map(RestoringMapper(cfg), records)))
        return (_reading if cfg.TASK == "read" else _spotting)(pipeline, records)


def _reading(model: Model, records: Sequence[Record]) -> Scores:
    each = zip(model.read(map(load_image, records), crops=True), records, strict=True)
    columns = as_columns([score_text(x.text, r["annotations"][0]["text"]) for x, r in each])
    figures = summarise_texts(columns)
    return Scores({name: figures[name] for name in ("exact", "CER")}, -columns["errors"])


def _restoring(model: Model, pairs: Sequence[dict[str, Any]]) -> Scores:
    poor, sharp = ([x[key].permute(1, 2, 0).numpy() for x in pairs] for key in ("image", "sharp"))
    each = zip(model.restore(poor, crops=True, scale=2), sharp, strict=True)
    merits = np.array([image_psnr(np.asarray(result.image), truth) for result, truth in each])
    return Scores({"PSNR": float(merits.mean())}, merits)


def _spotting(model: Model, records: Sequence[Record]) -> Scores:
    rows = []
    for record, result in zip(records, model.read(map(load_image, records)), strict=True):
        reading = Reading.of(result)
        found = [line for line, _ in reading.lines] if record.get("lines") else reading.words
        rows.append(score_photo(record["annotations"], found, "exact"))
    figures = summarise_photos(columns := as_columns(rows))
    tasks = ["detection", "text"] if figures["words"] else ["detection"]
    # The truths are the same for every model, so this falls with each miss and each false word.
    merits = np.sum([2 * columns[f"{x}_hits"] - columns[f"{x}_predictions"] for x in tasks], 0)
    return Scores({f"{task} F": figures[f"{task}_F"] for task in tasks}, merits)
