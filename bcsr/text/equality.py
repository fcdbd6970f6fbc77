"""When two texts are equal: the one definition behind every score.

Each function gives a form in which to compare texts, and forgives more than the one before. None
drops a letter, an accent or a digit of any script, and none depends on what a model can read.
"""

import unicodedata
from collections.abc import Callable

Form = Callable[[str], str]


def exact(text: str) -> str:
    """As written. Only how accents are encoded, which apostrophe and how much space are lost."""
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(unicodedata.normalize("NFC", text).split())


def caseless(text: str) -> str:
    """As `exact`, in lower case."""
    return exact(text.lower())


def fold(text: str) -> str:
    """The letters and digits of `caseless`, as the word benchmarks compare them.

    A text that has none keeps its signs, so that "&" does not equal "?".
    """
    text = caseless(text)
    return "".join(c for c in text if unicodedata.category(c)[0] in "LMN") or text.replace(" ", "")
