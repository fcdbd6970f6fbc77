"""The invisible text that makes a PDF searchable.

One blank glyph stands for every character, and a character's code is its UTF-16 unit. So the font
serves any alphabet, and each word is stretched to the place where it was read.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from .pdf_file import PdfFile
from .structure import Span

FONT = "/BcsrBlank"
ADVANCE, ASCENT, DESCENT = 500, 800, 200  # In thousandths of the font's size.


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


def text_layer(lines: Iterable[list[Span]], placement: np.ndarray) -> str:
    """The operators that set lines of words invisibly.

    Args:
        placement: (3, 2), which takes a result's [x, y, 1] to the PDF page's coordinates.
    """
    operators = [f"q BT 3 Tr {FONT} 1 Tf"]
    for line in lines:
        for word in line:
            points = (word.polygon @ placement[:2] + placement[2]) @ (1, 1j)
            half = len(points) // 2
            base = 0.2 * points[:half] + 0.8 * points[: -half - 1 : -1]
            height = abs(points[:half] - points[: -half - 1 : -1]).mean()
            code = word.text.encode("utf-16-be", "replace")
            along = (base[-1] - base[0]) / len(code) * 2000 / ADVANCE
            up = 1j * height * along / max(abs(along), 1e-9)
            matrix = " ".join(f"{v.real:.3f} {v.imag:.3f}" for v in (along, up, base[0]))
            operators.append(f"{matrix} Tm <{code.hex()}0020> Tj")
    return "\n".join([*operators, "ET Q\n"])
