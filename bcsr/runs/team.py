"""Shares work among the processes that torchrun starts, or among the threads of one."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")


def overlapped(function: Callable[[A], B], items: Iterable[A]) -> Generator[B, None, None]:
    """As `map`, but in a thread that works on one item while the caller makes or uses another."""
    with ThreadPoolExecutor(1) as thread:
        waiting: list[Future[B]] = []
        for item in items:
            waiting.append(thread.submit(function, item))
            if len(waiting) > 1:
                yield waiting.pop(0).result()
        if waiting:
            yield waiting.pop().result()


@dataclass(frozen=True)
class Team:
    """The first process leads: it calls `map`, while the others `serve`. It may be alone.

    Attributes:
        group: `torch.distributed`, which is imported only under torchrun.
    """

    size: int = 1
    leads: bool = True
    local_rank: int | None = None
    group: Any = None
    launcher: int = field(default_factory=os.getppid)

    def device(self, name: str | None) -> str | None:
        """The named device. Where that leaves the choice of a GPU open, this process's own."""
        if self.local_rank is None or name not in (None, "cuda"):
            return name
        import torch

        return f"cuda:{self.local_rank}" if torch.cuda.is_available() else name

    def map(self, function: Callable[[list[A]], B], shares: Iterable[list[A]]) -> Iterator[B]:
        """The function of each share, in order, with one share in each process at a time."""
        shares = iter(shares)
        while turn := list(islice(shares, self.size)):
            padded = [*turn, *[[]] * (self.size - len(turn))]
            yield from self._gather(function(self._scatter(padded)))[: len(turn)]

    def serve(self, function: Callable[[list[Any]], object]) -> None:
        """Take part in the leader's `map`, until it is done."""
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
            self.group.scatter_object_list(mine, shares, src=0)
        return mine[0]

    def _gather(self, mine: object) -> list[Any]:
        results = [None] * self.size
        with _connected():
            self.group.gather_object(mine, results if self.leads else None, dst=0)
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
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield Team()
        return
    import torch.distributed as group

    with _stdout_to_stderr():  # Gloo announces its peers where the results go.
        group.init_process_group("gloo")  # No tensors travel, so it suits GPU runs too.
    try:
        rank, local_rank = group.get_rank(), int(os.environ["LOCAL_RANK"])
        team = Team(group.get_world_size(), rank == 0, local_rank, group)
        yield team
        if team.leads:
            team.dismiss()
    finally:
        group.destroy_process_group()
