"""What values a graph's activations take, and the 8-bit grids that hold them.

Shapes: C channels, D inputs to one output of a layer.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from bcsr.networks.onnx_engine import open_session

from .steps import Step

_FAINT = 0.1  # No channel's range is under this share of the mean, as other images may wake it.
_PLACES = 20_000  # At which a layer's inputs are taken, in all.


class Seen(NamedTuple):
    """The (C,) least, greatest and mean values of an activation, and its shape in each sample."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    shapes: list[tuple[int, ...]]


class Inputs(NamedTuple):
    """The (D,) mean and (D, D) covariance of what a layer's weights multiply, padding included."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Inputs":
        centred = rows - (mean := rows.mean(0, float)).astype(np.float32)
        return cls(mean, centred.T @ centred / len(rows))


class Grid(NamedTuple):
    """A byte q of channel c stands for `scale * spread[c] * (q - zero)`.

    ONNX has one scale for a whole activation, so `spread` is folded into the layers on both sides.
    """

    scale: float
    zero: int
    spread: np.ndarray

    @classmethod
    def around(cls, seen: Seen, spread: np.ndarray) -> "Grid":
        low, high = min((seen.low / spread).min(), 0), max((seen.high / spread).max(), 1e-6)
        scale = float(high - low) / 255
        return cls(scale, round(-low / scale), spread)


def spread_of(activations: Iterable[Seen], evenness: float) -> np.ndarray:
    """The (C,) spread for activations that must share one.

    Args:
        evenness: at 1 each channel fills the grid, and the next layer's weights grow uneven.
    """
    reach = np.max([np.maximum(seen.high, -seen.low) for seen in activations], 0) + 1e-6
    return np.maximum(reach / reach.mean(), _FAINT) ** evenness


def observe(
    model: onnx.ModelProto, steps: Sequence[Step], samples: Sequence[np.ndarray]
) -> tuple[dict[str, Seen], dict[Step, Inputs]]:
    """Run a graph on each sample of its input.

    Returns:
        What was seen of each activation of the steps, and of the inputs of each layer that has
        one group.
    """
    axes = {name: 1 for s in steps if s.kind != "linear" for name in (*s.inputs, s.output)}
    axes |= {step.inputs[0]: -1 for step in steps if step.kind == "linear"}
    probe = onnx.ModelProto.FromString(model.SerializeToString())
    del probe.graph.output[:]
    probe.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, axes))
    session, rng = open_session(probe.SerializeToString(), {}, 1), np.random.default_rng(0)
    figures, shapes = defaultdict(list), defaultdict(list)
    taken: dict[Step, list[np.ndarray]] = {s: [] for s in steps if s.is_layer and s.groups == 1}
    for sample in samples:
        outputs = session.run(list(axes), {model.graph.input[0].name: sample})
        values = dict(zip(axes, outputs, strict=True))
        for name, value in values.items():
            rest = tuple(np.delete(range(value.ndim), axes[name]))
            figures[name].append([value.min(rest), value.max(rest), value.mean(rest)])
            shapes[name].append(value.shape)
        for step, rows in taken.items():
            rows.append(_some_inputs(step, values[step.inputs[0]], _PLACES // len(samples), rng))
    seen = {}
    for name, own in figures.items():
        lows, highs, means = np.swapaxes(own, 0, 1)
        seen[name] = Seen(lows.min(0), highs.max(0), means.mean(0), shapes[name])
    return seen, {step: Inputs.of(np.concatenate(rows)) for step, rows in taken.items()}


def _some_inputs(step: Step, value: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """(up to `most`, D): what a layer's weights are multiplied by, at random places."""
    if step.kind == "linear":
        return rng.permutation(value.reshape(-1, value.shape[-1]))[:most]
    top, left, bottom, right = step.options.get("pads", [0] * 4)
    down, along = step.options.get("dilations", (1, 1))
    reach = (np.array(step.weight.shape[2:]) - 1) * (down, along) + 1
    padded = np.pad(value, [(0, 0), (0, 0), (top, bottom), (left, right)])
    windows = np.moveaxis(sliding_window_view(padded, tuple(reach), (2, 3)), 1, 3)
    places = rng.permutation(np.prod(windows.shape[:3]))[:most]
    chosen = windows[np.unravel_index(places, windows.shape[:3])]
    return chosen[..., ::down, ::along].reshape(len(places), -1)
