"""The invisible text that makes a PDF searchable.

One blank glyph stands for every character, and a character's code is its UTF-16 unit. So the font
serves any alphabet, and each word is stretched to the place where it was read.

Viewers guess lines and columns from the text's geometry, and are thrown by small differences. So a
paragraph's words share a size, a line's words share a baseline, and a slight tilt is left out.
Points here are complex numbers x + iy, with y upwards.
"""

import cmath
import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from .pdf_file import PdfFile
from .structure import Span

FONT = "/BcsrBlank"
ADVANCE, ASCENT, DESCENT = 500, 800, 200  # In thousandths of the font's size.

_TILT = 0.5  # How far a word may rise from end to end and still be set level, in its heights.
_BEND = 0.25  # How far its middle may stray from a straight line.
_SPACE = 0.25  # The least gap between two words, under which viewers take them for one.
_SIMILAR = 1.5  # The ratio up to which two heights count as one size of type.
_DROP = (ASCENT - DESCENT) / 2000  # From the middle of the text to its baseline.
_UNBOUNDED = "/BBox [-1000000 -1000000 1000000 1000000]"


def add_font(pdf: PdfFile) -> str:
    """Write the font, and give its reference."""
    program = Path(__file__).with_name("blank.ttf").read_bytes()
    descriptor = pdf.add(
        f"/Type /FontDescriptor /FontName {FONT} /Flags 5 /ItalicAngle 0 /StemV 80 "
        f"/FontBBox [0 -{DESCENT} {ADVANCE} {ASCENT}] /CapHeight {ASCENT} "
        f"/Ascent {ASCENT} /Descent -{DESCENT} "
        f"/FontFile2 {pdf.add_compressed(program, f'/Length1 {len(program)}')}"
    )
    glyphs = pdf.add_compressed(b"\0\1" * 2**16)
    font = pdf.add(
        f"/Type /Font /Subtype /CIDFontType2 /BaseFont {FONT} /FontDescriptor {descriptor} "
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> "
        f"/DW {ADVANCE} /CIDToGIDMap {glyphs}"
    )
    return pdf.add(
        f"/Type /Font /Subtype /Type0 /BaseFont {FONT} /Encoding /Identity-H "
        f"/DescendantFonts [{font}] /ToUnicode {pdf.add_compressed(_identity_map())}"
    )


def _identity_map() -> bytes:
    # A range may vary only in its last byte, and a block may hold at most 100 of them.
    ranges = [f"<{high:02X}00> <{high:02X}FF> <{high:02X}00>\n" for high in range(256)]
    blocks = (
        f"64 beginbfrange\n{''.join(ranges[i : i + 64])}endbfrange\n" for i in range(0, 256, 64)
    )
    return (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n"
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def\n"
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def\n"
        f"1 begincodespacerange <0000> <FFFF> endcodespacerange\n{''.join(blocks)}"
        "endcmap CMapName currentdict /CMap defineresource pop end end\n"
    ).encode()


class _Word(NamedTuple):
    """`spine` runs halfway up the text, from its start to its end."""

    text: str
    spine: list[complex]
    height: float

    @property
    def chord(self) -> complex:
        return self.spine[-1] - self.spine[0]

    @property
    def centre(self) -> complex:
        return (self.spine[0] + self.spine[-1]) / 2

    def at(self, t: float) -> complex:
        """The point at a share of its length."""
        k = min(int(place := t * (len(self.spine) - 1)), len(self.spine) - 2)
        return self.spine[k] + (place - k) * (self.spine[k + 1] - self.spine[k])


def add_text(
    pdf: PdfFile, font: str, paragraphs: list[list[list[Span]]], placement: np.ndarray
) -> str:
    """Write a form that sets paragraphs of lines of words invisibly, and give its reference.

    Args:
        placement: (3, 2), which takes a result's [x, y, 1] to the PDF page's coordinates.
    """
    # The text is set in the result's pixels, so that its level is that of the page as displayed.
    matrix = " ".join(f"{value:.9f}" for value in (placement * [[1], [-1], [1]]).flat)
    form = f"/Type /XObject /Subtype /Form {_UNBOUNDED}"
    fonts, forms, operators = f"/Font << {FONT} {font} >>", [], []
    for paragraph in paragraphs:
        lines = [_evened(_spaced(list(map(_measured, line)))) for line in paragraph if line]
        usual = median([word.height for line in lines for word in line] or [1])
        for word in (word for line in lines for word in line):
            word = word._replace(height=_either(usual, word.height))
            if _is_level(word):
                operators.append(_level(word, word.text + " "))
                continue
            # Poppler cuts a slanted word into letters unless it is told the text. pdfium, if told,
            # no longer says where each letter is, but it does not look for that around a form.
            letters = f"BT 3 Tr {FONT} 1 Tf {' '.join(_slanted(word))} ET".encode()
            forms.append(pdf.add(f"{form} /Resources << {fonts} >>", letters))
            span = f"/Span << /ActualText <feff{_code(word.text)}> >> BDC /W{len(forms)} Do EMC"
            operators.append(f"{_level(word, '')} ET {span} BT")
    names = " ".join(f"/W{number} {reference}" for number, reference in enumerate(forms, 1))
    content = "\n".join([f"BT 3 Tr {FONT} 1 Tf", *operators, "ET"]).encode()
    resources = f"/Resources << {fonts} /XObject << {names} >> >>"
    return pdf.add_compressed(content, f"{form} /Matrix [{matrix}] {resources}")


