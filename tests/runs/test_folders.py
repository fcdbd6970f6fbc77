"""Folder runs that are interrupted, repeated or shared among processes."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import safetensors.torch
import torch

import bcsr
from bcsr.cli import main
from bcsr.inference import Model
from bcsr.networks.model_file import resolve
from bcsr.runs.journal import NAME, Journal
from bcsr.runs.outputs import OutputFolder
from bcsr.runs.report import open_report
from bcsr.runs.team import Team

COUNT = 50
RESTORE = "restore in -o out --crops --json --report --draw out --labelme out/labels"
# As a --plugin, it notes what each process's models are given, and can hold them at one batch.
SPY = """
import os, time
from pathlib import Path
from bcsr.inference import Model

stream, calls = Model.stream, []

def spy(self, files, *options):
    calls.append(files)
    if len(calls) == int(os.environ["HOLD_AT"]):
        Path("held").touch()
        time.sleep(100)
    with open(f"seen-{os.environ.get('RANK', 0)}", "a") as log:
        log.writelines(f"{file}\\n" for file in files)
    return stream(self, files, *options)

Model.stream = spy
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch, sign, root):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(root))
    # The last digits of a result depend on the number of threads.
    monkeypatch.setenv("OMP_NUM_THREADS", str(torch.get_num_threads()))
    Path("spy.py").write_text(SPY)
    Path("in").mkdir()
    for number in range(COUNT):  # Pairs want the same output name, some across two batches.
        sign(f"No{number}").save(f"in/{number // 2}.{('jpg', 'png')[number % 2]}")


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command here. Returns what it printed and the files that the models were given."""
    stream, seen = Model.stream, []

    def spy(self, files, *options):
        seen.extend(map(str, files))
        return stream(self, files, *options)

    def command(line, code=0):
        seen.clear()
        assert main(line.split()) == code
        return capsys.readouterr().out, sorted(seen)

    monkeypatch.setattr(Model, "stream", spy)
    return command


def start(line, hold_at=0, processes=None):
    command = [sys.executable]
    if processes:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        command += ["-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
        command += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    return subprocess.Popen(
        [*command, "-m", "bcsr", *line.split(), "--plugin", "spy.py"],
        env={**os.environ, "HOLD_AT": str(hold_at)},
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def interrupt(process, how):
    while not Path("held").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(how)
    process.communicate(timeout=60)
    return process.returncode


def finish(process):
    printed = process.communicate(timeout=200)[0]
    assert process.returncode == 0
    return printed


def seen():
    return sorted(name for log in Path().glob("seen-*") for name in log.read_text().split())


def outputs():
    files = (path for path in Path("out").rglob("*") if path.is_file() and path.name != NAME)
    return {path: path.read_bytes() for path in files}


def test_a_killed_run_continues_under_torchrun_as_if_unbroken(run):
    (printed, everything), written = run(RESTORE), outputs()
    assert len(printed.splitlines()) == len(everything) == COUNT and len(written) == 3 * COUNT + 1
    shutil.rmtree("out")

    assert interrupt(start(RESTORE, hold_at=4), signal.SIGKILL) == -signal.SIGKILL
    assert 0 < len(seen()) < COUNT
    assert finish(start(RESTORE, processes=2)) == printed
    assert outputs() == written
    assert seen() == everything and Path("seen-1").read_text()


def test_reading_continues_after_ctrl_c_and_then_leaves_nothing_behind(run):
    printed, everything = run("read in --crops --json")
    assert interrupt(start("read in --crops --json", hold_at=4), signal.SIGINT) == 130
    assert finish(start("read in --crops --json")) == printed
    assert seen() == everything
    assert not list(Path("cache/bcsr/journals").iterdir())


def test_a_run_killed_within_a_line_of_its_journal_redoes_only_that_batch(run):
    (printed, _), written = run(RESTORE), outputs()
    times = {path: path.stat().st_mtime_ns for path in Path("out").glob("*.png")}
    journal = Path("out", NAME)
    journal.write_bytes(journal.read_bytes()[:-9])
    assert run(RESTORE) == (printed, ["in/24.jpg", "in/24.png"])
    assert run(RESTORE) == (printed, [])
    assert outputs() == written and times == {path: path.stat().st_mtime_ns for path in times}


def test_changed_inputs_and_outputs_are_redone(run, sign):
    sign("left", height=30).resize((64, 40)).save("in/word.bmp")
    Path("in/late.png").touch()
    run(RESTORE, code=1)
    names, status = set(outputs()), Path("in/word.bmp").stat()

    sign("EXIT").resize((64, 40)).save("in/word.bmp")
    os.utime("in/word.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))
    sign("late").save("in/late.png")
    shutil.copy("out/4.png", "out/3.png")
    for name in "1.png", "2-words.png", "labels/5.json", "labels/word.json", "report.html":
        Path("out", name).unlink()
    printed, redone = run(RESTORE)
    assert redone == ["in/1.jpg", "in/2.jpg", "in/3.jpg", "in/late.png", "in/word.bmp"]
    assert '"EXIT"' in printed.splitlines()[-1] and names < set(outputs())


def test_other_options_models_and_versions_are_not_reused(run, monkeypatch):
    def redone(options):
        return bool(run(f"restore in/0.png -o out --crops {options}")[1])

    shutil.copy(resolve("bcsr://reader"), "own.safetensors")
    assert redone("") and not redone("--json --report")
    assert redone("--scale 3") and redone("")
    assert redone("--no-dictionary")
    assert redone("--model own.safetensors") and not redone("--model own.safetensors")

    with safetensors.safe_open("own.safetensors", "pt") as file:
        metadata = {**file.metadata(), "note": "trained again"}
    tensors = safetensors.torch.load_file(resolve("bcsr://reader"))
    safetensors.torch.save_file(tensors, "own.safetensors", metadata)
    assert redone("--model own.safetensors")
    monkeypatch.setattr(bcsr, "__version__", "99")
    assert redone("--model own.safetensors")


def test_a_named_journal_is_kept_and_tells_crops_from_photos(run):
    printed, _ = run("read in/0.png --journal kept --crops")
    assert run("read in/0.png --journal kept --crops") == (printed, [])
    assert run("read in/0.png --journal kept")[1] == ["in/0.png"]


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(run, caplog):
    Path("cache").touch()
    assert len(run("read in --crops")[0].splitlines()) == COUNT
    assert caplog.text.count("cannot be continued") == 1


def test_a_file_in_the_way_of_a_subfolder_fails_only_its_images(run):
    Path("in/0").mkdir()
    shutil.copy("in/0.png", "in/0")
    Path("out").mkdir()
    Path("out/0").write_text("mine")
    assert len(run("restore in -o out --crops", code=1)[0].splitlines()) == COUNT
    assert Path("out/0").read_text() == "mine"


def test_a_damaged_line_of_the_journal_loses_only_itself():
    for values in {"a": 1}, {"b": "two", "c": 3}, {"d": 4}:
        Journal(Path(NAME)).add(values)
    Path(NAME).write_bytes(Path(NAME).read_bytes().replace(b"two", b"tw0") + b"\n\0\0\0")
    assert list(map(Journal(Path(NAME)).get, "abcd")) == [1, None, None, 4]


def test_names_differ_before_any_is_written(monkeypatch):
    monkeypatch.setattr("bcsr.runs.outputs._ignores_case", lambda folder: True)
    given = set()
    restored, drawn = (OutputFolder(Path("out"), [], [], given) for _ in range(2))
    paths = restored.png(Path("a-words.jpg")), drawn.png(Path("A.jpg"), "-words")
    assert [path.name for path in paths] == ["a-words.png", "A-words-2.png"]


def test_processes_stop_when_torchrun_is_gone(tmp_path):
    with pytest.raises(ConnectionError, match="torchrun was killed"), open_report(tmp_path / "a"):
        Team(size=2, launcher=os.getppid() + 1).map(len, [[], []])


def test_each_process_takes_its_own_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    team = Team(size=8, leads=False, local_rank=3)
    names = None, "cuda", "cuda:1", "cpu"
    assert list(map(team.device, names)) == ["cuda:3", "cuda:3", "cuda:1", "cpu"]
    assert Team().device(None) is None
