"""A record of finished pages that survives a crash, and forgets the text of what is gone."""

import json
import logging
import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

from bcsr.files import file_digest

NAME = ".bcsr-journal"
CACHE_DAYS = 3

_SETUP = """
PRAGMA secure_delete = ON;  -- Or deleted text would stay in the file's free pages.
PRAGMA synchronous = OFF;  -- A power cut may then damage the file, which only costs its work.
CREATE TABLE IF NOT EXISTS pages (
    file BLOB, page INTEGER, stamp TEXT, digest TEXT, outputs TEXT, state BLOB,
    PRIMARY KEY (file, page));
CREATE TABLE IF NOT EXISTS documents (file BLOB PRIMARY KEY, digest TEXT, owner TEXT);
"""
# SQLite's errors that are the disk's or another process's, and so no sign of a damaged file.
_OBSTACLES = "PERM", "BUSY", "LOCKED", "READONLY", "IOERR", "FULL", "CANTOPEN", "PROTOCOL"
_GARBLED = ValueError, TypeError, AttributeError, zlib.error  # What a damaged row raises.

logger = logging.getLogger(__name__)


class Version(NamedTuple):
    """A file at one moment. The stamp is quick to compare, and the digest is certain."""

    file: bytes
    stamp: str
    digest: str

    @classmethod
    def of(cls, path: Path) -> "Version | None":
        """None for a file that cannot be read."""
        stamp, digest = _stamp(path), file_digest(path)
        return cls(_key(path), stamp, digest) if stamp and digest else None


class Entry(NamedTuple):
    """What came of a page.

    Attributes:
        outputs: the absolute path and the digest of each file that was made from it, by kind.
        state: its result, in the types of JSON.
    """

    outputs: dict[str, tuple[str, str]]
    state: dict[str, Any]


class Journal:
    """The latest result of each page, and whose each document is, in a private SQLite file.

    Threads and processes may share it. The file is made when there is something to keep. If it
    cannot be used, the work itself still can be done, so that is only a warning.

    Args:
        path: None keeps nothing.
        lasting: whether the file stays after the run.
    """

    def __init__(self, path: Path | None, lasting: bool = True) -> None:
        self.path, self.lasting = path, lasting
        self._database: Any = None
        self._lock = RLock()

    def recall(self, version: Version, page: int, job: str) -> Entry | None:
        """What this job made of this very page, if all of its outputs are still as it left them."""
        query = "SELECT outputs, state FROM pages WHERE (file, page) = (?, ?)"
        for outputs, packed in self._select(query, version.file, page):
            with suppress(*_GARBLED):
                # Under zlib's checksum, so that no damage can pass one page off as another.
                *origin, state = json.loads(zlib.decompress(packed))
                entry = Entry(json.loads(outputs), state)
                if origin == [version.digest, page, job] and all(
                    file_digest(Path(file)) == known for file, known in entry.outputs.values()
                ):
                    return entry
        return None

    def record(self, pages: Iterable[tuple[Version, int, str, Entry]]) -> None:
        """Keep all of these or none, each in place of its page's earlier result. See `recall`."""
        rows = [
            (file, page, stamp, digest, json.dumps(outputs), _pack(digest, page, job, state))
            for (file, stamp, digest), page, job, (outputs, state) in pages
        ]
        self._change("REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?)", rows)

    def owner(self, document: Path) -> str | None:
        """Whose document this is. None if bcsr did not write it, or if it was edited since."""
        rows = self._select("SELECT digest, owner FROM documents WHERE file = ?", _real(document))
        return next((owner for digest, owner in rows if digest == file_digest(document)), None)

    def claim(self, document: Path, owner: str) -> None:
        """Record whose document this is."""
        row = _real(document), file_digest(document), owner
        self._change("REPLACE INTO documents VALUES (?, ?, ?)", [row])

    def prune(self) -> None:
        """Forget each page whose input was changed or deleted, or whose outputs were deleted."""
        try:
            self._prune()
        except _GARBLED:
            self._discard()

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
            self._database = None

    def _discard(self) -> None:
        self.close()
        if self.path:
            _delete(self.path)

    def _prune(self) -> None:
        for file, stamp, digest in self._select("SELECT DISTINCT file, stamp, digest FROM pages"):
            if _stamp(path := Path(os.fsdecode(file))) == stamp:
                continue
            rows = "WHERE (file, digest) = (?, ?)"
            if (now := Version.of(path)) and now.digest == digest:
                self._change(f"UPDATE pages SET stamp = ? {rows}", [(now.stamp, file, digest)])
            else:
                self._change(f"DELETE FROM pages {rows}", [(file, digest)])
        pages = self._select("SELECT rowid, outputs FROM pages")
        gone = [(row,) for row, outputs in pages if not _all_exist(outputs)]
        self._change("DELETE FROM pages WHERE rowid = ?", gone)
        documents = self._select("SELECT file FROM documents")
        gone = [row for row in documents if not os.path.lexists(row[0])]
        self._change("DELETE FROM documents WHERE file = ?", gone)

    def _select(self, query: str, *values: object) -> list[Any]:
        if self.path and (self._database or os.path.lexists(self.path)):
            return self._execute(self.path, lambda sql: sql.execute(query, values).fetchall())
        return []

    def _change(self, query: str, rows: Sequence[Sequence[object]]) -> None:
        if self.path and rows:
            self._execute(self.path, lambda sql: sql.executemany(query, rows).fetchall())

    def _execute(
        self, path: Path, action: Callable[[Any], list[Any]], retry: bool = True
    ) -> list[Any]:
        import sqlite3  # A run of one page does without it.

        with self._lock:
            try:
                if not self._database:
                    self._create(path)
                    self._database = sqlite3.connect(path, timeout=60, check_same_thread=False)
                    self._database.executescript(_SETUP)
                with self._database:
                    return action(self._database)
            except (OSError, sqlite3.Error, MemoryError, UnicodeError) as error:
                code = getattr(error, "sqlite_errorname", "_").split("_")[1]
                if retry and not isinstance(error, OSError) and code not in _OBSTACLES:
                    self._discard()
                    return self._execute(path, action, retry=False)
                logger.warning(
                    "if this run stops, it cannot be continued; see --journal: %s", error
                )
                self.close()
                self.path = None
                return []

    def _create(self, path: Path) -> None:
        path.parent.mkdir(0o777 if self.lasting else 0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)


