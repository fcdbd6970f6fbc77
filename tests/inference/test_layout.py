"""Generated pages, whose lines are made in reading order and then shuffled."""

import textwrap
from random import Random

import numpy as np
import pytest

from bcsr.curves.bands import Band
from bcsr.inference.layout import arrange

PROSE = "the harbour was quiet when a boat came in with nets and we went down to see its catch"

ITEMS = "Bread", "MILK 2L", "Apples, loose", "Tea", "Free range eggs, box of six", "Olive oil"
LETTER, HEIGHT, PITCH = 10, 20, 28


def line(text, x, y, size=1):
    band = Band.from_box(x, y, x + size * LETTER * len(text), y + size * HEIGHT)
    return Band(band.at(np.linspace(0, 1, 9))), text


def sentences(rng, count):
    return " ".join(
        " ".join(rng.choices(PROSE.split(), k=9)).capitalize() + "." for _ in range(count)
    )


def column(rng, x, y, letters, rows, pieces=0.0):
    """Rows of prose, some of which come in two pieces."""
    found = []
    for k, text in enumerate(textwrap.wrap(sentences(rng, 2 * rows), letters)[:rows]):
        parts = text.split(" ", 1) if rng.random() < pieces else [text]
        starts = x, x + LETTER * (len(parts[0]) + 1)
        found.append(
            [line(t, start, y + PITCH * k) for t, start in zip(parts, starts, strict=False)]
        )
    return found


def receipt(rng, rows, y=0):
    return [
        [
            line(str(rng.randrange(1, 20)), 0, y + PITCH * k),
            line(rng.choice(ITEMS), 60, y + PITCH * k),
            line(price := f"{rng.uniform(0, 120):.2f}", 600 - LETTER * len(price), y + PITCH * k),
        ]
        for k in range(rows)
    ]


def arc(text, radius, start, end, outward=True):
    turns = np.exp(1j * np.radians(np.linspace(start, end, 25)))[:, None]
    points = turns * (radius + np.array([10, -10]) * (1 if outward else -1))
    return Band(np.stack([points.real, points.imag], -1)), text


def turned(degrees):
    return lambda z: z * np.exp(1j * np.radians(degrees))


def arranged(rows, move=lambda z: z, seed=0, noise=0.7):
    """Paragraphs of rows of the lines' numbers, and the rows that there should be."""
    rng, lines = np.random.default_rng(seed), [piece for row in rows for piece in row]
    order, bands = rng.permutation(len(lines)), []
    for i in order:
        tilt = np.linspace(*rng.normal(0, noise, 2), len(lines[i][0].cuts))[:, None]
        points = move(lines[i][0].cuts @ (1, 1j) + 1j * tilt)
        bands.append(Band(np.stack([points.real, points.imag], -1)))
    paragraphs = arrange(bands, [lines[i][1] for i in order])
    numbers = iter(range(len(lines)))
    expected = [[next(numbers) for _ in row] for row in rows]
    return [[order[row].tolist() for row in paragraph] for paragraph in paragraphs], expected


def assert_order(rows, *arguments, **options):
    paragraphs, expected = arranged(rows, *arguments, **options)
    assert [row for paragraph in paragraphs for row in paragraph] == expected


def test_no_line_and_one_line():
    assert arrange([], []) == []
    assert arrange([line("a", 0, 0)[0]], ["a"]) == [[[0]]]


