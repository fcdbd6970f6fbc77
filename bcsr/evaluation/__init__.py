"""detectron2 `DatasetEvaluator`s. Each gives `{task: {metric: value}}` with a sample count."""

from .recognition import RecognitionEvaluator
from .restoration import OutsideReaderEvaluator, RestorationEvaluator
from .spotting import SpottingEvaluator

__all__ = [
    "OutsideReaderEvaluator",
    "RecognitionEvaluator",
    "RestorationEvaluator",
    "SpottingEvaluator",
]
