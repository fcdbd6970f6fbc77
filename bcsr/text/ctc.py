"""CTC's prefix beam search, along an automaton, and its forced alignment.

Shapes: T steps, S symbols of which the last is the blank, L characters in a text.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Options = Sequence[tuple[str, float]]
"""The symbols that may stand at a step and their probabilities, likeliest first. "" is a blank."""


class State(dict[str, Any]):
    """A state of an automaton. It maps a character to the next state, or to None if forbidden."""

    __slots__ = ()

    @property
    def accepts(self) -> bool:
        """Whether a text may end here."""
        return True

    def matches(self, text: str) -> bool:
        """Whether a text leads from here to a state that accepts."""
        state = self
        for character in text:
            if (state := state[character]) is None:
                return False
        return state.accepts


def anything(symbols: Sequence[str]) -> State:
    """The automaton that allows every text."""
    state = State()
    state.update(dict.fromkeys(symbols, state))
    return state


class Effort(NamedTuple):
    """How widely to search.

    Attributes:
        width: the number of texts that are kept at a step.
        per_state: how many texts of one state come before those of other states. They share their
            future, so the width is better spent on texts that have come more or less far.
        margin: a path is dropped when it falls to this share of the likeliest text's probability.
    """

    width: int
    per_state: int
    margin: float


def likeliest(steps: np.ndarray, symbols: Sequence[str], least: float, most: int) -> list[Options]:
    """The options of (T, S) steps: at each, up to `most` with a probability of at least `least`."""
    flat = np.flatnonzero(steps >= least)
    values = steps.take(flat)
    order = (-values).argsort(kind="stable")
    options: list[list[tuple[str, float]]] = [[] for _ in range(len(steps))]
    size = steps.shape[1]
    for index, value in zip(flat[order].tolist(), values[order].tolist(), strict=True):
        if len(step := options[index // size]) < most:
            step.append((symbols[index % size], value))
    return [step or [("", 0.0)] for step in options]


class Search:
    """The likeliest beginnings of a text, each summed over its alignments, step by step."""

    def __init__(self, start: State, effort: Effort) -> None:
        self._effort, self._best = effort, 1.0
        # For each text: the probability of its paths that end in a blank, of the rest; its state.
        self.beams: dict[str, list[Any]] = {"": [1.0, 0.0, start]}

    def advance(self, options: Options, least: float = 0) -> None:
        """Take one step, dropping the paths whose probability is under `least`."""
        least = max(least, self._best * options[0][1] * self._effort.margin)
        grown: dict[str, list[Any]] = {}
        best = 0.0
        for text, (closed, still_open, state) in self.beams.items():
            total, last = closed + still_open, text[-1:]
            for symbol, chance in options:
                if (value := total * chance) < least:
                    break
                if not symbol:
                    beam = grown.get(text) or grown.setdefault(text, [0.0, 0.0, state])
                    beam[0] += value
                else:
                    if symbol == last and still_open:  # Only a blank parts equal characters.
                        beam = grown.get(text) or grown.setdefault(text, [0.0, 0.0, state])
                        beam[1] += still_open * chance
                        best = max(best, still_open * chance)
                        if (value := closed * chance) <= least:
                            continue
                    if (after := state[symbol]) is None:
                        continue
                    grown.setdefault(text + symbol, [0.0, 0.0, after])[1] += value
                if value > best:
                    best = value
        self._best = best
        self.beams = grown if len(grown) <= self._effort.width else self._pruned(grown)

    def texts(self) -> dict[str, float]:
        """The probability of each text that may end here."""
        return {text: a + b for text, (a, b, state) in self.beams.items() if state.accepts}

    def leader(self) -> tuple[State, float]:
        """The state and the probability of the likeliest beginning, of which there must be one."""
        closed, still_open, state = max(self.beams.values(), key=lambda beam: beam[0] + beam[1])
        return state, closed + still_open

    def _pruned(self, beams: dict[str, list[Any]]) -> dict[str, list[Any]]:
        width, per_state, _ = self._effort
        ranked = sorted(beams.items(), key=lambda item: -item[1][0] - item[1][1])
        if per_state < width:
            counts: Counter[int] = Counter()
            leading, surplus = [], []
            for item in ranked:
                counts[state := id(item[1][2])] += 1
                if counts[state] <= per_state:
                    leading.append(item)
                else:
                    surplus.append(item)
            ranked = leading + surplus
        return dict(ranked[:width])


def align(steps: np.ndarray, columns: Sequence[int]) -> list[tuple[int, int]]:
    """The steps [start, end) of each of L characters, on their likeliest path through (T, S) steps.

    Args:
        columns: the characters, which must fit into the steps.
    """
    states = np.full(2 * len(columns) + 1, -1)  # Blanks stand around and between them.
    states[1::2] = columns
    logs = np.log(np.maximum(steps[:, states], 1e-30))
    leap = np.full(len(states), -np.inf)
    leap[2:][states[2:] != states[:-2]] = 0
    scores = np.full((len(steps) + 1, len(states) + 2), -np.inf)
    scores[0, 2] = 0
    for before, after, log in zip(scores, scores[1:, 2:], logs, strict=False):
        np.add(np.maximum(np.maximum(before[2:], before[1:-1]), before[:-2] + leap), log, out=after)

    table, leaps = scores[:, 2:].tolist(), (leap == 0).tolist()
    state = len(states) - 1
    sources = [state, max(state - 1, 0)]
    spans = [(0, 0)] * len(columns)
    for step in reversed(range(len(steps))):
        state = max(sources, key=table[step + 1].__getitem__)
        if state % 2:
            spans[state // 2] = step, spans[state // 2][1] or step + 1
        sources = [state, max(state - 1, 0), state - 2 * leaps[state]]
    return spans
