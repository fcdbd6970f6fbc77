"""The steps from pixels to a result: search, read, decode, lay out, restore."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from bcsr.curves.bands import Band
from bcsr.networks import Network
from bcsr.networks.workers import side_by_side
from bcsr.text.decoding import Decoder

from .calibration import calibrated
from .crops import may_hold_more_lines, read_crops
from .guidance import as_decided
from .layout import arrange
from .library import Library
from .reading import Passage, Reader
from .restoring import Restorer
from .results import Line, Result, Word
from .spotting import RibbonSpotter, Spotter, WholeSpotter
from .voting import vote
from .words import Cut, CutLine, fitting

_SHARE = 16  # Crops that one thread takes at a time.


@dataclass(frozen=True)
class Frame:
    """Where the pixels that are read lie: their top left corner on a page of this size."""

    size: tuple[int, int]
    corner: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Pipeline:
    """Reads either crops or pages, in one way.

    Attributes:
        whole: the model that reads, if it is not the library's `recognise`.
        free: decodes any text.
        decoder: decodes what the user asks for. With no pattern or lexicon, it is `free`.
        scale: None to read without restoring.
    """

    library: Library
    whole: Network | None
    free: Decoder
    decoder: Decoder
    scale: int | None = None
    min_confidence: float = 0
    alternatives: int = 0

    def crops(self, images: Sequence[np.ndarray], frames: Sequence[Frame]) -> list[Result]:
        """A result with one word for each (h, w, 3) crop."""
        # Crops of one shape are read together.
        order = sorted(range(len(images)), key=lambda i: -images[i].shape[1] / images[i].shape[0])
        size = _SHARE if self.library.threads > 1 else len(order)
        parts = side_by_side(
            lambda share: self._crops([images[i] for i in share], [frames[i] for i in share]),
            [order[start : start + size] for start in range(0, len(order), size or 1)],
            self.library.threads,
        )
        results = dict(zip(order, chain.from_iterable(parts), strict=True))
        return [results[index] for index in range(len(images))]

    def page(self, image: np.ndarray, frame: Frame) -> Result:
        """The lines and words of an (h, w, 3) photo or scan, in reading order."""
        found, lines = self.spotter.spot(image), []
        words: dict[Cut, float] = {}
        for number, rows in enumerate(_in_order(found)):
            for row in rows:
                if self.decoder.constrained:
                    cuts = fitting([line.passage for line in row], self.decoder, self.free)
                else:
                    cuts = [cut for line in row for cut in line.words]
                confidences = {cut: self.confidence(cut) for cut in cuts}
                kept = [cut for cut in cuts if confidences[cut] >= self.min_confidence]
                if not kept:
                    continue
                whole = len(kept) == len(cuts) and not self.decoder.constrained
                bands = [line.passage.band for line in row] if whole else [c.band for c in kept]
                chance = math.prod(confidences[cut] for cut in kept)
                lines.append(
                    Line(
                        " ".join(cut.text for cut in kept),
                        calibrated(self._calibration("line"), chance),
                        _outline(bands, frame),
                        list(range(len(words), len(words) + len(kept))),
                        number,
                    )
                )
                words |= {cut: confidences[cut] for cut in kept}
        if self.scale and self.decoder.constrained:
            found = as_decided([line.passage for line in found])
        restored = self._restorer.restore_page(image, found, self.scale) if self.scale else None
        return Result(None, *frame.size, self._words(words, frame), restored, lines=lines)

    @cached_property
    def spotter(self) -> Spotter:
        return WholeSpotter(self.whole, self.free) if self.whole else self._ribbons

    def confidence(self, word: Cut) -> float:
        """The chance that a word on a page is right."""
        return calibrated(self._calibration("word"), self._chance(word.probability), word.score)

    def _crops(self, images: list[np.ndarray], frames: list[Frame]) -> list[Result]:
        if self.whole:
            each = zip(images, self.whole.run(images), strict=True)
            firsts = [Passage.main(words, image, self.free) for image, words in each]
        else:
            firsts = read_crops(images, self.library["locate"], self._reader)
        passages, parts = zip(*map(self._settle, images, firsts), strict=True)
        restored: list[np.ndarray | None] = [None] * len(images)
        if self.scale:
            restored[:] = self._restorer.restore_crops(images, as_decided(passages), self.scale)
            for index in (index for index, own in enumerate(parts) if len(own) > 1):
                restored[index] = self._restorer.restore_page(
                    images[index], as_decided(parts[index]), self.scale
                )
        return list(map(self._crop_result, passages, frames, restored))

    def _settle(self, crop: np.ndarray, first: Passage) -> tuple[Passage, list[Passage]]:
        """A crop's final reading, and the lines that make it up.

        A pattern or a lexicon has its say last, or the luckiest of many attempts would fit it.
        """
        lines = (
            [] if self.whole or not may_hold_more_lines(crop, first) else self._ribbons.rows(crop)
        )
        parts = [line.passage for rows in _in_order(lines) for line in chain(*rows)]
        choices = [(first, [first])]
        if parts:
            joined = replace(Passage.joined(parts, self.free), band=_around(parts), score=1)
            choices.insert(joined.mass <= first.mass + 1, (joined, parts))
        if not self.decoder.constrained:
            return choices[0]
        choices += [(replace(part, score=1), [part]) for part in parts if len(parts) > 1]
        decided = [(replace(p, reading=self.decoder.decode(p.steps)), own) for p, own in choices]
        best, own = max(decided, key=lambda choice: choice[0].reading.probability)
        # A lexicon leaves few texts in doubt, and its search is too slow to repeat.
        if len(own) == 1 and not (self.whole or self.decoder.listed):
            best = vote(crop, best, replace(self._reader, decoder=self.decoder))
        return best, own

    def _crop_result(self, passage: Passage, frame: Frame, image: np.ndarray | None) -> Result:
        reading = passage.reading
        confidence = passage.score * self._chance(reading.probability)
        text = reading.text if confidence >= self.min_confidence else ""
        cut = Cut(text, reading.probability, passage.score, passage.band, passage.steps)
        (word,) = self._words({cut: confidence}, frame)
        lines = [Line(text, confidence, word.polygon, [0])] if text else []
        return Result(None, *frame.size, [word], image, lines=lines)

    def _words(self, confidences: dict[Cut, float], frame: Frame) -> list[Word]:
        cuts, texts = list(confidences), [cut.text for cut in confidences]
        beziers = np.reshape([cut.band.bezier for cut in cuts], (-1, 8, 2)) + frame.corner
        words = Word.many(texts, list(confidences.values()), beziers, frame.size)
        return list(map(self._with_alternatives, words, cuts)) if self.alternatives else words

    def _with_alternatives(self, word: Word, cut: Cut) -> Word:
        confidence = word.confidence
        # They share what doubt there is, and none is likelier than the text that was chosen.
        others = self.decoder.alternatives(cut.steps, self.alternatives)
        share = (1 - confidence) / max(
            1 - cut.probability, sum(o.probability for o in others), 1e-9
        )
        pairs = [(o.text, min(o.probability * min(share, 1), confidence)) for o in others]
        return replace(word, alternatives=tuple(pair for pair in pairs if pair[0] != cut.text))

    def _chance(self, probability: float) -> float:
        """The chance that a reading of this probability is right, if there is text."""
        weights = () if self.whole else self.library["recognise"].settings["calibration"]
        return calibrated(weights, probability)

    def _calibration(self, unit: str) -> Sequence[float]:
        return () if self.whole else self.library["mark"].settings[f"{unit}_calibration"]

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.library["recognise"], self.free, self.library.threads)

    @cached_property
    def _ribbons(self) -> RibbonSpotter:
        return RibbonSpotter(self.library["mark"], self.library["locate"], self._reader)

    @cached_property
    def _restorer(self) -> Restorer:
        return Restorer(self.library["restore"], self.free.charset, self.library.threads)


def _in_order(lines: list[CutLine]) -> list[list[list[CutLine]]]:
    """Paragraphs of rows of lines."""
    paragraphs = arrange([line.passage.band for line in lines], [line.text for line in lines])
    return [[[lines[index] for index in row] for row in rows] for rows in paragraphs]


def _outline(bands: list[Band], frame: Frame) -> np.ndarray:
    """The (n, 2) polygon around bands that follow each other."""
    cuts = [band.at(np.linspace(0, 1, len(band.cuts) // 2 + 1)) for band in bands]
    return (Band(np.concatenate(cuts)).polygon + frame.corner).clip(0, frame.size)


def _around(passages: list[Passage]) -> Band:
    if len(passages) == 1:
        return passages[0].band
    points = np.concatenate([passage.band.polygon for passage in passages])
    return Band.from_box(*points.min(0), *points.max(0))
