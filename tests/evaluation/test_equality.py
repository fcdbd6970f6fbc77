import sys
import unicodedata

import pytest

from bcsr.text.equality import caseless, exact, fold


@pytest.mark.parametrize(
    ("first", "second", "equal"),
    [
        ("l\u2019e\u0301te\u0301 \t 2", "l'été 2", (True, True, True)),
        ("ÉTÉ", "été", (False, True, True)),
        ("ΟΔΟΣ", "οδος", (False, True, True)),
        ("3.90", "390", (False, False, True)),
        ("été", "ete", (False, False, False)),
        ("Maße", "Masse", (False, False, False)),
        ("Москва", "Привет", (False, False, False)),
        ("कि", "का", (False, False, False)),
        ("&", "?", (False, False, False)),
        ("€", "", (False, False, False)),
    ],
)
def test_what_each_form_forgives(first, second, equal):
    assert tuple(form(first) == form(second) for form in (exact, caseless, fold)) == equal


def test_no_letter_mark_or_digit_is_dropped():
    kept = [c for c in map(chr, range(sys.maxunicode)) if unicodedata.category(c)[0] in "LMN"]
    assert [c for c in kept[::7] if fold(f"1{c}") == "1"] == []
