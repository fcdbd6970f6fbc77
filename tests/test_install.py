"""What an installed bcsr holds, and that it works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

BARE = "python=3.12", "detectron2=0.6=cpu*", "pytorch=2.10=cpu*", "gxx=14", "ninja", "pip"
USE_A_CONFIG = """
import bcsr.config
cfg = bcsr.config.merge_config(bcsr.config.default_config(), "bcsr://configs/fast/restorer.yaml")
print(bcsr.__file__, cfg.MODEL.SR.NAME, cfg.INPUT.FORMAT)
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def test_the_package_holds_the_weights_and_every_config(root, tmp_path):
    steps = "egg_info", "--egg-base", tmp_path, "build_py", "--build-lib", tmp_path
    run(sys.executable, "setup.py", *steps, cwd=root)
    for source, pattern in ("configs", "*.yaml"), ("bcsr/weights", "*"):
        files = list((root / source).rglob(pattern))
        assert len(files) >= 3
        for file in files:
            built = tmp_path / "bcsr" / str(file.relative_to(root)).removeprefix("bcsr/")
            assert built.read_bytes() == file.read_bytes()


def test_a_shipped_config_has_a_name(root):
    from bcsr.config import default_config, merge_config
    from bcsr.errors import InputError

    by_name = merge_config(default_config(), "bcsr://configs/fast/restorer.yaml")
    assert by_name == merge_config(default_config(), root / "configs/fast/restorer.yaml")
    with pytest.raises(InputError, match=r"bcsr://configs/none\.yaml"):
        merge_config(default_config(), "bcsr://configs/none.yaml")


def test_what_is_shipped_stays_under_40_mb(root):
    assert sum(file.stat().st_size for file in (root / "bcsr/weights").iterdir()) <= 40e6


def test_onnx_runtime_may_be_imported_before_torch():
    assert run(sys.executable, "-c", "import onnxruntime, torch; print(torch.ones(2).sum())")


def test_the_command_says_what_to_do_about_another_torch(tmp_path):
    code = (
        "import torch; torch.__version__ = type(torch.__version__)('9.9.0'); import bcsr.__main__"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "train", "--characters", "ő"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert done.returncode == 2
    assert "this is torch 9.9.0. Compile it" in done.stderr and "Traceback" not in done.stderr


@pytest.fixture(scope="module")
def plain():
    """The environment that BCSR_PLAIN_ENV names, which `pip install .` alone has filled."""
    if "BCSR_PLAIN_ENV" not in os.environ:
        pytest.skip("BCSR_PLAIN_ENV is not set")
    return Path(os.environ["BCSR_PLAIN_ENV"])


@pytest.fixture
def plainly(plain, root, tmp_path):
    """Runs the plain install's command, away from the checkout."""
    shutil.copy(root / "demo/harbour.jpg", tmp_path)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return lambda *args: subprocess.run(
        [plain / "bin/bcsr", *args], capture_output=True, text=True, cwd=tmp_path, env=env
    )


def test_a_plain_install_is_small_and_has_no_torch(plain):
    assert int(run("du", "-sm", plain).split()[0]) <= 450
    assert not [*plain.glob("lib/*/site-packages/torch"), *plain.rglob("bcsr/_C*")]


@pytest.mark.parametrize("kind", ["txt", "csv", "hocr", "pdf"])
def test_a_plain_install_takes_every_option(plainly, tmp_path, kind):
    (tmp_path / "values.txt").write_text("HARBOUR\nMARKET\n")
    done = plainly(
        *f"restore harbour.jpg -o out --scale 3 --report --json --format {kind}".split(),
        *("--draw", "drawn"),
        *[
            "--labelme",
            "labels",
            "--journal",
            "journal",
            "--min-confidence",
            "0.1",
            "--language",
            "en",
            "de",
        ],
        *[
            "--pattern",
            "[A-Z]+",
            "--lexicon",
            "values.txt",
            "--region",
            "0,0,240,240",
            "--alternatives",
            "2",
        ],
        *["--device", "cpu", "--model", "bcsr://reader"],
    )
    assert done.returncode == 0, done.stderr
    assert [word["text"] for word in json.loads(done.stdout)["words"]] == ["HARBOUR", "MARKET"]
    assert (tmp_path / f"out/harbour.{kind}").stat().st_size
    if kind == "pdf":
        again = plainly("read", "out/harbour.pdf", "--format", "pdf", "-o", "again")
        assert again.returncode == 0 and "HARBOUR" in again.stdout


@pytest.mark.parametrize(
    "command",
    [
        "train --characters ő",
        "synth -o out",
        "export -o out",
        "upgrade harbour.jpg -o new",
        "read harbour.jpg --device cuda",
    ],
)
def test_a_plain_install_says_how_to_get_the_rest(plainly, command):
    done = plainly(*command.split())
    assert done.returncode == 2 and "tools/run" in done.stderr and "Traceback" not in done.stderr


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """The programs of an environment with torch, detectron2 and a compiler."""
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    prefix = tmp_path_factory.mktemp("bare") / "env"
    run("micromamba", "create", "-yp", prefix, "--override-channels", "-c", "conda-forge", *BARE)
    return prefix / "bin"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_restores_away_from_the_checkout(root, bare, tmp_path, source):
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "DETECTRON2_DATASETS")}
    env |= {"PATH": f"{bare}{os.pathsep}{env['PATH']}", "PYTHONNOUSERSITE": "1"}
    away = {"cwd": tmp_path, "env": env}
    run(bare / "python", "-m", "venv", "--system-site-packages", "venv", **away)
    programs = tmp_path / "venv/bin"
    pip = programs / "python", "-m", "pip"

    # Both take the last commit.
    package = f"git+{root.as_uri()}"
    if source == "wheel":
        run("git", "clone", root, "clone", **away)
        run(*pip, "wheel", "--no-build-isolation", "--no-deps", "./clone", **away)
        shutil.rmtree(tmp_path / "clone")
        (package,) = tmp_path.glob("bcsr-*.whl")
        package = package.as_uri()
    run(*pip, "install", "--no-build-isolation", f"bcsr[train] @ {package}", **away)

    shutil.copy(root / "demo/harbour.jpg", tmp_path)
    output = run(programs / "bcsr", "restore", "harbour.jpg", "-oout", "--json", "--report", **away)
    result = json.loads(output)
    assert "harbour" in [word["text"].lower() for word in result["words"]]
    with Image.open(tmp_path / result["restored"]) as restored:
        assert restored.size == (2 * result["width"], 2 * result["height"])
    assert (tmp_path / "out/report.html").exists()
    location, *settings = run(programs / "python", "-c", USE_A_CONFIG, **away).rsplit(maxsplit=2)
    assert location.startswith(str(tmp_path / "venv")) and settings == ["TextUNet", "RGB"]
