"""The command as a new process, and in an install without torch."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bcsr.errors import NEEDS_TORCH

WORD = Path(__file__).parents[2] / "demo/word.png"
ABSENT = "torch torchvision detectron2 fvcore scipy matplotlib lmdb wordfreq pycocotools onnx"
LIGHT = f"""import sys
sys.modules.update(dict.fromkeys({ABSENT.split()}))
from bcsr.cli import program
try:
    program()
finally:
    open("imported", "w").write(" ".join(name for name, module in sys.modules.items() if module))
"""


def light(line, **options):
    command = [sys.executable, "-c", LIGHT, *line.replace("WORD", str(WORD)).split()]
    done = subprocess.run(command, capture_output=True, **options)
    return done, set(Path("imported").read_text().split())


def test_help_imports_no_library():
    done, imported = light("read --help")
    assert b"--lexicon" in done.stdout and not imported & {"numpy", "PIL", "onnxruntime"}


def test_one_crop_imports_only_what_it_uses():
    done, imported = light("read WORD --crops")
    assert done.returncode == 0 and not done.stderr and "onnxruntime" in imported
    assert not imported & {"tqdm", "sqlite3", "pypdfium2", "pikepdf", "bcsr.runs.report"}


def test_every_output_needs_no_torch(files):
    line = "restore - -o out --format pdf --report --draw out --labelme out/labels"
    done, _ = light(line, input=WORD.read_bytes())
    assert done.returncode == 0 and not done.stderr and len(files("out")) == 6


@pytest.mark.parametrize(
    "line", ["synth -o words", "train .", "read WORD --plugin head.py", "read WORD --device cuda"]
)
def test_what_needs_torch_says_how_to_get_it(line):
    Path("head.py").write_text("from detectron2.utils.registry import Registry")
    done, _ = light(line, text=True)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and NEEDS_TORCH in done.stderr


def test_a_file_gets_utf_8_in_any_locale(grey):
    grey("a.png", 4)
    plugin = Path(__file__).with_name("grey_model.py")
    legacy = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done, _ = light(f"read a.png --plugin {plugin}", env=legacy)
    assert done.stdout.decode().splitlines() == ["a.png\tGrün 4"]
