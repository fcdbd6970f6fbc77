"""Finds and reads all the lines of a page."""

import math
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

import numpy as np
import shapely

from bcsr.curves.bands import Band
from bcsr.curves.polygons import areas, suppress
from bcsr.curves.turns import levelling_turns
from bcsr.networks import Network
from bcsr.text.decoding import Decoder

from .crops import read_crops
from .lines import read_lines
from .reading import Attempt, Passage, Reader
from .search import find_lines
from .views import Level, levels, scaled
from .words import Cut, CutLine, cut, cut_lines

_SURELY_TEXT = 0.9  # The finder's score from which a word is kept, however badly it reads.
_LEGIBLE, _LEGIBLE_LINE = 0.3, 0.5  # Or that score times the reader's, for a word and for a line.
_TURNED_SHARE = 0.3  # Of a page's text, for which it is searched again, turned.
_CROP_SIDE = 200  # A page this narrow may be a crop.
_CROP_SCORE = 0.85  # The chance that it is, if it reads as one.
_CROP_CERTAINTY, _NO_DOUBT = 0.6, 0.95
_CROP_VIEW = 96  # The least height at which a crop is searched.
_CAPTION = 0.6  # The height of a caption, at most, as a share of the main text's.
_WHOLE_PIXELS = 4_000_000  # Of a view, for a model that cannot work in tiles.


class Spotter(Protocol):
    def spot(self, image: np.ndarray) -> list[CutLine]:
        """The lines of an (h, w, 3) page that hold text, in no order."""


@dataclass(frozen=True)
class RibbonSpotter:
    """Searches with `mark`, and reads what it finds."""

    mark: Network
    locate: Network
    reader: Reader

    def spot(self, image: np.ndarray) -> list[CutLine]:
        """A page with much of its text on its side or upside down is searched again, turned.

        An image that is no larger than a crop is also read as one, in case its text fills it,
        unless the search has left no doubt.
        """
        plan = levels(*image.shape[:2])
        lines, tried = self.spot_at(image, plan), {0}
        turns = _other_orientation(lines) if lines else int(self._dense_on_its_side(image, plan))
        while turns not in tried:
            lines = _best(lines + self.spot_at(image, plan, turns))
            tried.add(turns)
            turns = _other_orientation(lines)
        least = min((word.probability for line in lines for word in line.words), default=0)
        if min(image.shape[:2]) <= _CROP_SIDE and len(lines) < 4 and least < _NO_DOUBT:
            (whole,) = read_crops([image], self.locate, self.reader)
            if whole.certainty > _CROP_CERTAINTY and whole.band.height >= 4:
                whole.score = _CROP_SCORE
                lines = _best([*lines, CutLine(whole, cut(whole))])
        return lines

    def rows(self, crop: np.ndarray) -> list[CutLine]:
        """The main lines of a crop, if a search shows several lines in it.

        Those that its edges cut through, that are hard to read, or that are far smaller than the
        rest, as the captions of a number plate are, belong to its surroundings.
        """
        height, width = crop.shape[:2]
        scale = min(max(_CROP_VIEW / height, min(1, _CROP_VIEW * 4 / height)), 3, 1280 / width)
        plan = [Level(scale / 3, 18)] * (scale * height > 2 * _CROP_VIEW) + [Level(scale)]
        found = [line for line in find_lines(crop, plan, self.mark) if _within(line.band, height)]
        if len(found) < 2:
            return []
        least = _CAPTION * max(line.band.height for line in found)
        main = [Attempt(crop, line.band, line.score) for line in found if line.band.height > least]
        passages = self.reader.read(main)
        return _best([CutLine(p, cut(p)) for p in passages if p.certainty > _CROP_CERTAINTY])

    def spot_at(self, image: np.ndarray, plan: list[Level], turns: int = 0) -> list[CutLine]:
        """The lines that these views show, with the page turned anticlockwise."""
        found = find_lines(image, plan, self.mark, turns, self.reader.threads)
        passages = read_lines([Attempt(image, x.band, x.score) for x in found], self.reader)
        lines = cut_lines(image, passages, found, self.reader)
        return _best([run for line in lines for run in line.runs(_text_in(line))])

    def _dense_on_its_side(self, image: np.ndarray, plan: list[Level]) -> bool:
        """Such text yields no line to vote with, but a glimpse of the turned page shows it."""
        overview = next(level for level in plan if not level.shortest)
        return len(find_lines(image, [Level(overview.scale / 2)], self.mark, 1)) >= 4


@dataclass(frozen=True)
class WholeSpotter:
    """Shows each view to a model that finds and reads words by itself."""

    forward: Network
    decoder: Decoder

    def spot(self, image: np.ndarray) -> list[CutLine]:
        lines = []
        for scale, shortest, tallest, hinted in levels(*image.shape[:2]):
            if hinted or scale**2 * image.size > 3 * _WHOLE_PIXELS:
                continue
            view = scaled(image, scale)
            zoom = np.divide(image.shape[1::-1], view.shape[1::-1])
            for word in self.forward.run([view])[0]:
                if shortest <= Band.from_bezier(word.bezier).height < tallest:
                    word = word._replace(bezier=word.bezier * zoom)
                    passage = Passage.from_spotted(word, self.decoder)
                    lines.append(CutLine(passage, cut(passage)))
        return _best([line for line in lines if line.words])


def _text_in(line: CutLine) -> list[Cut]:
    """Either network may vouch for a word: the finder by its score, or the reader by reading it.

    In a line that is mostly legible, a word that is not is text all the same.
    """
    if len(line.words) > 2 and line.mass >= _LEGIBLE_LINE * sum(len(w.text) for w in line.words):
        return line.words
    return [w for w in line.words if w.score >= _SURELY_TEXT or w.score * w.probability >= _LEGIBLE]


def _within(band: Band, height: int) -> bool:
    """Whether a band's middle keeps clear of the top and bottom of an image of this height."""
    middle = band.cuts[..., 1].mean(1)
    return bool(min(middle.min(), height - middle.max()) > 0.42 * band.height)


def _best(lines: list[CutLine]) -> list[CutLine]:
    """Where lines overlap, their words compete, and each keeps the runs of its own that win.

    A piece of a word is often read with more confidence than the word, so length counts too.
    """
    regions = areas([line.passage.band.polygon for line in lines])
    first, second = shapely.STRtree(regions).query(regions)
    first, second = first[first < second], second[first < second]
    shared = shapely.area(shapely.intersection(regions[first], regions[second]))
    clash = shared > 0.2 * np.minimum(*shapely.area([regions[first], regions[second]]))
    rivals = {*first[clash].tolist(), *second[clash].tolist()}
    words = [word for index in sorted(rivals) for word in lines[index].words]
    words.sort(key=lambda word: -word.probability * word.score * math.sqrt(len(word.text)))
    won = {words[i] for i in suppress([word.band.polygon for word in words], 0.5, by_smaller=True)}
    each = (line.runs(won) if index in rivals else [line] for index, line in enumerate(lines))
    return list(chain.from_iterable(each))


def _other_orientation(lines: list[CutLine]) -> int:
    """The quarter turns that would level a good share of the text, or 0."""
    turns = levelling_turns(np.reshape([line.passage.band.bezier for line in lines], (-1, 8, 2)))
    votes = np.bincount(turns, [line.mass for line in lines], minlength=4)
    best = 1 + int(votes[1:].argmax())
    return best if votes[best] > _TURNED_SHARE * votes.sum() else 0
