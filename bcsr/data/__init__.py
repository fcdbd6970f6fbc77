"""Format readers, the synthesiser, mappers and loaders."""

from .catalog import load_dataset, read_dataset, register_builtin_datasets, register_dataset
from .records import Record, Word

register_builtin_datasets()

__all__ = ["Record", "Word", "load_dataset", "read_dataset", "register_dataset"]
