"""Fine-tunes a trained model on a user's data, behind `bcsr train`."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from detectron2.config import CfgNode
from detectron2.engine import HookBase
from detectron2.utils.events import EventWriter

from bcsr.config import default_config, merge_config, usable_device
from bcsr.data import Record
from bcsr.data.loaders import Batch, BatchGroups
from bcsr.data.records import is_crop
from bcsr.errors import InputError
from bcsr.evaluation.calibration import fit_crops, fit_pages, store
from bcsr.inference import Model
from bcsr.modeling import load_model, save_model
from bcsr.modeling.growth import grow_alphabet
from bcsr.modeling.weights import load_state, read_model, task_of
from bcsr.networks.model_file import SHIPPED, ModelFile
from bcsr.structures import Alphabet
from bcsr.text.equality import exact

from .curriculum import DATA, OTHER, WORDS, Curriculum, invented_words, labelled_texts
from .measuring import measure
from .tasks import build_mapper
from .trainer import Trainer
from .verdict import Comparison, Scores, helped
from .workspace import MODEL, publish, workspace

logger = logging.getLogger(__name__)

_SHIPPED = {"read": "reader", "restore": "restorer", "spot": "spotter"}
_KEPT_GAIN = 0.7


class Outcome(NamedTuple):
    """What a run came to.

    Attributes:
        comparisons: of the starting and the trained model, on each held-out set.
        judges: the names of the user's own sets, which decide whether it `helped`.
        path: not the one asked for, if a file appeared there meanwhile.
    """

    comparisons: dict[str, Comparison]
    judges: list[str]
    helped: bool
    path: Path


@dataclass
class FineTuning:
    """One run. Until it ends, its checkpoint is in a folder beside `output`.

    Args:
        records: labelled images, some of which are held out.
        words: a vocabulary to synthesise in `fonts`, some of which is held out.
        characters: letters to add. Those in the records and words are added anyway.
        keep_trained: save the trained weights whatever the held-out data says.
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
    keep_trained: bool = False

    def run(self, resume: bool = False) -> Outcome:
        """Train, and save the result or, if it is no better on the held-out data, the start."""
        if not (self.records or self.words or self.characters.strip() or self.fonts):
            raise InputError(
                "There is nothing to learn: give labels, --words, --characters or --fonts"
            )
        with workspace(self.output, resume) as folder:
            return self._run(folder, resume)

    def _run(self, folder: Path, resume: bool) -> Outcome:
        task = self.task or _default_task(self.records)
        source = self.model or SHIPPED + _SHIPPED[task]
        saved, tensors = read_model(source)
        if (own := task_of(saved)) != task:
            raise InputError(f"{source} is a model to {own}, not to {task}: pass --task {own}")
        cfg, words = self._config(task, source, saved, folder)
        curriculum = Curriculum.of(cfg, saved.MODEL.ALPHABET, self.records, words, self.fonts)
        sets = curriculum.held_out
        judges = [name for name in sets if name != OTHER] or [OTHER]

        untrained = load_model(source, cfg.MODEL.DEVICE)
        before = {name: measure(cfg, untrained, records) for name, records in sets.items()}
        trainer = _FineTuner(cfg, curriculum)
        model, old = trainer.bare_model, Alphabet(saved.MODEL.ALPHABET)
        start = grow_alphabet(tensors, model.state_dict(), old, Alphabet(cfg.MODEL.ALPHABET))
        load_state(model, start, source)
        trainer.resume_or_load(resume)
        trainer.train()

        if task == "read" and WORDS in sets and DATA not in sets:
            _step_back(cfg, model, start, sets[WORDS], before[WORDS])
        after = {name: measure(cfg, model, records) for name, records in sets.items()}
        if task == "read" and cfg.MODEL.RECOGNITION_HEAD.DICTIONARY:
            after = _try_without_dictionary(cfg, model, sets, judges, after)
        comparisons = {name: Comparison(before[name], after[name]) for name in sets}
        better = helped(*(comparisons[name] for name in judges))

        if better or self.keep_trained:
            save_model(folder / MODEL, model, cfg)
            _calibrate(folder / MODEL, cfg, [record for name in judges for record in sets[name]])
        elif (file := ModelFile.read(source)).networks and not file.borrows:
            file.write(folder / MODEL)
        else:
            save_model(folder / MODEL, untrained, saved)
        return Outcome(comparisons, judges, better, publish(folder / MODEL, self.output))

    def _config(
        self, task: str, source: str, saved: CfgNode, folder: Path
    ) -> tuple[CfgNode, list[str]]:
        """The run's config, and the words to synthesise."""
        cfg = merge_config(default_config(), str(files("bcsr.engine") / "recipes" / f"{task}.yaml"))
        cfg.MODEL = saved.MODEL.clone()
        cfg.MODEL.DEVICE = str(usable_device(self.device))
        cfg.SOLVER.MAX_MINUTES, cfg.OUTPUT_DIR = float(self.minutes), str(folder)

        old = Alphabet(cfg.MODEL.ALPHABET)
        labels = "".join(labelled_texts(self.records))
        if task == "restore" or (task == "spot" and not labels):  # Its reader learns nothing.
            cfg.MODEL.RECOGNITION_HEAD.FROZEN_FROM = source if task == "spot" else ""
            return cfg, [word for word in self.words if not old.missing(word)]
        unshown = Alphabet(" ").extended("".join([labels, *self.words])).missing(self.characters)
        words = [*self.words, *invented_words(sorted(unshown))]
        new = old.extended(" ".join([labels, *words]))
        if added := new.characters[len(old.characters) :]:
            logger.info("Adding %d characters to the alphabet: %s", len(added), added[:200])
        cfg.MODEL.ALPHABET = new.characters
        return cfg, words


