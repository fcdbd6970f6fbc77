"""Make the two fonts that the package ships: one to draw with, and a blank one for PDFs."""

import shutil
from pathlib import Path

import matplotlib
from fontTools import subset
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from bcsr.formats.pdf_text import ADVANCE, ASCENT, DESCENT
from bcsr.text.charset import LATIN, UNKNOWN

PACKAGE = Path(__file__).parents[1] / "bcsr"
# Users' labels may hold more than the shipped weights read: Latin, Greek, Cyrillic, Vietnamese.
RANGES = (0xA0, 0x250), (0x370, 0x460), (0x1EA0, 0x1EFA), (0x2010, 0x2027), (0x20A0, 0x20C0)


def make_sans(folder: Path) -> None:
    fonts = Path(matplotlib.get_data_path(), "fonts/ttf")
    options = subset.Options(hinting=False, layout_features=[], notdef_outline=True)
    options.drop_tables += ["FFTM", "MATH"]
    font, subsetter = subset.load_font(fonts / "DejaVuSans.ttf", options), subset.Subsetter(options)
    subsetter.populate(text=LATIN + UNKNOWN, unicodes=[c for r in RANGES for c in range(*r)])
    subsetter.subset(font)
    subset.save_font(font, folder / "DejaVuSans-subset.ttf", options)
    shutil.copy(fonts / "LICENSE_DEJAVU", folder / "LICENSE")


def make_blank(path: Path) -> None:
    """Its one glyph has no area, but spans its cell: viewers select by a glyph's bounds."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, -DESCENT))
    pen.lineTo((ADVANCE, ASCENT))
    pen.closePath()
    builder = FontBuilder(1000)
    builder.updateHead(created=3_000_000_000, modified=3_000_000_000)
    builder.setupGlyphOrder([".notdef", "blank"])
    builder.setupCharacterMap({32: "blank"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "blank": pen.glyph()})
    builder.setupHorizontalMetrics(dict.fromkeys([".notdef", "blank"], (ADVANCE, 0)))
    builder.setupHorizontalHeader(ascent=ASCENT, descent=-DESCENT)
    builder.setupNameTable({"familyName": "Blank", "styleName": "Regular"}, mac=False)
    builder.setupPost(keepGlyphNames=False)
    builder.save(path)


if __name__ == "__main__":
    make_sans(PACKAGE / "imaging/fonts")
    make_blank(PACKAGE / "formats/blank.ttf")
