"""Plain text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from .structure import paragraphs

if TYPE_CHECKING:
    from bcsr.inference.results import Result


def parts(results: Iterable[Result]) -> Iterator[str]:
    """Lines, with an empty one between paragraphs and a form feed between pages."""
    previous = None
    for result in results:
        yield "\f" * (result.page - (previous or result.page))
        yield "\n".join(
            "".join(" ".join(word.text for word in line) + "\n" for line in paragraph)
            for paragraph in paragraphs(result)
        )
        previous = result.page
