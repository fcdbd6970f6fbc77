"""Word accuracy and edit distance."""

from typing import Any

from rapidfuzz.distance import Levenshtein

from bcsr.structures import Alphabet

from .base import RowEvaluator, Rows


class RecognitionEvaluator(RowEvaluator):
    """Scores the best word found in each crop against its "text", in percent.

    - `accuracy`: equal after lower-casing and keeping 0-9a-z, and the alphabet's other letters.
    - `exact`: equal as written.
    - `1-NED`: one less the edit distance over the longer length, folded as for `accuracy`.

    "Hote1" for "HOTEL" scores 0, 0 and 80.
    """

    task = "recognition"

    def __init__(self, alphabet: Alphabet) -> None:
        super().__init__()
        self._alphabet = alphabet

    def measure(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> Rows:
        rows, fold = [], self._alphabet.fold
        for item, output in zip(inputs, outputs, strict=True):
            words, truth = output["instances"], item["text"]
            best = words.pred_texts[words.scores.argmax()].tolist() if len(words) else []
            text = self._alphabet.decode(best)
            rows.append(
                {
                    "accuracy": 100.0 * (fold(text) == fold(truth)),
                    "exact": 100.0 * (text == truth),
                    "1-NED": 100 * Levenshtein.normalized_similarity(fold(text), fold(truth)),
                }
            )
        return rows
