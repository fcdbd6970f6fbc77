"""What `bcsr train` learns from, and what it is judged on."""

import string
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from detectron2.config import CfgNode

from bcsr.data import Record
from bcsr.data.crops import TEST_CONTEXT, as_crops
from bcsr.data.synth import Synthesiser, synthetic_records
from bcsr.data.synth.scenes import PHOTO_SOURCES, SceneSynthesiser
from bcsr.data.synth.synthesiser import CROP_SOURCES
from bcsr.errors import InputError
from bcsr.structures import Alphabet
from bcsr.text.charset import LATIN, PRINTABLE_ASCII

from .holdout import split_records, split_words

DATA, WORDS, FONTS, OTHER = "your data", "your words", "your fonts", "other text"
_SYNTHETIC_SAMPLES, _MOST_CROPS, _INVENTED_WORDS = 500, 2000, 200
# Against 1 for the replayed text. A replayed line costs as much as several words.
_SHARES = {DATA: 1.0, WORDS: 0.5, FONTS: 0.5}
_LINE_SHARE = 0.2  # With spaces in more of their texts, outlines are of lines and not of words.

Source = list[Record] | Callable[[Random], Any]


@dataclass
class Curriculum:
    """Sources of training samples with their shares, and held-out sets by name."""

    sources: list[Source] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)
    held_out: dict[str, list[Record]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        cfg: CfgNode,
        known: str,
        records: Sequence[Record],
        words: Sequence[str],
        fonts: Sequence[str],
    ) -> "Curriculum":
        """The user's data, mixed with the synthetic kinds in DATASETS.TRAIN.

        Args:
            known: the characters of the starting model, of which the Latin ones are replayed.
        """
        if cfg.TASK == "spot" and not records:
            raise InputError("Training to spot needs labelled photos")
        self, spots = cls(), cfg.TASK == "spot"
        if records:
            trained, held_out = split_records(_usable(records, cfg.TASK), whole=spots)
            if not spots:
                crops = list(as_crops(held_out, TEST_CONTEXT))
                held_out = Random(0).sample(crops, min(len(crops), _MOST_CROPS))
            self._add(DATA, trained, held_out)
        if words:
            alphabet = Alphabet(cfg.MODEL.ALPHABET)
            parts = split_words(words)
            seen, unseen = (Synthesiser(alphabet=alphabet, fonts=fonts, words=x) for x in parts)
            self._add_synthetic(WORDS, seen, unseen, spots)
        elif fonts:
            english = Synthesiser(alphabet=Alphabet(_among(known, PRINTABLE_ASCII)), fonts=fonts)
            self._add_synthetic(FONTS, english, english, spots)

        replay = cfg.clone()
        replay.MODEL.ALPHABET = _among(known, LATIN)
        kinds = [(CROP_SOURCES | PHOTO_SOURCES)[name](replay) for name in cfg.DATASETS.TRAIN]
        self.sources += kinds
        self.shares += cfg.DATASETS.TRAIN_SHARES
        if not spots:
            self.held_out[OTHER] = [
                record
                for kind, share in zip(kinds, cfg.DATASETS.TRAIN_SHARES, strict=True)
                for record in synthetic_records(kind, round(share * _SYNTHETIC_SAMPLES), OTHER)
            ]
        return self

    def _add(self, name: str, source: Source, held_out: list[Record]) -> None:
        self.sources.append(source)
        self.shares.append(_SHARES[name])
        if held_out:
            self.held_out[name] = held_out

    def _add_synthetic(
        self, name: str, seen: Synthesiser, unseen: Synthesiser, spots: bool
    ) -> None:
        if spots:
            self._add(name, SceneSynthesiser(seen), [])
        else:
            self._add(name, seen, list(synthetic_records(unseen, _SYNTHETIC_SAMPLES, name)))


def labelled_texts(records: Sequence[Record]) -> Iterator[str]:
    return (w["text"] for record in records for w in record["annotations"] if not w.get("ignore"))


def invented_words(characters: Sequence[str]) -> list[str]:
    """Random strings that show characters for which the user has given no text."""
    rng, words = Random(0), []
    for character in [*characters] * _INVENTED_WORDS:
        company = string.ascii_lowercase if character.islower() else string.ascii_uppercase
        others = rng.choices(company if character.isalpha() else string.digits, k=rng.randint(2, 5))
        others.insert(rng.randint(0, len(others)), character)
        words.append("".join(others))
    return words


def _among(characters: str, allowed: str) -> str:
    return "".join(character for character in characters if character in allowed)


def _usable(records: Sequence[Record], task: str) -> list[Record]:
    """The records with only those of their words that the task can learn from."""
    if task == "spot":
        texts = list(labelled_texts(records))
        lines = sum(" " in text.strip() for text in texts) > _LINE_SHARE * len(texts)
        return [{**record, "lines": True} if lines else record for record in records]
    usable: list[Record] = []
    for record in records:
        words = [word for word in record["annotations"] if not word.get("ignore")]
        if words := [word for word in words if word["text"] or task == "restore"]:
            usable.append({**record, "annotations": words})
    return usable
