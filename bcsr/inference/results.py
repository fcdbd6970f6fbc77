"""What reading and restoring return."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from bcsr.curves.bernstein import outline

if TYPE_CHECKING:
    from bcsr.imaging.images import ImageSource


@dataclass(frozen=True, eq=False)
class Word:
    """A word, or all of a crop's text, in the pixels of the page as displayed.

    Attributes:
        confidence: from 0 to 1, an estimate of the chance that `text` is right.
        bezier: (8, 2) control points: the top curve in reading order, then the bottom backwards.
        polygon: (20, 2) points along them, kept inside the page.
        alternatives: the next likeliest texts and their confidences, if they were asked for.
    """

    text: str
    confidence: float
    bezier: np.ndarray
    polygon: np.ndarray
    alternatives: tuple[tuple[str, float], ...] = ()

    @classmethod
    def along(cls, text: str, confidence: float, bezier: np.ndarray, size: tuple[int, int]) -> Word:
        """A word on a page of this width and height."""
        return cls.many([text], [confidence], bezier[None], size)[0]

    @classmethod
    def many(
        cls,
        texts: Sequence[str],
        confidences: Sequence[float] | np.ndarray,
        beziers: np.ndarray,
        size: tuple[int, int],
    ) -> list[Word]:
        """The words along (K, 8, 2) curves on a page of this width and height."""
        beziers = beziers.astype(float)
        each = zip(texts, map(float, confidences), beziers, _polygons(beziers, size), strict=True)
        return [cls(*fields) for fields in each]

    def __repr__(self) -> str:
        return f"Word({self.text!r}, confidence={self.confidence:.2f})"

    def to_dict(self) -> dict[str, Any]:
        """Its entry in what `--json` prints."""
        entry = _reading(self.text, self.confidence)
        entry.update(polygon=_points(self.polygon), bezier=_points(self.bezier))
        if self.alternatives:
            entry["alternatives"] = [_reading(*other) for other in self.alternatives]
        return entry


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

    def __repr__(self) -> str:
        return f"Line({self.text!r}, confidence={self.confidence:.2f})"

    def to_dict(self) -> dict[str, Any]:
        """Its entry in what `--json` prints."""
        return {
            **_reading(self.text, self.confidence),
            "polygon": _points(self.polygon),
            "words": list(map(int, self.words)),
            "paragraph": int(self.paragraph),
        }


@dataclass(frozen=True, eq=False)
class Result:
    """The words and lines of one page, in reading order.

    Attributes:
        path: None for an input that was given in memory.
        width, height: of the whole page as displayed. All points are in this frame.
        image: from `restore`, the page or its `region`, enlarged: (h, w, 3) uint8 RGB.
        page: from 1.
        region: the x0, y0, x1, y1 of the part that was read, if that was not the whole page.
    """

    path: str | None
    width: int
    height: int
    words: list[Word]
    image: np.ndarray | None = None
    page: int = 1
    lines: list[Line] = field(default_factory=list)
    region: tuple[int, int, int, int] | None = None

    def __repr__(self) -> str:
        size = f"{self.width}x{self.height}"
        return f"Result({self.path!r}, page={self.page}, {size}, words={self.words})"

    @property
    def text(self) -> str:
        """All lines, with a line break between each two."""
        if not self.lines:
            return " ".join(word.text for word in self.words)
        return "\n".join(line.text for line in self.lines)

    @property
    def window(self) -> tuple[int, int, int, int]:
        """The x0, y0, x1, y1 of what was read, and of what `image` shows."""
        return self.region or (0, 0, self.width, self.height)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "path": self.path,
            "page": self.page,
            "width": self.width,
            "height": self.height,
            **({"region": list(map(int, self.region))} if self.region else {}),
            "words": [word.to_dict() for word in self.words],
            "lines": [line.to_dict() for line in self.lines],
        }

    def to_txt(self) -> str:
        """The lines, with an empty one between paragraphs."""
        return self._document("txt").decode()

    def to_csv(self) -> str:
        """A word on each row. It starts with a byte order mark, which spreadsheets need."""
        return self._document("csv").decode()

    def to_hocr(self) -> str:
        """An hOCR page."""
        return self._document("hocr").decode()

    def to_pdf(self, source: ImageSource | None = None) -> bytes:
        """A searchable PDF of this page: the restored one, or else that of `source` or `path`."""
        from bcsr.formats.pdf import write_pdf

        write_pdf([self], file := BytesIO(), source, others=False)
        return file.getvalue()

    def _document(self, format: str) -> bytes:
        from bcsr.formats import write_document

        write_document(format, [self], file := BytesIO())
        return file.getvalue()

    def draw(self, image: ImageSource | None = None) -> np.ndarray:
        """The outlines and text, drawn on the page or its `region`, as (h, w, 3) uint8 RGB.

        Args:
            image: the whole page at any scale, or the input that holds it. By default this is
                the restored image, or else the file at `path`.
        """
        from bcsr.formats.pictures import draw_result

        return draw_result(self, image)

    def to_state(self) -> dict[str, Any]:
        """Everything but `image`, exactly, in the types of JSON."""
        beziers = np.array([word.bezier for word in self.words], float).reshape(-1, 8, 2)
        # A polygon is stored only if it does not follow from its curves.
        words = [
            [
                word.text,
                float(word.confidence),
                [[text, float(confidence)] for text, confidence in word.alternatives],
                None if np.array_equal(word.polygon, usual) else _pack(word.polygon),
            ]
            for word, usual in zip(
                self.words, _polygons(beziers, (self.width, self.height)), strict=True
            )
        ]
        lines = [
            [
                line.text,
                float(line.confidence),
                _pack(line.polygon),
                list(map(int, line.words)),
                int(line.paragraph),
            ]
            for line in self.lines
        ]
        return {
            "path": self.path,
            "page": self.page,
            "size": [self.width, self.height],
            "region": self.region and list(map(int, self.region)),
            "beziers": _pack(beziers),
            "words": words,
            "lines": lines,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Result:
        """The result that gave this state, without its `image`."""
        width, height = state["size"]
        beziers = _unpack(state["beziers"]).reshape(-1, 8, 2)
        words = [
            Word(text, confidence, bezier, _unpack(own) if own else usual, tuple(map(tuple, more)))
            for (text, confidence, more, own), bezier, usual in zip(
                state["words"], beziers, _polygons(beziers, (width, height)), strict=True
            )
        ]
        lines = [
            Line(text, confidence, _unpack(polygon), indices, paragraph)
            for text, confidence, polygon, indices, paragraph in state["lines"]
        ]
        region = state["region"] and tuple(state["region"])
        return cls(state["path"], width, height, words, None, state["page"], lines, region)


def _polygons(beziers: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.minimum(np.maximum(outline(beziers, 10), 0), size)


def _reading(text: str, confidence: float) -> dict[str, Any]:
    return {"text": text, "confidence": round(float(confidence), 4)}


def _points(points: np.ndarray) -> list[list[float]]:
    return np.asarray(points, float).round(2).tolist()


def _pack(points: np.ndarray) -> str:
    return base64.b64encode(points.astype("<f8").tobytes()).decode()


def _unpack(packed: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(packed), "<f8").astype(float).reshape(-1, 2)