def _measured(span: Span) -> _Word:
    points = [complex(x, -y) for x, y in span.polygon.tolist()]
    cuts = list(zip(points[: len(points) // 2], reversed(points), strict=False))
    height = sum(abs(top - bottom) for top, bottom in cuts) / len(cuts)
    return _Word(span.text, [(top + bottom) / 2 for top, bottom in cuts], max(height, 1))


def _spaced(line: list[_Word]) -> list[_Word]:
    """A line's words, cut back at those ends that come too near the next or overlap it."""
    space = _SPACE * median(word.height for word in line)
    if all(len(word.text) == 1 for word in line):  # These would pass for one spaced-out word.
        space *= 2
    gaps = (((b.spine[0] - a.spine[-1]) / _unit(a.chord)).real for a, b in pairwise(line))
    cuts = [0, *(max(space - gap, 0) / 2 for gap in gaps), 0]
    spaced = []
    for word, ends in zip(line, pairwise(cuts), strict=True):
        start, end = (min(cut / max(abs(word.chord), 1), 0.45) for cut in ends)
        spine = [word.at(start + (1 - start - end) * k / 4) for k in range(5)]
        spaced.append(_Word(word.text, spine, word.height))
    return spaced


def _evened(line: list[_Word]) -> list[_Word]:
    """A line's words with one height, and moved onto one straight line, where that is near."""
    height = median(word.height for word in line)
    direction = _unit(line[-1].spine[-1] - line[0].spine[0])
    reach = (line[-1].centre - line[0].centre) / (axis := _axis(direction))
    if abs(reach.imag) < _TILT * height:
        direction = axis
    elif abs(reach.imag) < 2 * _TILT * height and reach.real > 10 * height:
        # Poppler follows a line only while it rises by under half its height.
        direction = axis * _unit(complex(reach.real, math.copysign(0.45 * height, reach.imag)))
    offsets = [(word.centre / direction).imag for word in line]
    middle = median(offsets)
    evened = []
    for word, offset in zip(line, offsets, strict=True):
        shift = 1j * direction * (middle - offset) if abs(middle - offset) < 0.35 * height else 0
        spine = [point + shift for point in word.spine]
        evened.append(_Word(word.text, spine, _either(height, word.height)))
    return evened


def _either(usual: float, own: float) -> float:
    return usual if 1 / _SIMILAR < own / usual < _SIMILAR else own


def _is_level(word: _Word) -> bool:
    return abs((word.chord / _axis(word.chord)).imag) < _TILT * word.height and not _is_bent(word)


def _is_bent(word: _Word) -> bool:
    direction = _unit(word.chord)
    strays = (((word.at(t) - word.centre) / direction).imag for t in (0.25, 0.5, 0.75))
    return max(map(abs, strays)) > _BEND * word.height


def _level(word: _Word, text: str) -> str:
    """Sets text where the word would lie if it ran along the nearest edge of the page."""
    axis = _axis(word.chord)
    chord = axis * (word.chord / axis).real
    start = (word.at(0.5) if _is_bent(word) else word.centre) - chord / 2
    return _show(text, start, chord / len(word.text), word.height)


def _slanted(word: _Word) -> Iterator[str]:
    """Sets a word along its spine: at once if it is straight, or else letter by letter."""
    yield _level(word, " ")  # Poppler draws a level box from where the first glyph stands.
    pieces = list(word.text) if _is_bent(word) else [word.text]
    ends = [word.at(k / len(pieces)) for k in range(len(pieces) + 1)]
    for piece, (start, end) in zip(pieces, pairwise(ends), strict=True):
        yield _show(piece, start, (end - start) / len(piece), word.height)


def _show(text: str, start: complex, step: complex, height: float) -> str:
    """Sets text from the middle of its left edge, with this step from letter to letter."""
    direction = _unit(step)
    along, up = direction * max(abs(step), 0.1) * 1000 / ADVANCE, 1j * direction * height
    matrix = " ".join(f"{v.real:.3f} {v.imag:.3f}" for v in (along, up, start - _DROP * up))
    return f"{matrix} Tm <{_code(text)}> Tj" if text else f"{matrix} Tm"


def _code(text: str) -> str:
    return text.encode("utf-16-be", "replace").hex()


def _unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


def _axis(vector: complex) -> complex:
    return (1, 1j, -1, -1j)[round(2 * cmath.phase(vector) / math.pi) % 4]
