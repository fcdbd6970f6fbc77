"""Muon: momentum whose update to each weight matrix is orthogonalised (Jordan et al., 2024)."""

from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed as dist
from detectron2.utils import comm
from torch import Tensor
from torch.optim.adamw import adamw

_MIN_SIDE = 24  # Thinner matrices, such as depthwise filters, are better served by AdamW.
_QUINTIC = 3.4445, -4.7750, 2.0315


class Muon(torch.optim.Optimizer):
    """Muon for matrices and convolutions, AdamW for the rest, at one learning rate.

    torch's own Muon takes no convolutions and works in bfloat16, which most CPUs only emulate.
    Processes share the matrices out among them.
    """

    def __init__(self, params: Iterable[Any], lr: float, momentum: float = 0.95) -> None:
        super().__init__(params, {"lr": lr, "momentum": momentum, "weight_decay": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        matrices = []
        for group in self.param_groups:
            params = [param for param in group["params"] if param.grad is not None]
            matrices += [(param, group) for param in params if _is_matrix(param)]
            self._adamw([param for param in params if not _is_matrix(param)], group)
        if not matrices:
            return

        # The largest first, so that dealing them out in turn balances the work.
        matrices.sort(key=lambda item: -item[0].numel() * min(item[0].flatten(1).shape))
        sizes = [param.numel() for param, _ in matrices]
        updates = matrices[0][0].new_zeros(sum(sizes))
        for i, ((param, group), update) in enumerate(
            zip(matrices, updates.split(sizes), strict=True)
        ):
            state = self.state[param]
            if not state:
                state["momentum"] = torch.zeros_like(param)
            state["momentum"].lerp_(param.grad, 1 - group["momentum"])
            if i % comm.get_world_size() == comm.get_rank():
                direction = param.grad.lerp(state["momentum"], group["momentum"]).flatten(1)
                # Scaled to the size of a typical AdamW update.
                update.copy_(orthogonalise(direction).flatten() * 0.2 * max(direction.shape) ** 0.5)
        if comm.get_world_size() > 1:
            dist.all_reduce(updates)
        for (param, group), update in zip(matrices, updates.split(sizes), strict=True):
            param.mul_(1 - group["lr"] * group["weight_decay"])
            param.sub_(update.view(param.shape), alpha=group["lr"])

    def _adamw(self, params: list[Any], group: dict[str, Any]) -> None:
        for param in params:
            if not self.state[param]:
                moments = {name: torch.zeros_like(param) for name in ("mean", "square")}
                self.state[param] = {**moments, "step": torch.zeros(())}
        means, squares, steps = (
            [self.state[param][name] for param in params] for name in ("mean", "square", "step")
        )
        adamw(
            params,
            [param.grad for param in params],
            means,
            squares,
            [],
            steps,
            amsgrad=False,
            beta1=0.9,
            beta2=0.99,
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            eps=1e-8,
            maximize=False,
        )


def _is_matrix(param: Tensor) -> bool:
    return param.ndim > 1 and min(len(param), param[0].numel()) >= _MIN_SIDE


def orthogonalise(matrix: Tensor, steps: int = 5) -> Tensor:
    """Bring the singular values of an (m, n) matrix near 1 by Newton-Schulz iteration.

    The iteration runs on the smaller Gram matrix, which is far cheaper for a wide convolution.
    """
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T, steps).T
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    gram, product = matrix @ matrix.T, matrix.new_empty(0)
    for step in range(steps):
        factor = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal().add_(a)
        product = factor @ product if step else factor
        if step < steps - 1:
            gram = factor @ gram @ factor
    return product @ matrix
