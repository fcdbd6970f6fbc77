"""Runs a backbone over a large image in bounded memory."""

from collections.abc import Callable
from itertools import product

from detectron2.modeling import Backbone
from torch import Tensor

_TILE = 1152  # A multiple of every stride, and with its margins small enough for ONNX Runtime.
_MARGIN = 64  # Or the largest stride. Only small text is sought in an image that needs tiles.


def in_tiles(
    backbone: Backbone, images: Tensor, prepare: Callable[[Tensor], Tensor]
) -> dict[str, Tensor]:
    """The backbone's maps of (N, 3, H, W) images, each piece of which goes through `prepare`.

    Tiles overlap and only their middles are kept. Heads then see whole maps, so a word across a
    seam is found once, like any other.
    """
    height, width = images.shape[2:]
    margin = max(_MARGIN, *(shape.stride for shape in backbone.output_shape().values()))
    if height * width <= (_TILE + 2 * margin) ** 2:
        return dict(backbone(prepare(images)))
    maps = {
        name: images.new_empty(
            len(images), -(-height // s.stride), -(-width // s.stride), s.channels
        ).permute(0, 3, 1, 2)
        for name, s in backbone.output_shape().items()
    }
    for y, x in product(range(0, height, _TILE), range(0, width, _TILE)):
        top, left = max(y - margin, 0), max(x - margin, 0)
        tile = images[:, :, top : y + _TILE + margin, left : x + _TILE + margin]
        for name, part in backbone(prepare(tile)).items():
            stride = backbone.output_shape()[name].stride
            maps[name][_square(y, x, stride)] = part[_square(y - top, x - left, stride)]
    return maps


def _square(y: int, x: int, stride: int) -> tuple[slice, ...]:
    rows, columns = (slice(start // stride, (start + _TILE) // stride) for start in (y, x))
    return slice(None), slice(None), rows, columns
