"""What a character that the reader sees may be, when the text is known to have a form.

A reader that has no context cannot tell O from 0, and is often sure all the same. So a class lends
a share of its probability to the characters that look like it.

Shapes: A classes, S symbols and then the blank.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from .charset import UNKNOWN, Charset
from .lexicons import fold

_DASHES = "-\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}"
_GROUPS = {
    0.1: ["O0o", "I1l|", ".,", "'`\u2018\u2019", '"“”„', "-·•_~" + _DASHES],
    0.03: ["B8", "S5s", "Z2z", "G6", "DO0", "QO0", "Ii1\u0131", "I1!", "b6", "g9q", "ßB", "-.:"],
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
_SPARE_SPACE, _SPARE_SIGN, _SPARE_CHARACTER = 0.9, 0.5, 1e-4
_MISSING = {" ": 0.1, "-": 0.05} | dict.fromkeys(".,:/'", 0.02)
_STROKED = dict(zip("ØøŁłĐđĦħŦŧ", "OoLlDdHhTt", strict=True))


def sharing(charset: Charset, symbols: str, caseless: bool, loose: bool) -> np.ndarray:
    """The (A, S + 1) share of each class's probability that goes to each symbol, and to the blank.

    Args:
        caseless: the symbols are folded, and stand for either case.
        loose: look-alikes get a share too. Otherwise only case and separators are forgiven.
    """
    columns = {symbol: index for index, symbol in enumerate(symbols)}
    accented = defaultdict(list)
    for symbol in symbols:
        accented[_base(symbol)].append(symbol)
    known = set(fold(charset.characters))
    lacking = {symbol for symbol in symbols if fold(symbol) not in known}

    def forms(seen: str) -> Iterator[tuple[str, float]]:
        yield seen, 1
        if charset.missing(seen.swapcase()):
            yield seen.swapcase(), 1
        elif _base(seen).lower() in _SAME_SHAPE:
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

    shares = np.zeros((len(charset), len(symbols) + 1), np.float32)
    for row, seen in zip(shares, charset.characters + UNKNOWN, strict=False):
        for form, share in forms(seen):
            if (column := columns.get(fold(form) if caseless else form)) is not None:
                row[column] = max(row[column], share)
        spare = _SPARE_SPACE if seen == " " else _SPARE_SIGN
        row[-1] = _SPARE_CHARACTER * loose if seen.isalnum() else spare
    shares[-1, -1] = 1
    return shares


def missing(symbols: str) -> np.ndarray:
    """The (S + 1,) weights of the separators that the reader may have missed, and 1 for none."""
    return np.array([_MISSING.get(symbol, 0) for symbol in symbols] + [1], np.float32)


def _base(character: str) -> str:
    return _STROKED.get(character) or unicodedata.normalize("NFD", character)[0]
