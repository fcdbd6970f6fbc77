"""Total-Text's `poly_gt_IMAGE.mat`: rows of 'x:', xs, 'y:', ys, text and orientation."""

from collections.abc import Iterator

import numpy as np

from ..records import Record
from . import matlab
from .source import Source


def recognises(source: Source) -> bool:
    return bool(matlab.variables(source) & {"polygt", "gt"})


def read(source: Source) -> Iterator[Record]:
    content = matlab.load(source)
    words = (
        source.word("".join(row[4]) or "#", np.column_stack([row[1].ravel(), row[3].ravel()]))
        for row in source.each(content["gt" if "gt" in content else "polygt"], "row")
    )
    yield source.record(None, words, raw_frame=True)
