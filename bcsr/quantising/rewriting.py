"""Rewrites a float graph to work in bytes.

Convolutions, sums and enlargements pass (N, H, W, C) bytes to each other. A linear layer takes
bytes and gives floats. All else stays as it is.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from .ranges import Grid, observe, spread_of
from .rounding import round_weights
from .steps import Step, find_steps
from .writer import Writer

# Without VNNI, x86 adds pairs of products in 16 bits, which 2 * 255 * 64 just fits. Depthwise
# convolutions add in 32.
LEVELS, _DEPTHWISE_LEVELS = 64, 127
_LAST, _FIRST = [0, 2, 3, 1], [0, 3, 1, 2]  # Where a transposition puts the channels.


class _Bytes(NamedTuple):
    """An activation with its channels last, whose value is its grid's plus the (C,) `offset`."""

    name: str
    grid: Grid
    offset: Any = 0

    @property
    def operand(self) -> tuple[str, float, np.uint8]:
        return self.name, self.grid.scale, np.uint8(self.grid.zero)


def to_int8(
    model: onnx.ModelProto, samples: Sequence[np.ndarray], evenness: float
) -> onnx.ModelProto:
    """The int8 form of a graph of (N, H, W, 3) pixels like the `samples`. W is a multiple of 4.

    Args:
        evenness: how far each channel of a map has a range of its own. See `spread_of`.
    """
    constants = {own.name: onnx.numpy_helper.to_array(own) for own in model.graph.initializer}
    steps = find_steps(model.graph, constants)
    made: set[str] = set()
    for step in steps:
        # Between floats, these do too little work to pay for converting.
        if (step.groups > 1 or not step.is_layer) and not made.issuperset(step.inputs):
            step.kind = ""
        if step.kind not in ("", "linear"):
            made.add(step.output)
    rewriter = _Rewriter(model, constants, [step for step in steps if step.kind], samples, evenness)
    for step in steps:
        rewriter.write(step)
    return rewriter.writer.model()


