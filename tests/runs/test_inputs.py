"""Whatever might hold text is read or named, and no input ends a run."""

import errno
import io
import json
import os
import sys
from pathlib import Path
from threading import Thread

import pytest

from bcsr.errors import WeightsError

EVERYTHING = "-o out --report --format pdf --draw pictures --labelme labels"


def named(result):
    return sorted(
        line.removeprefix("bcsr: skipped ").split(": ")[0] for line in result.err.splitlines()
    )


@pytest.fixture
def pipe_in(monkeypatch):
    def pipe(path):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(path).read_bytes())))

    return pipe


def test_each_page_prints_a_line(run, grey):
    grey("in/10.pdf", 40, 80)
    grey("in/9.tif", 4, 4)
    grey("in/sub/a.GIF", 8, 12, 8)
    pages = ("9.tif", 4), ("9.tif", 4), ("10.pdf", 40), ("10.pdf", 80), ("sub/a.GIF", 8)
    expected = [f"in/{name}\tGrün {level}" for name, level in (*pages, ("sub/a.GIF", 12))]
    printed = run("read in")
    assert printed.out.splitlines() == expected and not printed.err
    printed = run("read in --json").out
    assert [json.loads(line)["page"] for line in printed.splitlines()] == [1, 2] * 3
    assert printed.isascii()


def test_what_might_hold_text_is_named_and_sidecars_are_not(run, grey):
    grey("in/a.png", 4)
    for name in ".thumbnails/a.png", "@eaDir/a.png", "._a.png":
        grey(f"in/{name}", 4)
    for name in "Thumbs.db", "a.THM", "memo.wav", "utf16.txt", ".DS_Store":
        Path("in", name).write_bytes(b"\0\1binary")
    for name in "a.xmp", "README", "notes.md", "a.jpg.json", "sort.py":
        Path("in", name).write_text("plain text")
    others = ["IMG.CR3", "IMG.DNG", "clip.mp4", "letter.docx", "more.zip", "new.jxl", "scan"]
    for name in others:
        Path("in", name).write_bytes(b"\0\1binary")
    Path("in/sign.svg").write_text("<svg><text>OPEN</text></svg>")
    printed = run("read in", code=1)
    assert printed.out == "in/a.png\tGrün 4\n"
    assert named(printed) == [f"in/{name}" for name in (*others, "sign.svg")]


def test_linked_folders_are_read_once_and_bad_links_are_named(run, grey):
    grey("top/in/real/a.png", 4)
    grey("elsewhere/b.png", 8)
    grey("top/private.png", 12)
    links = {"alias": "real", "real/again": "..", "far": "../../elsewhere", "up": ".."}
    links |= {"loop.png": "loop.png", "loop": "loop", "unmounted": "/absent/disk"}
    for name, target in links.items():
        Path("top/in", name).symlink_to(target)
    printed = run(f"restore top/in {EVERYTHING}", code=1)
    assert printed.out == "top/in/far/b.png\tGrün 8\ntop/in/real/a.png\tGrün 4\n"
    assert named(printed) == [f"top/in/{name}" for name in ("loop", "loop.png", "unmounted", "up")]


def test_an_unreadable_or_empty_folder_is_named(run, grey, monkeypatch):
    def listdir(folder, real=os.listdir):  # Permissions do not hold for root.
        if Path(folder).name == "locked":
            raise PermissionError(errno.EACCES, "Permission denied", str(folder))
        return real(folder)

    grey("in/a.png", 4)
    grey("in/locked/b.png", 4)
    Path("empty").mkdir()
    monkeypatch.setattr(os, "listdir", listdir)
    assert run("read in empty", code=1).err.splitlines() == [
        "bcsr: skipped in/locked: Permission denied",
        "bcsr: skipped empty: no images in this folder",
    ]


@pytest.mark.parametrize("crops", ["", "--crops"])
def test_no_input_ends_the_run(run, grey, files, monkeypatch, crops):
    monkeypatch.setattr("bcsr.runs.sources._WRITER_SECONDS", 0)
    monkeypatch.setenv("THREADS", "3")
    long = "é" * 124
    for name in [*map(str, range(12)), long, f"{long}x", "z"]:
        grey(f"in/{name}.png", 4)
    grey("in/thin.png", 4, size=(3000, 1))
    grey("in/tall.png", 4, size=(1, 3000))
    grey("in/crash.tif", 4, 252, 8)
    Path("in/broken.pdf").write_bytes(b"%PDF-1.7")
    os.mkfifo("in/fifo.png")
    Path("loop.png").symlink_to("loop.png")
    bad = ["absent.png", "in/fifo.png", "loop.png", "x" * 300, os.devnull]
    printed = run(f"restore {' '.join(bad)} in {EVERYTHING} {crops}", code=1)
    assert named(printed) == sorted([*bad, "in/fifo.png", "in/broken.pdf", "in/crash.tif, page 2"])
    assert "ZeroDivisionError: a fault of the model" in printed.err
    assert len(printed.out.splitlines()) == len(files("pictures")) == 19
    assert len(list(Path("out").glob("*.pdf"))) == 18 and Path("out/report.html").exists()