def _default_task(records: Sequence[Record]) -> str:
    if not records or (any(labelled_texts(records)) and "sharp" not in records[0]):
        return "read"
    return "restore" if is_crop(records[0]) else "spot"


def _step_back(
    cfg: CfgNode, model: Any, start: dict[str, Any], words: list[Record], before: Scores
) -> None:
    """Move the weights back towards the start, as far as keeps most of the gain.

    Synthetic words alone make a reader forget some of what real photos taught it.
    """
    end = {name: param.detach().clone() for name, param in model.named_parameters()}
    old, new = before.figures["exact"], measure(cfg, model, words).figures["exact"]
    for share in (0.5, 0.7, 0.85) if new > old else ():
        blend = {name: start[name].to(own).lerp(own, share) for name, own in end.items()}
        model.load_state_dict(blend, strict=False)
        if measure(cfg, model, words).figures["exact"] >= old + _KEPT_GAIN * (new - old):
            return
    model.load_state_dict(end, strict=False)


def _try_without_dictionary(
    cfg: CfgNode,
    model: Any,
    sets: dict[str, list[Record]],
    judges: list[str],
    scores: dict[str, Scores],
) -> dict[str, Scores]:
    """Take the dictionary out if the user's text reads better without it, and give the scores."""
    plain = {name: measure(cfg, model, sets[name], dictionary=False) for name in judges}
    if not helped(*(Comparison(scores[name], plain[name]) for name in judges)):
        return scores
    logger.info("Your text reads better without the dictionary, so the trained model goes without")
    cfg.MODEL.RECOGNITION_HEAD.DICTIONARY = model.dictionary = ""
    return {name: plain.get(name) or measure(cfg, model, sets[name]) for name in sets}


def _calibrate(path: Path, cfg: CfgNode, records: list[Record]) -> None:
    """Fit a saved model's confidence anew, if it gives one and there are enough records."""
    file = ModelFile.read(path)
    if cfg.TASK == "restore" or "recognise" not in file.networks:
        return
    fit = fit_crops if cfg.TASK == "read" else fit_pages
    if fits := fit(Model([path], cfg.MODEL.DEVICE), [(record, exact) for record in records]):
        logger.info("Calibrated the confidence on the held-out data")
        store(file, fits)
        file.write(path)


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


class _FineTuner(Trainer):
    """Trains on a curriculum, and writes no logs."""

    def __init__(self, cfg: CfgNode, curriculum: Curriculum) -> None:
        super().__init__(cfg)
        self._curriculum = curriculum

    def build_train_loader(self, cfg: CfgNode, seed: int, start: int) -> Iterator[Batch]:  # type: ignore[override]
        mapper, sources = build_mapper(cfg), self._curriculum.sources
        sources = [mapper.select(x, training=True) if isinstance(x, list) else x for x in sources]
        if not all(sources):
            raise InputError("Your labels hold nothing that this model can train on")
        size, batches = cfg.SOLVER.IMS_PER_BATCH, cfg.DATALOADER.SORTED_BATCHES
        groups = BatchGroups(sources, self._curriculum.shares, mapper, size, batches, seed)
        return groups.iterate(start, cfg.DATALOADER.NUM_WORKERS, cfg.MODEL.DEVICE)

    def build_hooks(self) -> list[HookBase]:
        return [*super().build_hooks(), _Progress()]

    def build_writers(self) -> list[EventWriter]:
        return []
