"""Imports the modules that users name with `--plugin`."""

import importlib
import sys
from pathlib import Path
from types import ModuleType


def import_plugin(name: str) -> ModuleType:
    """Import a module by its name or its .py file."""
    if name.endswith(".py"):
        sys.path.insert(0, str(Path(name).parent))
        name = Path(name).stem
    return importlib.import_module(name)
