"""Lists of the values that a text may have, as automata."""

import csv
import io
import math
import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from pathlib import Path

from bcsr.errors import InputError

from .ctc import State
from .patterns import Pattern

MAX_VALUES, MAX_LENGTH, MAX_BYTES = 2_000_000, 300, 256_000_000
_PER_LETTER, _PER_CODE_CHARACTER = 2.0, 3.0  # About their information, in nats.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_CONTROLS = re.compile("[\0-\x08\x0e-\x1b]")


class Lexicon:
    """Values that are matched without regard to case, and returned as they are written.

    Args:
        source: the values, or a UTF-8 file with one on each line.
        pattern: values that do not match it are left out.

    Attributes:
        symbols: the characters of the values, once folded.
    """

    def __init__(self, source: str | Path | Iterable[str], pattern: Pattern | None = None) -> None:
        is_file = isinstance(source, str | os.PathLike)
        name = f"The lexicon {source}" if is_file else "The lexicon"
        try:
            values = _tidy(_read(Path(source)) if is_file else _joined(source))  # type: ignore[arg-type]
        except ValueError as error:
            raise InputError(f"{name} cannot be used: {error}") from error
        if pattern:
            values = list(filter(pattern.start().matches, values))
            if not values:
                raise InputError(f"{name} has no value that matches the pattern")
        folded = fold("\n".join(values))
        self.symbols = "".join(sorted(set(folded) - {"\n"} | set("s" * ("ß" in folded))))
        # In order, these are a tree of prefixes that takes no time or memory to build.
        self._entries = list(map("\0".join, zip(folded.split("\n"), values, strict=True)))
        if "ß" in folded:  # Capitals have SS for it.
            self._entries += [f"{fold(v).replace('ß', 'ss')}\0{v}" for v in values if "ß" in v]
        self._entries.sort()

    def start(self) -> State:
        """A new automaton over folded text, for one thread."""
        return _Prefix(self._entries, "", 0)

    def narrowness(self, text: str) -> float:
        """The log odds against another word or code as long as `text` being a value."""
        each = _PER_CODE_CHARACTER if any(map(str.isdecimal, text)) else _PER_LETTER
        return each * sum(map(str.isalnum, text)) - math.log(len(self._entries))

    def has_value_of(self, symbols: set[str]) -> bool:
        """Whether some value is made of these symbols alone."""
        return any(symbols.issuperset(entry.partition("\0")[0]) for entry in self._entries)

    def spellings(self, text: str) -> list[str]:
        """The values that fold to `text`."""
        first, end = (bisect_left(self._entries, text + mark) for mark in "\0\1")
        return [entry[len(text) + 1 :] for entry in self._entries[first:end]]


class _Prefix(State):
    """The entries that begin with a text, from the `first` on."""

    __slots__ = "_entries", "_first", "_text"

    def __init__(self, entries: list[str], text: str, first: int) -> None:
        self._entries, self._text, self._first = entries, text, first

    @property
    def accepts(self) -> bool:
        return self._entries[self._first][len(self._text)] == "\0"

    def __missing__(self, character: str) -> State | None:
        entries, text = self._entries, self._text + character
        first = bisect_left(entries, text, self._first)
        found = first < len(entries) and entries[first].startswith(text)
        state = self[character] = _Prefix(entries, text, first) if found else None
        return state


def fold(text: str) -> str:
    """The text in lower case and with plain apostrophes, character for character."""
    text = text.replace("İ", "i").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return text.lower().replace("ς", "\N{GREEK SMALL LETTER SIGMA}")


def _read(path: Path) -> str:
    """A file's values, one on each line."""
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"it has over {MAX_BYTES:,} bytes")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise ValueError(error.strerror) from error
    except UnicodeDecodeError as error:
        raise ValueError("it is not UTF-8 text. Save it as UTF-8") from error
    if path.suffix.lower() != ".csv" or _CONTROLS.search(text):
        return text
    text = re.sub(r"\Asep=.(?=[\r\n])", "", text)  # A note for Excel.
    values, rows = [], csv.reader(io.StringIO(text, newline=""), strict=True)
    try:
        for row in rows:
            values += (cells := [cell for cell in row if cell.strip(" ;")])
            if len(cells) > 1 or (cells and ";" in cells[0]):
                raise csv.Error("it has several columns. Keep one, or name the file .txt")
    except csv.Error as error:
        raise ValueError(f"line {rows.line_num}: {error}") from error
    return _joined(values)


def _joined(values: Iterable[str]) -> str:
    try:
        return "\n".join([" ".join(str.split(value)) for value in values])
    except TypeError as error:
        raise ValueError("give a file's path, or a collection of strings") from error


def _tidy(text: str) -> list[str]:
    """The lines that are not blank, composed and with single spaces."""
    if _CONTROLS.search(text):
        raise ValueError("it holds control characters. Save it as UTF-8 text")
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    lines = text.splitlines()
    for number, line in enumerate(lines if "\t" in text else (), 1):
        if "\t" in line.strip():
            raise ValueError(f"line {number} has several columns. Keep one value on each line")
    values = [value for line in lines if (value := " ".join(line.split()))]
    if not 0 < len(values) <= MAX_VALUES:
        raise ValueError(f"it has {len(values):,} values, and must have 1 to {MAX_VALUES:,}")
    if len(longest := max(values, key=len)) > MAX_LENGTH:
        raise ValueError(f"the value '{longest[:30]}...' has over {MAX_LENGTH} characters")
    return values
