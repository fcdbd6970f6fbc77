"""Fine-tunes a trained model on a user's data, behind `bcsr train`."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, TypeVar

from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog
from detectron2.engine import HookBase
from detectron2.evaluation import DatasetEvaluator
from detectron2.utils.events import EventWriter

from bcsr.config import default_config, merge_config, usable_device
from bcsr.data import Record
from bcsr.data.records import is_crop
from bcsr.data.synth import Synthesiser, synthetic_records
from bcsr.errors import InputError
from bcsr.evaluation import SpottingEvaluator
from bcsr.modeling import save_model
from bcsr.modeling.growth import grow_alphabet
from bcsr.modeling.weights import load_state, read_model, task_of
from bcsr.networks.model_file import SHIPPED
from bcsr.structures import Alphabet

from .trainer import Trainer
from .workspace import MODEL, WORDS, publish, workspace

logger = logging.getLogger(__name__)

T = TypeVar("T")
Figures = dict[str, tuple[int, float]]
"""Each held-out set's sample count and figure."""


class _Task(NamedTuple):
    shipped: str
    metric: tuple[str, str]
    replay: str  # Synthetic data mixed in, so that the model keeps what it knew.


_TASKS = {
    "read": _Task("reader", ("recognition", "accuracy"), "synthetic"),
    "restore": _Task("restorer", ("restoration", "PSNR"), "synthetic"),
    "spot": _Task("spotter", ("spotting", "detection_F"), "synthetic_scenes"),
}
_HELD_OUT_SHARE, _MAX_HELD_OUT, _SYNTHETIC_SAMPLES = 0.15, 1000, 500
_KEPT_GAIN = 0.7
_TRAIN, _DATA, _WORDS, _ENGLISH = "your training data", "your data", "your words", "English"


class Row(NamedTuple):
    """One held-out set's figure before and after."""

    data: str
    samples: int
    metric: str
    before: float
    after: float


class Outcome(NamedTuple):
    rows: list[Row]
    improved: bool
    path: Path  # Not the one asked for, if a file appeared there meanwhile.


