"""What the names of columns, attributes and classes say about their content."""

import re
from collections.abc import Iterable

_TRANSCRIPT = re.compile(
    r"(ocr.?)?texts?|transcript(ion)?s?|utf8_string|gt|ground.?truth", re.IGNORECASE
)
_ILLEGIBLE = re.compile(r"illegible|unreadable|ignored?|don'?t.?care|#+", re.IGNORECASE)


def names_transcript(name: str) -> bool:
    return bool(_TRANSCRIPT.fullmatch(name.strip()))


def names_illegible(name: str) -> bool:
    return bool(_ILLEGIBLE.fullmatch(name.strip()))


def transcript_field(names: Iterable[str], typed: Iterable[str]) -> str | None:
    """The one of `names` that says that it holds the transcript or, failing that, of `typed`.

    Args:
        typed: the fields into which any text can be typed.
    """
    found = sorted(set(filter(names_transcript, names)) or set(typed))
    if len(found) > 1:
        raise ValueError(
            f"cannot tell which of {', '.join(found)} is the text: call it alone `text`"
        )
    return found[0] if found else None


def is_set(flag: object) -> bool:
    """Whether a flag is on, however a tool spells that."""
    return str(flag).strip().lower() in ("true", "1", "1.0", "yes")
