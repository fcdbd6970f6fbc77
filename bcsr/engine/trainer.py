"""The training loop."""

import logging
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import (
    DefaultTrainer,
    HookBase,
    SimpleTrainer,
    TrainerBase,
    default_writers,
    hooks,
)
from detectron2.evaluation import (
    DatasetEvaluator,
    DatasetEvaluators,
    inference_on_dataset,
    print_csv_format,
)
from detectron2.utils import comm
from detectron2.utils.events import EventStorage, EventWriter
from fvcore.nn import get_bn_modules
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from bcsr.data import load_dataset
from bcsr.data.loaders import Batch, build_test_loader, build_train_loader
from bcsr.errors import DataError, InputError
from bcsr.evaluation.sr_branch import SRBranchEvaluator
from bcsr.networks.checks import config_faults

from . import tasks
from .checkpoint import Checkpointer
from .hooks import SampleImages, Saver, Validation
from .pipelined import as_users_get_it
from .solver import Schedule, build_optimizer, uses_bfloat16
from .subsets import select_subset

logger = logging.getLogger(__name__)

# Not cuDNN's, which compiles a kernel for each new shape of batch.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Trainer(DefaultTrainer):
    """detectron2's trainer with exact resuming, a time limit, and bfloat16 on any device.

    Every random choice in a step follows from the seed and the iteration, so a run that was
    stopped and resumed ends with the same weights as one that was not.
    """

    def __init__(self, cfg: CfgNode) -> None:
        # `DefaultTrainer.__init__` assumes CUDA for several processes, and builds the loader
        # before the iteration to resume from is known.
        TrainerBase.__init__(self)
        if fault := next(config_faults(cfg.MODEL), None):  # Its file would be refused.
            raise InputError(fault)
        self.cfg = cfg
        self.seed: int = cfg.SEED if cfg.SEED >= 0 else int(comm.shared_random_seed())
        self.bare_model = model = self.build_model(cfg)
        if not any(param.requires_grad for param in model.parameters()):
            raise InputError("This model has nothing to train: pass --eval-only")
        self.device = next(model.parameters()).device
        self.bfloat16 = uses_bfloat16(cfg.SOLVER.PRECISION, self.device)
        optimizer = self.build_optimizer(cfg, model)
        if comm.get_world_size() > 1:
            devices = [comm.get_local_rank()] if self.device.type == "cuda" else None
            model = DistributedDataParallel(
                model, devices, broadcast_buffers=False, static_graph=True
            )
        self._trainer = SimpleTrainer(model, [], optimizer)
        self.checkpointer = Checkpointer(self.bare_model, cfg, trainer=weakref.proxy(self))
        self.max_iter = cfg.SOLVER.MAX_ITER
        self.schedule = Schedule(cfg.SOLVER)
        self.results: dict[str, Any] = {}
        self.register_hooks(self.build_hooks())

    def build_hooks(self) -> list[HookBase]:
        cfg = self.cfg
        everywhere = [
            hooks.IterationTimer(),
            self.schedule,
            Validation(cfg.TEST.EVAL_PERIOD, cfg.TEST.BEST_METRIC),
        ]
        if not comm.is_main_process():
            return everywhere
        Path(cfg.OUTPUT_DIR).mkdir(parents=True, exist_ok=True)
        return [
            *everywhere,
            Saver(cfg.SOLVER.CHECKPOINT_PERIOD),
            SampleImages(cfg.VIS_PERIOD),
            hooks.PeriodicWriter(self.build_writers()),
        ]

    def build_writers(self) -> list[EventWriter]:
        """With a time limit, MAX_ITER says nothing about the time left, so none is printed."""
        solver = self.cfg.SOLVER
        return default_writers(self.cfg.OUTPUT_DIR, None if solver.MAX_MINUTES else solver.MAX_ITER)

    def train(self) -> dict[str, Any]:
        """Train until MAX_ITER or MAX_MINUTES, and return the last evaluation."""
        _ = self._tests  # Fail now, not after hours.
        self._batches = self.build_train_loader(self.cfg, self.seed, self.start_iter)
        self.iter = self.start_iter
        logger.info("Training from iteration %d", self.iter)
        with EventStorage(self.iter) as self.storage:
            self.before_train()
            try:
                while self.iter < self.max_iter:  # `Schedule` lowers it when time is up.
                    self.before_step()
                    self.run_step()
                    self.after_step()
                    self.iter += 1
            finally:
                self.after_train()
        return self.results

    def evaluate(self) -> dict[str, Any]:
        """As `test` on the model in training, with the datasets loaded only once."""
        results = {}
        for name, (loader, evaluator) in self._tests.items():
            results[name] = inference_on_dataset(
                as_users_get_it(self.bare_model), loader, evaluator
            )
            print_csv_format(results[name])
        return next(iter(results.values())) if len(results) == 1 else results

    @classmethod
    def test(cls, cfg: CfgNode, model: nn.Module, evaluators: Any = None) -> dict[str, Any]:
        return super().test(cfg, as_users_get_it(model), evaluators)

    @cached_property
    def _tests(self) -> dict[str, tuple[DataLoader[Any], DatasetEvaluator]]:
        return {
            name: (self.build_test_loader(self.cfg, name), self.build_evaluator(self.cfg, name))
            for name in self.cfg.DATASETS.TEST
        }

    def run_step(self) -> None:
        start = time.perf_counter()
        self.batch = next(self._batches)
        data_time = time.perf_counter() - start

        if self.schedule.left(self.iter) <= self.cfg.SOLVER.FREEZE_NORM_SHARE:
            for module in get_bn_modules(self.model):
                module.eval()
        torch.manual_seed(hash((self.seed, self.iter, comm.get_rank())) % 2**32)
        self.optimizer.zero_grad()
        totals: dict[str, Any] = defaultdict(float)
        size = self.cfg.SOLVER.IMS_PER_PASS or len(self.batch)
        for first in range(0, len(self.batch), size):
            losses = self._losses(piece := self.batch[first : first + size])
            share = len(piece) / len(self.batch)
            torch.stack([*losses.values()]).sum().mul(share).backward()
            for name, loss in losses.items():
                totals[name] += share * loss.detach()
        SimpleTrainer.write_metrics(totals, data_time)  # Raises if a loss is not finite.
        limit = self.cfg.SOLVER.MAX_GRADIENT_NORM or float("inf")
        if not nn.utils.clip_grad_norm_(self.model.parameters(), limit).isfinite():
            raise FloatingPointError(
                f"The gradient became infinite or NaN at iteration {self.iter}"
            )
        self.optimizer.step()

    def _losses(self, inputs: Batch) -> dict[str, torch.Tensor]:
        with (
            torch.autocast(self.device.type, torch.bfloat16, self.bfloat16),
            sdpa_kernel(_ATTENTION),
        ):
            return dict(self.model(inputs))

    def state_dict(self) -> dict[str, Any]:
        state = TrainerBase.state_dict(self)
        return {**state, "optimizer": self.optimizer.state_dict(), "seed": self.seed}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if not comm.is_main_process():
            state["hooks"] = {"Schedule": state["hooks"]["Schedule"]}
        TrainerBase.load_state_dict(self, state)
        self.optimizer.load_state_dict(state["optimizer"])
        self.seed = state["seed"]

    @classmethod
    def build_optimizer(cls, cfg: CfgNode, model: nn.Module) -> torch.optim.Optimizer:
        return build_optimizer(cfg, model)

    @classmethod
    def build_train_loader(cls, cfg: CfgNode, seed: int = 0, start: int = 0) -> Iterator[Batch]:
        return build_train_loader(cfg, tasks.build_mapper(cfg), seed, start)

    @classmethod
    def build_test_loader(cls, cfg: CfgNode, dataset_name: str) -> DataLoader[Any]:
        mapper = tasks.build_mapper(cfg)
        records = mapper.select(load_dataset(dataset_name), training=False)
        if cfg.TEST.SUBSET:
            records = select_subset(records, mapper, cfg.TEST.SUBSET, cfg.TEST.SUBSET_READER)
        if not records:
            raise DataError(f"{dataset_name} has nothing that this model can be tested on")
        return build_test_loader(records, mapper, cfg.TEST.BATCH_SIZE)

    @classmethod
    def build_evaluator(cls, cfg: CfgNode, dataset_name: str) -> DatasetEvaluator:
        evaluator = tasks.build_evaluator(cfg, dataset_name)
        if not cfg.TEST.SR_BRANCH:
            return evaluator
        if cfg.MODEL.META_ARCHITECTURE != "TextRecognizer":
            raise InputError("TEST.SR_BRANCH is for a TextRecognizer")
        return DatasetEvaluators([evaluator, SRBranchEvaluator()])
