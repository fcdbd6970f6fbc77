"""Runs the models over many files, doing only what no earlier run has finished."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import bcsr
from bcsr.errors import ImageError
from bcsr.inference.model import Model
from bcsr.inference.results import Result, Word
from bcsr.networks.model_file import resolve

from .journal import Journal
from .outputs import write_png
from .team import Team

_MAX_BATCH = 64
_MIN_BATCHES = 16  # A small folder is still saved in steps, and shared among processes.


class Task(NamedTuple):
    """An input, and the PNGs to make from it."""

    file: Path
    restored: Path | None
    drawn: Path | None


class Done(NamedTuple):
    """A task's key in the journal, if its result may be kept, and that result as JSON."""

    key: str | None
    entry: dict[str, Any]


@dataclass(frozen=True)
class Job:
    """What to do with each file.

    A result is kept under a hash of all that it came from and of the PNGs that it made. If any of
    those changes, the result is simply not found.

    Attributes:
        scale: None to read without restoring.
        fingerprint: of the code and weights behind `model`.
    """

    model: Model
    crops: bool
    scale: int | None
    fingerprint: str

    def name(self, roots: Iterable[Path]) -> str:
        """The same for each run of this job over these files and folders."""
        return _hash(self.fingerprint, self.crops, self.scale, [root.absolute() for root in roots])

    def run(
        self, tasks: Iterable[Task], count: int, journal: Journal, team: Team
    ) -> Iterator[tuple[Task, Result | ImageError]]:
        """Each of the `count` tasks with its outcome, in order. Images are in the tasks' files.

        A crop's last digits depend on the others in its batch. So batches are the same for any
        team, and each enters the journal whole.
        """
        size = min(max(count // _MIN_BATCHES, 1), _MAX_BATCH) if self.crops else 1
        for batches in batched(batched(tasks, size), team.size):
            kept = {task: self._recall(task, journal) for batch in batches for task in batch}
            shares = [[task for task in batch if not kept[task]] for batch in batches]
            for share, results in zip(shares, team.map(self.do, shares), strict=True):
                journal.add({key: entry for key, entry in results if key})
                kept.update(zip(share, (done.entry for done in results), strict=True))
            yield from ((task, _unpack(task, kept[task])) for batch in batches for task in batch)

    def do(self, tasks: list[Task]) -> list[Done]:
        """Run the models on one batch and write its PNGs."""
        # Hashed before they are read: a file that changes meanwhile must not pass for done.
        sources = [_digest(task.file) for task in tasks]
        results = self.model.stream([task.file for task in tasks], self.crops, self.scale)
        done = []
        for task, source, result in zip(tasks, sources, results, strict=True):
            try:
                if isinstance(result, ImageError):
                    raise result
                if task.restored and result.image is not None:
                    write_png(result.image, task.restored)
                if task.drawn:
                    write_png(result.draw(), task.drawn)
                done.append(Done(self._key(task, source), _pack(result)))
            except (ImageError, FileExistsError) as error:
                done.append(Done(None, {"error": str(error)}))
        return done

    def _recall(self, task: Task, journal: Journal) -> Any:
        key = self._key(task, _digest(task.file)) if journal else None
        return key and journal.get(key)

    def _key(self, task: Task, source: str | None) -> str | None:
        outputs = [path and (path.absolute(), _digest(path)) for path in task[1:]]
        return source and _hash(self.name([task.file]), source, outputs)


def fingerprint(models: Sequence[str], plugins: Sequence[str], *options: object) -> str:
    """A hash of bcsr's version, code and weights, and of the given models, plugins and options."""
    package = Path(bcsr.__file__).parent
    files = sorted([*package.rglob("*.py"), *package.glob("weights/*.safetensors")])
    files += map(resolve, models)
    for plugin in plugins:
        spec = None if plugin.endswith(".py") else find_spec(plugin)
        files.append(Path(spec.origin if spec and spec.origin else plugin))
    return _hash(bcsr.__version__, [_digest(file) for file in files], options)


def _hash(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def _digest(path: Path) -> str | None:
    """A hash of the file's content. None if it is unreadable, or a pipe that this would drain."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _pack(result: Result) -> dict[str, Any]:
    words = [(word.text, word.confidence, word.bezier.tolist()) for word in result.words]
    return {"size": (result.width, result.height), "words": words}


def _unpack(task: Task, entry: dict[str, Any]) -> Result | ImageError:
    if "error" in entry:
        return ImageError(entry["error"])
    width, height = entry["size"]
    words = [
        Word.along(text, confidence, np.array(bezier), (width, height))
        for text, confidence, bezier in entry["words"]
    ]
    return Result(str(task.file), width, height, words)
