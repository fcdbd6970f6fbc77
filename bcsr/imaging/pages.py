"""The pages of an input."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bcsr.errors import ImageError

from .images import ImageSource, read_image


@dataclass(frozen=True, eq=False)
class Page:
    """One picture of an input.

    Attributes:
        path: None for an input that was given in memory.
        number: from 1.
        pixels: (h, w, 3) uint8 RGB, as displayed.
    """

    path: str | None
    number: int
    pixels: np.ndarray

    @property
    def name(self) -> str:
        """What messages call it."""
        return (self.path or "An image") + (f", page {self.number}" if self.number > 1 else "")


def read_pages(source: ImageSource | Page) -> Iterator[Page | ImageError]:
    """Each page of an input in turn, or the reason why it cannot be read."""
    if isinstance(source, Page):
        yield source
        return
    try:
        yield Page(str(source) if isinstance(source, str | Path) else None, 1, read_image(source))
    except ImageError as error:
        yield error
