"""What printers, paper and screens do to type. Masks are (h, w) uint8 coverage."""

from random import Random

import cv2
import numpy as np

from ..degrade import noise
from .typeset import Line


def inked(mask: np.ndarray, em: int, rng: Random) -> np.ndarray:
    """Strokes that spread or starve, with ragged edges, as after a press or a photocopier."""
    soft = cv2.GaussianBlur(mask, (0, 0), em * rng.uniform(0.015, 0.035)).astype(np.float32)
    soft *= 255 / max(float(soft.max()), 1)
    grain = cv2.GaussianBlur(noise(mask.shape, rng), (0, 0), em * rng.uniform(0.015, 0.04))
    soft += grain * (rng.uniform(0, 26) / float(grain.std()))
    level, slope = rng.uniform(65, 135), rng.choice([1.5, 2.5, 6])
    return np.clip(128 + slope * (soft - level), 0, 255).astype(np.uint8)


def faded(mask: np.ndarray, rng: Random) -> np.ndarray:
    """Ink that is weak in patches, and in the columns of a print head's dead elements."""
    height, width = mask.shape
    patches = cv2.resize(noise((3, width // 24 + 2), rng), (width, height))
    strength = np.clip(1 - rng.uniform(0, 0.25) * (patches + 1), 0.3, 1)
    for _ in range(rng.choice([0, 0, 1, 4])):
        x = rng.randrange(width)
        strength[:, x : x + rng.randint(1, 2)] *= 0.5 * rng.random()
    return (mask * strength).astype(np.uint8)


def speckled(mask: np.ndarray, em: int, rng: Random) -> np.ndarray:
    """With dust, smaller than a full stop."""
    mask, (height, width) = mask.copy(), mask.shape
    for _ in range(rng.randint(1, 2 + 2 * width // em)):
        x, y, size = rng.randrange(width), rng.randrange(height), rng.randint(1, max(em // 16, 1))
        mask[y : y + size, x : x + size] = rng.randint(90, 255)
    return mask


def dotted(line: Line, pitch: int, rng: Random) -> Line:
    """Very small type with each pixel as a block or a dot, this many pixels wide."""
    on = (line.mask > 0.42 * line.mask.max()).astype(np.uint8)
    cell = np.full((pitch, pitch), 255.0)
    if pitch > 2 and rng.random() < 0.7:
        axis = np.arange(pitch) - (pitch - 1) / 2
        distance = np.hypot(axis * rng.choice([1, 1, 0.5]), axis[:, None])
        cell *= np.clip(pitch * rng.uniform(0.24, 0.52) + 0.5 - distance, 0, 1)
    x0, y0, x1, y1 = (pitch * side for side in line.box)
    return Line(np.kron(on, cell.astype(np.uint8)), (x0, y0, x1, y1))


def on_paper(mask: np.ndarray, rng: Random) -> np.ndarray:
    """(h, w, 3) uint8 RGB: dark ink on light paper, through which the back may show."""
    if rng.random() < 0.1:
        back = cv2.blur(np.roll(mask[:, ::-1], rng.randrange(len(mask)), 0), (3, 3))
        mask = cv2.addWeighted(mask, 1, back, rng.uniform(0.04, 0.16), 0)
    paper = _tinted(rng.choice([255, rng.uniform(170, 255)]), rng.choice([0, 8, 20]), rng)
    ink = _tinted(rng.choice([0.15, 0.6]) * rng.random() * paper.min(), rng.choice([0, 5, 30]), rng)
    return _mixed(cv2.merge([mask] * 3), ink, paper)


def on_screen(mask: np.ndarray, rng: Random) -> np.ndarray:
    """(h, w, 3) uint8 RGB: flat colours, at times with the fringes of subpixel rendering."""
    light = _tinted(rng.choice([255, rng.uniform(190, 255)]), rng.choice([0, 5, 40]), rng)
    dark = _tinted(rng.uniform(0, 125), rng.choice([0, 10, 60]), rng)
    planes = [mask] * 3
    if rng.random() < 0.3:
        planes[::2] = (cv2.addWeighted(mask, 0.67, np.roll(mask, x, 1), 0.33, 0) for x in (1, -1))
    return _mixed(cv2.merge(planes), *((dark, light) if rng.random() < 0.6 else (light, dark)))


def _tinted(grey: float, spread: float, rng: Random) -> np.ndarray:
    return np.clip([grey + rng.uniform(-spread, spread) for _ in range(3)], 0, 255)


def _mixed(coverage: np.ndarray, ink: np.ndarray, ground: np.ndarray) -> np.ndarray:
    return cv2.transform(coverage, np.column_stack([np.diag((ink - ground) / 255), ground]))
