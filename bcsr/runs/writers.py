"""Files that need no models, and so can be made from a journal: documents, labels, the report.

Each is a context that gives a function, which takes the outcome of each page in order.
"""

import hashlib
import json
import logging
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import SpooledTemporaryFile

from bcsr.formats import write_document
from bcsr.formats.labelme import labelme
from bcsr.inference.results import Result

from .journal import Journal
from .outputs import Output, OutputFolder, encode_png, read_png, token
from .run import Outcome
from .sources import Decoder, Source, Task, is_pipe

Writer = Callable[[Outcome], None]

_SPOOL_BYTES = 4_000_000

logger = logging.getLogger(__name__)


@contextmanager
def documents(
    format: str, folder: OutputFolder, journal: Journal, region: object
) -> Iterator[Writer]:
    """One document for each input, of those of its pages that did not fail."""

    def add(outcome: Outcome) -> None:
        if isinstance(outcome.result, Result):
            pickle.dump((outcome.result, outcome.restored), spool)
        if outcome.task and outcome.task.is_last and spool.tell():
            try:
                write(outcome.task.source)
            finally:
                spool.seek(0)
                spool.truncate()

    def results(end: int) -> Iterator[Result]:
        spool.seek(0)
        while spool.tell() < end:
            result, restored = pickle.load(spool)
            yield _with_image(result, restored if format == "pdf" else None)

    def write(source: Source) -> None:
        output = Output(source.name, f".{format}", token(source.identity, region))
        with folder.draft(source.name) as draft:
            with draft.open("wb") as file:
                write_document(format, results(spool.tell()), file, source.content)
            _publish(draft, output, folder, journal)

    # An input's results wait here for its last page, so that memory does not grow with them.
    with SpooledTemporaryFile(_SPOOL_BYTES, dir=str(folder.folder), prefix=".bcsr-") as spool:
        yield add


@contextmanager
def report(
    roots: Sequence[Path], folder: OutputFolder, journal: Journal, region: object
) -> Iterator[Writer]:
    """One page for the whole run. It replaces only the report on the same `roots`."""
    from .report import open_report

    subjects = {os.path.realpath(root) for root in roots if not is_pipe(root)}
    times: list[str] = []

    def add(outcome: Outcome) -> None:
        task, result, restored = outcome
        if task and isinstance(result, Result):
            if task.source.data is not None:
                subjects.add(task.source.identity)
            if not times:  # It tells two memory cards apart that were mounted at one path.
                times.append(task.source.taken)
            add_page(_with_image(result, restored), decoder.page(task).pixels)

    with folder.draft(name := Path("report")) as draft:
        with closing(Decoder()) as decoder, open_report(draft) as add_page:
            yield add
        if times:  # A report on nothing must not replace that of a card which is not mounted.
            owner = token(sorted(subjects), times, region)
            _publish(draft, Output(name, ".html", owner), folder, journal)


@contextmanager
def labels(folder: OutputFolder) -> Iterator[Writer]:
    """A LabelMe file for each page. None is ever replaced, as it may hold corrections."""

    def add(outcome: Outcome) -> None:
        task, result, _ = outcome
        if not (task and isinstance(result, Result)):
            return
        image, name = picture(task), task.source.name
        owner = os.path.realpath(image)
        with folder.draft(name) as draft:
            draft.write_bytes(labelme(result, _relative(image, draft.parent)))
            output = Output(name, f"{task.tag}.json", owner)
            folder.publish(draft, output, lambda path: _labelled(path) or owner, replace=False)

    def picture(task: Task) -> Path:
        """A file that LabelMe can open: the input if it is one picture, or else a new PNG."""
        source = task.source
        if source.pages == 1 and source.data is None and source.path.suffix.lower() != ".pdf":
            return source.path
        pixels = decoder.page(task).pixels
        # Owned by its pixels, as labels that were corrected on it must keep their picture.
        owner = token(source.identity, hashlib.sha256(pixels.tobytes()).digest())
        output = Output(source.name, f"{task.tag}.png", owner)
        return folder.add_png(encode_png(pixels, owner), output)

    with closing(Decoder()) as decoder:
        yield add


def _with_image(result: Result, restored: Path | None) -> Result:
    return replace(result, image=read_png(restored)) if restored else result


def _publish(draft: Path, output: Output, folder: OutputFolder, journal: Journal) -> None:
    path = folder.publish(draft, output, journal.owner)
    journal.claim(path, output.owner)
    if path != (wanted := folder.path(output)):
        logger.warning("wrote %s, as %s is another file", path, wanted.name)


def _relative(path: Path, folder: Path) -> str:
    try:
        return os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
    except ValueError:  # On another drive of Windows.
        return str(path.absolute())


def _labelled(path: Path) -> str | None:
    """The real path of the image that a LabelMe file is about."""
    try:
        return os.path.realpath(path.parent / json.loads(path.read_bytes())["imagePath"])
    except (ValueError, KeyError, TypeError):
        return None
