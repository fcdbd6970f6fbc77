import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from bcsr.text.charset import UNKNOWN, Charset
from bcsr.text.decoding import Decoder, Token

KINDS = [{}, {"languages": None}, {"pattern": r"[a-c ]+\d?"}, {"lexicon": ["ab", "b c", "cab1"]}]


def test_tokens_give_their_steps(latin, strip):
    steps = strip({"": 1}, "  Hhi", {"": 1}, "ii  é€", {"": 1}, "€ ", gaps=False)
    reading = Decoder(latin).decode(steps)
    assert reading.tokens == [Token("Hhii", 1, 3, 9), Token("é€€", 1, 11, 15)]
    assert (reading.text, reading.probability) == ("Hhii é€€", 1)


def test_certain_text_is_read_as_it_is(latin, strip):
    rng, decoder = Random(0), Decoder(latin)
    for _ in range(100):
        text = "".join(rng.choices(latin.characters + " " * 40 + UNKNOWN, k=rng.randint(1, 30)))
        assert decoder.decode(strip(text)).text == " ".join(text.split())


def test_it_finds_what_enumeration_finds(random_steps, enumerated):
    charset = Charset("ab")
    decoder = Decoder(charset, None)
    for _ in range(20):
        steps = random_steps(5, charset)
        ranked = enumerated(steps, charset).most_common()
        reading = decoder.decode(steps)
        assert reading.text == ranked[0][0]
        assert reading.probability == pytest.approx(ranked[0][1], rel=0.03)
        others = [pair for pair in ranked[1:] if pair[0]][:3]
        found = decoder.alternatives(steps, 3)
        assert [other.text for other in found] == [text for text, _ in others]
        assert [o.probability for o in found] == pytest.approx([p for _, p in others], rel=0.03)


def test_doubt_about_a_space_lowers_the_words_beside_it(latin, strip):
    decode = Decoder(latin).decode
    joined = decode(strip("4711", {"": 0.6, " ": 0.4}, "0815 x"))
    assert [token[:2] for token in joined.tokens] == [("47110815", pytest.approx(0.6)), ("x", 1)]
    parted = decode(strip("har", {" ": 0.6, "": 0.4}, "bour x"))
    assert [token.probability for token in parted.tokens] == pytest.approx([0.6, 0.6, 1])
    assert (parted.text, parted.probability) == ("har bour x", pytest.approx(0.6))


def test_a_space_that_is_spread_over_steps_counts(latin, strip):
    reading = Decoder(latin).decode(strip("1", *[{"": 0.6, " ": 0.4}] * 2, "2", gaps=False))
    assert (reading.text, reading.probability) == ("1 2", pytest.approx(0.64))


def test_a_faint_character_is_within_its_tokens_steps(latin, strip):
    (token,) = Decoder(latin).decode(strip({"": 0.6, "h": 0.4}, "arbour")).tokens
    assert (token.text, token.start, token.end) == ("harbour", 0, 13)


def test_alternatives_of_a_line_and_of_a_sure_word(latin, strip):
    decoder = Decoder(latin, None)
    line = strip({"1": 0.7, "7": 0.3}, " ", {"5": 0.9, "6": 0.1})
    others = decoder.alternatives(line, 5)
    assert [other.text for other in others] == ["7 5", "1 6", "7 6"]
    assert [other.probability for other in others] == pytest.approx([0.27, 0.07, 0.03])
    assert [o.text for o in decoder.alternatives(strip({"1": 0.999, "7": 0.001}), 5)] == ["7"]
    assert decoder.alternatives(line, 0) == []


@pytest.mark.parametrize("options", KINDS)
def test_no_text_gives_no_tokens(latin, strip, options):
    decoder = Decoder(latin, **options)
    for steps in strip(), strip({"": 1}), strip("  "):
        assert decoder.decode(steps) == ([], 0 if decoder.constrained else 1)
        assert decoder.find(steps) == decoder.alternatives(steps, 2) == []


@pytest.mark.parametrize("options", KINDS)
def test_any_steps_give_orderly_readings_in_any_thread(random_steps, options):
    charset = Charset("abc1 -")
    decoder = Decoder(charset, **options)
    strips = [random_steps(length, charset, s) for length in range(1, 13) for s in (0.05, 0.2, 1)]
    strips.append(random_steps(400, charset, 0.02))

    def read(steps):
        return decoder.decode(steps), decoder.alternatives(steps[:30], 3), decoder.find(steps[:99])

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(read, strips))
    assert results == list(map(read, strips))
    for steps, (first, others, parts) in zip(strips, results, strict=True):
        for tokens in (
            [t for part in parts for t in part.tokens],
            *(r.tokens for r in [first, *others]),
        ):
            edges = [0, *(edge for token in tokens for edge in token[2:]), len(steps)]
            assert all(0 <= t.probability <= 1 and t.start < t.end for t in tokens)
            assert edges[1::2] == sorted(edges[1::2]) and edges[-2] <= len(steps)
            assert all(token.text.split() == [token.text] for token in tokens)
        if len(steps) <= 30:
            chances = [reading.probability for reading in (first, *others)]
            assert chances == sorted(chances, reverse=True)
            assert len({reading.text for reading in (first, *others)}) == len(chances)


def test_decoding_needs_no_heavy_package():
    code = """
import sys, numpy
from bcsr.text.decoding import Charset, Decoder
print(Decoder(Charset("the")).decode(0.5 * numpy.eye(5)[:3] + 0.1).text)
print({"torch", "wordfreq", "rapidfuzz"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"the", b"set()"]
