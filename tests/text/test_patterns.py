import itertools
import re
from random import Random

import pytest

from bcsr.errors import InputError
from bcsr.text.charset import Charset
from bcsr.text.patterns import Pattern

CHARSET = Charset("aAb1-")
TEXTS = ["".join(text) for n in range(5) for text in itertools.product("aAb1-", repeat=n)]


def expression(rng, depth=3):
    if not depth or rng.random() < 0.2:
        return rng.choice([*"aAb1-.", r"\d", r"\w", r"\W", "[a-b]", "[^a]", r"[\dA]", "", "€"])
    one, other = expression(rng, depth - 1), expression(rng, depth - 1)
    repeat = rng.choice(["?", "*", "+", "{2}", "{0,2}", "{2,}", "+?", "{0}"])
    forms = [one + other, f"({one}|{other})", f"(?:{one}){repeat}", f"(?i:{one}){other}"]
    return rng.choice(forms)


def test_it_accepts_what_re_does():
    rng = Random(0)
    for _ in range(300):
        source = rng.choice(["{}", "^{}$", "(?i){}", r"\A(?a:{})\Z|^b$"]).format(expression(rng))
        expected = [text for text in TEXTS if re.fullmatch(source, text)]
        try:
            start = Pattern(source, CHARSET).start()
        except InputError:
            assert not any(expected), source
        else:
            assert list(filter(start.matches, TEXTS)) == expected, source


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("[A-Z", "unterminated character set"),
        ("*a", "nothing to repeat"),
        (r"\p{L}", "bad escape"),
        ("[[:digit:]]+", "POSIX class"),
        (r"(a)\1", "back-references"),
        ("a(?=b)", "look-ahead"),
        ("(?<!a)b", "look-behind"),
        ("(a)?(?(1)b|1)", "conditions"),
        ("a++", "possessive"),
        ("(?>a)", "atomic"),
        ("a^b", "away from the ends"),
        (r"a\bb", "away from the ends"),
        ("((a{100}){100}){100}", "over 5,000 parts"),
        ("((){9999}){9999}a", "over 5,000 parts"),
        ("a{99999999999}", "too large"),
        pytest.param("(" * 2000 + "a" + ")" * 2000, "recursion", id="deep"),
        ("[а-я]+", "matches no text that this model"),  # noqa: RUF001
        ("", "as a string"),
        (7, "as a string"),
    ],
)
def test_an_unusable_pattern_is_refused_with_the_reason(source, reason):
    with pytest.raises(InputError, match=reason):
        Pattern(source, CHARSET)


def test_patterns_that_explode_elsewhere_do_not():
    assert not Pattern("(a+)+b", CHARSET).start().matches("a" * 500)
    start = Pattern("[ab]*a[ab]{60}", CHARSET).start()  # As a whole, 2 ** 61 states.
    assert start.matches("ab" * 100 + "a") and not start.matches("ab" * 100)
