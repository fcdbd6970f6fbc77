"""The command with the shipped models."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

from bcsr.cli import main
from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.inference import Result, Word
from bcsr.runs.report import open_report


@pytest.fixture
def run(capsys):
    def command(line, code=0):
        assert main(line.split()) == code
        return capsys.readouterr()

    return command


def lines(captured):
    return [json.loads(line) for line in captured.out.splitlines()]


def test_the_program_keeps_its_output_and_exit_code(root, tmp_path):
    command = [sys.executable, "-m", "bcsr", "read", "--crops", "demo/word.png", "absent.png"]
    done = subprocess.run([*command, "--journal", tmp_path], cwd=root, capture_output=True)
    assert done.returncode == 1
    assert done.stdout.startswith(b"demo/word.png\t") and b"absent.png" in done.stderr


def test_json_has_a_line_for_each_image_and_bad_ones_are_skipped(run, sign):
    exif = Image.Exif()
    exif[0x0112] = 6
    Path("in/sub").mkdir(parents=True)
    (image := sign("Harbour")).rotate(90, expand=True).save("in/sub/a.JPG", exif=exif)
    Path("in/broken.png").write_bytes(b"")
    captured = run("restore in absent.png -o out --crops --json", code=1)
    (line,) = lines(captured)
    assert list(line) == ["path", "page", "width", "height", "words", "lines", "restored"]
    assert (line["width"], line["height"], line["restored"]) == (*image.size, "out/sub/a.png")
    (word,) = line["words"]
    assert word["text"] == "Harbour" and 0.5 < word["confidence"] <= 1
    assert np.shape(word["bezier"]) == (8, 2) and np.ptp(word["polygon"], axis=0)[0] > 100
    assert Image.open(line["restored"]).size == (2 * image.width, 2 * image.height)
    assert "in/broken.png: not an image" in captured.err and "absent.png: No such" in captured.err


def test_restoring_says_when_it_found_no_text(run, sign):
    sign("Harbour").save("sign.png")
    Image.new("RGB", (300, 300), "grey").save("wall.png")
    assert (
        run("restore sign.png wall.png -o out").err == "bcsr: wall.png: found no text to restore\n"
    )
    assert not run("read wall.png").err


@pytest.mark.parametrize(
    "line", ["read a.png --model absent.safetensors", "read a.png --device nonsense", "train"]
)
def test_wrong_usage_is_one_line_and_exit_code_2(run, line):
    assert run(line, code=2).err.count("\n") == 1


def test_results_go_round_through_labelme_and_corrections_are_kept(run, sign):
    Path("photos/day").mkdir(parents=True)
    sign({"Harbour": (60, 50), "OPEN": (70, 150)}, (640, 360)).save("photos/day/a.png")
    run("read photos --labelme labels --draw pictures")
    assert Path("pictures/day/a-words.png").exists()
    (summary,) = lines(run("data check labels --json --draw checked"))
    assert (summary["format"], summary["instances"], summary["problems"]) == ("labelme", 2, [])
    assert sorted(path.name for path in Path("checked").iterdir()) == [
        "a-curves.png",
        "a-words.png",
    ]
    run("read photos --labelme labels")
    labels = Path("labels/day/a.json")
    labels.write_text(corrected := labels.read_text().replace("OPEN", "Open"))
    assert "may hold corrections" in run("read photos --labelme labels", code=1).err
    assert labels.read_text() == corrected


def test_synth_convert_and_check(run):
    run("synth -o words -n 12")
    run("data convert words -o words.lmdb")
    for path, format in ("words", "coco"), ("words.lmdb", "lmdb"):
        (summary,) = lines(run(f"data check {path} --json"))
        assert (summary["format"], summary["images"], summary["instances"]) == (format, 12, 12)
    assert "already exists" in run("synth -o words -n 1", code=2).err


def test_the_broken_lmdb_gets_a_clear_error(run, datasets):
    if not (path := datasets / "formats/mmocr_rec/broken.lmdb").exists():
        pytest.skip("the datasets folder has no format samples")
    assert "sample 1: missing or unreadable image" in run(f"data check {path}", code=1).out


def test_the_report_works_in_a_browser_and_runs_no_text(tmp_path, sign):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    attack = "<script>document.title='ran'</script>"
    sign("word").save(path := tmp_path / "<script>document.title='ran'.png")
    size, page = Image.open(path).size, tmp_path / "report.html"
    words = [Word.along(attack, 0.3, UNIT_RECTANGLE * size, size)]
    with open_report(page) as add:
        add(Result(str(path), *size, words, np.asarray(Image.open(path))))

    probe = """<script>onload = () => {
      const $ = selector => document.querySelector(selector), slider = $("[type=range]");
      slider.value = 20;
      slider.dispatchEvent(new Event("input", {bubbles: true}));
      document.body.textContent = "[[" + encodeURIComponent(JSON.stringify([
        document.title, $("h2").textContent, $(".doubtful .text").textContent,
        [...document.images].filter(image => image.naturalWidth).length,
        getComputedStyle($(".pair img + img")).clipPath])) + "]]";
    }</script>"""
    page.write_text(page.read_text() + probe)
    flags = ["headless", "no-first-run", "dump-dom", "disable-gpu", "disable-quic", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [f"user-data-dir={tmp_path / 'profile'}"] + ["no-sandbox"] * (os.geteuid() == 0)
    dom = subprocess.run(
        [browser, *(f"--{flag}" for flag in flags), page.as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout
    seen = json.loads(unquote(dom.split("[[")[1].split("]]")[0]))
    assert seen == ["bcsr report", str(path), attack, 4, "inset(0px 80% 0px 0px)"]
