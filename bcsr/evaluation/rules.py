"""Rules that score all the text of an image, so that finders of lines and of words compete fairly.

Each takes an image's labels and a system's reading of it, and gives a `Tally`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from bcsr.data import Word
from bcsr.inference.results import Result
from bcsr.text.equality import Form, caseless, exact, fold

from .spotting import Spotted, pair_texts

AMOUNT, ACCENTED = r"-?\d+\.\d\d", r".*[\xc0-\xd6\xd8-\xf6\xf8-\u017f].*"


class Reading(NamedTuple):
    """What a system read in one image. Each line comes with the indices of its words."""

    text: str
    words: Sequence[Spotted] = ()
    lines: Sequence[tuple[Spotted, Sequence[int]]] = ()

    @classmethod
    def of(cls, result: Result) -> "Reading":
        words = [Spotted(word.polygon, word.text, word.confidence) for word in result.words]
        lines = [(Spotted(x.polygon, x.text, x.confidence), x.words) for x in result.lines]
        return cls(result.text, words, lines)


class Tally(NamedTuple):
    """One image's share of a figure, with the true texts that were missed and the false ones."""

    right: int
    total: int
    missed: Sequence[str] = ()
    extra: Sequence[str] = ()

    @classmethod
    def f_score(cls, hits: int, missed: Sequence[str], extra: Sequence[str]) -> "Tally":
        return cls(2 * hits, 2 * hits + len(missed) + len(extra), missed, extra)


Rule = Callable[[Sequence[Word], Reading], Tally]


def pooled(tallies: Iterable[Tally]) -> float:
    """The figure of many images in percent, from the sums of their counts."""
    counts = [tally[:2] for tally in tallies]
    return 100 * sum(right for right, _ in counts) / (sum(total for _, total in counts) or 1)


def legible(labels: Sequence[Word]) -> list[str]:
    return [label["text"] for label in labels if not label.get("ignore")]


@dataclass(frozen=True)
class WordF:
    """The F score of words, split at white space and matched as bags.

    Attributes:
        only: a regular expression. Other words count on neither side.
    """

    form: Form = exact
    only: str = ".*"

    def __call__(self, labels: Sequence[Word], reading: Reading) -> Tally:
        true, read = (
            Counter(word for word in self.form(text).split() if re.fullmatch(self.only, word))
            for text in (" ".join(legible(labels)), reading.text)
        )
        missed, extra = [*(true - read).elements()], [*(read - true).elements()]
        return Tally.f_score((true & read).total(), missed, extra)


def words_in_order(labels: Sequence[Word], reading: Reading) -> Tally:
    """Twice the longest common subsequence of exact words, over the sum of both lengths."""
    true, read = exact(" ".join(legible(labels))).split(), exact(reading.text).split()
    edits = LCSseq.editops(true, read)
    missed = [true[edit.src_pos] for edit in edits if edit.tag == "delete"]
    extra = [read[edit.dest_pos] for edit in edits if edit.tag == "insert"]
    return Tally.f_score(len(true) - len(missed), missed, extra)


def phrases_found(labels: Sequence[Word], reading: Reading) -> Tally:
    """The share of labels of three or more characters in the text, without case or white space."""
    text, *phrases = (caseless(x).replace(" ", "") for x in (reading.text, *legible(labels)))
    phrases = [phrase for phrase in phrases if len(phrase) >= 3]
    missed = [phrase for phrase in phrases if phrase not in text]
    return Tally(len(phrases) - len(missed), len(phrases), missed)


def end_to_end(labels: Sequence[Word], reading: Reading) -> Tally:
    """The F score of words that are both found and read, by `score_photo`'s default rule."""
    return Tally.f_score(*pair_texts(labels, reading.words))


def word_right(labels: Sequence[Word], reading: Reading) -> Tally:
    """Whether a crop's letters and digits are its label's."""
    return _whole(fold(labels[0]["text"]) == fold(reading.text), labels, reading)


def plate_right(labels: Sequence[Word], reading: Reading) -> Tally:
    """As `word_right`, with O as 0."""
    return _whole(_plate(labels[0]["text"]) == _plate(reading.text), labels, reading)


def plate_found(labels: Sequence[Word], reading: Reading) -> Tally:
    """As `plate_right`, but the photo may hold other text too."""
    return _whole(_plate(labels[0]["text"]) in _plate(reading.text), labels, reading)


def confident(labels: Sequence[Word], reading: Reading) -> Tally:
    """Whether any text came back with a confidence above 0.5."""
    texts = [word.text for word in reading.words if word.text and word.score > 0.5]
    return Tally(bool(texts), 1, extra=texts)


def any_text(labels: Sequence[Word], reading: Reading) -> Tally:
    """Whether any text came back."""
    words = reading.text.split()
    return Tally(bool(words), 1, extra=words)


def word_count(labels: Sequence[Word], reading: Reading) -> Tally:
    """The number of words that came back, which `pooled` gives for each 100 images."""
    return Tally(len(reading.text.split()), 1)


def _plate(text: str) -> str:
    return fold(text).replace("o", "0")


def _whole(right: bool, labels: Sequence[Word], reading: Reading) -> Tally:
    return Tally(1, 1) if right else Tally(0, 1, [labels[0]["text"]], [reading.text])
