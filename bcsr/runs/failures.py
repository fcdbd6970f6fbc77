"""Tells what fails one input from what ends a run."""

import errno
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from bcsr.errors import ImageError, WeightsError

P = ParamSpec("P")
T = TypeVar("T")

_DISK_FULL = errno.ENOSPC, errno.EDQUOT


def attempt(
    name: object, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
) -> T | ImageError:
    """What the function returns, or why it failed for the named input.

    Only what would fail every input alike is raised.
    """
    try:
        return function(*args, **kwargs)
    except (WeightsError, ImportError):
        raise
    except ImageError as error:
        return ImageError(str(error))  # Its traceback would keep the page's pixels alive.
    except OSError as error:
        if error.errno in _DISK_FULL:
            raise
        own = error.filename is not None and str(error.filename) == str(name)
        return ImageError(f"{name}: {error.strerror if own else error}")
    except MemoryError:
        return ImageError(f"{name}: there is not enough memory for it")
    except Exception as error:
        return ImageError(f"{name}: {type(error).__name__}: {' '.join(str(error).split())}")
