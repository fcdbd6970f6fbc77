"""Prose, receipts, tables, forms and screens. Each fills a box of a sheet, from the top down."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from random import Random

from ..marks import leader
from . import clutter
from .lettering import Style
from .sheet import Box, Colour, Sheet
from .supplies import Supplies, colour, contrasting, mix, scaled


@dataclass
class Document:
    """Lays text out in blocks. Each block starts at `box.top`, and moves that below itself.

    Attributes:
        box: the room that is left.
        leading: the pitch of the lines, in ems.
    """

    sheet: Sheet
    box: Box
    style: Style
    leading: float
    ground: Colour
    ink: Colour
    supplies: Supplies
    rng: Random

    def prose(self) -> None:
        """Columns of paragraphs."""
        rng, em = self.rng, self.style.size
        count = rng.randint(1, min(max(int(self.box.width / (8 * em)), 1), 3))
        for box in self._columns([1] * count, rng.uniform(1.7, 3) * em):
            if count > 1 and rng.random() < 0.15:
                self.sheet.fill(Box.at(box.left - em, box.top, 1, box.height), self.ink)
            column = replace(self, box=box)
            column._fill(
                {column._paragraph: 8, column._heading: 2, column._list: 1.5, column._figure: 1}
            )

    def receipt(self) -> None:
        self._fill(
            {self._table: 6, self._heading: 3, self._rule: 3, self._fields: 2, self._figure: 1}
        )

    def form(self) -> None:
        self._fill(
            {self._table: 4, self._fields: 4, self._heading: 1, self._paragraph: 1, self._rule: 1}
        )

    def screen(self) -> None:
        """Panels of menus, buttons, lists, tables and code."""
        rng = self.rng
        for box in self._columns([rng.uniform(1, 3) for _ in range(rng.randint(1, 2))], 0):
            ground = mix(self.ground, self.ink, rng.choice([0, 0.05, 0.15]))
            self.sheet.fill(box, ground)
            panel = replace(self, box=box.inset(self.style.size), ground=ground)
            panel._fill(
                {
                    **{panel._buttons: 5, panel._list: 4, panel._table: 2, panel._paragraph: 2},
                    **{panel._heading: 1, panel._figure: 1.5, panel._code: 1.5, panel._fields: 1},
                }
            )

    def _fill(self, blocks: dict[Callable[[], None], float]) -> None:
        while self.box.height > 0 and self.box.top < self.sheet.box.bottom:
            self.rng.choices(list(blocks), list(blocks.values()))[0]()
            self._take(self.style.size * self.rng.choice([0.1, 0.1, 0.6, 1.2, 2]))

    def _take(self, height: float) -> Box:
        row = self.box._replace(bottom=self.box.top + height)
        self.box = self.box._replace(top=row.bottom)
        return row

    def _rows(self, count: int, ems: float = 0) -> Iterator[Box]:
        """Those of the next rows, of this height or of one line, that show on the sheet."""
        for _ in range(count):
            row = self._take((ems or self.leading) * self.style.size)
            if self.box.height >= 0 and row.meets(self.sheet.box):
                yield row

    def _columns(self, shares: list[float], gap: float, box: Box | None = None) -> list[Box]:
        box = box or self.box
        unit = (box.width + gap) / sum(shares)
        ends = [box.left + unit * total for total in accumulate(shares, initial=0)]
        return [box._replace(left=a, right=b - gap) for a, b in pairwise(ends)]

    def _sentence(self, box: Box) -> str:
        return self.supplies.phrases.prose(self.rng, int(box.width / self.style.size / 2.4) + 1)

    def _accent(self) -> Colour:
        return contrasting(self.ground, self.rng) if self.rng.random() < 0.25 else self.ink

    def _paragraph(self) -> None:
        rng, count = self.rng, self.rng.randint(2, 12)
        align, indent = rng.choice([0, 0, 0, -1, -1, 0.5]), rng.choice([0, 2 * self.style.size])
        for i, row in enumerate(self._rows(count)):
            row = row._replace(left=row.left + indent * (i == 0))
            if i == count - 1:
                row = row._replace(right=row.left + row.width * rng.uniform(0.15, 1))
            line = self.sheet.write(self._sentence(row), self.style, row, self.ink, align)
            if line and rng.random() < 0.04:
                self._underline(line, self.ink)

    def _underline(self, line: Box, ink: Colour) -> None:
        self.sheet.fill(Box.at(line.left, line.bottom - 0.15 * line.height, line.width, 1), ink)

    def _heading(self) -> None:
        rng, factor = self.rng, self.rng.choice([1, scaled(1, 3, self.rng)])
        style = replace(self.style, size=factor * self.style.size)
        if rng.random() < 0.4:
            style = self.supplies.style(rng.choice(["print", "signs"]), style.size, rng)
        if rng.random() < 0.15:
            style = replace(style, tracking=rng.uniform(0.15, 0.7))
        align, ink, banded = rng.choice([0, 0.5, 0.5]), self._accent(), rng.random() < 0.15
        for row in self._rows(rng.randint(1, 3), factor * (self.leading + 0.2 * banded)):
            if banded:
                self.sheet.fill(row, ink)
            text, room = self.supplies.phrases(rng), row.inset(2 * banded)
            text = text.upper() if style.tracking > 0.1 else text
            line = self.sheet.write(text, style, room, self.ground if banded else ink, align)
            if line and rng.random() < 0.08:
                self._underline(line, ink)

    def _list(self) -> None:
        """Items behind icons, with perhaps a value at the right."""
        rng, em, ink = self.rng, self.style.size, self._accent()
        indent, values = rng.uniform(1.5, 2.6) * em, rng.choice([0, 0, 5 * em])
        marks, ruled = rng.choice([None, None, rng.random()]), rng.random() < 0.3
        for row in self._rows(rng.randint(2, 7), self.leading + rng.uniform(0.1, 1.2)):
            side = min(row.height, 1.1 * em)
            place = Box.at(row.left, row.top + (row.height - side) / 2, side, side)
            clutter.icon(self.sheet, place, ink, self.supplies, Random(marks) if marks else rng)
            room = row._replace(left=row.left + indent, right=row.right - values)
            self.sheet.write(self.supplies.phrases(rng), self.style, room, self.ink)
            if values:
                room = row._replace(left=room.right + 2 * em)
                self.sheet.write(self.supplies.phrases.amount(rng), self.style, room, ink, 1)
            if ruled:
                self.sheet.fill(row._replace(top=row.bottom), mix(self.ground, self.ink, 0.25))

    def _table(self) -> None:
        rng, em, phrases = self.rng, self.style.size, self.supplies.phrases
        # What a column may hold, and its width in ems.
        kinds = [(phrases.label, 9.0), (phrases.code, 8.0)] + [(phrases.amount, 5.0)] * 2
        kinds += [(_digit, 2.8), (_digit, 2.8), (_letter, 2.8), (_price, 4.5), (_price, 4.5)]
        if rng.random() < 0.12:  # A calendar, a keypad or a puzzle.
            kinds = [rng.choice([(_digit, 2.8), (_letter, 2.8)])]
        columns = [kinds[0] if rng.random() < 0.6 else rng.choice(kinds)]
        room = self.box.width / em * rng.uniform(0.6, 1)
        while sum(width for _, width in columns) + 3 < room:
            columns.append(rng.choice(kinds))
        across, down, striped = (rng.random() < odds for odds in (0.35, 0.25, 0.15))
        gap, lines = em * (0.9 if down else 1.8), mix(self.ink, self.ground, rng.uniform(0, 0.7))
        aligns = [rng.choice([0, 0.5, 1, 1]) if width < 8 else 0 for _, width in columns]
        ems = self.leading + (across or striped) * rng.uniform(0.2, 0.9)
        signs = rng.choice([0, 0.1, 0.3])  # The share of cells that hold one alone.
        for i, row in enumerate(self._rows(rng.randint(2, 9), ems)):
            if striped and i % 2:
                self.sheet.fill(row, mix(self.ground, self.ink, 0.13))
            if across:
                self.sheet.fill(row._replace(top=row.bottom - 1), lines)
            cells = self._columns([width for _, width in columns], gap, row)
            for cell, (write, _), align in zip(cells, columns, aligns, strict=True):
                if down:
                    self.sheet.fill(Box.at(cell.left - gap / 2, row.top, 1, row.height), lines)
                if rng.random() < 0.9:
                    text = _sign(rng) if rng.random() < signs else write(rng)
                    self.sheet.write(text, self.style, cell, self.ink, align)

    def _fields(self) -> None:
        """Names, and their values on a line, in a frame, or after a colon or a row of dots."""
        rng, em, phrases = self.rng, self.style.size, self.supplies.phrases
        filled = rng.choice(
            [self.style, self.supplies.style(rng.choice(["mono", "signs"]), em, rng)]
        )
        kind = rng.choice(["plain", "line", "frame", "dots", "colon", "colon", "colon"])
        shares, gap = [1, rng.uniform(0.7, 2)], em * (rng.uniform(4, 6) if kind == "colon" else 2)
        for row in self._rows(rng.randint(1, 5), self.leading + 0.7 * (kind in ("line", "frame"))):
            left, right = self._columns(shares, gap, row)
            name = self.sheet.write(phrases.label(rng), self.style, left, self.ink)
            if kind == "frame":
                self.sheet.frame(
                    Box(right.left - 4, row.top + 1, row.right, row.bottom - 1), self.ink
                )
            elif kind == "line":
                self.sheet.fill(
                    Box.at(right.left - em, row.bottom - 0.45 * em, right.width, 1), self.ink
                )
            elif kind == "colon":
                room = row._replace(left=left.right, right=right.left)
                self.sheet.write(":", self.style, room, self.ink, 0.5)
            elif kind == "dots" and name:
                dots = leader(round(right.left - name.right - 0.4 * em), round(em), rng)
                self.sheet.stamp(dots.mask, name.right, row.bottom - 0.4 * em, self.ink)
            if rng.random() < 0.85:
                text = rng.choice([phrases.code, phrases.amount, phrases.label])(rng)
                self.sheet.write(text, filled, right, self.ink)

    def _buttons(self) -> None:
        """A bar of menus, tabs, buttons and icons."""
        rng, em = self.rng, self.style.size
        raised, radius = rng.random() < 0.5, em * rng.choice([0, 0.3, 1])
        for row in self._rows(1, rng.uniform(1.8, 3)):
            bar = rng.choice([self.ground, colour(0, 255, rng)])
            self.sheet.fill(row, bar)
            x, bar_ink = row.left + rng.uniform(0, 2) * em, contrasting(bar, rng)
            while x < row.right - 3 * em:
                words = self.supplies.phrases.label(rng).split()[: rng.randint(1, 2)]
                line = self.style.set(" ".join(words), row.right - x - 2 * em)
                if not line or rng.random() < 0.3:
                    place = Box.at(x, (row.top + row.bottom) / 2 - 0.6 * em, 1.2 * em, 1.2 * em)
                    clutter.icon(self.sheet, place, bar_ink, self.supplies, rng)
                    x += rng.uniform(1.6, 2.8) * em
                    continue
                button = Box(x, row.top + 2, x + line.width + 1.5 * em, row.bottom - 2)
                face = rng.choice([mix(bar, bar_ink, 0.2), colour(0, 255, rng)]) if raised else bar
                self.sheet.fill(button, face, radius)
                ink = contrasting(face, rng) if raised else bar_ink
                top = (row.top + row.bottom) / 2 + 0.3 * em - line.baseline
                self.sheet.print(line, x + 0.75 * em, top, ink)
                x = button.right + rng.uniform(0.3, 2) * em

    def _code(self) -> None:
        rng, em = self.rng, self.style.size
        style, margin = self.supplies.style("mono", em, rng), rng.choice([0, 3.2 * em])
        for number, row in enumerate(self._rows(rng.randint(3, 12)), rng.randint(1, 30)):
            if margin:
                gutter = row._replace(right=row.left + 1.5 * em)
                self.sheet.write(str(number), style, gutter, mix(self.ink, self.ground, 0.4), 1)
            text = " ".join(self.supplies.phrases.code(rng) for _ in range(rng.randint(1, 2)))
            room = row._replace(left=row.left + margin + rng.choice([0, 0, 2, 4]) * em)
            self.sheet.write(text, style, room, self._accent())

    def _rule(self) -> None:
        for row in self._rows(1, self.rng.uniform(0.5, 1.2)):
            clutter.rule(self.sheet, row, self.style, self.ink, self.rng)

    def _figure(self) -> None:
        rng = self.rng
        for row in self._rows(1, scaled(20, 120, rng) / self.style.size):
            width = row.width * rng.uniform(0.3, 1)
            box = Box.at(row.left + rng.random() * (row.width - width), row.top, width, row.height)
            clutter.figure(self.sheet, box.inset(2), self.ground, self.ink, self.supplies, rng)


def _digit(rng: Random) -> str:
    return str(rng.choice([1, rng.randrange(10), rng.randrange(10), rng.randrange(40)]))


def _letter(rng: Random) -> str:
    return chr(rng.randint(ord("A"), ord("Z")))


def _sign(rng: Random) -> str:
    return rng.choice("-----\N{EN DASH}\N{EM DASH}::*+=%@#&?/$€xo")


def _price(rng: Random) -> str:
    sign = rng.choice(["{}", "{}", "{}", "{}", "-{}", "-{}", "{}-", "${}"])
    return sign.format(f"{scaled(0.1, 300, rng):.2f}")
