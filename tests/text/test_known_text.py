import re
import string
from random import Random

import pytest

from bcsr.text.charset import ALPHANUMERIC, UNKNOWN, Charset
from bcsr.text.decoding import Decoder

PLATE = r"[A-Z]{3}-?\d{4}"
PLACES = ["Paris", "New", "New York", "São Paulo", "St. Louis", "Aachen", "Gießen", "US", "us"]
PLACES += ["L'Aquila", "İzmir"]


@pytest.mark.parametrize(
    ("pattern", "seen", "text"),
    [
        *[(PLATE, seen, "ABC1234") for seen in ("ABC 1234", "ABC.1234", "A8C1234", " ABC 12 34|")],
        *[(PLATE, seen, "ABC-1234") for seen in ("ABC-1234", "ABC - 1234", "ABC-I234")],
        (PLATE, f"ABC{UNKNOWN}1234", "ABC1234"),
        (PLATE, "OI0-1O23", "OIO-1023"),
        (PLATE, "AsC-1234", "ASC-1234"),
        *[(r"[A-Z]{3}-\d{4}", f"ABC{sign}1234", "ABC-1234") for sign in ("", " ", "·", ":")],
        (r"[A-Z]{2}\d\d [A-Z]{3}", "AB12CDE", "AB12 CDE"),
        (r"\d{16}", "4000 1234 5678 9010", "4000123456789010"),
        (r"-?[\d,]+\.\d\d", "-4,812.11", "-4,812.11"),
        (r"(?i)[a-z ]+", "No Parking", "No Parking"),
    ],
)
def test_a_pattern_decides_the_reading(latin, strip, pattern, seen, text):
    reading = Decoder(latin, pattern=pattern).decode(strip(seen))
    assert reading.text == text and reading.probability > 0.5


@pytest.mark.parametrize(
    ("pattern", "seen"),
    [
        *[(PLATE, seen) for seen in ("WELCOME", "1234567", "ABC-123", "ABC-12345", "SALE 50")],
        *[(r"\d+", seen) for seen in ("12.50", "-12", "$-12", ".5", "1/2", "SOS", "I", "Total 12")],
        (r"\d+\.\d\d", "1250"),
        (r"\d+%", "50"),
        ("[A-Z]{7}", "STATIONS"),
        ("[A-Z]+", "hello"),
    ],
)
def test_text_that_cannot_fit_is_never_confident(latin, strip, pattern, seen):
    reading = Decoder(latin, pattern=pattern).decode(strip(seen))
    assert reading.probability < 0.5
    assert re.fullmatch(pattern, reading.text) or reading == ([], 0)


def test_a_crop_with_other_words_gives_the_part_that_fits(latin, strip):
    reading = Decoder(latin, pattern=PLATE).decode(strip("BRASIL ABC-1234"))
    assert reading.text == "ABC-1234" and 0.2 < reading.probability < 0.5


def test_a_blurred_plate_that_fits_is_fairly_confident(latin, strip):
    parts = [{c: 0.6, "7" if c.isalpha() else "E": 0.3, "": 0.1} for c in "AKM2468"]
    reading = Decoder(latin, pattern=PLATE).decode(strip(*parts))
    assert reading.text == "AKM2468" and reading.probability > 0.7


def test_a_character_that_the_reader_all_but_rules_out_is_recovered(latin, strip):
    steps = strip("AB", {"": 0.9999, "K": 1e-4}, "12", {"X": 0.9995, "9": 5e-4}, "4")
    assert Decoder(latin, pattern=PLATE).decode(steps).text == "ABK1294"


def test_plates_with_look_alikes_are_recovered(latin, strip):
    rng, decoder = Random(0), Decoder(latin, pattern=PLATE)
    twins = dict(zip("0O1I5S8B2Z", "O0I1S5B8Z2", strict=True))
    for _ in range(100):
        plate = "".join(rng.choices("OISBZAK", k=3) + rng.choices(string.digits, k=4))
        seen = "".join(twins.get(c, c) if rng.random() < 0.3 else c for c in plate)
        assert decoder.decode(strip(seen)).text == plate


@pytest.mark.parametrize(
    ("options", "allows"),
    [
        ({"pattern": "[ef]{2}r?"}, re.compile("[ef]{2}r?").fullmatch),
        ({"lexicon": ["ef", "fee", "ref", "r"]}, {"ef", "fee", "ref", "r"}.__contains__),
        ({"lexicon": ["ef", "fee", "ref", "r"], "pattern": "..."}, {"fee", "ref"}.__contains__),
    ],
)
def test_it_chooses_what_enumeration_does(random_steps, enumerated, options, allows):
    charset = Charset("efr")
    decoder = Decoder(charset, None, **options)
    for _ in range(15):
        steps = random_steps(5, charset, 2)
        steps[:, charset.unknown] = 0
        steps /= steps.sum(1, keepdims=True)
        totals = {text: value for text, value in enumerated(steps, charset).items() if allows(text)}
        assert totals[decoder.decode(steps).text] >= 0.9 * max(totals.values())
        assert all(allows(other.text) for other in decoder.alternatives(steps, 3))


def test_the_dictionary_chooses_among_texts_that_fit(latin, strip):
    steps = strip("cl", {"o": 0.7, "u": 0.3}, "b")
    assert Decoder(latin, pattern="[a-z]+").decode(steps).text == "club"
    assert Decoder(latin, None, pattern="[a-z]+").decode(steps).text == "clob"


