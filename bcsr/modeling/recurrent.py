"""LSTMs and GRUs as ONNX's own operators. torch's exporter unrolls them for one length.

Shapes: T steps, N sequences, D directions, H hidden units.
"""

from typing import Any

import torch
from torch import Tensor, nn

# Where torch keeps each gate, in ONNX's order.
_GATES = {"LSTM": (0, 3, 1, 2), "GRU": (1, 0, 2)}


def replace_recurrent(model: nn.Module) -> None:
    """Make a model fit for export alone. The names of its weights stay as they are."""
    for name, module in list(model.named_modules()):
        if type(module) in (nn.LSTM, nn.GRU) and not module.proj_size:
            model.set_submodule(name, _Recurrent(module))


class _Recurrent(nn.Module):
    """Stands for a layer that starts from a zero state."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.kind, self.layers, self.hidden = layer.mode, layer.num_layers, layer.hidden_size
        self.batch_first, self.biased = layer.batch_first, layer.bias
        self.directions = ["", "_reverse"] if layer.bidirectional else [""]
        for name, parameter in layer.named_parameters():
            self.register_parameter(name, parameter)

    def flatten_parameters(self) -> None:
        """Callers of a recurrent layer may ask for this, which only cuDNN needs."""

    def forward(self, x: Tensor) -> tuple[Tensor, Any]:
        """(T, N, C), or batch first -> (T, N, D H) likewise, and the last states."""
        x, lasts = x.transpose(0, 1) if self.batch_first else x, []
        options: dict[str, Any] = {"linear_before_reset": 1} if self.kind == "GRU" else {}
        options["direction"] = "bidirectional" if len(self.directions) > 1 else "forward"
        for layer in range(self.layers):
            inputs = [x, self._stacked("weight_ih", layer), self._stacked("weight_hh", layer)]
            if self.biased:
                biases = [self._stacked(name, layer) for name in ("bias_ih", "bias_hh")]
                inputs.append(torch.cat(biases, 1))
            state = len(self.directions), x.shape[1], self.hidden
            shapes = [(x.shape[0], *state), *[state] * (1 + (self.kind == "LSTM"))]
            x, *last = torch.onnx.ops.symbolic_multi_out(
                self.kind,
                inputs,
                {"hidden_size": self.hidden, **options},
                dtypes=[x.dtype] * len(shapes),
                shapes=shapes,
            )
            x = x.transpose(1, 2).flatten(2)
            lasts.append(last)
        states = tuple(map(torch.cat, zip(*lasts, strict=True)))
        output = x.transpose(0, 1) if self.batch_first else x
        return output, states if self.kind == "LSTM" else states[0]

    def _stacked(self, name: str, layer: int) -> Tensor:
        """(D, gates * H, ...) weights."""
        order = _GATES[self.kind]
        each = (
            getattr(self, f"{name}_l{layer}{way}").split(self.hidden) for way in self.directions
        )
        return torch.stack([torch.cat([gates[index] for index in order]) for gates in each])
