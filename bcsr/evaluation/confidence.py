"""Which words and lines of a reading are right, to set against their confidence."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import shapely

from bcsr.curves.polygons import areas, overlaps
from bcsr.data import Record
from bcsr.data.records import is_crop
from bcsr.text.equality import Form, caseless, exact

from .rules import Reading

BANDS = 0, 0.3, 0.5, 0.7, 0.9, 1
_MIN_OVERLAP = 0.3  # Of the smaller outline.


class Judged(NamedTuple):
    text: str
    confidence: float
    right: bool


def judge(record: Record, reading: Reading, form: Form = exact) -> dict[str, list[Judged]]:
    """The "crop" of a reading, or its "word"s and "line"s. Empty and illegible texts are left out.

    A word is right if a label that it overlaps holds it, so labels may be words or lines. A line is
    right if its words are, and are all the words of the labels that it covers.
    """
    if record.get("caseless") and form is exact:
        form = caseless
    labels, words = record["annotations"], reading.words
    if is_crop(record):
        truth = form(labels[0]["text"])
        return {"crop": [Judged(w.text, w.score, form(w.text) == truth) for w in words if w.text]}

    regions = areas([label["polygon"] for label in labels])
    found = areas([word.polygon for word in words])
    shared, sizes = overlaps(found, regions), shapely.area(regions)
    near = shared > _MIN_OVERLAP * np.minimum(shapely.area(found)[:, None], sizes)
    illegible = np.array([bool(x.get("ignore") or not x["text"]) for x in labels], bool)
    unread = [Counter(map(form, label["text"].split())) for label in labels]
    right: dict[int, bool] = {}
    for i in sorted(range(len(words)), key=lambda i: -words[i].score):
        text = form(words[i].text)
        if homes := [j for j in np.flatnonzero(near[i] & ~illegible) if unread[j][text]]:
            unread[max(homes, key=shared[i].__getitem__)][text] -= 1
        if homes or (text and not (near[i] & illegible).any()):
            right[i] = bool(homes)

    covered = overlaps(areas([line.polygon for line, _ in reading.lines]), regions) > 0.5 * sizes
    incomplete = np.array([bag.total() > 0 for bag in unread], bool) & ~illegible
    return {
        "word": [Judged(words[i].text, words[i].score, right[i]) for i in sorted(right)],
        "line": [
            Judged(line.text, line.score, all(map(right.get, own)) and not any(under & incomplete))
            for (line, own), under in zip(reading.lines, covered, strict=True)
            if all(i in right for i in own)
        ],
    }


def by_band(judged: Sequence[Judged]) -> dict[str, list[bool]]:
    """Whether each text is right, under the name of its band of confidence."""
    bands = np.digitize([item.confidence for item in judged], BANDS[1:-1])
    return {
        f"{low} to {high}": [item.right for item in compress(judged, bands == band)]
        for band, (low, high) in enumerate(pairwise(BANDS))
    }
