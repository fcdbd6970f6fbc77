"""Regular expressions as automata.

Each character or set in an expression is a position, and has one bit of an integer. A state is the
positions that may come next. States are made only as a search reaches them, so no expression can
take exponential time or memory.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

# Python's own parser, so that an expression means here exactly what it means to `re`.
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from bcsr.errors import InputError

from .charset import ALPHANUMERIC, Charset
from .ctc import State

MAX_PARTS = 5000
_END = 1  # The bit of the position after the last.
_SETS = "LITERAL", "NOT_LITERAL", "ANY", "IN"
_UNSUPPORTED = {
    "ASSERT": "look-ahead and look-behind are",
    "ASSERT_NOT": "look-ahead and look-behind are",
    "GROUPREF": "back-references are",
    "GROUPREF_EXISTS": "conditions are",
    "ATOMIC_GROUP": "atomic groups are",
    "POSSESSIVE_REPEAT": "possessive repeats are",
    "AT": r"\B, and ^, $ or \b away from the ends, are",
}


class Pattern:
    """A regular expression that a whole text must match.

    Attributes:
        symbols: the characters that it uses, of those that a reader of `charset` can give.
    """

    def __init__(self, expression: str, charset: Charset) -> None:
        if not isinstance(expression, str) or not expression.strip():
            raise InputError(f"A pattern is a regular expression, as a string: {expression!r}")
        expression = unicodedata.normalize("NFC", expression)
        # Another case, an accent, a space or a dash can be put in though the reader lacks it.
        own = charset.characters
        cases = "".join(c.swapcase() for c in own if c.swapcase().swapcase() == c)
        accented = (c for c in expression if unicodedata.normalize("NFD", c)[0] in own + cases)
        self.symbols = "".join(dict.fromkeys([*own, *cases, *accented, " ", "-"]))
        self._next: list[int] = [0]  # What may follow each position.
        self._sets: dict[str, tuple[re.Pattern[str], int]] = {}  # Each set, with its positions.
        self._positions: dict[str, int] = {}  # Where each character may stand.
        self._parts = 0
        try:
            if re.search(r"\[:[a-z]+:\]", expression):
                raise re.error(r"for a POSIX class, write a set such as \d or [A-Z]")
            tree = _parser.parse(expression)
            self._first = self._sequence(tree, _END, tree.state.flags, True, True)
            if not self._first & ~_END:
                raise re.error("it matches no text that this model's characters can spell")
        except (re.error, OverflowError, RecursionError) as error:
            shown = expression if len(expression) < 80 else expression[:77] + "..."
            raise InputError(f"The pattern '{shown}' cannot be used: {error}") from error
        self.symbols = "".join(filter(self._where, self.symbols))

    def start(self) -> State:
        """A new automaton, for one thread."""
        return _State(self, self._first, {})

    def narrowness(self, text: str) -> float:
        """The log odds against random letters and digits fitting as well as `text` does."""
        visits, allowed = Counter[int](), self._first
        for character in text:
            visits[allowed] += character.isalnum()
            allowed = self.after(allowed, character)
        each = [self._where(c) | self._where(c.upper()) for c in ALPHANUMERIC]
        return sum(
            count * math.log(len(each) / max(sum(bool(allowed & own) for own in each), 1))
            for allowed, count in visits.items()
        )

    def spellings(self, text: str) -> list[str]:
        """How a text that the automaton accepts is written."""
        return [text]

    def after(self, allowed: int, character: str) -> int:
        """The positions that may follow a character at any of the `allowed` positions."""
        following = 0
        for position in _bits(allowed & self._where(character)):
            following |= self._next[position]
        return following

    def _where(self, character: str) -> int:
        if character not in self._positions:
            sets = self._sets.values()
            self._positions[character] = sum(bits for own, bits in sets if own.match(character))
        return self._positions[character]

    def _sequence(self, items: Any, after: int, flags: int, first: bool, last: bool) -> int:
        """The positions with which parsed items may begin, given those that come `after` them.

        Args:
            first, last: whether the items stand at that end of the whole expression.
        """
        self._parts += len(items) or 1
        if self._parts > MAX_PARTS:
            raise re.error(f"with its repeats written out, it has over {MAX_PARTS:,} parts")
        solid = [index for index, (kind, _) in enumerate(items) if kind.name != "AT"]
        for index in reversed(range(len(items))):
            opens = first and (not solid or index <= solid[0])
            closes = last and (not solid or index >= solid[-1])
            after = self._item(items[index], after, flags, opens, closes)
        return after

    def _item(self, item: Any, after: int, flags: int, first: bool, last: bool) -> int:
        kind, value = item[0].name, item[1]
        if kind in _SETS:
            return self._set(item, after, flags)
        if kind == "SUBPATTERN":
            _, added, removed, items = value
            return self._sequence(items, after, (flags | added) & ~removed, first, last)
        if kind == "BRANCH":
            starts = 0
            for items in value[1]:
                starts |= self._sequence(items, after, flags, first, last)
            return starts
        if kind in ("MAX_REPEAT", "MIN_REPEAT"):
            return self._repeat(value, after, flags)
        if kind == "AT":
            anchor = value.name.split("_")[1]
            if {"BEGINNING": first, "END": last, "BOUNDARY": first or last}.get(anchor):
                return after
        raise re.error(f"{_UNSUPPORTED.get(kind, 'empty look-arounds are')} not supported")

    def _set(self, item: Any, after: int, flags: int) -> int:
        key = repr((item, flags))
        own, bits = self._sets.get(key) or (_compiled(item, flags), 0)
        if not (after and own.search(self.symbols)):
            return 0
        self._sets[key] = own, bits | (bit := self._add(after))
        return bit

    def _repeat(self, value: Any, after: int, flags: int) -> int:
        least, most, items = value
        starts = after
        if most == _parser.MAXREPEAT:
            again = self._add(0) if after else 0  # It stands in for the loop's own start.
            body = self._sequence(items, after | again, flags, False, False) & ~again
            for position in range(again.bit_length(), len(self._next)):
                if self._next[position] & again:
                    self._next[position] ^= again
                    self._next[position] |= body
            starts |= body
        else:
            for _ in range(most - least):
                starts = after | self._sequence(items, starts, flags, False, False)
        for _ in range(least):
            starts = self._sequence(items, starts, flags, False, False)
        return starts

    def _add(self, after: int) -> int:
        self._next.append(after)
        return 1 << len(self._next) - 1


class _State(State):
    __slots__ = "_allowed", "_known", "_pattern"

    def __init__(self, pattern: Pattern, allowed: int, known: dict[int, State]) -> None:
        self._pattern, self._allowed, self._known = pattern, allowed, known
        known[allowed] = self

    @property
    def accepts(self) -> bool:
        return bool(self._allowed & _END)

    def __missing__(self, character: str) -> State | None:
        allowed = self._pattern.after(self._allowed, character)
        if allowed and allowed not in self._known:
            _State(self._pattern, allowed, self._known)
        self[character] = self._known.get(allowed)
        return self[character]


def _compiled(item: Any, flags: int) -> re.Pattern[str]:
    # An inner (?a) adds to the outer default, which it overrules.
    flags = flags & ~re.UNICODE if flags & re.ASCII else flags
    return _compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags)


def _bits(number: int) -> Iterator[int]:
    while number:
        yield (position := number.bit_length() - 1)
        number ^= 1 << position
