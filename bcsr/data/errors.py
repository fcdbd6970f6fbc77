"""The error for unusable labels."""


class DataError(ValueError):
    """A dataset cannot be used. The message names the file and the cause."""
