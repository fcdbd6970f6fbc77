"""Runs that are interrupted, repeated or shared among processes, and what they leave behind."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

import bcsr
from bcsr.runs.journal import NAME
from bcsr.runs.team import Team, overlapped

COUNT, PAGES = 30, 36
RESTORE = "restore in -o out --crops --json --report --format csv --draw out --labelme out/labels"
JOURNAL, CACHE = Path("out", NAME), Path(".cache/bcsr/journals")


@pytest.fixture(autouse=True)
def _inputs(_folder, grey):
    for number in range(COUNT):  # Pairs want the same output name, some across two batches.
        grey(f"in/{number // 2}.{('jpg', 'png')[number % 2]}", 4 * number)
    grey("in/0-book.pdf", *range(0, 24, 4))


def stop(process, how):
    process.send_signal(how)
    process.communicate(timeout=60)
    Path("held").unlink()
    return process.returncode


def finish(process):
    printed = process.communicate(timeout=200)[0]
    assert process.returncode == 0
    return printed


def stored(name):
    """The bytes in which the journal holds an input's text."""
    with closing(sqlite3.connect(JOURNAL)) as database:
        rows = database.execute("SELECT file, state FROM pages").fetchall()
    (state,) = (state[:80] for file, state in rows if file.endswith(name.encode()))
    assert state in JOURNAL.read_bytes()
    return state


def test_a_killed_run_continues_under_torchrun_as_if_unbroken(run, start, seen, files):
    unbroken, written = run(RESTORE), files("out")
    assert len(unbroken.out.splitlines()) == len(unbroken.seen) == PAGES
    assert len(written) == 3 * PAGES + 6 + (COUNT + 1) + 1
    shutil.rmtree("out")

    assert stop(start(RESTORE, hold_at=4), signal.SIGKILL) == -signal.SIGKILL
    assert (first := seen()) == [f"in/0-book.pdf:{page}" for page in (1, 2, 3)]
    assert finish(start(RESTORE, processes=2)) == unbroken.out
    assert files("out") == written
    assert Path(".seen-1").read_text() and sorted(first + seen()) == unbroken.seen


def test_reading_continues_after_ctrl_c_and_then_leaves_nothing_behind(run, start, seen):
    unbroken = run("read in --crops --json")
    assert stop(start("read in --crops --json", hold_at=9), signal.SIGINT) == 130
    (journal,) = CACHE.iterdir()
    assert (CACHE.stat().st_mode & 0o777, journal.stat().st_mode & 0o777) == (0o700, 0o600)
    assert finish(start("read in --crops --json")) == unbroken.out
    assert seen() == unbroken.seen and not list(CACHE.iterdir())


def test_a_closed_pipe_leaves_no_text_in_the_cache(start):
    process = start("read in", hold_at=5)
    assert process.stdout.readline() == "in/0-book.pdf\tGrün 0\n" and list(CACHE.iterdir())
    process.stdout.close()
    Path("held").unlink()
    assert process.wait(60) == 1 and not list(CACHE.iterdir())


def test_abandoned_journals_leave_the_cache(run):
    CACHE.mkdir(parents=True)
    for name in "recent.sqlite", "old.sqlite", "old.sqlite-journal", "of-another-format":
        (CACHE / name).write_text("secret")
    for path in CACHE.glob("old*"):
        os.utime(path, (0, 0))
    run("read in/0.png")
    assert [path.name for path in CACHE.iterdir()] == ["recent.sqlite"]


def test_one_page_needs_no_journal(run):
    run("read in/0.png")
    assert not Path(".cache").exists()


@pytest.mark.parametrize("change", ["replace", "damage", "delete", "delete its result"])
def test_the_text_of_an_image_goes_when_the_image_does(run, grey, change):
    run("restore in -o out")
    text, other = stored("7.png"), stored("8.png")
    {
        "replace": lambda: grey("in/7.png", 200, size=(50, 9)),
        "damage": lambda: Path("in/7.png").write_bytes(b""),
        "delete": Path("in/7.png").unlink,
        "delete its result": Path("out/7-2.png").unlink,
    }[change]()
    run("restore in/1.png -o out")
    assert text not in JOURNAL.read_bytes() and other in JOURNAL.read_bytes()
    assert JOURNAL.stat().st_mode & 0o777 == 0o600


