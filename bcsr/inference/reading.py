"""Reads along bands.

Shapes: T steps along a band, A classes.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bcsr.curves.bands import Band, strip_width
from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.networks import Network, Spotted
from bcsr.networks.workers import side_by_side
from bcsr.text.decoding import Decoder, Reading

_BATCH_COLUMNS = 1024  # Larger batches are no faster on a CPU.


class Attempt(NamedTuple):
    """Where to read.

    Attributes:
        score: the chance that there is text.
        stretch: the band is read as if it were this much longer.
    """

    image: np.ndarray
    band: Band
    score: float = 1
    stretch: float = 1


class Retry(NamedTuple):
    """Another attempt at the passage with this index, and the odds that it is the right way."""

    target: int
    odds: float
    attempt: Attempt


@dataclass(eq=False)
class Passage:
    """A band that has been read: a word, or a line of them.

    Attributes:
        score: the chance that it is text.
        steps: (T, A) probabilities, evenly spaced along the band.
    """

    band: Band
    score: float
    steps: np.ndarray
    reading: Reading

    @classmethod
    def from_spotted(cls, word: Spotted, decoder: Decoder) -> "Passage":
        """A whole model's word. Its steps spell the text out, and its score holds all the doubt."""
        path = np.full(2 * len(word.classes) + 1, decoder.charset.blank)
        path[1::2] = word.classes
        steps = np.eye(len(decoder.charset), dtype=np.float32)[path]
        return cls(Band.from_bezier(word.bezier), word.score, steps, decoder.decode(steps))

    @classmethod
    def main(cls, words: Sequence[Spotted], crop: np.ndarray, decoder: Decoder) -> "Passage":
        """Of a whole model's words in a crop, the best by score times area, or else no text."""
        nothing = Spotted(UNIT_RECTANGLE * crop.shape[1::-1], [], 0)
        passages = (cls.from_spotted(word, decoder) for word in words or [nothing])
        return max(passages, key=lambda p: p.score * p.band.height * p.band.length)

    @classmethod
    def joined(cls, parts: Sequence["Passage"], decoder: Decoder) -> "Passage":
        """Passages read as one, with a step for the space between each and the next."""
        charset = decoder.charset
        space = np.zeros((1, len(charset)), np.float32)
        space[0, charset.characters.find(" ")] = 1  # Or the blank, which is last.
        steps = np.concatenate([array for part in parts for array in (space, part.steps)][1:])
        cuts = [part.band.at(np.linspace(0, 1, len(part.steps) + 1)) for part in parts]
        score = min(part.score for part in parts)
        return cls(Band(np.concatenate(cuts)), score, steps, decoder.decode(steps))

    def part(self, start: float, end: float) -> "Passage":
        """The whole steps that lie about between two positions, and the words read in them."""
        count = len(self.steps)
        first = min(max(round(start * count), 0), count - 1)
        last = min(max(round(end * count), first + 1), count)
        tokens = [
            token._replace(start=token.start - first, end=token.end - first)
            for token in self.reading.tokens
            if first <= token.start and token.end <= last
        ]
        band, reading = self.band.part(first / count, last / count), self.reading
        return Passage(band, self.score, self.steps[first:last], reading._replace(tokens=tokens))

    @cached_property
    def letters(self) -> int:
        return sum(len(token.text) for token in self.reading.tokens)

    @cached_property
    def mass(self) -> float:
        """How many characters are likely to be in words that are right."""
        return sum(len(token.text) * token.probability for token in self.reading.tokens)

    @property
    def certainty(self) -> float:
        """The share of its characters that are. Unlike a probability, it ignores length."""
        return self.mass / max(self.letters, 1)


@dataclass(frozen=True)
class Reader:
    """Straightens bands, has `recognise` classify their steps, and decodes those."""

    recognise: Network
    decoder: Decoder
    threads: int = 1

    def read(self, attempts: Sequence[Attempt]) -> list[Passage]:
        settings = self.recognise.settings
        widths = settings["base_width"], settings["width_per_aspect"]
        members = defaultdict(list)
        for index, attempt in enumerate(attempts):
            members[strip_width(attempt.stretch * attempt.band.aspect_ratio, *widths)].append(index)
        batches = []
        for width, indices in sorted(members.items(), reverse=True):
            size = max(settings.get("batch_columns", _BATCH_COLUMNS) // width, 1)
            batches += [(width, indices[i : i + size]) for i in range(0, len(indices), size)]

        def read_batch(batch: tuple[int, list[int]]) -> dict[int, Passage]:
            width, own = batch[0], [attempts[index] for index in batch[1]]
            strips = [a.band.straighten(a.image, settings["height"], width) for a in own]
            each = zip(batch[1], own, self.recognise.run(np.stack(strips)), strict=True)
            return {i: Passage(a.band, a.score, s, self.decoder.decode(s)) for i, a, s in each}

        parts = side_by_side(read_batch, batches, min(self.threads, len(batches) // 2) or 1)
        passages = {index: passage for part in parts for index, passage in part.items()}
        return [passages[index] for index in range(len(attempts))]

    def improve(
        self,
        passages: Sequence[Passage],
        bars: Sequence[float],
        retries: Sequence[Retry],
        merit: Callable[[Passage], float],
    ) -> list[Passage]:
        """Each passage, or the retry whose odds times merit pass its bar by most."""
        passages, bars = list(passages), list(bars)
        others = self.read([retry.attempt for retry in retries])
        for (index, odds, _), other in zip(retries, others, strict=True):
            if (value := odds * merit(other)) > bars[index]:
                passages[index], bars[index] = other, value
        return passages
