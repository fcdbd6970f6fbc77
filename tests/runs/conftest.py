import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from bcsr.cli import main

PLUGIN = Path(__file__).with_name("grey_model.py")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


@pytest.fixture
def grey():
    """Saves a file with a page of each grey level."""

    def save(path, *levels, size=(24, 16), **options):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        first, *rest = (Image.new("L", size, level) for level in levels)
        first.save(path, **options, **({"save_all": True, "append_images": rest} if rest else {}))

    return save


@pytest.fixture
def seen():
    """Gives the pages that the stand-in model has read since it was last asked."""

    def take():
        logs = list(Path().glob(".seen-*"))
        pages = sorted(line for log in logs for line in log.read_text().splitlines())
        for log in logs:
            log.unlink()
        return pages

    return take


@pytest.fixture
def run(monkeypatch, capsys, seen):
    """Runs a command here, with the stand-in model."""
    monkeypatch.setattr("bcsr.inference.Model", runpy.run_path(str(PLUGIN))["GreyModel"])

    def command(line, *more, code=0):
        returned = main([*line.split(), *more])
        out, err = capsys.readouterr()
        assert returned == code, err
        return SimpleNamespace(out=out, err=err, seen=seen())

    return command


@pytest.fixture
def start():
    """Starts a command with the stand-in model. With `hold_at`, it returns once that is held."""
    started = []

    def command(line, hold_at=0, processes=None):
        python = [sys.executable]
        if processes:
            with socket.create_server(("127.0.0.1", 0)) as server:
                port = server.getsockname()[1]
            python += ["-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
            python += ["--master-addr=127.0.0.1", f"--master-port={port}"]
        process = subprocess.Popen(
            [*python, "-m", "bcsr", *line.split(), "--plugin", PLUGIN],
            env={**os.environ, "HOLD_AT": str(hold_at)},
            stdout=subprocess.PIPE,
            encoding="utf-8",
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        while hold_at and not Path("held").exists():
            assert process.poll() is None
            time.sleep(0.02)
        return process

    yield command
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def files():
    """Gives the content of the files below a folder, but for its journal."""

    def read(folder):
        paths = (path for path in Path(folder).rglob("*") if path.name != ".bcsr-journal")
        return {str(p.relative_to(folder)): p.read_bytes() for p in paths if p.is_file()}

    return read
