"""Hooks that evaluate, save and illustrate a run.

Each asks the trainer whether a step is the last, since a time limit can end a run at any step.
"""

import logging
import math
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.engine import HookBase
from detectron2.evaluation import inference_context
from detectron2.evaluation.testing import flatten_results_dict
from detectron2.utils import comm
from torchvision.utils import make_grid

from bcsr.modeling import save_model

logger = logging.getLogger(__name__)


class PeriodicHook(HookBase):
    """Calls `run` every `period` steps, if that is not 0, and after the last step."""

    def __init__(self, period: int) -> None:
        self._period = period

    def run(self) -> None:
        raise NotImplementedError

    @property
    def finished(self) -> bool:
        return bool(self.trainer.iter + 1 >= self.trainer.max_iter)

    def after_step(self) -> None:
        if self.finished or (self._period and (self.trainer.iter + 1) % self._period == 0):
            self.run()


class Validation(PeriodicHook):
    """Evaluates DATASETS.TEST, and keeps the best model by the mean of a "task/metric"."""

    def __init__(self, period: int, metric: str) -> None:
        super().__init__(period)
        self._metric = metric
        self._best = -math.inf

    def run(self) -> None:
        trainer, cfg = self.trainer, self.trainer.cfg
        if comm.get_world_size() > 1:  # Each process has its own batch-norm statistics.
            for buffer in trainer.bare_model.buffers():
                torch.distributed.broadcast(buffer, src=0)
        trainer.results = trainer.evaluate()
        scalars = flatten_results_dict(trainer.results)
        trainer.storage.put_scalars(**scalars, smoothing_hint=False)
        if not (self._metric and scalars and comm.is_main_process()):
            return
        values = [value for name, value in scalars.items() if name.endswith(self._metric)]
        if not values:
            raise ValueError(f"TEST.BEST_METRIC {self._metric!r} is none of {list(scalars)}")
        logger.info("Mean %s: %.2f (best before: %.2f)", self._metric, fmean(values), self._best)
        if fmean(values) > self._best:
            self._best = fmean(values)
            save_model(Path(cfg.OUTPUT_DIR, "model_best.safetensors"), trainer.bare_model, cfg)

    def state_dict(self) -> dict[str, Any]:
        return {"best": self._best}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._best = state["best"]


class Saver(PeriodicHook):
    """Writes `checkpoint.pth` to resume from and, at the end, `model_final.safetensors`."""

    def run(self) -> None:
        trainer = self.trainer
        if not all(tensor.isfinite().all() for tensor in trainer.model.state_dict().values()):
            raise FloatingPointError(f"Weights became infinite or NaN at iteration {trainer.iter}")
        if self.finished:
            path = Path(trainer.cfg.OUTPUT_DIR, "model_final.safetensors")
            save_model(path, trainer.bare_model, trainer.cfg)
        trainer.checkpointer.save("checkpoint")


class SampleImages(PeriodicHook):
    """Shows TensorBoard the model's `visualise` of part of the last batch, a sample on each row."""

    def run(self) -> None:
        model = self.trainer.bare_model
        if hasattr(model, "visualise"):
            with inference_context(model), torch.no_grad():
                rows = model.visualise(list(self.trainer.batch[:16]))
            cells = [
                F.interpolate(cell[None].float().cpu(), (32, 128))[0]
                for row in rows
                for cell in row
            ]
            grid = make_grid(cells, nrow=len(rows[0])).clamp(0, 255).byte()
            self.trainer.storage.put_image("samples", grid)
