"""A record of finished work that survives a crash."""

import json
import logging
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

NAME = ".bcsr-journal"

logger = logging.getLogger(__name__)


class Journal:
    """JSON values by key, in a file that is only appended to. Memory holds just their positions.

    Each line is a checksum and the values of one `add`, so these are kept all or not at all. A
    line that is cut short or damaged is passed over. If the file cannot be written, the work
    itself still can be done, so that is only a warning.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offsets: dict[str, int] = {}
        self._latest: tuple[int, dict[str, Any]] = -1, {}
        self._writable = True
        with suppress(OSError), path.open("rb") as file:
            offset = 0
            for line in file:
                self._offsets.update(dict.fromkeys(_decode(line), offset))
                offset += len(line)

    def __len__(self) -> int:
        return len(self._offsets)

    def get(self, key: str) -> Any:
        """What an earlier run added under this key, or None."""
        if (offset := self._offsets.get(key)) is None:
            return None
        if offset != self._latest[0]:
            with suppress(OSError), self.path.open("rb") as file:
                file.seek(offset)
                self._latest = offset, _decode(file.readline())
        return self._latest[1].get(key)

    def add(self, values: Mapping[str, Any]) -> None:
        """Keep these values for later runs."""
        if not (values and self._writable):
            return
        content = json.dumps(values, separators=(",", ":")).encode()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                # The line break comes first, to end any line that a killed run left open.
                file.write(b"\n%s %s" % (_checksum(content), content))
        except OSError as error:
            self._writable = False
            logger.warning("if this run stops, it cannot be continued; see --journal: %s", error)


def _checksum(content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content)


def _decode(line: bytes) -> dict[str, Any]:
    checksum, _, content = line.strip().partition(b" ")
    return json.loads(content) if content and checksum == _checksum(content) else {}


@contextmanager
def open_journal(folder: Path | None, name: str) -> Iterator[Journal]:
    """The folder's journal or, without one, a named one in the user's cache.

    That one is deleted if the block reaches its end.
    """
    if folder:
        yield Journal(folder / NAME)
        return
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "bcsr" / "journals" / name
    with suppress(OSError):  # `add` reports it.
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
    yield Journal(path)
    with suppress(OSError):
        path.unlink()
