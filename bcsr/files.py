"""Writing files and folders so that a crash never leaves half of one."""

import hashlib
import os
import re
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO

from bcsr.errors import InputError

_HOST = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
_PARTIAL = re.compile(r"\.bcsr-(?P<host>[0-9a-f]{8})-(?P<process>[0-9]{1,9})-[0-9a-f]{12}\.partial")
_ABANDONED_AFTER = 24 * 3600  # Seconds, for a writer that cannot be asked whether it lives.


@contextmanager
def partial_file(folder: Path) -> Iterator[Path]:
    """A hidden path in the folder that no other writer has. What is left there is deleted."""
    path = folder / f".bcsr-{_HOST}-{os.getpid()}-{os.urandom(6).hex()}.partial"
    try:
        yield path
    finally:
        with suppress(OSError):
            path.unlink()


def clear_partial_files(folder: Path) -> None:
    """Delete what killed writers left in the folder."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if writer := _PARTIAL.fullmatch(entry.name):
                with suppress(OSError):
                    dead = writer["host"] == _HOST and _has_ended(int(writer["process"]))
                    if dead or time.time() - entry.stat().st_mtime > _ABANDONED_AFTER:
                        Path(entry).unlink()


def _has_ended(process: int) -> bool:
    if os.name == "posix":  # On Windows, signal 0 is Ctrl-C.
        try:
            os.kill(process, 0)
        except ProcessLookupError:
            return True
    return False


def replace_file(partial: Path, path: Path) -> None:
    """Move a file to `path`. If it replaces one, it is as private as that one was."""
    with suppress(OSError):
        shutil.copymode(path, partial)
    partial.replace(path)


def place_new_file(partial: Path, path: Path) -> bool:
    """Give a file the name `path` unless that is taken, even by a writer at the same instant."""
    try:
        try:
            os.link(partial, path)
        except FileExistsError:
            raise
        except OSError:  # Memory cards and some network disks have no hard links.
            path.touch(exist_ok=False)
            partial.replace(path)
    except FileExistsError:
        return False
    return True


@contextmanager
def atomic_write(path: str | Path, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is whole.

    Args:
        durable: wait until it is on the disk itself, and clear away what killed writers left
            beside it. Both are too slow for thousands of small files.
    """
    path = Path(path)
    if durable:
        clear_partial_files(path.parent)
    with partial_file(path.parent) as partial:
        try:
            with partial.open("xb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            replace_file(partial, path)
        except OSError as error:
            # Without a number, a file's name would replace the message.
            if error.errno and error.filename in (None, str(partial)):
                error.filename = str(path)
                del error.filename2
            raise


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


def file_digest(path: Path) -> str | None:
    """A hash of the file's content. None if it is unreadable, or a pipe that this would drain."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
