"""Format readers, the synthesiser, mappers and loaders.

The catalogue and its readers are imported on first use, as reading an image needs none of them.
"""

from typing import TYPE_CHECKING, Any

from .records import Record, Word

if TYPE_CHECKING:
    from .catalog import load_dataset, read_dataset, register_dataset

__all__ = ["Record", "Word", "load_dataset", "read_dataset", "register_dataset"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import catalog

    catalog.register_builtin_datasets()
    return getattr(catalog, name)
