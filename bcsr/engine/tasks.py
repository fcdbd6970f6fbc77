"""What a config's TASK is trained on and measured by."""

import re
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode
from detectron2.evaluation import DatasetEvaluator, DatasetEvaluators

from bcsr.data.mappers import Mapper, ReadingMapper, RestoringMapper, SpottingMapper
from bcsr.data.mappers.canvases import CanvasMapper
from bcsr.data.mappers.stretching import StretchedReadingMapper
from bcsr.data.mappers.windows import WindowMapper
from bcsr.data.synth import read_words
from bcsr.errors import InputError
from bcsr.evaluation import (
    OutsideReaderEvaluator,
    RecognitionEvaluator,
    RestorationEvaluator,
    SpottingEvaluator,
)
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.evaluation.tesseract import Tesseract
from bcsr.structures import Alphabet

_MAPPERS = {"read": ReadingMapper, "restore": RestoringMapper, "spot": SpottingMapper}


def build_mapper(cfg: CfgNode) -> Mapper[Any]:
    if cfg.TASK not in _MAPPERS:
        raise InputError(f"TASK is one of {list(_MAPPERS)}: {cfg.TASK!r}")
    if cfg.TASK == "read" and cfg.MODEL.META_ARCHITECTURE == "TextRecognizer":
        return StretchedReadingMapper(cfg)
    if cfg.TASK == "spot" and cfg.DATALOADER.BATCH_USES > 1 and _only_marks(cfg):
        return WindowMapper(cfg)
    if cfg.TASK == "restore" and cfg.INPUT.CANVASES:
        return CanvasMapper(cfg)
    return _MAPPERS[cfg.TASK](cfg)


def _only_marks(cfg: CfgNode) -> bool:
    """Whether ribbons in windows of one size are all that a spotter learns."""
    ribbons, window = cfg.MODEL.PROPOSAL_HEAD.NAME == "RibbonHead", cfg.INPUT.PHOTO_WINDOW
    return bool(ribbons and cfg.MODEL.RECOGNITION_HEAD.FROZEN_FROM and window and not window % 32)


def build_evaluator(cfg: CfgNode, dataset: str) -> DatasetEvaluator:
    alphabet, test = Alphabet(cfg.MODEL.ALPHABET), cfg.TEST
    if cfg.TASK == "read":
        return RecognitionEvaluator(alphabet)
    if cfg.TASK == "spot":
        results = Path(cfg.OUTPUT_DIR, "inference", re.sub(r"\W", "_", dataset)[-100:] + ".json")
        lexicon = read_words(test.LEXICON) if test.LEXICON else ()
        return SpottingEvaluator(alphabet, test.SPOTTING_RULE, lexicon, results)
    evaluators: list[DatasetEvaluator] = [RestorationEvaluator()]
    if cfg.MODEL.PRIOR.NAME:
        evaluators.append(RecognitionEvaluator(alphabet))
    if test.OUTSIDE_READER == "rapidocr":
        evaluators.append(OutsideReaderEvaluator(RapidOCR().read))
    elif test.OUTSIDE_READER == "tesseract":
        evaluators.append(OutsideReaderEvaluator(Tesseract().read_all, batched=True))
    elif test.OUTSIDE_READER:
        raise InputError(
            f"TEST.OUTSIDE_READER is rapidocr, tesseract or empty: {test.OUTSIDE_READER!r}"
        )
    return DatasetEvaluators(evaluators)