@pytest.mark.parametrize(
    ("error", "code"), [(WeightsError("no model"), 2), (OSError(errno.ENOSPC, "Disk full"), 1)]
)
def test_what_would_fail_every_input_ends_the_run(run, grey, monkeypatch, error, code):
    def fail(*_):
        raise error

    grey("a.tif", 4, 8, 12)
    monkeypatch.setattr("bcsr.inference.Model.read", fail)
    assert run("read a.tif", code=code).err == f"bcsr: {error}\n"


def test_names_stay_on_their_line(run, grey):
    name = "a\tb\nc\x1b[2J\u202e"
    grey(f"in/{name}.png", 4)
    Path(f"in/{name}.jpg").touch()
    grey(odd := os.fsdecode(b"in/\xff.png"), 8)
    printed, shown = run(f"restore in {EVERYTHING}", code=1), r"in/a\tb\nc\x1b[2J\u202e"
    assert printed.out == f"{shown}.png\tGrün 4\nin/\\udcff.png\tGrün 8\n"
    assert named(printed) == [f"{shown}.jpg"]
    lines = run("read in --json", code=1).out.splitlines()
    assert [json.loads(line)["path"] for line in lines] == [f"in/{name}.png", odd]


def test_only_a_terminal_gets_a_progress_bar(run, grey, monkeypatch):
    grey("a.tif", 4, 8)
    assert not run("read a.tif").err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "/2" in run("read a.tif").err


def test_stdin_gives_every_output_and_is_not_kept(run, grey, files, pipe_in):
    grey("a.pdf", 40, 80)
    grey("b.png", 4)
    for _ in range(2):
        pipe_in("a.pdf")
        printed = run(f"restore - {EVERYTHING}")
        assert (printed.out, printed.seen) == ("-\tGrün 40\n-\tGrün 80\n", ["-:1", "-:2"])
    first = files("out")
    assert sorted(first) == ["report.html", "stdin-page1.png", "stdin-page2.png", "stdin.pdf"]
    pipe_in("b.png")
    run(f"restore - {EVERYTHING}")
    assert first.items() < files("out").items()
    assert set(files("out")) - set(first) == {"report-2.html", "stdin.png", "stdin-2.pdf"}


def test_stdin_has_a_limit_and_is_read_once(run, grey, pipe_in, monkeypatch):
    grey("a.png", 4)
    pipe_in("a.png")
    printed = run("read - -", code=1)
    assert printed.out == "-\tGrün 4\n" and "the pipe is empty" in printed.err
    monkeypatch.setattr("bcsr.runs.sources.MAX_PIPED_BYTES", 10)
    pipe_in("a.png")
    assert "more than 10 bytes" in run("read -", code=1).err


def test_a_named_pipe_is_read(run, grey):
    grey("a.tif", 4, 8)
    os.mkfifo("pipe")
    Thread(target=Path("pipe").write_bytes, args=[Path("a.tif").read_bytes()], daemon=True).start()
    assert run("read pipe").out == "pipe\tGrün 4\npipe\tGrün 8\n"


def test_the_options_reach_the_model(run, grey):
    grey("a.png", 4)
    run(
        "read a.png --min-confidence 0 --language de fr --language pl --pattern a+ --lexicon l "
        "--region 1,2,30.2,40 --alternatives 3"
    )
    expected = {"min_confidence": 0.0, "language": ["de", "fr", "pl"], "pattern": "a+"}
    expected |= {"lexicon": Path("l"), "region": (1, 2, 30, 40), "alternatives": 3}
    assert Path(".options").read_text() == repr(expected)


@pytest.mark.parametrize("options", ["--format txt", "-o out", "--pattern ( --draw out"])
def test_wrong_usage_writes_nothing(run, options):
    assert run(f"read a.png {options}", code=2).err.count("\n") == 1
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "option",
    [
        "--region=1,2,3",
        "--region=5,5,5,9",
        "--region=0,0,inf,9",
        "--min-confidence=50",
        "--format=x",
    ],
)
def test_a_bad_value_is_refused(run, option):
    with pytest.raises(SystemExit, match="2"):
        run(f"read a.png {option}")
