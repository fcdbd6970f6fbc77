"""What a character that the reader sees may be, when the text is known to have a form.

A reader that has no context cannot tell O from 0, and is often sure all the same. So a class lends
a share of its probability to the characters that look like it.

Shapes: A classes, S symbols and then the blank.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from .charset import UNKNOWN, Charset
from .lexicons import fold

_DASHES = "-\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}"
_GROUPS = {
    0.1: ["O0o", "I1l|", ".,", "'`\u2018\u2019", '"“”„', "-·•_~" + _DASHES],
    0.03: ["B8", "S5s", "Z2z", "G6", "Ii1\u0131", "I1!", "b6", "g9q", "ßB", "-.:"],
    0.01: ["DO0", "QO0"],
    0.003: [
        "A4",
        "T7",
        "T1",
        "71",
        "Z7",
        "J1",
        "I1/",
        "UV",
        "UO0",
        "CG",
        "CO0",
        "B3",
        "S$",
        "HMNW",
    ],
}
_ALIKE: dict[str, dict[str, float]] = defaultdict(dict)
for _share, _groups in sorted(_GROUPS.items()):
    for _one, _other in (pair for group in _groups for pair in permutations(group, 2)):
        _ALIKE[_one][_other] = _share

_SAME_SHAPE = "cjkmopsuvwxyz"  # In either case.
_CASE, _UNLIKE_CASE = 0.5, 0.02
_ACCENT = 0.1  # For one that is added, lost or changed.
_UNREADABLE = 0.5  # For a character that the reader lacks, from what it would give instead.
_SPACE_FOR_DASH = 0.3
# For what is seen but is no part of the text. The edge of a plate can look like a stroke.
_SPARE_SPACE, _SPARE_SIGN, _SPARE_STROKE, _SPARE_CHARACTER = 0.9, 0.5, 1e-3, 1e-4
_STROKES = "Il1"
_MISSED = {" ": 0.1, "-": 0.05} | dict.fromkeys(".,:/'", 0.02)
_STROKED = dict(zip("ØøŁłĐđĦħŦŧ", "OoLlDdHhTt", strict=True))


class Shares(NamedTuple):
    """How a reader's classes count towards the symbols of a pattern or a lexicon.

    Attributes:
        symbols: S of them, and then "" for the blank.
        strict: the (A, S + 1) share of each class's probability that goes to each. Only a case or a
            sign that the symbols lack is forgiven.
        loose: the same, where look-alikes get a share too.
        missed: the (S + 1,) weights of the separators that the reader may have missed.
    """

    symbols: list[str]
    strict: np.ndarray
    loose: np.ndarray
    missed: np.ndarray


def shares(charset: Charset, symbols: str, caseless: bool) -> Shares:
    """The shares of `symbols`. If `caseless`, they are folded and stand for either case."""
    strict, loose = (_matrix(charset, symbols, caseless, loose) for loose in (False, True))
    missed = np.array([_MISSED.get(symbol, 0) for symbol in [*symbols, ""]], np.float32)
    return Shares([*symbols, ""], strict, loose, missed)


def _matrix(charset: Charset, symbols: str, caseless: bool, loose: bool) -> np.ndarray:
    columns = {symbol: index for index, symbol in enumerate(symbols)}
    accented = defaultdict(list)
    for symbol in symbols:
        accented[_base(symbol)].append(symbol)
    known = set(fold(charset.characters))
    lacking = {symbol for symbol in symbols if fold(symbol) not in known}

    def forms(seen: str) -> Iterator[tuple[str, float]]:
        yield seen, 1
        if seen not in columns and charset.missing(seen.swapcase()):
            yield seen.swapcase(), 1
        elif (loose or seen not in columns) and _base(seen).lower() in _SAME_SHAPE:
            yield seen.swapcase(), _CASE
        if not loose:
            return
        yield seen.swapcase(), _UNLIKE_CASE
        yield from _ALIKE.get(seen, {}).items()
        for symbol in accented.get(_base(fold(seen) if caseless else seen), ()):
            yield symbol, _UNREADABLE if symbol in lacking else _ACCENT
        if seen == " ":
            yield "-", _SPACE_FOR_DASH
        elif seen in _DASHES:
            yield " ", _SPACE_FOR_DASH
        elif seen == UNKNOWN:
            yield from ((symbol, _UNREADABLE) for symbol in lacking if not symbol.isascii())

    matrix = np.zeros((len(charset), len(symbols) + 1), np.float32)
    for row, seen in zip(matrix, charset.characters + UNKNOWN, strict=False):
        for form, share in forms(seen):
            if (column := columns.get(fold(form) if caseless else form)) is not None:
                row[column] = max(row[column], share)
        if seen.isalnum():
            row[-1] = loose * (_SPARE_STROKE if seen in _STROKES else _SPARE_CHARACTER)
        elif loose or not row.any():
            row[-1] = _SPARE_SPACE if seen == " " else _SPARE_SIGN
    matrix[-1, -1] = 1
    return matrix


def _base(character: str) -> str:
    return _STROKED.get(character) or unicodedata.normalize("NFD", character)[0]
