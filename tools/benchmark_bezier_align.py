"""Time bezier_align against F.grid_sample at the same sample points, and print a Markdown table.

grid_sample gets its grid ready-made, and is timed in both layouts; the better one is reported.
"""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from bcsr.layers import bezier_align

LAYOUTS = {"NHWC": torch.channels_last, "NCHW": torch.contiguous_format}
REPEATS = 15


@dataclass(frozen=True)
class Case:
    name: str
    input_shape: tuple[int, int, int, int]
    rois_per_image: int
    roi_size: tuple[int, int]
    output_size: tuple[int, int]
    sampling_ratio: int = 1
    # The samples in a cell, as the sampling ratio works out for rois of this size.
    grid: tuple[int, int] = (1, 1)
    # Which gradient the backward pass computes: the rois' or else the input's.
    moves_rois: bool = False


CASES = [
    Case("features", (2, 256, 100, 168), 50, (10, 40), (8, 32)),
    Case("image", (2, 3, 400, 672), 50, (40, 160), (8, 32)),
    Case("photo", (2, 3, 720, 1280), 50, (40, 160), (32, 128)),
    Case("crops", (96, 3, 48, 200), 1, (32, 180), (24, 80), 0, (2, 3), moves_rois=True),
    Case("word", (1, 3, 64, 200), 1, (40, 160), (32, 96), 0, (2, 2), moves_rois=True),
]


@dataclass(frozen=True)
class Row:
    """One pass in one layout, in milliseconds."""

    case: str
    step: str
    layout: str
    ours: float
    grid_sample: float
    copy: float

    @property
    def speed_up(self) -> float:
        return self.grid_sample / self.ours

    @property
    def share_of_copy_speed(self) -> float:
        return self.copy / self.ours


def arched_rois(case: Case) -> Tensor:
    """Return (K, 17) rois at random places, sorted by image."""
    images, _, height, width = case.input_shape
    roi_height, roi_width = case.roi_size
    count = images * case.rois_per_image
    top = torch.tensor([[0, 0.4], [1 / 3, 0], [2 / 3, 0], [1, 0.4]])
    points = torch.cat([top, top.flip(0) + torch.tensor([0, 1])])
    points *= torch.tensor([roi_width, roi_height])
    room = torch.tensor([width, height]) - points.amax(0)
    points = points + torch.rand(count, 1, 2) * room
    return torch.cat([torch.arange(count)[:, None] // case.rois_per_image, points.flatten(1)], 1)


def sampling_grid(case: Case, rois: Tensor) -> Tensor:
    """Return grid_sample's (N, rows, columns, 2) grid, with the rois of an image stacked."""
    images, _, height, width = case.input_shape
    rows, columns = (cells * n for cells, n in zip(case.output_size, case.grid, strict=True))
    # Pooling a map of each pixel's own coordinates gives the coordinates of the samples.
    identity = torch.eye(2, 3, device=rois.device).expand(images, 2, 3)
    coordinates = F.affine_grid(identity, [images, 2, height, width], align_corners=False)
    grid = bezier_align(coordinates.permute(0, 3, 1, 2), rois, (rows, columns))
    return grid.permute(0, 2, 3, 1).reshape(images, -1, columns, 2).contiguous()


def passes(run: Callable[[], Tensor], leaf: Tensor) -> dict[str, Callable[[], object]]:
    """Return the forward pass of `run`, and its backward pass to `leaf`."""
    output = run()
    grad = torch.randn_like(output)
    return {
        "forward": torch.no_grad()(run),
        "backward": lambda: torch.autograd.grad(output, leaf, grad, retain_graph=True),
    }


def contenders(
    case: Case, device: torch.device, layout: torch.memory_format
) -> dict[str, Callable[[], object]]:
    """Return every call to be timed for one layout of the input."""
    input = torch.randn(case.input_shape, device=device).contiguous(memory_format=layout)
    rois = arched_rois(case).to(device)
    grid = sampling_grid(case, rois)

    def ours() -> Tensor:
        return bezier_align(input, rois, case.output_size, sampling_ratio=case.sampling_ratio)

    def theirs() -> Tensor:
        samples = F.grid_sample(input, grid, padding_mode="border", align_corners=False)
        return samples if case.grid == (1, 1) else F.avg_pool2d(samples, case.grid)

    calls: dict[str, Callable[[], object]] = {"copy": ours().clone}
    for name, run, points in (("ours", ours, rois), ("theirs", theirs, grid)):
        leaf = (points if case.moves_rois else input).requires_grad_()
        calls |= {f"{name} {key}": call for key, call in passes(run, leaf).items()}
    return calls


def milliseconds(call: Callable[[], object], device: torch.device) -> float:
    """Time a call that follows another, so that caches and the allocator are warm."""
    synchronize = torch.get_device_module(device).synchronize
    call()
    synchronize()
    start = time.perf_counter()
    call()
    synchronize()
    return 1000 * (time.perf_counter() - start)


@torch.enable_grad()
def measure(case: Case, device: torch.device, repeats: int = REPEATS) -> list[Row]:
    """Time both passes in both layouts on torch's current threads, keeping the best repeat."""
    calls: dict[tuple[str, str], Callable[[], object]] = {}
    for name, layout in LAYOUTS.items():
        torch.manual_seed(0)
        calls |= {(name, key): call for key, call in contenders(case, device, layout).items()}
    best = dict.fromkeys(calls, math.inf)
    for _ in range(repeats):  # Interleaved, so that a busy machine slows all contenders alike.
        for key, call in calls.items():
            best[key] = min(best[key], milliseconds(call, device))
    rows = []
    for step in ("forward", "backward"):
        theirs = min(best[name, f"theirs {step}"] for name in LAYOUTS)
        rows += [
            Row(case.name, step, name, best[name, f"ours {step}"], theirs, best[name, "copy"])
            for name in LAYOUTS
        ]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=REPEATS, help="the fastest one is reported")
    parser.add_argument("--case", choices=[case.name for case in CASES], help="default: all")
    parser.add_argument("--times", type=int, default=1, help="multiplies the images and their rois")
    args = parser.parse_args()
    if args.device.type == "cuda" and not torch.cuda.is_available():
        parser.error("this torch sees no CUDA device")

    torch.set_num_threads(args.threads)
    print(f"torch {torch.__version__}, {args.device}, {args.threads} threads, times in ms\n")
    print(
        "| Case | Pass | Layout | bezier_align | grid_sample | Speed-up "
        "| Copying the output | Share of copy speed |"
    )
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for case in CASES:
        if args.case in (None, case.name):
            shape = args.times * case.input_shape[0], *case.input_shape[1:]
            for row in measure(replace(case, input_shape=shape), args.device, args.repeats):
                print(
                    f"| {row.case} | {row.step} | {row.layout} | {row.ours:.3f} "
                    f"| {row.grid_sample:.3f} | {row.speed_up:.1f}x | {row.copy:.3f} "
                    f"| {row.share_of_copy_speed:.0%} |"
                )


if __name__ == "__main__":
    main()
