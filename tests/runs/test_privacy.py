"""A read leaves nothing in the user's home: no device id, no queued events and no text."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[2] / "demo"
IMAGES = [str(DEMO / "word.png")] * 2
LIBRARY = "import sys, bcsr; print(bcsr.load(device='cpu').read(sys.argv[1:], crops=True))"


def offline():
    """Where it can, a test runs without a network, so that not even its failure sends anything."""
    command = ["unshare", "--map-root-user", "--net"]
    works = shutil.which("unshare") and not subprocess.call([*command, "true"])
    return command if works else []


@pytest.mark.parametrize(
    "arguments", [["-m", "bcsr", "read", "--crops", "--device=cpu"], ["-c", LIBRARY]]
)
def test_a_read_leaves_nothing_in_a_new_home(tmp_path, arguments):
    kept = "PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "OMP_NUM_THREADS"
    environment = {name: os.environ[name] for name in kept if name in os.environ}
    environment |= dict.fromkeys(["HOME", "USERPROFILE", "LOCALAPPDATA", "TMPDIR"], str(tmp_path))
    command = [*offline(), sys.executable, "-X", "importtime", *arguments, *IMAGES]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "word.png" in done.stdout and "onnxruntime" in done.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
