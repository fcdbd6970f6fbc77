"""Optimisers, precision and the learning-rate schedule."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import HookBase
from detectron2.utils import comm
from torch import nn

from bcsr.errors import InputError

from .muon import Muon

_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "Adadelta": torch.optim.Adadelta,
    "Adam": torch.optim.Adam,
    "AdamW": torch.optim.AdamW,
    "Muon": Muon,
}


def build_optimizer(cfg: CfgNode, model: nn.Module) -> torch.optim.Optimizer:
    """SOLVER.OPTIMIZER over the trainable parameters. Biases and norms do not decay."""
    solver = cfg.SOLVER
    if solver.OPTIMIZER not in _OPTIMIZERS:
        raise InputError(f"SOLVER.OPTIMIZER is one of {list(_OPTIMIZERS)}: {solver.OPTIMIZER!r}")
    params = defaultdict(list)
    for name, param in model.named_parameters():
        factor = math.prod(factor for text, factor in solver.LR_FACTORS if text in name)
        if param.requires_grad:
            params[factor, param.ndim <= 1].append(param)
    groups = [
        {"params": members, "factor": factor, "weight_decay": 0.0 if flat else solver.WEIGHT_DECAY}
        for (factor, flat), members in sorted(params.items())
    ]
    return _OPTIMIZERS[solver.OPTIMIZER](groups, lr=solver.BASE_LR)


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """Whether SOLVER.PRECISION means bfloat16 autocast on this device."""
    if precision not in ("auto", "bfloat16", "float32"):
        raise InputError(f"SOLVER.PRECISION is auto, bfloat16 or float32: {precision!r}")
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class Schedule(HookBase):
    """Sets the learning rate before each step, and ends a run whose time is up.

    The rate warms up, stays constant but for a factor of GAMMA at each of STEPS, and falls to zero
    over the last ANNEAL_SHARE of the iterations or of the minutes, whichever run out first. It is
    a function of those two alone, so a resumed run needs only the time spent, and raising either
    limit continues a run.
    """

    def __init__(self, solver: CfgNode, clock: Callable[[], float] = time.monotonic) -> None:
        self._solver = solver
        self._clock = clock
        self.seconds = 0.0

    def left(self, iteration: int) -> float:
        """The share of the run that is still to come."""
        left, minutes = 1 - iteration / self._solver.MAX_ITER, self._solver.MAX_MINUTES
        return min(left, max(1 - self.seconds / (60 * minutes), 0)) if minutes else left

    def rate(self, iteration: int) -> float:
        solver, left = self._solver, self.left(iteration)
        anneal = min(left / solver.ANNEAL_SHARE, 1) if solver.ANNEAL_SHARE else 1
        warmup = min((iteration + 1) / max(solver.WARMUP_ITERS, 1), 1)
        drops = sum(iteration >= step for step in solver.STEPS)
        return solver.BASE_LR * warmup * anneal * solver.GAMMA**drops

    def before_train(self) -> None:
        self._origin = self._clock() - self.seconds
        self._stop_if_due(self.trainer.iter)

    def before_step(self) -> None:
        rate = self.rate(self.trainer.iter)
        for group in self.trainer.optimizer.param_groups:
            group["lr"] = rate * group.get("factor", 1)
        self.trainer.storage.put_scalar("lr", rate, smoothing_hint=False)

    def after_step(self) -> None:
        # Every process must follow one clock.
        self.seconds = comm.all_gather(self._clock() - self._origin)[0]
        self._stop_if_due(self.trainer.iter + 1)

    def _stop_if_due(self, iterations: int) -> None:
        if 0 < 60 * self._solver.MAX_MINUTES <= self.seconds:
            self.trainer.max_iter = iterations

    def state_dict(self) -> dict[str, Any]:
        return {"seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.seconds = state["seconds"]