@dataclass
class FineTuning:
    """One run. Until it ends, its checkpoint is in a folder beside `output`.

    Args:
        records: labelled images, some of which are held out.
        words: a vocabulary to synthesise in `fonts`, some of which is held out.
        characters: letters to add. Those in the records and words are added anyway.
    """

    output: Path
    records: Sequence[Record] = ()
    words: Sequence[str] = ()
    characters: str = ""
    fonts: Sequence[str] = ()
    task: str | None = None
    model: str | None = None
    minutes: float = 10
    device: str | None = None

    def run(self, resume: bool = False) -> Outcome:
        """Train, and save the result or, if it is no better on the held-out data, the start."""
        if not (self.records or self.words or self.characters or self.fonts):
            raise InputError(
                "There is nothing to learn: give labels, --words, --characters or --fonts"
            )
        with workspace(self.output, resume) as folder:
            return self._run(folder, resume)

    def _run(self, folder: Path, resume: bool) -> Outcome:
        cfg, tensors, old = self._config(folder)
        datasets, language = self._datasets(cfg), cfg.MODEL.RECOGNITION_HEAD.DICTIONARY
        for name, records in datasets.items():
            DatasetCatalog.register(name, records.copy)
        try:
            trainer = _QuietTrainer(cfg)
            model = trainer.bare_model
            start = grow_alphabet(tensors, model.state_dict(), old, Alphabet(cfg.MODEL.ALPHABET))
            load_state(model, start, self.model or "The shipped model")
            before = self._figures(cfg, trainer.evaluate())
            trainer.resume_or_load(resume)
            after = self._figures(cfg, trainer.train() or trainer.evaluate())
            if _WORDS in after and not self.records:
                after = self._step_back(trainer, start, before, after)
            if language and cfg.TASK == "read":
                after = self._try_without_dictionary(trainer, after)
        finally:
            for name in datasets:
                DatasetCatalog.remove(name)

        metric = _TASKS[cfg.TASK].metric[1]
        rows = [
            Row(name, count, metric, value, after[name][1])
            for name, (count, value) in before.items()
        ]
        improved = _on_own_data(after) >= _on_own_data(before)
        if not improved:
            load_state(model, start, self.output)
            cfg.MODEL.RECOGNITION_HEAD.DICTIONARY = language
        save_model(folder / MODEL, model, cfg)
        return Outcome(rows, improved, publish(folder / MODEL, self.output))

    def _step_back(
        self, trainer: Trainer, start: dict[str, Any], before: Figures, after: Figures
    ) -> Figures:
        """Move the weights back towards the start, as far as keeps most of the gain.

        Synthetic words alone make a reader forget some of what real photos taught it.
        """
        cfg, model = trainer.cfg, trainer.bare_model
        end = {name: param.detach().clone() for name, param in model.named_parameters()}
        enough = before[_WORDS][1] + _KEPT_GAIN * (after[_WORDS][1] - before[_WORDS][1])
        for share in 0.5, 0.6, 0.7, 0.85, 1.0:
            blend = {name: start[name].to(own).lerp(own, share) for name, own in end.items()}
            model.load_state_dict(blend, strict=False)
            figures = self._figures(cfg, trainer.evaluate())
            if figures[_WORDS][1] >= enough:
                break
        return figures

    def _try_without_dictionary(self, trainer: Trainer, figures: Figures) -> Figures:
        """Take the dictionary out of the config if the user's text reads better without it."""
        trainer.bare_model.dictionary = None
        plain = self._figures(trainer.cfg, trainer.evaluate())
        if _on_own_data(plain) <= _on_own_data(figures):
            return figures
        logger.info("Your text reads better without the dictionary, so the model goes without")
        trainer.cfg.MODEL.RECOGNITION_HEAD.DICTIONARY = ""
        return plain

    def _config(self, folder: Path) -> tuple[CfgNode, dict[str, Any], Alphabet]:
        """The run's config, and the tensors and alphabet that it starts from."""
        task = self.task or _default_task(self.records)
        saved, tensors = read_model(self.model or SHIPPED + _TASKS[task].shipped)
        if (own := task_of(saved)) != task:
            raise InputError(f"{self.model} is a model to {own}, not to {task}: pass --task {own}")
        cfg = merge_config(default_config(), str(files("bcsr.engine") / "recipes" / f"{task}.yaml"))
        cfg.MODEL = saved.MODEL
        cfg.MODEL.DEVICE = str(usable_device(self.device))
        cfg.INPUT.SYNTH.FONTS = list(self.fonts)
        cfg.SOLVER.MAX_MINUTES, cfg.OUTPUT_DIR = float(self.minutes), str(folder)

        old = Alphabet(cfg.MODEL.ALPHABET)
        texts = [w["text"] for r in self.records for w in r["annotations"] if not w.get("ignore")]
        new = old.extended("".join([self.characters, *self.words, *texts]))
        if added := new.characters[len(old.characters) :]:
            logger.info("Adding %d characters to the alphabet: %s", len(added), added[:200])
        cfg.MODEL.ALPHABET = new.characters
        return cfg, tensors, old

    def _datasets(self, cfg: CfgNode) -> dict[str, list[Record]]:
        """Split the data, point `cfg` at it, and return the sets to register."""
        datasets, shares = {}, {_TASKS[cfg.TASK].replay: 1.0}
        alphabet = Alphabet(cfg.MODEL.ALPHABET)
        if self.records:
            datasets[_TRAIN], datasets[_DATA] = _split(
                _units(self.records, cfg.TASK), "images or words"
            )
            shares[_TRAIN] = 0.5 if self.words else 1.0
        if cfg.TASK != "spot":
            english = Synthesiser(fonts=self.fonts)
            datasets[_ENGLISH] = list(synthetic_records(english, _SYNTHETIC_SAMPLES, "English"))
        if self.words and cfg.TASK != "spot":
            words, held_out = _split(sorted(set(self.words)), "words")
            unseen = Synthesiser(alphabet=alphabet, fonts=self.fonts, words=held_out)
            datasets[_WORDS] = list(synthetic_records(unseen, _SYNTHETIC_SAMPLES, "words"))
            path = Path(cfg.OUTPUT_DIR, WORDS)
            path.write_text("\n".join(words), encoding="utf-8")
            cfg.INPUT.SYNTH.WORDS = str(path)
        if not datasets:
            raise InputError("Training to spot needs labelled photos")
        cfg.DATASETS.TRAIN, cfg.DATASETS.TRAIN_SHARES = tuple(shares), list(shares.values())
        cfg.DATASETS.TEST = tuple(name for name in (_DATA, _WORDS, _ENGLISH) if name in datasets)
        return datasets

    @staticmethod
    def _figures(cfg: CfgNode, results: dict[str, Any]) -> Figures:
        names, (task, metric) = cfg.DATASETS.TEST, _TASKS[cfg.TASK].metric
        results = results if len(names) > 1 else {names[0]: results}
        return {n: (int(results[n][task]["count"]), results[n][task][metric]) for n in names}


