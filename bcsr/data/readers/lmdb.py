"""Word crops in LMDB, as the recognition benchmarks and TextZoom store them.

Keys count from 1: `label-%09d` with `image-%09d`, or with `image_lr-%09d` and `image_hr-%09d`.
`num-samples` gives the count. An optional `bezier-%09d` is a json list of 8 points.
"""

import json
from collections.abc import Iterator

from ..database import fetch, reading
from ..records import Record
from .source import Source


def recognises(source: Source) -> bool:
    return (source.path / "data.mdb").is_file()


def read(source: Source) -> Iterator[Record]:
    """Images stay in the database until a mapper asks for them."""
    path = str(source.path)
    with reading(path) as transaction:
        paired = transaction.get(b"image_lr-000000001") is not None
        for i in source.each(range(1, int(fetch(path, "num-samples")) + 1), "sample"):
            if (label := transaction.get(b"label-%09d" % i)) is None:
                raise KeyError(f"label-{i:09d}")
            bezier = json.loads(bytes(transaction.get(b"bezier-%09d" % i, b"null")))
            words = [source.word(str(label, "utf-8"), bezier=bezier)]
            record = Record(
                file_name=path, key=f"image-{i:09d}", annotations=words, source=str(source)
            )
            if paired:
                record.update({"key": f"image_lr-{i:09d}", "sharp": f"image_hr-{i:09d}"})
            yield record
