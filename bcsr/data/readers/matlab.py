"""Opening MATLAB files."""

from typing import Any

from .source import Source


def variables(source: Source) -> set[str]:
    """The names in a .mat file; none for any other file."""
    return {name for name, *_ in _call("whosmat", source)} if source.suffix == ".mat" else set()


def load(source: Source) -> dict[str, Any]:
    return _call("loadmat", source)


def _call(function: str, source: Source) -> Any:
    import scipy.io

    try:
        return getattr(scipy.io, function)(source.path)
    except Exception as error:  # scipy and zlib have no common error for a damaged file.
        raise ValueError(f"cannot read it as a MATLAB file ({error})") from error
