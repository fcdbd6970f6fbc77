import math
import string
from random import Random

import numpy as np
import pytest

from bcsr.errors import InputError
from bcsr.text import wordlist
from bcsr.text.charset import ALPHANUMERIC, Charset
from bcsr.text.decoding import LANGUAGES, Decoder


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (["Cl", {"o": 0.7, "u": 0.3}, "b,"], "Club,"),
        (["un", {"": 0.8, "i": 0.2}, "ts"], "units"),
        (["Compare", {"l": 0.7, "!": 0.3}], "Compare!"),
        (["McDona", {"i": 0.7, "l": 0.3}, "d's"], "McDonald's"),
        (["H", {"0": 0.7, "O": 0.3}, "USE"], "HOUSE"),
        (["SA", {"l": 0.6, "L": 0.4}, "E"], "SALE"),
        (["the h", {"o": 0.6, "a": 0.4}, "rbour 12"], "the harbour 12"),
        (["battery-pow", {"c": 0.7, "e": 0.3}, "red"], "battery-powered"),
        (["Gr", {"u": 0.6, "ü": 0.4}, "ße"], "Grüße"),
        (["Stra", {"B": 0.7, "ß": 0.3}, "e"], "Straße"),
        (["l'", {"e": 0.6, "é": 0.4}, "cole"], "l'école"),
        (["dzi", {"e": 0.7, "ę": 0.3}, "kuj", {"e": 0.6, "ę": 0.4}], "dziękuję"),
        (["ARAS", {"L": 0.6, "I": 0.4}, "NDA"], "ARASINDA"),
    ],
)
def test_doubt_is_settled_for_a_word(latin, strip, parts, text):
    reading = Decoder(latin).decode(strip(*parts))
    assert reading.text == text and 0.4 < reading.probability < 0.99
    assert Decoder(latin, None).decode(strip(*parts)).text != text


@pytest.mark.parametrize(
    "parts",
    [
        ["ACCOMO", {"D": 0.96, "": 0.04}, "ATION"],
        ["Establishe", {"o": 0.91, "d": 0.09}],
        ["Establishe", {"o": 0.6, "q": 0.399, "d": 0.001}],
        [{"I": 0.51, "1": 0.49}, "5600"],
        ["15", {"O": 0.55, "0": 0.45}, "0"],
        ["A", {"5": 0.6, "S": 0.4}],
        [{"1": 0.6, "l": 0.4}, {"0": 0.6, "o": 0.4}, {"5": 0.6, "s": 0.4}],
        [{"-": 0.6, "": 0.4}, "4,812", {".": 0.55, "": 0.45}, "11"],
        ["H", {"0": 0.92, "O": 0.08}, "US", {"E": 0.7, "F": 0.3}],
        ["wo", {"r": 0.7, "n": 0.3}, "kin", {"&": 0.92, "g": 0.08}],
    ],
)
def test_codes_numbers_and_what_is_clearly_written_stay(latin, strip, parts):
    steps = strip(*parts)
    assert Decoder(latin).decode(steps).text == Decoder(latin, None).decode(steps).text


def test_a_likely_word_is_confirmed(latin, strip):
    assert Decoder(latin).decode(strip("Establishe", {"d": 0.91, "o": 0.09})).probability > 0.97


def test_codes_with_a_doubtful_character_seldom_change(latin, strip):
    rng, decoder, changed = Random(0), Decoder(latin), 0
    twins = dict(zip("0O1I5S8B2Z", "O0I1S5B8Z2", strict=True))
    for _ in range(1500):
        code = rng.choices(string.ascii_uppercase + string.digits, k=rng.randint(4, 8))
        parts = [{c: 0.8, twins[c]: 0.2} if c in twins else c for c in code]
        changed += decoder.decode(strip(*parts)).text != "".join(code)
    assert changed < 0.003 * 1500


def test_a_named_language_and_the_rest_of_a_line_decide(latin, strip):
    word = "sch", {"o": 0.55, "ö": 0.45}, "nen"
    assert Decoder(latin, ["de"]).decode(strip(*word)).text == "schönen"
    assert Decoder(latin, ["nl"]).decode(strip(*word)).text == "schonen"
    word = "m", {"a": 0.5, "á": 0.5}, "s"
    assert Decoder(latin).decode(strip("quiero mucho ", *word)).text == "quiero mucho más"
    assert Decoder(latin).decode(strip("não quero ", *word)).text == "não quero mas"


@pytest.mark.parametrize("characters", [ALPHANUMERIC, "bculoж"])
def test_other_alphabets(strip, characters):
    charset = Charset(characters)
    steps = strip("cl", {"o": 0.7, "u": 0.3}, "b", charset=charset)
    assert Decoder(charset).decode(steps).text == "club"


@pytest.mark.parametrize(
    ("names", "codes"),
    [
        ("DE", ["de"]),
        (["de-AT", "pt_BR", "de_DE.UTF-8"], ["de", "pt"]),
        (["no", "hr", "Polish"], ["nb", "pl", "sh"]),
        (["eng+fra", " it, es"], ["en", "es", "fr", "it"]),
        ((), []),
    ],
)
def test_languages_as_users_type_them(names, codes):
    assert wordlist.language_codes(names) == codes


@pytest.mark.parametrize("names", [["zz"], ["en", "ru"], [""], [None], 3])
def test_another_language_is_refused_with_the_choices(latin, names):
    with pytest.raises(InputError, match=r"no dictionary for the language .* Choose from ca, cs"):
        Decoder(latin, names)


def test_a_packed_list_gives_back_its_words(monkeypatch):
    rng = Random(0)
    words = ["".join(rng.choices("abcé", k=12)) for _ in range(4000)]
    zipfs = {code: {w: rng.uniform(1.5, 7.7) for w in words[:2000]} for code in ("ca", "tr")}
    table = memoryview(wordlist.pack(zipfs))
    monkeypatch.setattr(wordlist, "_table", lambda: table)
    for word in words:
        found = {LANGUAGES[index]: math.log10(count) for index, count in wordlist.uses(word)}
        expected = {code: own[word] for code, own in zipfs.items() if word in own}
        assert found == pytest.approx(expected, abs=0.1)


def test_the_shipped_list_has_every_language_in_its_place():
    thanks = "gràcies děkuji undskyld danke thanks gracias kiitos merci köszönöm þakka grazie ačiū"
    thanks += " paldies unnskyld bedankt dziękuję obrigado mulțumesc također ďakujem prosim ursäkta"
    for code, word in zip(LANGUAGES, [*thanks.split(), "teşekkürler"], strict=True):
        assert LANGUAGES[max(wordlist.uses(word), key=lambda pair: pair[1])[0]] == code
    assert np.load(wordlist.PATH, mmap_mode="r").nbytes < 6_000_000
