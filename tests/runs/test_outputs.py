"""Each output has a name of its own, and replaces only its own earlier self."""

import errno
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from bcsr.files import atomic_write
from bcsr.runs.outputs import OutputFolder

OUTPUTS = "-o out --report --draw out --labelme out --format"


def restored(printed):
    return [json.loads(line)["restored"] for line in printed.out.splitlines()]


@pytest.mark.parametrize("format", ["txt", "csv", "hocr", "pdf"])
def test_another_cards_results_are_kept_and_ones_own_are_refreshed(run, grey, files, format):
    grey("cardA/IMG.jpg", 40)
    grey("cardB/IMG.jpg", 80)
    run(f"restore cardA {OUTPUTS} {format}")
    first = files("out")
    assert set(first) == {"IMG.png", "IMG-words.png", "IMG.json", f"IMG.{format}", "report.html"}
    run(f"restore cardB {OUTPUTS} {format}")
    both = files("out")
    assert first.items() < both.items() and len(both) == 10

    grey("cardB/IMG.jpg", 120)
    assert (
        "IMG-2.json: it exists, and may" in run(f"restore ./cardB/ {OUTPUTS} {format}", code=1).err
    )
    changed = {name for name, _ in files("out").items() ^ both.items()}
    assert changed == {"IMG-2.png", "IMG-words-2.png", f"IMG-2.{format}", "report-2.html"}


def test_two_cards_at_one_path_are_told_apart(run, grey, files):
    for level, time in (40, "2026:05:01 10:00:00"), (80, "2026:06:02 11:00:00"):
        exif, before = Image.Exif(), files("out")
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = time
        grey("card/IMG.jpg", level, exif=exif)
        run("restore card -o out --report --format txt")
    assert before.items() < files("out").items() and len(files("out")) == 6


def test_each_region_has_its_own_outputs(run, grey, files):
    grey("a.png", 4)
    for region in "0,0,9,9", "9,0,20,9", "0,0,9,9":
        run(f"restore a.png -o out --format txt --region {region}")
    assert sorted(files("out")) == ["a-2.png", "a-2.txt", "a.png", "a.txt"]


def test_two_runs_at_once_keep_both_their_results(run, start, seen, grey, files):
    for number in range(6):
        grey(f"cardA/{number}.png", 40)
        grey(f"cardB/{number}.png", 80)
    slow = start(f"restore cardA {OUTPUTS} txt", hold_at=3)
    run(f"restore cardB {OUTPUTS} txt")
    Path("held").unlink()
    assert slow.wait(60) == 0
    written = files("out")
    assert len(written) == 2 * (4 * 6 + 1)
    assert b"cardB" in written["report.html"] and b"cardA" in written["report-2.html"]
    assert b"cardA" not in written["report.html"] and b"cardB" not in written["report-2.html"]
    assert seen() and start(f"restore cardA {OUTPUTS} txt").wait(60) == 0
    assert not seen() and files("out") == written


@pytest.mark.parametrize("links", [True, False])
def test_writers_that_race_for_a_name_each_get_their_own(monkeypatch, links):
    def refuse(*_):
        raise OSError(errno.EPERM, "no hard links here")

    def save(level):
        return OutputFolder(Path("out"), []).save(Path(f"{level}/a.jpg"), np.uint8([[[level] * 3]]))

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(save, range(40)))
    assert [np.asarray(Image.open(path)).max() for path in paths] == list(range(40))
    assert len(list(Path("out").iterdir())) == 40


def test_two_writers_of_one_file_do_not_mix():
    Path("a").touch(0o600)
    with atomic_write("a") as one:
        one.write(b"the longer one")
        with atomic_write("a") as other:
            other.write(b"other")
        assert Path("a").read_bytes() == b"other"
    assert Path("a").read_bytes() == b"the longer one" and os.listdir() == ["a"]  # noqa: PTH208
    assert Path("a").stat().st_mode & 0o777 == 0o600


def test_nothing_of_the_users_is_overwritten(run, grey, files):
    for name in "a.png", "a.jpg", "b.jpg", "b.png":
        grey(f"in/{name}", 4)
    for name in "report.html", "a.txt":
        Path("in", name).write_text("mine")
    before, line = files("in"), "restore in/a.png in/a.jpg in/b.jpg -o in --json --report"
    for _ in range(2):
        assert restored(run(f"{line} --format txt")) == ["in/a-2.png", "in/a-3.png", "in/b-2.png"]
    assert before.items() < files("in").items() and len(files("in")) == len(before) + 7

    earlier = files("in")
    printed = run("restore in/a.png in/a-2.png -o in --json --scale 3")
    assert restored(printed) == ["in/a-4.png", "in/a-2-2.png"]
    assert earlier.items() < files("in").items()


def test_a_corrected_document_is_kept(run, grey, files, caplog):
    grey("a.tif", 4, 8)
    run("read a.tif --format txt -o out")
    assert Path("out/a.txt").read_text("utf-8").split() == ["Grün", "4", "Grün", "8"]
    Path("out/a.txt").write_text("corrected")
    for _ in range(2):
        run("read a.tif --format txt -o out")
    assert files("out")["a.txt"] == b"corrected" and sorted(files("out")) == ["a-2.txt", "a.txt"]
    assert "wrote out/a-2.txt" in caplog.text


@pytest.mark.parametrize("folder", ["in", "in/out"])
def test_results_inside_the_input_folder_are_not_read_again(run, grey, folder):
    grey("in/a.pdf", 4, 8)
    line = f"restore in -o {folder} --format pdf --report --draw {folder} --labelme {folder}"
    assert run(line).out == run(line).out == "in/a.pdf\tGrün 4\nin/a.pdf\tGrün 8\n"


def test_pages_are_named_in_order_and_labels_get_their_pictures(run, grey, files):
    grey("in/day/book.tif", *range(0, 40, 4))
    grey("in/note.pdf", 4)
    printed = run("restore in -o out --json --draw pictures --labelme labels")
    assert restored(printed) == [
        *(f"out/day/book-page{n:02}.png" for n in range(1, 11)),
        "out/note.png",
    ]
    assert "day/book-page10-words.png" in files("pictures")
    for name, level in ("day/book-page03", 8), ("note", 4):
        labels = json.loads((path := Path(f"labels/{name}.json")).read_text())
        assert np.asarray(Image.open(path.parent / labels["imagePath"])).mean() == level


@pytest.mark.parametrize("command", ["read", "restore"])
def test_a_scan_becomes_searchable(run, grey, command):
    if not shutil.which("pdftotext"):
        pytest.skip("needs poppler")
    grey("scan.pdf", 40, 80, size=(200, 40))
    run(f"{command} scan.pdf --format pdf -o out")
    first, second, _ = (
        subprocess.check_output(["pdftotext", "out/scan.pdf", "-"]).decode().split("\f")
    )
    assert "Grün" in first and "40" in "".join(first.split()) and "80" in "".join(second.split())


def test_a_file_in_the_way_of_a_subfolder_fails_only_its_images(run, grey):
    grey("in/sub/a.png", 4)
    grey("in/z.png", 8)
    Path("out").mkdir()
    Path("out/sub").write_text("mine")
    assert run("restore in -o out", code=1).out == "in/z.png\tGrün 8\n"
    assert Path("out/sub").read_text() == "mine"
