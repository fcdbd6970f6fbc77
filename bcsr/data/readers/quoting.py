"""Tells the quotes that a program put around a transcript from those that are printed."""

import re
from collections.abc import Callable, Iterable


def unquoter(texts: Iterable[str]) -> Callable[[str], str]:
    """What undoes the quoting in a file with these transcripts.

    Some tools quote every text, and spreadsheets those with a comma or a quote. Any other quotes
    belong to the text.
    """
    return unwrap if all(map(is_quoted, filter(None, texts))) else _unquote_cell


def is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == '"'


def unwrap(text: str) -> str:
    """What is inside the quotes, where a quote may be doubled, escaped or left as it is."""
    inner = text[1:-1]
    if '""' in inner and _is_cell(text):
        return inner.replace('""', '"')
    return re.sub(r'\\(["\\])', r"\1", inner)


def quote_cell(text: str) -> str:
    """As a spreadsheet writes a text between commas."""
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def _unquote_cell(text: str) -> str:
    inner = text[1:-1]
    return inner.replace('""', '"') if _is_cell(text) and ("," in inner or '"' in inner) else text


def _is_cell(text: str) -> bool:
    return is_quoted(text) and '"' not in text[1:-1].replace('""', "")
