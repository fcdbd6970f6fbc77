"""The folder in which `bcsr train` works, and how its model gets its name. Neither loses a file."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from bcsr.errors import InputError

_MARK, _LOCK, _CHECKPOINT = "bcsr-train", "bcsr-train.lock", "last_checkpoint"
MODEL = "model_final.safetensors"
# All that a run writes, and so all that it may delete.
_OWN = _CHECKPOINT, "checkpoint.pth", MODEL, _LOCK, _MARK
_VERSION_1 = "words.txt", "inference"  # Also in the folder of a run of format version 1.


@contextmanager
def workspace(output: Path, resume: bool) -> Iterator[Path]:
    """The folder `output`.run, for one run at a time. It outlasts only a run that can resume.

    Raises:
        InputError: if `output` exists, or the folder holds something else.
    """
    folder = output.with_name(f"{output.name}.run")
    if os.path.lexists(output):
        raise InputError(f"{output} already exists: choose another name")
    if existed := os.path.lexists(folder):
        _require_own(folder, resume)
    existed = existed and not (folder / _MARK).exists()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()
    with ExitStack() as stack:
        try:
            lock = stack.enter_context(FileLock(folder / _LOCK, blocking=False))
        except Timeout:
            raise InputError(f"Another run is training {output}: choose another name") from None
        if (folder / _CHECKPOINT).exists() and not resume:
            raise InputError(f"{folder} holds an interrupted run: pass --resume, or another -o")
        finished = False
        try:
            yield folder
            finished = True
        finally:
            if finished or not any((folder / name).exists() for name in (_CHECKPOINT, MODEL)):
                lock.release()
                _clear(folder, keep=existed)


def publish(model: Path, output: Path) -> Path:
    """Move a file to `output` or, if that has been taken, to the first free NAME-2, NAME-3..."""
    for number in count(1):
        path = output if number == 1 else output.with_stem(f"{output.stem}-{number}")
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    shutil.move(model, path)
    return path


def _require_own(folder: Path, resume: bool) -> None:
    if folder.is_dir():
        names = {path.name for path in folder.iterdir()}
        unmarked_run = resume and _CHECKPOINT in names and names <= {*_OWN, *_VERSION_1}
        if not names or _MARK in names or unmarked_run:
            return
    raise InputError(f"{folder} is in the way, and is left as it is: choose another name with -o")


def _clear(folder: Path, keep: bool) -> None:
    for name in _OWN:
        (folder / name).unlink(missing_ok=True)
    if not keep:
        with suppress(OSError):  # The user has put something in it.
            folder.rmdir()
