"""What a user may say about the text that is to be read."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import TypedDict

from bcsr.errors import InputError

MAX_ALTERNATIVES = 100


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


def check_options(options: Options) -> None:
    """Raise an `InputError` for a number out of range. The decoder checks the rest."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"Unknown options {sorted(unknown)}: {', '.join(Options.__annotations__)}")
    least, count = options.get("min_confidence") or 0, options.get("alternatives") or 0
    if not (isinstance(least, Real) and 0 <= least <= 1):
        raise InputError(f"The least confidence is a number from 0 to 1: {least!r}")
    if not (isinstance(count, Integral) and 0 <= count <= MAX_ALTERNATIVES):
        raise InputError(f"The number of alternatives is from 0 to {MAX_ALTERNATIVES}: {count!r}")
    if (region := options.get("region")) is not None and not (
        len(region) == 4
        and all(isinstance(value, Real) and math.isfinite(value) for value in region)
        and region[0] < region[2]
        and region[1] < region[3]
    ):
        raise InputError(f"A region is x0, y0, x1, y1, with x0 < x1 and y0 < y1: {region!r}")
