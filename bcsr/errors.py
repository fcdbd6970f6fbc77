"""The errors that bad input causes. The command prints them as one line, with no traceback."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it and the cause."""


class ImageError(InputError):
    """An image cannot be read."""


class DataError(InputError):
    """A dataset, a font or a word list cannot be used."""


class WeightsError(InputError):
    """A model file cannot be used."""


NEEDS_TORCH = (
    "This needs torch and detectron2, which a plain install leaves out. In bcsr's source folder, "
    "put `tools/run` before the command, or install the `train` extra as docs/install.md shows."
)
