"""The shipped list of words, and how common each is in each language.

The file is a hash table that is mapped into memory, so it opens at once. It is one array of uint32:
where each bucket starts, and then the buckets' sorted entries. An entry packs the rest of a word's
hash, a language and a frequency. About one string in 200,000 is taken for a word by chance.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cache
from hashlib import blake2b
from pathlib import Path

import numpy as np

from bcsr.errors import InputError

PATH = Path(__file__).parents[1] / "weights" / "words.npy"
# The file numbers the languages in this order. The codes are wordfreq's, and the rest is what else
# users call them.
_NAMES = {
    "ca": "cat catalan",
    "cs": "ces cze cz czech",
    "da": "dan dk danish",
    "de": "deu ger german",
    "en": "eng english",
    "es": "spa spanish",
    "fi": "fin finnish",
    "fr": "fra fre french",
    "hu": "hun hungarian",
    "is": "isl ice icelandic",
    "it": "ita italian",
    "lt": "lit lithuanian",
    "lv": "lav latvian",
    "nb": "no nn nor nob nno norwegian",
    "nl": "nld dut dutch",
    "pl": "pol polish",
    "pt": "por portuguese",
    "ro": "ron rum romanian",
    "sh": "hr bs sr hrv bos srp hbs croatian bosnian serbian",
    "sk": "slk slo slovak",
    "sl": "slv slovenian slovene",
    "sv": "swe swedish",
    "tr": "tur turkish",
}
LANGUAGES = tuple(_NAMES)
_CODES = {name: code for code, names in _NAMES.items() for name in (code, *names.split())}

_BUCKETS, _HASH_BITS = 1 << 16, 22
_LEVEL_BITS, _LANGUAGE_BITS = 5, 5
_PAYLOAD_BITS = _LEVEL_BITS + _LANGUAGE_BITS
_RAREST_ZIPF, _ZIPF_STEP = 1.5, 0.2
_PAYLOADS = [
    (language, 10 ** (_RAREST_ZIPF + _ZIPF_STEP * level))
    for language in range(1 << _LANGUAGE_BITS)
    for level in range(1 << _LEVEL_BITS)
]
SIGNS = re.compile(r"[^\w\N{REPLACEMENT CHARACTER}]+|_+")


def language_codes(names: str | Iterable[str]) -> list[str]:
    """The members of `LANGUAGES` that names such as "DE", "pt-BR", "eng+fra" or "Polish" mean."""
    codes = []
    for given in names if isinstance(names, Iterable) and not isinstance(names, str) else [names]:
        for name in re.findall(r"[^\s,+]+", str(given)) or [""]:
            if not (code := _CODES.get(re.split("[-_.]", name.lower())[0])):
                raise InputError(
                    f"There is no dictionary for the language {name!r}. Choose from "
                    f"{', '.join(LANGUAGES)}, or read without the dictionary"
                )
            codes.append(code)
    return sorted(set(codes))


def spelling(text: str) -> str:
    """The form in which a word is listed: without case or signs."""
    folded = text.casefold()
    return folded if folded.isalnum() else SIGNS.sub("", folded)


def uses(word: str) -> list[tuple[int, float]]:
    """For each language with this `spelling`: its index, and the uses in a billion words."""
    table = _table()
    bucket, rest = _hash(word)
    end = table[bucket + 1]
    first = bisect_left(table, rest, table[bucket], end)
    found = []
    while first < end and (payload := table[first] - rest) < len(_PAYLOADS):
        found.append(_PAYLOADS[payload])
        first += 1
    return found


def pack(zipfs: Mapping[str, Mapping[str, float]]) -> np.ndarray:
    """The file's array, from each language's spellings and the log10 of their uses in a billion."""
    keys = []
    for language, words in zipfs.items():
        for word, zipf in words.items():
            bucket, rest = _hash(word)
            level = min(max(round((zipf - _RAREST_ZIPF) / _ZIPF_STEP), 0), (1 << _LEVEL_BITS) - 1)
            keys.append(bucket << 32 | rest | LANGUAGES.index(language) << _LEVEL_BITS | level)
    ordered = np.sort(np.array(keys, np.int64))
    starts = (ordered >> 32).searchsorted(np.arange(_BUCKETS + 1)) + _BUCKETS + 1
    return np.concatenate([starts, ordered & 0xFFFFFFFF]).astype("<u4")


def _hash(word: str) -> tuple[int, int]:
    """A word's bucket, and its entry with an empty payload."""
    number = int.from_bytes(blake2b(word.encode(), digest_size=8).digest())
    return (number >> _HASH_BITS) % _BUCKETS, number % (1 << _HASH_BITS) << _PAYLOAD_BITS


@cache
def _table() -> memoryview:
    return memoryview(np.load(PATH, mmap_mode="r"))  # Far faster than an array, item by item.
