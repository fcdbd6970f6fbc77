"""Read access to LMDB databases, opened once in each process."""

import os
from functools import cache
from pathlib import Path

import lmdb

from bcsr.errors import DataError


@cache
def _environment(path: Path, version: int) -> lmdb.Environment:
    environment = lmdb.open(str(path), readonly=True, lock=False, readahead=False)
    # LMDB maps its file, so reading past the end of a truncated one would kill the process.
    pages = environment.info()["last_pgno"] + 1
    if (path / "data.mdb").stat().st_size < pages * environment.stat()["psize"]:
        raise DataError(f"{path}: the database is truncated")
    return environment


# A handle must not cross a fork.
os.register_at_fork(before=_environment.cache_clear)


def environment(path: str | Path) -> lmdb.Environment:
    """The open database in a folder."""
    try:
        return _environment(Path(os.path.abspath(path)), Path(path, "data.mdb").stat().st_ino)  # noqa: PTH100
    except (lmdb.Error, OSError) as error:
        raise DataError(f"{path}: cannot open it as an LMDB folder ({error})") from error


def fetch(path: str | Path, key: str) -> bytes:
    """One value."""
    try:
        with environment(path).begin() as transaction:
            value = transaction.get(key.encode())
    except lmdb.Error as error:
        raise DataError(f"{path}: the database is damaged at {key!r} ({error})") from error
    if value is None:
        raise DataError(f"{path}: there is no entry {key!r}")
    return value
