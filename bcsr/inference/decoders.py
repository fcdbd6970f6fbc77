"""Keeps decoders between calls, since a pattern or a lexicon takes long to compile."""

import copy
from collections import deque
from pathlib import Path
from typing import Any

from bcsr.networks import Network
from bcsr.text.charset import Charset
from bcsr.text.decoding import LANGUAGES, Decoder

from .options import Options


class Decoders:
    """The last few decoders that were asked for. Without `dictionary`, none has one by default."""

    def __init__(self, dictionary: bool) -> None:
        self._dictionary = dictionary
        self._recent: deque[tuple[Any, Decoder]] = deque(maxlen=8)

    def of(self, reader: Network, options: Options) -> tuple[Decoder, Decoder]:
        """For a reader's classes: a decoder of any text, and one of the text that is asked for."""
        asked, own = options.get("language"), reader.settings.get("dictionary")
        languages: tuple[str, ...] | None = None
        if self._dictionary and (asked or own in ("all", *LANGUAGES)):
            default = (own,) if own in LANGUAGES else ()
            languages = (asked,) if isinstance(asked, str) and asked else tuple(asked or default)
        common = reader.settings["characters"], languages
        wanted = options.get("pattern"), options.get("lexicon")
        return self._decoder(*common, None, None), self._decoder(*common, *wanted)

    def _decoder(
        self, characters: str, languages: tuple[str, ...] | None, pattern: str | None, lexicon: Any
    ) -> Decoder:
        content: Any
        if isinstance(lexicon, str | Path):
            status = Path(lexicon).stat() if Path(lexicon).is_file() else None
            content = Path(lexicon).absolute(), status and (status.st_mtime_ns, status.st_size)
        else:
            plain = lexicon is None or isinstance(lexicon, list | tuple | set | frozenset)
            content = lexicon = lexicon if plain else list(lexicon)
        for key, decoder in list(self._recent):
            if key == (characters, languages, pattern, content):
                return decoder
        decoder = Decoder(Charset(characters), languages, pattern, lexicon)
        # A copy, as the caller may change its own.
        self._recent.append(((characters, languages, pattern, copy.copy(content)), decoder))
        return decoder
