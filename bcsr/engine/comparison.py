"""Trains variants of a model side by side, so that they get equal samples under a time limit."""

import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import HookBase, hooks
from torch import Tensor, nn

from bcsr.data.loaders import Batch

from .hooks import PeriodicHook
from .trainer import Trainer

logger = logging.getLogger(__name__)


class SideBySide(nn.ModuleDict):
    """Models that take the same batch and the same random numbers. Each has one loss."""

    def __init__(self, models: Mapping[str, nn.Module], prepare: Callable[[Batch], Any]) -> None:
        super().__init__(models)
        self._prepare = prepare

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        inputs, seed, losses = self._prepare(batch), torch.initial_seed(), {}
        for name, model in self.items():
            torch.manual_seed(seed)
            losses[f"loss_{name}"] = torch.stack([*model(inputs).values()]).sum()
        return losses


class Comparison(Trainer):
    """Trains each model as it would be trained alone, unless SOLVER clips their joint gradient.

    Args:
        cfg: its SOLVER and OUTPUT_DIR apply to all.
        batches: training goes on from wherever they stand.
        prepare: makes the input of all the models from a batch.
        save: is given the name and the model of each, every CHECKPOINT_PERIOD and at the end.
    """

    def __init__(
        self,
        cfg: CfgNode,
        models: Mapping[str, nn.Module],
        batches: Iterator[Batch],
        prepare: Callable[[Batch], Any],
        save: Callable[[str, nn.Module], None],
    ) -> None:
        self._models, self._given, self._save = SideBySide(models, prepare), batches, save
        super().__init__(cfg)

    def build_model(self, cfg: CfgNode) -> nn.Module:
        return self._models.train()

    def build_train_loader(self, *_: Any) -> Iterator[Batch]:  # type: ignore[override]
        return self._given

    def build_hooks(self) -> list[HookBase]:
        Path(self.cfg.OUTPUT_DIR).mkdir(parents=True, exist_ok=True)
        saver = _SaveEach(self.cfg.SOLVER.CHECKPOINT_PERIOD, self._save)
        writer = hooks.PeriodicWriter(self.build_writers()[:2])  # To the log and metrics.json.
        return [hooks.IterationTimer(), self.schedule, saver, writer]


class _SaveEach(PeriodicHook):
    def __init__(self, period: int, save: Callable[[str, nn.Module], None]) -> None:
        super().__init__(period)
        self._save = save

    def run(self) -> None:
        trainer = self.trainer
        for name, model in trainer.bare_model.items():
            self._save(name, model)
        names, steps, size = ", ".join(trainer.bare_model), trainer.iter + 1, len(trainer.batch)
        rate = steps * size / trainer.schedule.seconds
        logger.info("Saved %s after %d steps of %d: %.0f samples/s", names, steps, size, rate)
