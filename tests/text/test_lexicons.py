import unicodedata
from random import Random

import pytest

from bcsr.errors import InputError
from bcsr.text import lexicons
from bcsr.text.decoding import Decoder
from bcsr.text.lexicons import Lexicon

VALUES = ["Zürich", "New York", "Smith, John", "007"]
CLEAN = "\n".join(VALUES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", CLEAN),
        ("a.txt", "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n"),
        ("a.txt", CLEAN.replace("\n", "\r")),
        ("a", "\n \n" + CLEAN.replace("\n", " \t\n\n  ") + "\n" + CLEAN),
        ("a.txt", unicodedata.normalize("NFD", CLEAN)),
        ("a.txt", CLEAN.replace(" ", "\N{NO-BREAK SPACE} ").replace("\n", "\u200b\n\ufeff")),
        ("a.CSV", '\ufeffZürich,,\r\n"New\nYork",,\r\n,,\r\n"Smith, John",,\r\n"007",,\r\n'),
    ],
)
def test_a_file_as_users_save_it(latin, strip, tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content.encode())
    for source in path, str(path):
        decoder = Decoder(latin, lexicon=source)
        for value in VALUES:
            reading = decoder.decode(strip(value))
            assert (reading.text, reading.probability) == (value, pytest.approx(1))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.txt", b"\n \n", "has 0 values"),
        ("a.txt", CLEAN.encode("cp1252"), "Save it as UTF-8"),
        ("a.txt", CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("a.csv", "Paris".encode("utf-16-le"), "Save it as UTF-8"),
        ("a.txt", b"Paris\nRome\t12", "line 2 has several columns"),
        ("a.csv", b"Paris\nRome,12", "line 2: it has several columns"),
        ("a.csv", b"Paris;7", "line 1: it has several columns"),
        ("a.txt", b"a" * 301, "over 300 characters"),
    ],
)
def test_an_unusable_file_is_named_with_the_reason(tmp_path, name, content, reason):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} cannot be used: .*{reason}"):
        Lexicon(path)


def test_excels_note_of_its_separator_is_no_value(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"sep=;\r\nParis\r\n")
    assert Lexicon(path).symbols == "aiprs"


def test_other_unusable_lexicons(latin, tmp_path, monkeypatch):
    monkeypatch.setattr(lexicons, "MAX_VALUES", 2)
    monkeypatch.setattr(lexicons, "MAX_BYTES", 9)
    (tmp_path / "big").write_text(CLEAN)
    for source, reason in [
        (tmp_path / "absent", "No such file"),
        (tmp_path / "big", "over 9 bytes"),
        (VALUES, "has 4 values, and must have 1 to 2"),
        ([], "has 0 values"),
        ([12], "collection of strings"),
        (12, "collection of strings"),
        (["Москва"], "no value that this model's characters can spell"),
    ]:
        with pytest.raises(InputError, match=reason):
            Decoder(latin, lexicon=source)
    with pytest.raises(InputError, match="no value that matches the pattern"):
        Decoder(latin, pattern=r"\d+", lexicon=["Paris"])


def test_the_automaton_accepts_the_values_and_nothing_else():
    rng = Random(0)
    texts = {"".join(rng.choices("ab-é", k=rng.randint(1, 6))) for _ in range(2000)}
    values = set(rng.sample(sorted(texts), 300))
    assert set(filter(Lexicon(values).start().matches, texts)) == values
