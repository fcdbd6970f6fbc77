"""How close restored crops are to their sharp twins, and how well another reader reads them."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from torch import Tensor

from bcsr.text.equality import fold

from .base import RowEvaluator, Rows
from .degradations import bicubic


def psnr(squared_error: Any) -> Any:
    """10 log10(1 / MSE) in dB, for images from 0 to 1. Equal images score 100."""
    return -10 * np.log10(np.maximum(squared_error, 1e-10))


def image_psnr(image: np.ndarray, sharp: np.ndarray) -> float:
    """The PSNR of one (h, w, 3) uint8 image."""
    return float(psnr(np.square(image / 255 - sharp / 255).mean()))


def ssim(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The SSIM map of (h, w, 3) images from 0 to 1: a zero-padded 11 x 11 Gaussian, sigma 1.5."""

    def local(x: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(x, (11, 11), 1.5, borderType=cv2.BORDER_CONSTANT)

    mean_a, mean_b = local(a), local(b)
    squares = mean_a**2 + mean_b**2
    luminance = (2 * mean_a * mean_b + 0.01**2) / (squares + 0.01**2)
    covariance, variances = local(a * b) - mean_a * mean_b, local(a * a + b * b) - squares
    return luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2)


class RestorationEvaluator(RowEvaluator):
    """Compares "restored", and the bicubic enlargement of "image", with "sharp".

    `PSNR` and `SSIM` are means over images. `PSNR_pooled` is the PSNR of the mean squared error of
    the whole set, which is nearer to what papers print and about 1 dB lower.
    """

    task = "restoration"

    def measure(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> Rows:
        rows = []
        for item, output in zip(inputs, outputs, strict=True):
            sharp, row = _array(item["sharp"]) / 255, {}
            for suffix, image in zip(
                ("", "_bicubic"), _restored_and_bicubic(item, output), strict=True
            ):
                row[f"MSE{suffix}"] = float(np.square(image / 255 - sharp).mean())
                row[f"PSNR{suffix}"] = float(psnr(row[f"MSE{suffix}"]))
                row[f"SSIM{suffix}"] = float(ssim(image / 255, sharp).mean())
            rows.append(row)
        return rows

    def summarise(self, columns: dict[str, np.ndarray]) -> dict[str, float]:
        means = super().summarise(columns)
        for suffix in "", "_bicubic":
            means[f"PSNR_pooled{suffix}"] = float(psnr(means.pop(f"MSE{suffix}")))
        return means


class OutsideReaderEvaluator(RowEvaluator):
    """Has a reader that took no part in training read each crop, restored and merely enlarged.

    Gives its `accuracy` and `accuracy_bicubic` in percent, and the numbers of words that restoring
    has `fixed` and `broken`.

    Args:
        reader: gives the text of an (h, w, 3) uint8 RGB crop or, if `batched`, of each in a list.
    """

    task = "outside_reader"

    def __init__(self, reader: Callable[[Any], Any], batched: bool = False) -> None:
        super().__init__()
        self._read_all = reader if batched else lambda crops: list(map(reader, crops))

    def measure(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> Rows:
        images = zip(*map(_restored_and_bicubic, inputs, outputs), strict=True)
        return [
            {
                "accuracy": 100.0 * (fold(after) == fold(item["text"])),
                "accuracy_bicubic": 100.0 * (fold(before) == fold(item["text"])),
            }
            for item, after, before in zip(
                inputs, *map(self._read_all, map(list, images)), strict=True
            )
        ]

    def summarise(self, columns: dict[str, np.ndarray]) -> dict[str, float]:
        change = columns["accuracy"] - columns["accuracy_bicubic"]
        counts = {"fixed": float((change > 0).sum()), "broken": float((change < 0).sum())}
        return super().summarise(columns) | counts


def _array(image: Tensor) -> np.ndarray:
    return np.ascontiguousarray(image.permute(1, 2, 0).cpu().numpy())


def _restored_and_bicubic(
    item: dict[str, Any], output: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    restored = _array(output["restored"])
    return restored, bicubic(_array(item["image"]), *restored.shape[:2])