def _key(path: Path) -> bytes:
    return os.fsencode(path.absolute())


def _real(path: Path) -> bytes:
    return os.fsencode(os.path.realpath(path))


def _stamp(path: Path) -> str | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _pack(*values: object) -> bytes:
    return zlib.compress(json.dumps(values, separators=(",", ":")).encode(), 1)


def _all_exist(outputs: str) -> bool:
    return all(os.path.lexists(file) for file, _ in json.loads(outputs).values())


def _delete(path: Path) -> None:
    """Delete a journal, and what SQLite keeps beside it during a change."""
    for file in path, path.with_name(f"{path.name}-journal"):
        with suppress(OSError):
            file.unlink()


@contextmanager
def open_journal(folder: Path | None, name: str) -> Iterator[Journal]:
    """The folder's journal or, without one, a named one in the user's cache.

    That one is deleted once nobody wants the rest of the run: it has ended, or its pipe was closed.
    """
    cache = _cache()
    _clear_abandoned(cache)
    path = folder / NAME if folder else cache and cache / f"{name}.sqlite"
    over = False
    try:
        with closing(Journal(path, lasting=bool(folder))) as journal:
            journal.prune()
            yield journal
            over = True
    except BrokenPipeError:
        over = True
        raise
    finally:
        if over and path and not folder:
            _delete(path)


def _cache() -> Path | None:
    with suppress(RuntimeError):  # A container's user may have no home.
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "bcsr", "journals")
    return None


def _clear_abandoned(cache: Path | None) -> None:
    """Delete the journals of runs that were not continued in time, or that cannot be."""
    oldest = time.time() - CACHE_DAYS * 24 * 3600
    with suppress(OSError):
        for file in cache.iterdir() if cache else ():
            with suppress(OSError):
                if ".sqlite" not in file.name or file.stat().st_mtime < oldest:
                    file.unlink()
