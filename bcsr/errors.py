"""The errors that bad input causes. The command prints them as one line, with no traceback."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it and the cause."""


class ImageError(InputError):
    """An image cannot be read."""


class DataError(InputError):
    """A dataset, a font or a word list cannot be used."""


class WeightsError(InputError):
    """A model file cannot be used."""