@pytest.mark.parametrize("seed", range(24))
def test_an_article_is_read_column_by_column(seed):
    rng, count = Random(seed), 2 + seed % 3
    letters, gutter = 100 // count, rng.choice([15, 30, 60])
    step, rows = LETTER * letters + gutter, [[line("The Gazette", 0, 0), line("12", 980, 0)]]
    for top in 100, 800:
        rows.append(
            [
                line(
                    title := rng.choice(["News", "What the boats brought home"]),
                    rng.choice([0, 500 - LETTER * len(title)]),
                    top,
                    2,
                )
            ]
        )
        for k in range(count):
            drop, length = rng.choice([0, 0, 9, 14]), 18 if k < count - 1 else rng.randint(5, 18)
            rows += column(rng, k * step, top + 80 + drop, letters, length, pieces=0.1)
    rows.append([line("Printed in town", rng.choice([0, 420, 840]), 1500)])
    assert_order(rows, turned(rng.choice([0, 2, -4, 37, 90, 180, -90])), seed)


def test_a_table_between_columns_is_read_by_rows():
    rng = Random(0)
    rows = column(rng, 0, 0, 40, 8) + column(rng, 440, 0, 40, 8)
    rows += [
        [line(t, x, y) for t, x in (("Cod", 0), ("12", 250), ("fresh", 450), ("4.50", 700))]
        for y in range(250, 370, 30)
    ]
    assert_order(rows + column(rng, 0, 400, 40, 8) + column(rng, 440, 400, 40, 8))


@pytest.mark.parametrize("seed", range(16))
def test_a_receipt_is_read_row_by_row_when_skewed_and_curled(seed):
    rng = Random(seed)
    rows = [[line("THE CORNER SHOP", 150, -120, 2)], [line("1 High Street, Old Town", 180, -70)]]
    rows += receipt(rng, 25) + [[line("TOTAL", 0, 720, 1.6), line("99.00", 550, 728)]]
    rows.append([line("Thank you for shopping with us, come again", 90, 790)])
    curl, fan, turn = rng.uniform(-40, 40), rng.uniform(-30, 30), turned(rng.uniform(-9, 9))

    def move(z):
        return turn(z + 1j * (curl * (z.real / 600) ** 2 + fan * z.real / 600 * z.imag / 800))

    assert_order(rows, move, seed, noise=0.4)


def test_a_form_is_read_row_by_row():
    rng = Random(0)
    fields = ["Name of the applicant:", "Address for letters:", "Reason for the visit:"] * 3
    rows = [
        [line(label, 0, 40 * k), line(sentences(rng, 1)[:35], 300, 40 * k + rng.uniform(-6, 6))]
        for k, label in enumerate(fields)
    ]
    assert_order(rows)


@pytest.mark.parametrize("label", ["Harbour", "12.50"])
def test_a_table_with_wrapped_cells_keeps_each_label_with_its_text(label):
    rng, rows = Random(0), []
    for y in range(0, 600, 100):
        first, *rest = column(rng, 200, y, 50, 3)
        rows += [[line(label, 0, y), *first], *rest]
    assert_order(rows)


@pytest.mark.parametrize("pitch", [PITCH, 45])
@pytest.mark.parametrize("left", [True, False])
def test_a_sidebar_is_read_apart_from_the_text(pitch, left):
    names = "Home", "Inbox", "Sent mail", "Drafts", "Settings", "Help", "Sign out"
    menu = [[line(name, 0 if left else 900, pitch * k)] for k, name in enumerate(names)]
    text = column(Random(0), 200, 0, 60, 14)
    assert_order(menu + text if left else text + menu)


def test_a_sidebar_is_read_apart_from_a_table():
    names = "Home", "Inbox", "Sent mail", "Drafts", "Settings", "Help", "Sign out"
    menu = [[line(name, 0, 47 * k)] for k, name in enumerate(names)]
    table = [[line(ITEMS[k % 6], 200, PITCH * k), line("4.50", 700, PITCH * k)] for k in range(12)]
    assert_order(menu + table)


def test_paragraphs_end_at_headings_blanks_and_indents():
    rng = Random(0)
    rows = [[line("Heading", 0, -45, 2)], *column(rng, 0, 0, 60, 4), *column(rng, 0, 140, 60, 3)]
    rows += column(rng, 30, 224, 57, 1) + column(rng, 0, 252, 60, 3)
    assert list(map(len, arranged(rows)[0])) == [1, 4, 3, 4]


