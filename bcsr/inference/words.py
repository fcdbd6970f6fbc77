"""Cuts a line into words where its reading has spaces."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby

import numpy as np

from bcsr.curves.bands import Band
from bcsr.text.decoding import Decoder, Token

from .reading import Attempt, Passage, Reader
from .search import Found

_REACH = 0.45  # From the step of a word's first or last character to its outline, in text heights.
_AGREE = 0.7  # The overlap along a line from which a word and an outline are one.
_RISKY_ODDS = 0.4  # For outlines that would split a number or drop its sign.
_DOUBTFUL = 0.6  # A word that is less likely is also read along its own outline,
_CLEAR = 0.65  # if the finder gives that this score.

Span = tuple[float, float]
_Group = tuple[list["Cut"], list[tuple[Span, Found]]]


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
    span: Span = (0, 1)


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

    def runs(self, kept: Container[Cut]) -> Iterator["CutLine"]:
        """What is left of it with only these words: a shorter line for each run of them."""
        for stays, run in groupby(self.words, kept.__contains__):
            if stays and len(words := list(run)) == len(self.words):
                yield self
            elif stays:
                yield CutLine(self.passage.part(words[0].span[0], words[-1].span[1]), words)


def cut(passage: Passage, tokens: Sequence[Token] | None = None) -> list[Cut]:
    """The words of a passage, or these parts of it."""
    tokens = passage.reading.tokens if tokens is None else tokens
    count, reach = len(passage.steps), _REACH / max(passage.band.aspect_ratio, 0.1)
    words = []
    for index, token in enumerate(tokens):
        start, end = token.start / count, token.end / count
        before = (tokens[index - 1].end / count + start) / 2 if index else 0
        after = (tokens[index + 1].start / count + end) / 2 if index + 1 < len(tokens) else 1
        # A character may be read anywhere on its width, so the finder knows best where a line ends.
        start = 0 if not index and start < 3.5 * reach else max(start - reach, before)
        end = 1 if after == 1 and end > 1 - 3.5 * reach else min(end + reach, after)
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
    image: np.ndarray, passages: Sequence[Passage], found: Sequence[Found], reader: Reader
) -> list[CutLine]:
    """The words of each line, given the words that the finder outlined on it.

    A word takes the outline that agrees with it, which is tighter than the line. Where the line's
    reading is doubtful, the outlines are read too and the likelier reading is kept.
    """
    groups = [_grouped(p, line.words) for p, line in zip(passages, found, strict=True)]
    doubtful = []
    for group in chain.from_iterable(groups):
        words, outlines = group
        if len(words) == len(outlines) == 1 and _overlap(words[0].span, outlines[0][0]) > _AGREE:
            words[0].band = outlines[0][1].band
            words[0].score = max(words[0].score, outlines[0][1].score)
        clear = any(outline.score > _CLEAR for _, outline in outlines)
        if clear and min((word.probability for word in words), default=0) < _DOUBTFUL:
            doubtful.append(group)
    attempts = [Attempt(image, o.band, o.score) for _, own in doubtful for _, o in own]
    rereadings = iter(reader.read(attempts))
    for words, outlines in doubtful:
        others = []
        for (span, outline), passage in zip(outlines, rereadings, strict=False):
            own = [replace(word, span=span) for word in cut(passage)]
            others += [replace(own[0], band=outline.band)] if len(own) == 1 else own
        if _prefers(others, words):
            words[:] = others
    return [
        CutLine(passage, [word for words, _ in own for word in words])
        for passage, own in zip(passages, groups, strict=True)
    ]


def _prefers(outlined: list[Cut], along: list[Cut]) -> bool:
    """Whether words that were read in their own outlines are better than those of the line."""
    ours, theirs = (sum(len(w.text) * w.probability for w in own) for own in (outlined, along))
    # Outlines tend to fall apart at a decimal point or a hyphen, and to leave out a sign.
    risky = not all(word.text.isalpha() for word in along) and (
        len(outlined) != len(along) or (along[0].text[0] in "-+" and outlined[0].text[0].isdigit())
    )
    return (_RISKY_ODDS if risky else 1) * ours > theirs


def _grouped(passage: Passage, outlines: Sequence[Found]) -> list[_Group]:
    """A line's words and outlines, in runs along it that overlap."""
    items: list[tuple[Span, Cut | Found]] = [(word.span, word) for word in cut(passage)]
    if outlines:
        ends = np.array([o.band.cuts[:: len(o.band.cuts) - 1] for o in outlines]).mean(2)
        spans = passage.band.locate(ends.reshape(-1, 2))[:, 0].reshape(-1, 2).tolist()
        for (start, end), outline in zip(spans, outlines, strict=True):
            if start > end:
                start, end, outline = end, start, outline._replace(band=outline.band.upside_down())
            items.append(((start, end), outline))
    groups: list[_Group] = []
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
