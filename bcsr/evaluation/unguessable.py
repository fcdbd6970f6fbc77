"""Synthetic print that no dictionary or prior can guess, to measure the harm that they do."""

import string
from collections.abc import Callable
from functools import cache
from random import Random

import wordfreq

from bcsr.data import Record
from bcsr.data.crops import to_record
from bcsr.data.synth import PrintSynthesiser

_COUNT = 500


def printed(text: Callable[[Random], str], sharp: bool, seed: str) -> list[Record]:
    """Level crops of random texts, badly blurred or not at all."""
    rng = Random(f"unguessable {seed}")
    words = [text(rng) for _ in range(20 * _COUNT)]
    synthesiser = PrintSynthesiser(words=words, layouts={"straight": 1.0})
    crops = (synthesiser(rng) for _ in range(_COUNT))
    return [
        to_record(crop.with_image(crop.sharp) if sharp and crop.sharp is not None else crop, "")
        for crop in crops
    ]


def digits(rng: Random) -> str:
    return "".join(rng.choices(string.digits, k=rng.randint(4, 8)))


def code(rng: Random) -> str:
    return "".join(rng.choices(string.ascii_uppercase + string.digits, k=rng.randint(4, 8)))


def near_number(rng: Random) -> str:
    """Digits with one capital among them, as in B05: what a dictionary may take for a number."""
    signs = [*rng.choices(string.digits, k=rng.randint(1, 6)), rng.choice(string.ascii_uppercase)]
    return "".join(rng.sample(signs, len(signs)))


def misspelt(rng: Random) -> str:
    """A common word with one letter changed, dropped or doubled: what it may take for a word."""
    word = rng.choice(_common_words())
    i = rng.randrange(len(word))
    change = rng.choice([rng.choice(string.ascii_lowercase), "", 2 * word[i]])
    text = word[:i] + change + word[i + 1 :]
    return misspelt(rng) if text in wordfreq.get_frequency_dict("en") else text


@cache
def _common_words() -> list[str]:
    return [word for word in wordfreq.top_n_list("en", 8000, ascii_only=True) if len(word) > 3]
