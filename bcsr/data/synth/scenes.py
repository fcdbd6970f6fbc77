"""Synthetic photos: signs and blocks of words on a background, with exact curves."""

import math
from random import Random

import cv2
import numpy as np

from bcsr.curves.bernstein import outline
from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.imaging.resizing import resize

from ..records import Record, Word
from .pages import PageSynthesiser
from .synthesiser import Synthesiser
from .typeset import Line, typeset
from .warp import warp_line

# Coverage, and the text and (8, 2) curves of each word in it.
Block = tuple[np.ndarray, list[tuple[str, np.ndarray]]]


class SceneSynthesiser:
    """Renders square photos. They supply what real sets lack: dense, long and turned text."""

    def __init__(self, words: Synthesiser, size: int = 512) -> None:
        self._words, self._size = words, size

    def __call__(self, rng: Random) -> Record:
        painter = self._words.painter
        image = painter.backdrop(self._size, rng)
        taken, words = np.zeros(image.shape[:2], bool), []
        for _ in range(rng.choice([0, 2, 4, 8, 12])):
            mask, items = self._place(
                self._paragraph(rng) if rng.random() < 0.5 else self._word(rng), rng
            )
            height, width = mask.shape[:2]
            if max(height, width) > self._size:
                continue
            x, y = rng.randint(0, self._size - width), rng.randint(0, self._size - height)
            window = np.s_[y : y + height, x : x + width]
            if not taken[window].any():
                taken[window] = True
                image[window] = painter.inscribe(image[window], mask, rng)
                for text, bezier in items:
                    words.append(
                        Word(text=text, bezier=bezier + (x, y), polygon=outline(bezier + (x, y)))
                    )
        return Record(file_name="", pixels=image, annotations=words)

    def _word(self, rng: Random) -> Block:
        text = self._words.texts(rng).split()[0]
        ink = typeset(text, self._words.fonts.choose(text, rng), rng)
        mask, bezier = warp_line(
            Line(ink, (0, 0, ink.shape[1], ink.shape[0])), rng.choice(["slanted", "curved"]), rng
        )
        return mask, [(text, bezier)]

    def _paragraph(self, rng: Random) -> Block:
        rows = [
            " ".join(self._words.texts(rng) for _ in range(rng.randint(1, 5)))
            for _ in range(rng.randint(1, 8))
        ]
        font = self._words.fonts.choose("".join(rows), rng)
        pitch, space, style = rng.randint(38, 56), rng.randint(10, 20), rng.random()
        mask, items, right = np.zeros((pitch * (len(rows) + 1), 1200), np.uint8), [], 1
        for row, line in enumerate(rows):
            x = 0
            for text in line.split():
                ink = typeset(text, font, Random(style))  # One style for the whole block.
                (height, width), glyphs = ink.shape, filter(None, map(font.glyph, text))
                y = max(pitch * (row + 1) - 6 + min(glyph.top for glyph in glyphs), 0)
                if x + width > mask.shape[1] or y + height > len(mask):
                    break
                mask[y : y + height, x : x + width] |= ink
                items.append((text, UNIT_RECTANGLE * (width + 6, height + 6) + (x - 3, y - 3)))
                x, right = x + width + space, max(right, x + width)
        return mask[:, :right], items

    def _place(self, block: Block, rng: Random) -> Block:
        """Scale and turn a block, leaving a margin around it."""
        mask, items = block
        largest = 0.85 * self._size / max(mask.shape)
        scale = min(math.exp(rng.uniform(math.log(0.35), math.log(2.5))), max(largest, 0.35))
        resized = resize(mask, mask.shape[0] * scale, mask.shape[1] * scale)
        scales = np.divide(resized.shape[::-1], mask.shape[::-1])
        angle = rng.choices([0, rng.gauss(0, 0.15), rng.uniform(-math.pi, math.pi)], (45, 43, 12))[
            0
        ]
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        corners = (UNIT_RECTANGLE * resized.shape[::-1]) @ turn.T
        margin = rng.uniform(4, 16)
        shift = margin - corners.min(0)
        width, height = np.ceil(corners.max(0) + shift + margin).astype(int).tolist()
        # OpenCV puts the centre of a pixel at whole coordinates.
        matrix = np.column_stack([turn, shift + turn @ (0.5, 0.5) - 0.5])
        placed = [(text, (bezier * scales) @ turn.T + shift) for text, bezier in items]
        return cv2.warpAffine(resized, matrix, (width, height)), placed


PHOTO_SOURCES = {
    "synthetic_scenes": lambda cfg: SceneSynthesiser(Synthesiser(cfg)),
    "synthetic_pages": PageSynthesiser,
}
"""The names in DATASETS.TRAIN of endless photos. Each is built from a config."""
