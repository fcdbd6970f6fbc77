"""Gives a coverage mask colours, outlines, shadows and a surface."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import cv2
import numpy as np

from bcsr.imaging.images import find_images, read_image

_LUMA = np.array([0.3, 0.59, 0.11], np.float32)


class Painter:
    """Paints text on plain, shaded and photographed surfaces.

    Args:
        backgrounds: photos without text, or folders of them. With none, surfaces are mottled.
    """

    def __init__(self, backgrounds: Sequence[str | Path] = ()) -> None:
        noise = np.random.default_rng(0).integers(0, 256, (48, 48, 3), np.uint8)
        self._photos = [read_image(path) for path in find_images(backgrounds)] or [
            cv2.resize(noise, (512, 512), interpolation=cv2.INTER_CUBIC)
        ]

    def __call__(self, mask: np.ndarray, rng: Random, effects: float = 1) -> np.ndarray:
        """(h, w) uint8 coverage -> (h, w, 3) uint8 RGB. `effects` scales the odds of ornament."""
        ink, ground = _colour(rng), _colour(rng)
        while (contrast := abs(float((ink - ground) @ _LUMA))) < 55:
            ink, ground = _colour(rng), _colour(rng)
        image = self._surface(ground, mask.shape, contrast, 0.45 * effects, rng)

        if rng.random() < 0.25:
            mask = _thickened(mask, rng.uniform(0.3, 0.8 + 0.7 * effects))
        effect = rng.random() / effects
        if effect < 0.16:
            # A third colour on the ink's side of the ground would merge with the letters.
            shade = _colour(rng)
            if abs((shade - ink) @ _LUMA) < 50:
                shade = np.full(3, 255 * (ink @ _LUMA < 128), np.float32)
            under = _thickened(mask, rng.uniform(1, 2)) if effect < 0.08 else _shadow(mask, rng)
            image = _blend(image, _plain(shade, mask.shape), under)
        elif effect < 0.18:
            mask = cv2.subtract(_thickened(mask, rng.uniform(1.2, 2)), mask)  # Hollow letters.
        elif effect < 0.21:
            glow = cv2.GaussianBlur(mask, (0, 0), rng.uniform(1.5, 4))
            mask = cv2.max(mask, glow)
        image = _blend(image, self._surface(ink, mask.shape, contrast, 0.25 * effects, rng), mask)

        if rng.random() < 0.07 * effects:
            height, width = mask.shape
            ends = [(rng.randrange(width), rng.randrange(height)) for _ in range(2)]
            colour = rng.choice([ground, _colour(rng)]).tolist()
            cv2.line(image, ends[0], ends[1], colour, rng.choice([1, 1, 2]), cv2.LINE_AA)
        if rng.random() < 0.3 * effects:
            image = _unevenly_lit(image, rng)
        if rng.random() < 0.35:  # Poor light.
            gain = rng.uniform(0.25, 1)
            image = cv2.addWeighted(image, gain, image, 0, rng.uniform(0, 160) * (1 - gain))
        return image

    def backdrop(self, size: int, rng: Random) -> np.ndarray:
        """A (size, size, 3) piece of a photo, or a plain surface."""
        if rng.random() < 0.25:
            return self._surface(_colour(rng), (size, size), 100, 0.5, rng)
        return self._patch((size, size), rng).copy()

    def inscribe(self, image: np.ndarray, mask: np.ndarray, rng: Random) -> np.ndarray:
        """Put text on a piece of a scene: straight on it if it is calm, or else on a sign."""
        mean, deviation = cv2.meanStdDev(image)
        if deviation.mean() > 25 or rng.random() < 0.2:
            return self(mask, rng)
        while abs(((ink := _colour(rng)) - mean[:, 0]) @ _LUMA) < 70:
            pass
        return _blend(image, _plain(ink, mask.shape), mask)

    def _patch(self, shape: tuple[int, ...], rng: Random) -> np.ndarray:
        photo, zoom = rng.choice(self._photos), rng.uniform(0.2, 1.5)
        height, width = (min(max(round(shape[i] * zoom), 2), photo.shape[i]) for i in (0, 1))
        y, x = rng.randint(0, photo.shape[0] - height), rng.randint(0, photo.shape[1] - width)
        return cv2.resize(photo[y : y + height, x : x + width], shape[::-1])

    def _surface(
        self, colour: np.ndarray, shape: tuple[int, ...], contrast: float, odds: float, rng: Random
    ) -> np.ndarray:
        """A colour that, at these odds, has a photo's texture, weaker than `contrast`."""
        plain = _plain(colour, shape)
        if rng.random() > odds:
            return plain
        patch = self._patch(shape, rng)
        mean, deviation = cv2.meanStdDev(patch)
        gain = min(rng.uniform(0.02, 0.25) * contrast / (float(deviation.mean()) + 1), 2)
        return cv2.transform(patch, np.hstack([gain * np.eye(3), colour[:, None] - gain * mean]))


def _colour(rng: Random) -> np.ndarray:
    grey = rng.choice([rng.uniform(0, 70), rng.uniform(0, 255), rng.uniform(180, 255)])
    saturation = rng.choice([0.05, 0.2, rng.random(), 1])
    return np.array([grey + saturation * (255 * rng.random() - grey) for _ in range(3)], np.float32)


def _plain(colour: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.repeat(colour.astype(np.uint8)[None, None], shape[0], shape[1])


def _blend(under: np.ndarray, over: np.ndarray, mask: np.ndarray) -> np.ndarray:
    alpha = mask * np.float32(1 / 255)
    return cv2.blendLinear(over, under, alpha, 1 - alpha)


def _unevenly_lit(image: np.ndarray, rng: Random) -> np.ndarray:
    """Under patches of shade or glare, with soft edges or hard ones."""
    rows, columns = rng.randint(1, 3), rng.randint(2, 5)
    knots = np.array([rng.random() for _ in range(rows * columns)], np.float32)
    field = cv2.resize(knots.reshape(rows, columns), image.shape[1::-1])
    field = np.clip(0.5 + rng.choice([1, 2, 10]) * (field - 0.5), 0, 1)
    light = np.full_like(image, rng.choice([0, 0, 255]))
    return _blend(image, light, field * np.float32(rng.uniform(50, 170)))


def _thickened(mask: np.ndarray, pixels: float) -> np.ndarray:
    """Strokes widened by up to two pixels on each side."""
    if pixels > 1:
        mask, pixels = cv2.dilate(mask, np.ones((3, 3), np.uint8)), pixels - 1
    wider = cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return cv2.addWeighted(mask, 1 - pixels, wider, pixels, 0)


def _shadow(mask: np.ndarray, rng: Random) -> np.ndarray:
    """A cast shadow, or the sides of raised letters."""
    x, y = rng.uniform(-3, 3), rng.uniform(-2, 3)
    near, far = (
        cv2.warpAffine(mask, np.array([[1, 0, x * part], [0, 1, y * part]]), mask.shape[::-1])
        for part in (0.5, 1)
    )
    return cv2.max(near, far) if rng.random() < 0.5 else cv2.blur(far, (3, 3))