class _Rewriter:
    """Writes each of its steps in bytes, and its output as floats for any node that needs them."""

    def __init__(
        self,
        model: onnx.ModelProto,
        constants: Mapping[str, np.ndarray],
        steps: list[Step],
        samples: Sequence[np.ndarray],
        evenness: float,
    ) -> None:
        self.writer, self._constants, self._steps = Writer(model), constants, steps
        self._evenness = evenness
        self._seen, self._inputs = observe(model, steps, samples)
        self._bytes: dict[str, _Bytes] = {}
        self._floats: dict[str, str] = {}  # What those stand for, with the channels still last.
        pixels = model.graph.input[0].name
        self._pixels = {pixels: _Bytes(pixels, Grid(1.0, 0, np.ones(3)), np.zeros(3))}
        self._tied = {name: {name} for name in self._seen}  # Those that must have the same spread.
        for step in steps:
            if not step.is_layer:
                tied = set().union(*(self._tied[name] for name in (*step.inputs, step.output)))
                self._tied |= dict.fromkeys(tied, tied)

    def write(self, step: Step) -> None:
        if step.kind == "linear":
            self._linear(step, step.output)
        elif step.kind == "conv" and (step.weight.shape[1] != 3 or step.inputs[0] in self._bytes):
            # Colours that have been standardised would lose too much by being rounded again.
            self._conv(step)
        elif step.kind == "sum":
            first, second = map(self._input, step.inputs)
            operands = *first.operand, *second.operand, *self._target(step)
            self._output(step, self.writer.add("QLinearAdd", *operands))
        elif step.kind == "resize" and self._doubles(step):
            self._double(step)
        elif step.node.op_type == "Transpose" and step.inputs[0] in self._floats:
            order = [_FIRST[axis] for axis in step.options["perm"]]
            self.writer.add(
                "Transpose", self._floats[step.inputs[0]], output=step.output, perm=order
            )
        else:
            self._follow_pixels(step.node)
            self.writer.keep(step.node)

    def _conv(self, step: Step) -> None:
        add, options, outputs = self.writer.add, step.options, len(step.weight)
        wanted = any(step.output in other.inputs for other in self._steps)
        pointwise = step.weight.shape[2:] == (1, 1) and step.groups == 1
        if pointwise and not (wanted or step.relu or max(options.get("strides", [1])) > 1):
            add("Transpose", self._linear(step), output=step.output, perm=_FIRST)
            return
        source = self._input(step.inputs[0])
        weight, scales, bias = self._layer(step, source)
        bias = np.rint(bias / (source.grid.scale * scales)).astype(np.int32)
        scales, (cells, *grid) = scales / self._grid(step.output).spread, source.operand
        if paired := _in_pairs(weight, options):
            (weight, options), scales, bias = paired, np.tile(scales, 2), np.tile(bias, 2)
            cells = add("Reshape", cells, [0, 0, -1, 4])
        operands = cells, *grid, weight, scales, np.int8(0), *self._target(step), bias
        name = add("QLinearConv", *operands, channels_last=1, **options)
        self._output(step, add("Reshape", name, [0, 0, -1, outputs]) if paired else name)

    def _linear(self, step: Step, output: str = "") -> str:
        source = self._input(step.inputs[0], planes=step.kind == "conv")
        weight, scales, bias = self._layer(step, source)
        name, scale, zero = source.operand
        inputs = name, weight.reshape(len(weight), -1).T, scale, scales, zero, "", bias
        return self.writer.add("MatMulIntegerToFloat", *inputs, output=output)

    def _layer(self, step: Step, source: _Bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A layer's int8 weight, and the scale and the bias of each of its outputs.

        The bias makes up for what rounding does to the mean output.
        """
        weight = step.gain[:, None] * step.weight.reshape(len(step.weight), -1)

        def by_input(values: np.ndarray) -> np.ndarray:
            """(C,) -> the shape of `weight`."""
            each = values.reshape(step.groups, -1).repeat(len(weight) // step.groups, 0)
            return each.repeat(weight.shape[1] // each.shape[1], 1)

        spread, inputs = by_input(source.grid.spread), self._inputs.get(step)
        mean = inputs.mean if inputs else by_input(self._seen[step.inputs[0]].mean)
        usual = step.bias + (weight * mean).sum(1)
        depthwise = step.groups == len(weight) > 1 == step.weight.shape[1]
        levels = _DEPTHWISE_LEVELS if depthwise else LEVELS
        # An output that hardly depends on its input would have a bias beyond 32 bits.
        least = (abs(usual) + 1e-6) / source.grid.scale / 2**28
        scales = np.maximum(abs(weight * spread).max(1) / levels, least)
        exact = weight * spread / scales[:, None]
        if inputs:
            covariance = inputs.covariance / np.outer(spread[0], spread[0])
            rounded = round_weights(exact, covariance, levels)
        else:
            rounded = np.rint(exact)
        offset = by_input(source.offset + np.zeros_like(source.grid.spread))
        bias = usual - scales * (rounded / spread * (mean - offset)).sum(1)
        return rounded.astype(np.int8).reshape(step.weight.shape), scales, bias

    def _doubles(self, step: Step) -> bool:
        pairs = zip(*(self._seen[name].shapes for name in (*step.inputs, step.output)), strict=True)
        return all(np.array_equal(np.multiply(a, (1, 1, 2, 2)), b) for a, b in pairs)

    def _double(self, step: Step) -> None:
        """Three parts of the nearest cell to one of the next is bilinear, and beats Resize."""
        add, (cells, scale, zero) = self.writer.add, self._input(step.inputs[0]).operand
        for axis, target in (2, (scale, zero)), (1, self._target(step)):
            side = add("Gather", add("Shape", cells), axis)
            places = add("Range", 0, add("Mul", side, 2), 1)
            near = add("Div", places, 2)
            far = add("Add", near, add("Sub", add("Mul", add("Mod", places, 2), 2), 1))
            far = add("Clip", far, 0, add("Sub", side, 1))
            near, far = (add("Gather", cells, index, axis=axis) for index in (near, far))
            cells = add("QLinearAdd", near, 0.75 * scale, zero, far, 0.25 * scale, zero, *target)
        self._output(step, cells)

    def _follow_pixels(self, node: onnx.NodeProto) -> None:
        """Pixels are bytes already, for as long as they are only shifted and scaled."""
        if not (node.input and (pixels := self._pixels.get(node.input[0]))):
            return
        _, grid, offset = pixels
        value = np.ravel(self._constants.get(node.input[-1], []))
        if node.op_type == "Sub" and len(value) in (1, 3):
            offset = offset - value
        elif node.op_type in ("Mul", "Div") and len(value) in (1, 3) and value.min() > 0:
            value = value if node.op_type == "Mul" else 1 / value
            grid, offset = grid._replace(spread=grid.spread * value), offset * value
        elif node.op_type != "Cast" and [list(own.ints) for own in node.attribute] != [_FIRST]:
            return
        self._pixels[node.output[0]] = _Bytes(pixels.name, grid, offset)
        # Padding takes the zero point, which is one for all colours.
        zero = round(np.clip(np.mean(-offset / grid.spread), 0, 255))
        grid = grid._replace(zero=zero)
        self._bytes[node.output[0]] = _Bytes(pixels.name, grid, offset + zero * grid.spread)

    def _grid(self, name: str) -> Grid:
        """The grid of a map of (N, C, H, W) activations."""
        users = [step for step in self._steps if name in step.inputs]
        depthwise = len(self._tied[name]) == 1 and all(step.groups > 1 for step in users)
        tied = (self._seen[own] for own in self._tied[name])
        return Grid.around(self._seen[name], spread_of(tied, 1 if depthwise else self._evenness))

    def _target(self, step: Step) -> tuple[float, np.uint8]:
        """The scale and zero point of a step's output. A grid from zero does a ReLU's work."""
        return _Bytes("", self._grid(step.output)).operand[1:]

    def _input(self, name: str, planes: bool = True) -> _Bytes:
        """An activation as bytes. With `planes`, its floats have their channels second."""
        if name not in self._bytes:
            add, seen = self.writer.add, self._seen[name]
            if planes:
                grid = self._grid(name)
                floats = add("Mul", add("Transpose", name, perm=_LAST), 1 / grid.spread)
            else:
                grid, floats = Grid.around(seen, np.ones(len(seen.mean))), name
            self._bytes[name] = _Bytes(add("QuantizeLinear", *_Bytes(floats, grid).operand), grid)
        return self._bytes[name]

    def _output(self, step: Step, name: str) -> None:
        add, grid = self.writer.add, self._grid(step.output)
        result = self._bytes[step.output] = _Bytes(name, grid)
        floats = add("Mul", add("DequantizeLinear", *result.operand), grid.spread)
        self._floats[step.output] = floats
        add("Transpose", floats, output=step.output, perm=_FIRST)


def _in_pairs(
    weight: np.ndarray, options: Mapping[str, Any]
) -> tuple[np.ndarray, dict[str, Any]] | None:
    """A convolution that halves RGB pixels, as one that takes bytes in fours and gives two cells.

    The fast kernels need a multiple of four channels. None for any other convolution.
    """
    outputs, channels, rows, columns = weight.shape
    usual = {"strides": [2, 2], "pads": [1] * 4, "dilations": [1, 1], "group": 1}
    if channels != 3 or columns not in (3, 4) or any(options.get(k) != v for k, v in usual.items()):
        return None
    runs = weight.transpose(0, 2, 3, 1).reshape(outputs, rows, 3 * columns)
    # One four of padding holds the padded pixel and a spare byte. The second cell is six bytes on.
    both = [np.pad(runs, [(0, 0), (0, 0), (start, columns + 4 - start)]) for start in (1, 7)]
    fours = np.concatenate(both).reshape(2 * outputs, rows, -1, 4).transpose(0, 3, 1, 2)
    return fours, {"strides": [2, 3], "pads": [1, 1, 1, columns - 3]}