@pytest.mark.parametrize("degrees", [0, 25, -40])
@pytest.mark.parametrize("clockwise", [False, True])
def test_a_seal_is_read_from_its_top_arc_to_its_bottom_arc(degrees, clockwise):
    bottom = arc("OLD TOWN", 120, 50, 130) if clockwise else arc("OLD TOWN", 120, 130, 50, False)
    middle = [[line("FOUNDED", -35, -25)], [line("1887", -20, 5)]]
    top = arc("THE HARBOUR MASTER AND PILOTS", 120, -200, 20)
    assert_order([[top], *middle, [bottom]], turned(degrees))


def test_the_pieces_of_an_arc_make_one_row():
    pieces = [arc("WORD", 150, start, start + 30) for start in range(-190, 0, 40)]
    assert_order([pieces, [line("MIDDLE OF IT", -60, -10)]])


@pytest.mark.parametrize("caption", [[], [[line("Open daily", 0, 400)]]])
def test_stacked_letters_are_read_from_the_left(caption):
    def stack(text, x, y):
        cuts = [[[x + 30, level], [x, level]] for level in (y, y + 40 * len(text))]
        return [(Band(np.array(cuts, float)), text)]

    assert_order([stack("GRAND", 0, 30), stack("HOTEL", 60, 0), stack("BAR", 120, 50), *caption])


def test_tilted_signs_keep_their_own_lines_together():
    def tilted(text, row):
        points = turned(-40)(line(text, 0, 28 * row)[0].cuts @ (1, 1j)) + (300 + 300j)
        return [(Band(np.stack([points.real, points.imag], -1)), text)]

    sign = [tilted("SALE", 0), tilted("EVERYTHING HALF PRICE", 1), tilted("TODAY", 2)]
    assert_order([[line("BAKERY AND CAFE", 0, 0, 2)], *sign, [line("No parking", 50, 500)]])


def test_any_lines_come_back_once_each():
    rng = np.random.default_rng(0)
    for _ in range(150):
        count, spread = rng.integers(2, 25), rng.choice([0, 3, 100])
        shapes = rng.normal(0, spread, (count, 3, 2, 2)).round() * (
            rng.random((count, 1, 1, 1)) > 0.2
        )
        bands = [Band(cuts + rng.integers(0, 3, 2) * 50) for cuts in shapes]
        with np.errstate(all="raise"):
            paragraphs = arrange(bands, rng.choice(["", "a", "some more words here"], count))
        assert sorted(i for p in paragraphs for row in p for i in row) == list(range(count))


def test_thousands_of_lines_in_many_columns():
    rng = Random(0)
    assert_order([row for k in range(40) for row in column(rng, 440 * k, 0, 40, 50)], noise=0)


def test_a_glossary_in_lower_case_is_read_row_by_row():
    rng = Random(0)
    meanings = (sentences(rng, 2).lower()[: rng.randint(25, 60)].strip() for _ in range(30))
    assert_order(
        [
            [line("term", 0, PITCH * k), line(text, 200, PITCH * k)]
            for k, text in enumerate(meanings)
        ]
    )


def test_two_signs_abreast_are_two_lines_but_a_total_is_one():
    assert_order([[line("Fresh fish", 0, 0)], [line("Platform 2", 400, 3)]])
    assert_order([[line("TOTAL", 0, 0), line("4.50", 400, 3)]])


def test_a_seal_is_read_whole_before_the_sign_beside_it():
    seal = [arc("HARBOUR MARKET", 120, -170, -10)], [line("Fresh fish", -50, -10)]
    sign = [[line(text, 250, 70 * k - 80)] for k, text in enumerate(("Ferry", "Platform", "Open"))]
    assert_order([*seal, [arc("SINCE 1896", 120, 130, 50, False)], *sign])
