"""One module for each annotation format, with `recognises(source)` and `read(source)`."""

from .dispatch import FORMATS, Labels, read_dataset, read_labels

__all__ = ["FORMATS", "Labels", "read_dataset", "read_labels"]
