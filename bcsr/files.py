"""Writing files and folders so that a crash never leaves half of one."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO

from bcsr.errors import InputError


@contextmanager
def atomic_write(path: str | Path, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is whole and, if `durable`, on the disk itself."""
    path = Path(path)
    # Short, as the name may be as long as the disk allows, and the same each time, so that the
    # next attempt clears away what a killed one left.
    partial = path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno:  # Without one, a file's name would replace the message.
            error.filename = error.filename or str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """A folder that becomes `path`, which must be new or empty, once it is whole."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists and is not an empty folder")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(mkdtemp(prefix=".partial-", dir=path.parent))
    try:
        (partial := scratch / path.name).mkdir()
        yield partial
        partial.replace(path)
    finally:
        shutil.rmtree(scratch)
