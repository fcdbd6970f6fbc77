"""Shares work among the processes that torchrun starts."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.distributed as dist


@dataclass(frozen=True)
class Team:
    """The first process leads: it calls `map`, while the others `serve`. It may be alone."""

    size: int = 1
    leads: bool = True
    local_rank: int | None = None
    launcher: int = field(default_factory=os.getppid)

    def device(self, name: str | None) -> str | None:
        """The named device. Where that leaves the choice of a GPU open, this process's own."""
        if self.local_rank is not None and name in (None, "cuda") and torch.cuda.is_available():
            return f"cuda:{self.local_rank}"
        return name

    def map[A, B](self, function: Callable[[list[A]], B], shares: Sequence[list[A]]) -> list[B]:
        """The function of each share, from one process each. There are at most `size` shares."""
        if self.size == 1:
            return [function(share) for share in shares]
        padded = [*shares, *[[]] * (self.size - len(shares))]
        return self._gather(function(self._scatter(padded)))[: len(shares)]

    def serve(self, function: Callable[[list[Any]], object]) -> None:
        """Take part in each of the leader's calls of `map`, until it is done."""
        while (share := self._scatter(None)) is not None:
            self._gather(function(share))

    def dismiss(self) -> None:
        """End the others' `serve`."""
        self._scatter([None] * self.size)

    def _scatter(self, shares: list[Any] | None) -> Any:
        if os.getppid() != self.launcher:  # Going on unseen would race the user's next attempt.
            raise ConnectionError("torchrun was killed")
        mine: list[Any] = [None]
        with _connected():
            dist.scatter_object_list(mine, shares, src=0)
        return mine[0]

    def _gather(self, mine: object) -> list[Any]:
        results = [None] * self.size
        with _connected():
            dist.gather_object(mine, results if self.leads else None, dst=0)
        return results


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError(f"Another process of this run stopped: {str(error)[:200]}") from error


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


@contextmanager
def join_team() -> Iterator[Team]:
    """The processes of this torchrun, or else this process alone."""
    if not dist.is_torchelastic_launched():
        yield Team()
        return
    with _stdout_to_stderr():  # Gloo announces its peers where the results go.
        dist.init_process_group("gloo")  # Only names and words travel, so it suits GPU runs too.
    try:
        team = Team(dist.get_world_size(), dist.get_rank() == 0, int(os.environ["LOCAL_RANK"]))
        yield team
        if team.leads:
            team.dismiss()
    finally:
        dist.destroy_process_group()
