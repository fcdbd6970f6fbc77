"""Takes each page of a run to its result, doing only what no earlier run has finished."""

import hashlib
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import NamedTuple

from bcsr.errors import ImageError
from bcsr.inference.results import Result

from .failures import attempt
from .inputs import Input
from .jobs import Job, Kind, Made
from .journal import Entry, Journal, Version
from .outputs import OutputFolder, token
from .sources import Task, inspect, is_pipe
from .team import Team, overlapped

MAX_BATCH = 64
_BATCH_PIXELS = 8_000_000


class Outcome(NamedTuple):
    """What came of a page, or of an input that could not be opened and so has no task."""

    task: Task | None
    result: Result | ImageError
    restored: Path | None = None


@dataclass
class _Step:
    """A task on its way. One without a version is not kept in the journal."""

    task: Task | None
    version: Version | None = None
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Run:
    """The work of the leading process. It writes every file, so names never depend on the team.

    Attributes:
        folders: where each kind of picture that the job makes goes.
    """

    job: Job
    journal: Journal
    folders: Mapping[Kind, OutputFolder]
    team: Team

    def outcomes(self, inputs: Sequence[Input]) -> Generator[Outcome, None, None]:
        """The outcome of each page, in order."""
        job = self.job
        batches, again = tee(self._batches(self._steps(inputs)))
        todo = ([step.task for step in batch if step.task and not step.outcome] for batch in again)
        done: Iterator[list[Outcome]]
        with ExitStack() as stack:
            # What a pipe held is in this process alone.
            if self.team.size > 1 and not any(is_pipe(input.path) for input in inputs):
                done = map(self._save, batches, self.team.map(job.do, todo))
            else:
                decoded = stack.enter_context(closing(overlapped(job.decode, todo)))
                read = zip(batches, map(job.read, decoded), strict=True)
                saved = overlapped(lambda pair: self._save(pair[0], job.encode(pair[1])), read)
                done = stack.enter_context(closing(saved))
            for outcomes in done:
                yield from outcomes

    @cached_property
    def _key(self) -> str:
        folders = {kind: folder.folder.absolute() for kind, folder in self.folders.items()}
        return token(self.job.fingerprint, folders)

    def _steps(self, inputs: Sequence[Input]) -> Iterator[_Step]:
        for input in inputs:
            if isinstance(source := attempt(input.path, inspect, input), ImageError):
                yield _Step(None, outcome=Outcome(None, source))
                continue
            worth_keeping = self.journal.lasting or len(inputs) > 1 or source.pages > 1
            # Hashed before it is decoded: a file that changes meanwhile must not pass for done.
            version = Version.of(input.path) if worth_keeping and source.data is None else None
            for page in range(1, source.pages + 1):
                task = Task(source, page)
                yield _Step(task, version, version and self._recall(task, version))

    def _batches(self, steps: Iterable[_Step]) -> Iterator[list[_Step]]:
        """A photo for each thread, or crops in growing batches, so that a short run has steps too.

        A crop's last digits depend on the others in its batch. So its batch is the same for any
        team and after any stop, and enters the journal whole.
        """
        threads = self.job.model.library.threads
        most_pixels = _BATCH_PIXELS * (1 if self.job.crops else threads)
        batch, pixels = [], 0
        for seen, step in enumerate(steps, 1):
            batch.append(step)
            pixels += step.task.source.area if step.task else 0
            size = min((seen + 3) // 4, MAX_BATCH) if self.job.crops else threads
            if len(batch) >= size or pixels > most_pixels:
                yield batch
                batch, pixels = [], 0
        if batch:
            yield batch

    def _job_of(self, task: Task) -> str:
        return token(self._key, task.source.name)

    def _recall(self, task: Task, version: Version) -> Outcome | None:
        if not (entry := self.journal.recall(version, task.page, self._job_of(task))):
            return None
        return self._outcome(task, Result.from_state(entry.state), entry.outputs)

    def _save(self, batch: list[_Step], fresh: list[Made | ImageError]) -> list[Outcome]:
        """Write a batch's pictures and record it. `fresh` is for the steps without an outcome."""
        entries = []
        for step, made in zip((step for step in batch if not step.outcome), fresh, strict=True):
            task = step.task
            assert task
            if isinstance(made, ImageError):
                step.outcome = Outcome(task, made)
            elif isinstance(outputs := attempt(task, self._write, task, made), ImageError):
                step.outcome = Outcome(task, outputs)
            else:
                step.outcome = self._outcome(task, made.result, outputs)
                if step.version:
                    entry = Entry(outputs, made.result.to_state())
                    entries.append((step.version, task.page, self._job_of(task), entry))
        self.journal.record(entries)
        return [step.outcome for step in batch if step.outcome]

    def _write(self, task: Task, made: Made) -> dict[str, tuple[str, str]]:
        outputs: dict[str, tuple[str, str]] = {}
        for kind, content in made.pictures.items():
            path = self.folders[kind].add_png(content, self.job.output(task, kind))
            outputs[kind] = str(path.absolute()), hashlib.sha256(content).hexdigest()
        return outputs

    def _outcome(
        self, task: Task, result: Result, outputs: Mapping[str, tuple[str, str]]
    ) -> Outcome:
        restored = None
        if "restored" in outputs:
            folder = self.folders["restored"].folder / task.source.name.parent
            restored = folder / Path(outputs["restored"][0]).name
        return Outcome(task, replace(result, path=str(task.source.path)), restored)
