"""What reading and restoring return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bcsr.curves.bernstein import outline
from bcsr.imaging.drawing import draw_words
from bcsr.imaging.images import ImageSource, read_image


@dataclass(frozen=True, eq=False)
class Word:
    """A word or line, in the pixels of the input as displayed.

    Attributes:
        confidence: from 0 to 1, an estimate of the chance that `text` is right.
        bezier: (8, 2) control points: the top curve in reading order, then the bottom backwards.
        polygon: (20, 2) points along them, kept inside the image.
        alternatives: the next likeliest texts and their confidences, if they were asked for.
    """

    text: str
    confidence: float
    bezier: np.ndarray
    polygon: np.ndarray
    alternatives: tuple[tuple[str, float], ...] = ()

    @classmethod
    def along(
        cls, text: str, confidence: float, bezier: np.ndarray, size: tuple[int, int]
    ) -> "Word":
        """A word in an image of this width and height."""
        return cls(text, confidence, bezier.astype(float), outline(bezier, 10).clip(0, size))

    def __repr__(self) -> str:
        return f"Word({self.text!r}, confidence={self.confidence:.2f})"

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "confidence": round(self.confidence, 4),
            "polygon": self.polygon.round(2).tolist(),
            "bezier": self.bezier.round(2).tolist(),
        }


@dataclass(frozen=True, eq=False)
class Line:
    """A line of text, or a row of a receipt or table.

    Attributes:
        confidence: from 0 to 1, an estimate of the chance that all of `text` is right.
        polygon: (n, 2) points along the top in reading order, then back along the bottom.
        words: the indices of its words in `Result.words`.
        paragraph: from 0, in reading order.
    """

    text: str
    confidence: float
    polygon: np.ndarray
    words: list[int]
    paragraph: int = 0


@dataclass(frozen=True, eq=False)
class Result:
    """The words of one image, in reading order.

    Attributes:
        path: None for an image that was given in memory.
        width, height: of the input as displayed.
        image: from `restore`, (scale * height, scale * width, 3) uint8 RGB.
    """

    path: str | None
    width: int
    height: int
    words: list[Word]
    image: np.ndarray | None = None
    page: int = 1
    lines: list[Line] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Result({self.path!r}, {self.width}x{self.height}, words={self.words})"

    @property
    def text(self) -> str:
        """All words, joined by spaces."""
        return " ".join(word.text for word in self.words)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        words = [word.to_dict() for word in self.words]
        return {"path": self.path, "width": self.width, "height": self.height, "words": words}

    def draw(self, image: ImageSource | None = None) -> np.ndarray:
        """The curves and text, drawn over `image`, or else the restored image or the input file."""
        source = next((s for s in (image, self.image, self.path) if s is not None), None)
        if source is None:
            raise ValueError("This result came from an image in memory: pass that image")
        pixels = read_image(source)
        scale = pixels.shape[1] / self.width
        return draw_words(pixels, [(scale * word.bezier, word.text) for word in self.words])
