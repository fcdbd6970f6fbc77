"""Detection and end-to-end scores for photos."""

import json
import unicodedata
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from detectron2.utils import comm
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from bcsr.curves.polygons import areas, overlaps
from bcsr.data import Word
from bcsr.structures import Alphabet
from bcsr.text.equality import caseless, exact, fold

from .base import RowEvaluator, Rows

RULES = "exact", "folded", "end-to-end", "word-spotting"
_SPECIAL = "'!?.:,*\"()·[]/"  # All that the official rules forgive.


class Spotted(NamedTuple):
    """A predicted word with an (n, 2) outline."""

    polygon: np.ndarray
    text: str
    score: float


def score_photo(
    truth: Sequence[Word],
    found: Sequence[Spotted],
    rule: str = "folded",
    lexicon: Sequence[str] = (),
) -> dict[str, float]:
    """Counts of `hits`, `predictions` and `truths` in one photo, for `detection` and for `text`.

    Words pair off one to one at an IoU above 0.5, the most confident first. A prediction with more
    than half of its area in one don't-care region does not count. The rules for text are:

    - "exact": equal as written.
    - "folded": equal in letters and digits, without case.
    - "end-to-end": equal but for case and one of '!?.:,*"()·[]/ at either end of the truth.
    - "word-spotting": equal but for case, once the truth has lost a final 's, outer hyphens and
      those characters. Truths under 3 characters, or with more than letters and hyphens, become
      don't-care.

    With a lexicon, a prediction becomes its nearest entry, or is dropped if that is 2 edits away.
    """
    legible = [not word.get("ignore") for word in truth]
    pairs = _pair(truth, found, legible)
    hits, missed, extra = pair_texts(truth, found, rule, lexicon)
    return {
        "detection_hits": sum(j is not None for j in pairs.values()),
        "detection_predictions": len(pairs),
        "detection_truths": sum(legible),
        "text_hits": hits,
        "text_predictions": hits + len(extra),
        "text_truths": hits + len(missed),
    }


def pair_texts(
    truth: Sequence[Word],
    found: Sequence[Spotted],
    rule: str = "folded",
    lexicon: Sequence[str] = (),
) -> tuple[int, list[str], list[str]]:
    """By `score_photo`'s rules: the number of hits, the texts missed, and the false ones."""
    texts = [_spottable(w["text"]) if rule == "word-spotting" else w["text"] for w in truth]
    cared = [bool(text) and not w.get("ignore") for text, w in zip(texts, truth, strict=True)]
    if lexicon:
        found = [w._replace(text=text) for w in found if (text := _nearest(w.text, lexicon))]
    pairs = _pair(truth, found, cared)
    hits = {
        j: i for i, j in pairs.items() if j is not None and _same(found[i].text, texts[j], rule)
    }
    missed = [text for j, text in enumerate(texts) if cared[j] and j not in hits]
    return len(hits), missed, [found[i].text for i, j in pairs.items() if j not in hits]


def _pair(
    truth: Sequence[Word], found: Sequence[Spotted], cared: Sequence[bool]
) -> dict[int, int | None]:
    """For each prediction that counts, the index of its true word, if it has one."""
    regions = areas([word["polygon"] for word in truth]), areas([word.polygon for word in found])
    shared = overlaps(regions[1], regions[0])
    truth_area, found_area = shapely.area(regions[0]), shapely.area(regions[1])[:, None]
    paired, inside = shared > 0.5 * (found_area + truth_area - shared), shared > 0.5 * found_area
    free = np.array(cared, bool)
    counted = np.flatnonzero(~inside[:, ~free].any(1)).tolist()
    pairs: dict[int, int | None] = {}
    for i in sorted(counted, key=lambda i: -found[i].score):
        pairs[i] = None
        for j in np.flatnonzero(paired[i] & free)[:1].tolist():
            pairs[i], free[j] = j, False
    return pairs


def summarise_photos(columns: dict[str, np.ndarray]) -> dict[str, float]:
    """Precision, recall and F in percent, from each photo's `score_photo` counts pooled."""
    totals, metrics = {name: float(values.sum()) for name, values in columns.items()}, {}
    for task in "detection", "text":
        hits, predictions, truths = (
            totals[f"{task}_{n}"] for n in ("hits", "predictions", "truths")
        )
        metrics[f"{task}_P"] = 100 * hits / max(predictions, 1)
        metrics[f"{task}_R"] = 100 * hits / max(truths, 1)
        metrics[f"{task}_F"] = 200 * hits / max(predictions + truths, 1)
    return {**metrics, "words": totals["text_truths"]}


def _spottable(text: str) -> str:
    text = caseless(text).removesuffix("'s").strip("-").strip(_SPECIAL + " ")
    kinds = {unicodedata.category(character)[0] for character in text.replace("-", "")}
    return text if len(text) >= 3 and kinds <= {"L", "M"} else ""


def _nearest(text: str, lexicon: Sequence[str]) -> str | None:
    match = process.extractOne(
        text, lexicon, scorer=Levenshtein.distance, processor=caseless, score_cutoff=1
    )
    return match[0] if match else None


def _same(reading: str, truth: str, rule: str) -> bool:
    if form := {"exact": exact, "folded": fold}.get(rule):
        return form(reading) == form(truth)
    reading, truth = caseless(reading), caseless(truth)
    starts, ends = {0, truth.startswith((*_SPECIAL,))}, {0, truth.endswith((*_SPECIAL,))}
    return any(reading == truth[start : len(truth) - end] for start in starts for end in ends)


class SpottingEvaluator(RowEvaluator):
    """Scores "instances" against each photo's "annotations" by `score_photo`.

    Args:
        results_file: where to write the predictions as COCO results, if anywhere.
    """

    task = "spotting"

    def __init__(
        self,
        alphabet: Alphabet,
        rule: str = "folded",
        lexicon: Sequence[str] = (),
        results_file: Path | None = None,
    ) -> None:
        if rule not in RULES:
            raise ValueError(f"The spotting rule is one of {RULES}: {rule!r}")
        super().__init__()
        self._alphabet, self._rule, self._lexicon = alphabet, rule, lexicon
        self._results_file = results_file

    def reset(self) -> None:
        super().reset()
        self._results: list[dict[str, Any]] = []

    def measure(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> Rows:
        rows = []
        for item, output in zip(inputs, outputs, strict=True):
            words = output["instances"].to("cpu")
            texts = map(self._alphabet.decode, words.pred_texts.tolist())
            found = list(
                map(Spotted, words.pred_beziers.polygons().numpy(), texts, words.scores.tolist())
            )
            rows.append(score_photo(item["annotations"], found, self._rule, self._lexicon))
            self._results += [_coco_result(item["image_id"], word) for word in found]
        return rows

    def summarise(self, columns: dict[str, np.ndarray]) -> dict[str, float]:
        return summarise_photos(columns)

    def evaluate(self) -> dict[str, dict[str, float]]:
        results = list(chain.from_iterable(comm.gather(self._results)))
        if self._results_file and comm.is_main_process():
            self._results_file.parent.mkdir(parents=True, exist_ok=True)
            self._results_file.write_text(json.dumps(results))
        return super().evaluate()


def _coco_result(image_id: int, word: Spotted) -> dict[str, Any]:
    polygon = word.polygon.astype(float).round(2)
    return {
        "image_id": image_id,
        "category_id": 1,
        "bbox": [*polygon.min(0).tolist(), *np.ptp(polygon, axis=0).round(2).tolist()],
        "segmentation": [polygon.ravel().tolist()],
        "score": word.score,
        "text": word.text,
    }
