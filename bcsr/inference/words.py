"""Cuts a line into words where its reading has spaces."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from bcsr.curves.bands import Band
from bcsr.text.decoding import Decoder, Token

from .reading import Attempt, Passage, Reader

_REACH = 0.4  # From the step of a word's first or last character to its outline, in text heights.
_DOUBTFUL = 0.8  # A word that is less likely is also read along its own outline.


@dataclass(eq=False)
class Cut:
    """A word of a passage.

    Attributes:
        probability: of its text, by the reader.
        score: the chance that it is text, by the finder.
        steps: (T, A) probabilities along it.
        span: from where to where it lies along its line.
    """

    text: str
    probability: float
    score: float
    band: Band
    steps: np.ndarray
    span: tuple[float, float] = (0, 1)


@dataclass(eq=False)
class CutLine:
    """A line that has been read, and its words."""

    passage: Passage
    words: list[Cut] = field(default_factory=list)

    @property
    def mass(self) -> float:
        """How many characters are likely to be in words that are right."""
        return sum(len(word.text) * word.probability * word.score for word in self.words)

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def cut(passage: Passage, tokens: Sequence[Token] | None = None) -> list[Cut]:
    """The words of a passage, or these parts of it."""
    tokens = passage.reading.tokens if tokens is None else tokens
    count, reach = len(passage.steps), _REACH / max(passage.band.aspect_ratio, 0.1)
    words = []
    for index, token in enumerate(tokens):
        start, end = token.start / count, token.end / count
        before = (tokens[index - 1].end / count + start) / 2 if index else 0
        after = (tokens[index + 1].start / count + end) / 2 if index + 1 < len(tokens) else 1
        # The finder knows best where a line ends.
        start = 0 if not index and start < 3 * reach else max(start - reach, before)
        end = 1 if after == 1 and end > 1 - 3 * reach else min(end + reach, after)
        # With a step to spare at each end, for a faint character.
        steps = passage.steps[max(token.start - 1, 0) : token.end + 1]
        band = passage.band.part(start, end)
        words.append(Cut(token.text, token.probability, passage.score, band, steps, (start, end)))
    return words


def fitting(row: Sequence[Passage], decoder: Decoder, free: Decoder) -> list[Cut]:
    """The parts of a row that fit the decoder's pattern and lexicon, each as one word.

    The row's passages take those readings on, so that they guide the restorer.
    """
    whole = Passage.joined(row, free)
    readings = decoder.find(whole.steps)
    first = 0
    for passage in row:
        chosen = [
            token._replace(start=max(token.start - first, 0), end=token.end - first)
            for reading in readings
            for token in reading.tokens
            if first < token.end and token.start < first + len(passage.steps)
        ]
        rest = [
            token
            for token in passage.reading.tokens
            if not any(other.start < token.end and token.start < other.end for other in chosen)
        ]
        passage.reading = passage.reading._replace(tokens=rest + chosen)
        first += len(passage.steps) + 1
    tokens = [Token(r.text, r.probability, r.tokens[0].start, r.tokens[-1].end) for r in readings]
    return cut(whole, tokens)


def cut_lines(
    image: np.ndarray,
    passages: Sequence[Passage],
    outlines: Sequence[Sequence[Band]],
    reader: Reader,
) -> list[CutLine]:
    """The words of each line, given the outlines that the finder drew around words on it.

    A word takes the outline that agrees with it, which is tighter than the line. Where the line's
    reading is doubtful the outlines are read too, and the likelier reading is kept.
    """
    groups = [_grouped(p, own) for p, own in zip(passages, outlines, strict=True)]
    doubtful = []
    for passage, own in zip(passages, groups, strict=True):
        for words, bands in own:
            if len(words) == len(bands) == 1 and _overlap(words[0].span, bands[0][0]) > 0.7:
                words[0].band = bands[0][1]
            if bands and min((word.probability for word in words), default=0) < _DOUBTFUL:
                doubtful.append((words, [Attempt(image, b, passage.score) for _, b in bands]))
    rereadings = iter(reader.read([attempt for _, own in doubtful for attempt in own]))
    for words, attempts in doubtful:
        others = list(islice(rereadings, len(attempts)))
        if sum(other.mass for other in others) > sum(len(w.text) * w.probability for w in words):
            words[:] = [word for other in others for word in cut(other)]
    return [
        CutLine(passage, [word for words, _ in own for word in words])
        for passage, own in zip(passages, groups, strict=True)
    ]


Span = tuple[float, float]


def _grouped(
    passage: Passage, outlines: Sequence[Band]
) -> list[tuple[list[Cut], list[tuple[Span, Band]]]]:
    """A line's words and outlines, in runs along it that overlap."""
    items: list[tuple[Span, Cut | Band]] = [(word.span, word) for word in cut(passage)]
    if outlines:
        ends = np.array([band.cuts[:: len(band.cuts) - 1] for band in outlines]).mean(2)
        spans = passage.band.locate(ends.reshape(-1, 2))[:, 0].reshape(-1, 2).tolist()
        for (start, end), band in zip(spans, outlines, strict=True):
            items.append(
                ((start, end), band) if start < end else ((end, start), band.upside_down())
            )
    groups: list[tuple[list[Cut], list[tuple[Span, Band]]]] = []
    reached, slack = -np.inf, _REACH / max(passage.band.aspect_ratio, 0.1)
    for span, item in sorted(items, key=lambda pair: pair[0]):
        if span[0] + min(slack, (span[1] - span[0]) / 2) > reached:
            groups.append(([], []))
        reached = max(reached, span[1])
        if isinstance(item, Cut):
            groups[-1][0].append(item)
        else:
            groups[-1][1].append((span, item))
    return groups


def _overlap(first: Span, second: Span) -> float:
    starts, ends = zip(first, second, strict=True)
    return (min(ends) - max(starts)) / max(max(ends) - min(starts), 1e-6)
