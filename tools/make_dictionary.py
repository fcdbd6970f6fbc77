#!/usr/bin/env python
"""Build the shipped word list, bcsr/weights/words.npy, from the installed wordfreq."""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
import wordfreq

from bcsr.text.charset import LATIN
from bcsr.text.wordlist import LANGUAGES, PATH, pack, spelling

# Zipf frequencies: the log10 of a word's uses in a billion words.
RAREST = dict.fromkeys(LANGUAGES, 3.0)
RAREST |= dict.fromkeys(["de", "es", "fr", "it", "nl", "pl", "pt"], 2.5) | {"en": 1.5}
IN_CAPITALS = 0.1  # The share of text.
LETTERS = frozenset(filter(str.isalpha, LATIN))


def zipfs(language: str) -> dict[str, float]:
    """The Zipf frequency of each spelling that is common enough to be listed."""
    uses: dict[str, float] = defaultdict(float)
    bands = wordfreq.get_frequency_list(language)  # In steps of 0.01, from 9 down.
    for rank, band in enumerate(bands[: round(100 * (9 - RAREST[language]))]):
        for word in map(spelling, band):
            if word and LETTERS.issuperset(word):
                uses[word] += 10 ** (9 - rank / 100)
                if (capitals := spelling(word.upper())) != word:  # Turkish dotless i becomes I.
                    uses[capitals] += IN_CAPITALS * 10 ** (9 - rank / 100)
    logs = {word: math.log10(count) for word, count in uses.items()}
    return {word: zipf for word, zipf in logs.items() if zipf >= RAREST[language]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=PATH)
    args = parser.parse_args()
    words = {language: zipfs(language) for language in LANGUAGES}
    np.save(args.output, pack(words))
    for language, listed in words.items():
        print(f"{language}\t{len(listed):,}")
    print(f"{args.output}: {args.output.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