@pytest.mark.parametrize(
    ("seen", "text"),
    [
        *[(seen, "Paris") for seen in ("PARIS", "paris,", "PAR1S", "P a r i s")],
        *[(seen, "New York") for seen in ("NEW YORK", "NewYork", "New-York")],
        ("SAO PAULO", "São Paulo"),
        ("St Louis", "St. Louis"),
        ("GIESSEN", "Gießen"),
        ("L\N{RIGHT SINGLE QUOTATION MARK}Aquila", "L'Aquila"),
        ("İZMİR", "İzmir"),
        ("US", "US"),
        ("us", "us"),
    ],
)
def test_a_lexicon_gives_its_own_spelling(latin, strip, seen, text):
    reading = Decoder(latin, lexicon=PLACES).decode(strip(seen))
    assert reading.text == text and reading.probability > 0.6


@pytest.mark.parametrize("seen", ["London", "Parts", "Parish", "Pari", "News", "York"])
def test_other_words_are_not_taken_for_a_value(latin, strip, seen):
    assert Decoder(latin, lexicon=PLACES).decode(strip(seen)).probability < 0.1


def test_neighbours_that_become_one_symbol_stay_two(latin, strip):
    assert Decoder(latin, lexicon=PLACES).decode(strip("Aachen", gaps=False)).probability > 0.99
    assert Decoder(latin, pattern=PLATE).decode(strip("ABC1O04", gaps=False)).text == "ABC1004"


def test_a_character_that_lasts_several_steps_counts_once(latin, strip):
    decoder = Decoder(latin, pattern=PLATE)
    brief, lasting = (decoder.decode(strip(s, gaps=False)) for s in ("A8C.1234", "A888C..12344"))
    assert lasting.tokens == [("ABC1234", pytest.approx(brief.probability), 0, 12)]


def test_a_pattern_that_allows_everything_changes_nothing(latin, strip):
    steps = strip("cows ", {"1": 0.7, "7": 0.3}, {" ": 0.6, "": 0.4}, "0.5, ok")
    free, fitted = (Decoder(latin, None, pattern).decode(steps) for pattern in (None, ".+"))
    assert (fitted.text, fitted.probability) == (free.text, pytest.approx(free.probability))


def test_readers_with_fewer_characters(strip):
    for charset, seen, options, text in [
        (Charset(), "Sao Paulo", {"lexicon": PLACES}, "São Paulo"),
        (Charset(), "São Paulo", {"lexicon": PLACES}, "São Paulo"),
        (Charset(), "TU-12", {"pattern": r"TÜ-\d+"}, "TÜ-12"),
        (Charset(ALPHANUMERIC), "newyork", {"lexicon": PLACES}, "New York"),
        (Charset(ALPHANUMERIC), "abc1234", {"pattern": r"[A-Z]{3}-\d{4}"}, "ABC-1234"),
    ]:
        reading = Decoder(charset, **options).decode(strip(seen, charset=charset))
        assert reading.text == text and reading.probability > 0.6


@pytest.mark.parametrize(
    ("options", "line", "texts"),
    [
        ({"pattern": PLATE}, "Cars ABC 1234 and (XYZ-987O), no more", ["ABC1234", "XYZ-9870"]),
        ({"pattern": PLATE}, "Plate:ABC-1234.", ["ABC-1234"]),
        ({"pattern": PLATE}, "XABC1234 ABC12345 nothing", []),
        ({"pattern": r"\d+"}, "I have 12 34 of A5 at 12.50 or -7", ["12", "34"]),
        ({"pattern": r"\d{4}"}, "12 34 5678", ["1234", "5678"]),
        ({"pattern": r"-?\d+\.\d\d"}, "Sum -12.50 $3.00", ["-12.50", "3.00"]),
        ({"pattern": r"DE\d\d( \d{4})+"}, "IBAN DE89 3704 0044 ok", ["DE89 3704 0044"]),
        ({"pattern": "A.*Z|9+"}, "A line with 99 and A too", ["99"]),
        ({"pattern": ".+"}, "All of it, as it is.", ["All of it, as it is."]),
        ({"lexicon": PLACES}, "From NEW YORK to Paris, Parisian news", ["New York", "Paris"]),
        ({"lexicon": PLACES, "pattern": r"\w+"}, "New York", ["New"]),
    ],
)
def test_finding_in_a_line(latin, strip, options, line, texts):
    assert [part.text for part in Decoder(latin, **options).find(strip(line))] == texts


def test_a_find_gives_its_steps_in_the_line(latin, strip):
    (part,) = Decoder(latin, lexicon=PLACES).find(strip("to New York, now"))
    assert [token[2:] for token in part.tokens] == [(6, 11), (14, 21)]
    (part,) = Decoder(latin, pattern=PLATE).find(strip("a ABC 1234 b"))
    assert [token[2:] for token in part.tokens] == [(4, 19)]


def test_whole_words_are_found_as_re_finds_them(latin, strip):
    rng, pattern = Random(0), r"[EK]+\d{1,2}"
    decoder = Decoder(latin, pattern=pattern)
    for _ in range(60):
        words = ("".join(rng.choices("EK39", k=rng.randint(1, 4))) for _ in range(5))
        line = " x ".join(words)
        found = [part.text for part in decoder.find(strip(line))]
        assert found == re.findall(rf"\b{pattern}\b", line)


def test_alternatives_fit_too(latin, strip):
    steps = strip("AB", {"K": 0.5, "4": 0.3, "X": 0.15, "H": 0.05}, "-1234")
    others = Decoder(latin, pattern=PLATE).alternatives(steps, 2)
    assert [other.text for other in others] == ["ABX-1234", "ABH-1234"]
