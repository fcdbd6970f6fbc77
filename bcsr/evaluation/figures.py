"""The figures that bcsr is judged by: which rule is applied to which images."""

from collections.abc import Sequence
from typing import NamedTuple

from bcsr.text.equality import Form, caseless, exact, fold

from . import rules
from .rules import Rule, WordF
from .sets import WORD_SETS

BRAZILIAN_PLATE = r"[A-Z]{3}-?\d{4}"


class Figure(NamedTuple):
    """The mean over `sets` of a rule's pooled counts or, if `each`, the mean over their images."""

    title: str
    sets: Sequence[str]
    rule: Rule
    each: bool = False


# A name that ends in /SOMETHING is also chosen by the part before the slash.
READING = {
    "sroie": Figure("SROIE words", ["sroie"], WordF(caseless)),
    "sroie/amounts": Figure("SROIE amounts", ["sroie"], WordF(only=rules.AMOUNT)),
    "funsd": Figure("FUNSD", ["funsd"], WordF()),
    "borndigital": Figure("Born-Digital", ["borndigital"], WordF()),
    "tapus": Figure("Tapus", ["tapus"], WordF()),
    "tapus/accents": Figure("Tapus accented words", ["tapus"], WordF(only=rules.ACCENTED)),
    "wildreceipt": Figure("WildReceipt", ["wildreceipt"], rules.phrases_found),
    "plate-crops": Figure("Plate crops", ["plate-crops"], rules.plate_right),
    "plate-photos": Figure("Plate photos", ["plate-photos"], rules.plate_found),
    "cases": Figure("The twelve cases", ["cases"], rules.words_in_order, each=True),
    "far-streets": Figure("Far streets", ["far-streets"], rules.phrases_found),
    "far-receipts": Figure("Far receipts", ["far-receipts"], rules.phrases_found),
    "shaken-receipts": Figure("Shaken receipts", ["shaken-receipts"], rules.phrases_found),
    "far-plates": Figure("Far plates", ["far-plates"], rules.plate_right),
    "totaltext": Figure("Total-Text end to end", ["totaltext"], rules.end_to_end),
    "icdar2015": Figure("ICDAR2015 end to end", ["icdar2015"], rules.end_to_end),
    "words": Figure("Mean of the word sets", WORD_SETS, rules.word_right),
    "textzoom": Figure("TextZoom as stored", ["textzoom"], rules.word_right),
}
WORDS = {
    **{f"words/{name}": Figure(name.upper(), [name], rules.word_right) for name in WORD_SETS},
    **{name: READING[name] for name in ("words", "textzoom")},
}
NO_TEXT = {
    "backgrounds/photos": Figure("Photos with any word, %", ["backgrounds"], rules.any_text),
    "backgrounds/words": Figure("Words in 100 photos", ["backgrounds"], rules.word_count),
}
PATTERN = {
    "pattern/sharp": Figure("Brazilian plates", ["brazil"], rules.plate_right),
    "pattern/far": Figure("Far Brazilian plates", ["far-brazil"], rules.plate_right),
    "pattern/others": Figure("Other words above 0.5 confidence", WORD_SETS, rules.confident),
}
UNGUESSABLE = {
    f"unguessable/{name}": Figure(name.replace("-", " ", 1).capitalize(), [name], rules.word_right)
    for name in (
        *("sharp-codes", "sharp-near-numbers", "sharp-misspellings"),
        *("blurred-digits", "blurred-codes"),
    )
}
RESTORING = {
    **{name: READING[name] for name in ("far-streets", "far-receipts", "shaken-receipts")},
    "far-receipts/amounts": Figure("Far amounts", ["far-receipts"], WordF(only=rules.AMOUNT)),
    "far-plates": READING["far-plates"],
    "textzoom": Figure("TextZoom at 64x16", ["textzoom-64x16"], rules.word_right),
    "sharp/crops": Figure("Sharp crops", ["sharp-crops"], rules.word_right),
    "sharp/pages": Figure("Sharp pages", ["sroie"], WordF(caseless)),
    **{name: figure for name, figure in UNGUESSABLE.items() if "blurred" in name},
}
TESSERACT = {"tesseract": READING["far-receipts"]}
# When a text counts as right. Street signs are labelled with little care for case or punctuation.
CONFIDENCE: dict[str, Form] = {
    **dict.fromkeys(("sroie", "funsd", "borndigital", "tapus"), exact),
    **dict.fromkeys(("totaltext", "icdar2015", *WORD_SETS, "textzoom"), fold),
}
