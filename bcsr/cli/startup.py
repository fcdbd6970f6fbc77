"""Imports the libraries of a command that runs models, without their needless delays."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_COMPILER = "torch._dynamo.utils"


@contextmanager
def quick_imports() -> Iterator[None]:
    """Import torchvision, and hide it and what the block imports from the garbage collector.

    Searching torch's modules for garbage, as they load and again at exit, takes over a second.
    """
    gc.disable()
    try:
        _import_torchvision()
        yield
    finally:
        gc.freeze()
        gc.enable()


def _import_torchvision() -> None:
    """detectron2 needs it, and it would spend a second on torch's compiler for one function."""
    importlib.import_module("torch")
    stand_in: Any = _Compiler()
    sys.modules.setdefault(_COMPILER, stand_in)
    try:
        importlib.import_module("torchvision")
    finally:
        stand_in.leave()


class _Compiler:
    """Stands in for the compiler's module, and gives way to it as soon as it is really used."""

    __spec__ = __path__ = None

    def is_compile_supported(self, device_type: str) -> bool:
        return bool(self.__getattr__("is_compile_supported")(device_type))

    def __getattr__(self, name: str) -> Any:
        self.leave()
        return getattr(importlib.import_module(_COMPILER), name)

    def leave(self) -> None:
        if sys.modules.get(_COMPILER) is self:
            del sys.modules[_COMPILER]
