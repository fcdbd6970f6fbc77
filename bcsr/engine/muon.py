"""Muon: momentum whose update to each weight matrix is orthogonalised (Jordan et al., 2024)."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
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
        for group in self.param_groups:
            params = [param for param in group["params"] if param.grad is not None]
            self._adamw([param for param in params if not _is_matrix(param)], group)
            if matrices := list(filter(_is_matrix, params)):
                self._muon(matrices, group)

    def _muon(self, params: list[Any], group: dict[str, Any]) -> None:
        # A GPU takes as long to start an operation as to do it, so matrices of one shape are
        # stacked. The largest come first, so that dealing them out in turn balances the work.
        stacks = defaultdict(list)
        for param in sorted(params, key=lambda p: -p.numel() * min(len(p), p.shape[1:].numel())):
            if not self.state[param]:
                self.state[param]["momentum"] = torch.zeros_like(param)
            stacks[param.shape].append(param)
        params = [param for stack in stacks.values() for param in stack]
        grads, momenta = [p.grad for p in params], [self.state[p]["momentum"] for p in params]
        torch._foreach_lerp_(momenta, grads, 1 - group["momentum"])
        directions = iter(torch._foreach_lerp(grads, momenta, group["momentum"]))

        parts = []
        for i, stack in enumerate(stacks.values()):
            matrices = torch.stack(list(islice(directions, len(stack)))).flatten(2)
            if i % comm.get_world_size() == comm.get_rank():
                # Scaled to the size of a typical AdamW update.
                parts.append(orthogonalise(matrices) * (0.2 * max(matrices.shape[1:]) ** 0.5))
            else:
                parts.append(torch.zeros_like(matrices))
        updates = torch.cat([part.flatten() for part in parts])
        if comm.get_world_size() > 1:
            dist.all_reduce(updates)
        torch._foreach_mul_(params, 1 - group["lr"] * group["weight_decay"])
        for param, update in zip(params, updates.split([p.numel() for p in params]), strict=True):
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
    return param.ndim > 1 and min(len(param), param.shape[1:].numel()) >= _MIN_SIDE


def orthogonalise(matrices: Tensor, steps: int = 5) -> Tensor:
    """Bring the singular values of (N, m, n) matrices near 1 by Newton-Schulz iteration.

    The iteration runs on the smaller Gram matrix, which is far cheaper for a wide convolution.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT, steps).mT
    a, b, c = _QUINTIC
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    gram, product = matrices.bmm(matrices.mT), matrices.new_empty(0)
    for step in range(steps):
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        product = factor.bmm(product) if step else factor
        if step < steps - 1:
            gram = factor.bmm(gram).bmm(factor)
    return product.bmm(matrices)
