"""What a user may say about the text that is to be read."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypedDict


class Options(TypedDict, total=False):
    """The keyword arguments of `Model.read`, `restore` and `stream`. None is the default.

    Attributes:
        min_confidence: words with less are left out. A crop's one word is left empty.
        language: one or more codes, such as "de", to which the dictionary is narrowed.
        pattern: a regular expression that the text matches.
        lexicon: the values that the text may have, or a file with one on each line.
        region: the x0, y0, x1, y1 of the part of each page to read or restore. Points stay in the
            whole page's frame, and a restored image holds that part alone.
        alternatives: how many of its next likeliest readings each word gives.
    """

    min_confidence: float | None
    language: str | Sequence[str] | None
    pattern: str | None
    lexicon: str | Path | Collection[str] | None
    region: Sequence[int] | None
    alternatives: int | None