def test_a_finished_run_touches_nothing_again(run, files):
    first, written = run(RESTORE), files("out")
    times = {name: Path("out", name).stat().st_mtime_ns for name in written}
    os.utime("in/1.png", (0, 0))
    again = run(RESTORE)
    assert (again.out, again.seen) == (first.out, [])
    JOURNAL.unlink()
    assert run(RESTORE) == first
    assert files("out") == written
    assert times == {name: Path("out", name).stat().st_mtime_ns for name in written}


def test_changed_inputs_and_outputs_are_redone(run, grey, files):
    grey("in/word.bmp", 8)
    Path("in/late.png").touch()
    run(RESTORE, code=1)
    names, status = set(files("out")), Path("in/word.bmp").stat()

    grey("in/word.bmp", 200)
    os.utime("in/word.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))
    grey("in/late.png", 8)
    os.truncate("out/3.png", 130)
    for name in "1.png", "2-words.png", "4.csv", "labels/5.json", "labels/word.json", "report.html":
        Path("out", name).unlink()
    again = run(RESTORE)
    assert again.seen == [
        "in/1.jpg:1",
        "in/2.jpg:1",
        "in/3.jpg:1",
        "in/late.png:1",
        "in/word.bmp:1",
    ]
    assert '"200"' in again.out.splitlines()[-1] and b"200" in files("out")["word.csv"]
    new = {"late.png", "late-words.png", "late.csv", "labels/late.json"}
    assert set(files("out")) == names | new


@pytest.mark.parametrize(
    "options",
    [
        *("--crops", "--scale 3", "--no-dictionary", "--region 0,0,9,9", "--min-confidence 0.5"),
        *("--language de", "--pattern a+", "--alternatives 2", "--draw pictures"),
    ],
)
def test_other_options_are_not_reused(run, options):
    assert run("restore in/0.png -o out").seen
    assert not run("restore in/0.png -o out --json --report --format txt --labelme labels").seen
    assert run(f"restore in/0.png -o out {options}").seen
    assert not run(f"restore in/0.png -o out {options}").seen


@pytest.mark.parametrize("option", ["--model", "--lexicon"])
def test_changed_files_and_versions_are_not_reused(run, monkeypatch, option):
    line = f"read in/0.png --journal kept {option} mine"
    for content in "one", "two":
        Path("mine").write_text(content)
        assert run(line).seen and not run(line).seen
    monkeypatch.setattr(bcsr, "__version__", "99")
    assert run(line).seen


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(run, caplog):
    Path(".cache").touch()
    assert len(run("read in --crops").out.splitlines()) == PAGES
    assert caplog.text.count("cannot be continued") == 1


def test_a_journal_of_another_format_is_replaced(run, caplog):
    Path("out").mkdir()
    JOURNAL.write_text('\n0a1b2c3d {"key":{"size":[9,9],"words":[["secret",1,[]]]}}')
    assert run("restore in/0.png -o out").seen and not run("restore in/0.png -o out").seen
    assert b"secret" not in JOURNAL.read_bytes() and not caplog.text


def test_a_damaged_journal_costs_only_work(run):
    line, random = "read in --crops --json --journal out", Random(0)
    printed, whole = run(line).out, JOURNAL.read_bytes()
    for _ in range(20):
        start, length = random.randrange(len(whole)), random.choice([1, 40, 3000])
        rest = random.choice([b"", random.randbytes(length) + whole[start + length :]])
        JOURNAL.write_bytes(whole[:start] + rest)
        assert run(line).out == printed


def test_overlapped_work_stays_one_item_ahead():
    taken = []
    for number in overlapped(abs, (taken.append(n) or -n for n in range(5))):
        assert len(taken) == min(number + 2, 5)
    assert list(overlapped(abs, [-1, -2])) == [1, 2] and not list(overlapped(abs, []))


def test_processes_stop_when_torchrun_is_gone():
    with pytest.raises(ConnectionError, match="torchrun was killed"):
        list(Team(size=2, launcher=os.getppid() + 1).map(len, [[], []]))


def test_each_process_takes_its_own_gpu(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    team = Team(size=8, leads=False, local_rank=3)
    names = None, "cuda", "cuda:1", "cpu"
    assert list(map(team.device, names)) == ["cuda:3", "cuda:3", "cuda:1", "cpu"]
    assert Team().device(None) is None