def _on_own_data(figures: Figures) -> float:
    """The sum of the figures on the user's held-out sets or, without any, on English."""
    own = [value for name, (_, value) in figures.items() if name != _ENGLISH]
    return sum(own) if own else figures[_ENGLISH][1]


def _default_task(records: Sequence[Record]) -> str:
    words = [word for record in records for word in record["annotations"] if not word.get("ignore")]
    if not records or (any(word["text"] for word in words) and "sharp" not in records[0]):
        return "read"
    return "restore" if is_crop(records[0]) else "spot"


def _units(records: Sequence[Record], task: str) -> list[Record]:
    """The usable records. Whole images are held out if there are enough, or else single words."""
    if task == "spot":
        return list(records)
    usable: list[Record] = [
        {**record, "annotations": words}
        for record in records
        if (
            words := [
                w
                for w in record["annotations"]
                if not w.get("ignore") and (w["text"] or task == "restore")
            ]
        )
    ]
    if len(usable) < 5:
        usable = [
            {**record, "annotations": [word]} for record in usable for word in record["annotations"]
        ]
    return usable


def _split(items: Sequence[T], noun: str) -> tuple[list[T], list[T]]:
    """A training part and a held-out part, the same on every run."""
    if len(items) < 2:
        raise InputError(
            f"Training needs at least two usable {noun}, to hold one out: got {len(items)}"
        )
    shuffled = Random(0).sample(items, len(items))
    count = min(max(round(_HELD_OUT_SHARE * len(items)), 1), _MAX_HELD_OUT)
    return shuffled[count:], shuffled[:count]


class _Progress(HookBase):
    """Logs the time spent and the loss twice a minute."""

    def before_train(self) -> None:
        self._last = time.monotonic()

    def after_step(self) -> None:
        if time.monotonic() - self._last > 30:
            self._last = time.monotonic()
            trainer = self.trainer
            loss = trainer.storage.history("total_loss").avg(50)
            spent, limit = trainer.schedule.seconds / 60, trainer.cfg.SOLVER.MAX_MINUTES
            logger.info("%.1f of %g minutes, loss %.3f", spent, limit, loss)


class _QuietTrainer(Trainer):
    def build_hooks(self) -> list[HookBase]:
        return [*super().build_hooks(), _Progress()]

    def build_writers(self) -> list[EventWriter]:
        return []

    @classmethod
    def build_evaluator(cls, cfg: CfgNode, dataset_name: str) -> DatasetEvaluator:
        if cfg.TASK == "spot":  # One that writes no file.
            return SpottingEvaluator(Alphabet(cfg.MODEL.ALPHABET))
        return super().build_evaluator(cfg, dataset_name)
