"""Tells the files that may hold labels from the others in a dataset's folder."""

import re
from pathlib import Path

from bcsr.imaging.images import is_image_name

_READABLE = ".txt", ".json", ".jsonl", ".xml", ".mat", ".csv", ".tsv", ".gt"
_OTHER_NAMES = re.compile(
    r"(\.|~\$|readme).*|(licen[cs]e|copying|filestate|classes|coords|thumbs|desktop)(\.\w+)?"
    r"|.*\.(md|rst|pdf|py|ipynb|sh|bat|log|xmp|aae|mov|mp4|dng|cach)",
    re.IGNORECASE,
)


def may_hold_labels(path: Path) -> bool:
    """Whether this is a file that is neither an image nor known to be something else."""
    return not (is_image_name(path.name) or _OTHER_NAMES.fullmatch(path.name)) and path.is_file()


def is_label_file(path: Path) -> bool:
    """Whether it `may_hold_labels`, and some format has files of its kind."""
    return path.name.lower().endswith(_READABLE) and may_hold_labels(path)
