"""Read access to LMDB databases, opened once in each process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bcsr.errors import DataError

if TYPE_CHECKING:
    import lmdb


@cache
def _environment(path: Path, version: int) -> "lmdb.Environment":
    import lmdb

    environment = lmdb.open(str(path), readonly=True, lock=False, readahead=False)
    # LMDB maps its file, so reading past the end of a truncated one would kill the process.
    pages = environment.info()["last_pgno"] + 1
    if (path / "data.mdb").stat().st_size < pages * environment.stat()["psize"]:
        raise DataError(f"{path}: the database is truncated")
    return environment


if hasattr(os, "register_at_fork"):  # A handle must not cross a fork.
    os.register_at_fork(before=_environment.cache_clear)


@contextmanager
def reading(path: str | Path) -> Iterator["lmdb.Transaction"]:
    """A transaction on the database in a folder."""
    import lmdb

    try:
        version = Path(path, "data.mdb").stat().st_ino
        environment = _environment(Path(os.path.abspath(path)), version)  # noqa: PTH100
    except (lmdb.Error, OSError) as error:
        raise DataError(f"{path}: cannot open it as an LMDB folder ({error})") from error
    try:
        with environment.begin() as transaction:
            yield transaction
    except lmdb.Error as error:
        raise DataError(f"{path}: the database is damaged ({error})") from error


def fetch(path: str | Path, key: str) -> bytes:
    """One value."""
    with reading(path) as transaction:
        value = transaction.get(key.encode())
    if value is None:
        raise DataError(f"{path}: there is no entry {key!r}")
    return bytes(value)
