"""Word accuracy and edit distance."""

from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from bcsr.structures import Alphabet
from bcsr.text.equality import exact, fold

from .base import RowEvaluator, Rows


def score_text(text: str, truth: str) -> dict[str, float]:
    """One reading's figures, as `summarise_texts` takes them."""
    return {
        "accuracy": 100.0 * (fold(text) == fold(truth)),
        "exact": 100.0 * (exact(text) == exact(truth)),
        "1-NED": 100 * Levenshtein.normalized_similarity(fold(text), fold(truth)),
        "errors": Levenshtein.distance(exact(text), exact(truth)),
        "characters": len(exact(truth)),
    }


def summarise_texts(columns: dict[str, np.ndarray]) -> dict[str, float]:
    """Figures in percent, from each reading's `score_text`. "Hote1" for "HOTEL" scores:

    - `accuracy`, 0: equal in letters and digits, without case.
    - `exact`, 0: equal as written.
    - `1-NED`, 80: one less the edit distance over the longer length, folded as for `accuracy`.
    - `CER`, 80: the edits that would make all readings exact, over all true characters.
    """
    means = {name: float(columns[name].mean()) for name in ("accuracy", "exact", "1-NED")}
    return means | {
        "CER": float(100 * columns["errors"].sum() / (columns["characters"].sum() or 1))
    }


class RecognitionEvaluator(RowEvaluator):
    """Scores the best word found in each crop against its "text", by `summarise_texts`.

    Args:
        alphabet: decodes the model's classes. It has no say in which texts are equal.
    """

    task = "recognition"

    def __init__(self, alphabet: Alphabet) -> None:
        super().__init__()
        self._alphabet = alphabet

    def measure(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> Rows:
        rows = []
        for item, output in zip(inputs, outputs, strict=True):
            words = output["instances"]
            best = words.pred_texts[words.scores.argmax()].tolist() if len(words) else []
            rows.append(score_text(self._alphabet.decode(best), item["text"]))
        return rows

    def summarise(self, columns: dict[str, np.ndarray]) -> dict[str, float]:
        return summarise_texts(columns)
