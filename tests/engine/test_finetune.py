from itertools import product
from pathlib import Path
from random import Random

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import bcsr
from bcsr.cli import main
from bcsr.engine import finetune
from bcsr.engine.verdict import Comparison, Scores, helped
from bcsr.modeling.weights import read_model
from bcsr.networks.model_file import ModelFile

OUTPUT = Path("model.safetensors")
FONT = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command, in which training takes so many small steps, however long they last."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bcsr.engine.curriculum._SYNTHETIC_SAMPLES", 8)
    merge = finetune.merge_config

    def command(line, code=0, steps=1):
        options = ["SOLVER.MAX_ITER", steps, "SOLVER.IMS_PER_BATCH", 8, "SOLVER.WARMUP_ITERS", 1]
        options += ["DATALOADER.SORTED_BATCHES", 2, "SOLVER.CHECKPOINT_PERIOD", max(steps - 1, 1)]
        monkeypatch.setattr(finetune, "merge_config", lambda *a: merge(*a, [*map(str, options)]))
        assert main(line.split()) == code
        return capsys.readouterr()

    return command


def crop(text):
    font = ImageFont.truetype(FONT, 28)
    image = Image.new("RGB", (round(font.getlength(text)) + 12, 40), "white")
    ImageDraw.Draw(image).text((6, 3), text, "black", font)
    return image


def write_labels(texts):
    for index, text in enumerate(texts):
        crop(text).save(f"{index}.png")
    rows = (f"{index}.png\t{text}\n" for index, text in enumerate(texts))
    Path("labels.tsv").write_text("".join(rows), encoding="utf-8")


def same_weights(first, second):
    first, second = read_model(first)[1], read_model(second)[1]
    return first.keys() == second.keys() and all(first[x].equal(second[x]) for x in first)


def test_training_teaches_a_new_letter_and_calibrates(run, monkeypatch):
    monkeypatch.setattr("bcsr.evaluation.calibration._ENOUGH", 10)
    rng = Random(0)
    syllables = rng.sample([*product("bcdghklmnpstv", "oơơ", "imnpt")], 100)
    texts = list(dict.fromkeys(map("".join, syllables)))
    write_labels(texts[:60])
    table = run("train labels.tsv", steps=30).out
    assert "kept" not in table and "too small" not in table

    file, shipped = ModelFile.read(OUTPUT), ModelFile.read("bcsr://reader")
    assert file.alphabet == shipped.alphabet + "ơ" and file.graphs.keys() == {"locate", "recognise"}
    calibration = file.networks["recognise"]["settings"]["calibration"]
    assert calibration == file.config["CONFIDENCE"]["READING"]
    assert calibration != shipped.config.get("CONFIDENCE", {}).get("READING", [])
    unseen = texts[60:]
    before, after = (
        np.equal([result.text for result in model.read(map(crop, unseen), crops=True)], unseen)
        for model in (bcsr.load(), bcsr.load(OUTPUT))
    )
    assert before.mean() < 0.7 and after.mean() > 0.85


def test_a_tie_keeps_the_start_and_a_small_sample_is_named(run):
    write_labels(["Harbour", "EXIT", "coffee", "Station", "Market", "OPEN"])
    table = run("train labels.tsv").out
    assert "too small to tell" in table and "starting weights were kept" in table
    assert same_weights(OUTPUT, "bcsr://reader")
    assert sorted(Path().glob("model*")) == [OUTPUT]
    assert "already exists" in run("train labels.tsv", code=2).err


def test_signs_and_case_count(run):
    write_labels([f"{number}.90" for number in range(3, 9)])
    Path("labels.tsv").write_text(Path("labels.tsv").read_text().replace(".90", "90"))
    rows = [line.split() for line in run("train labels.tsv").out.splitlines()]
    assert [row[3:5] for row in rows[1:3]] == [["exact", "0.00"], ["CER", "33.33"]]


@pytest.mark.parametrize(
    ("data", "kind"), [("words/labels_images", "restorer"), ("scenes --task spot", "spotter")]
)
def test_the_other_tasks_save_models_with_graphs(run, sign, data, kind):
    run("synth -o words -n 6" if kind == "restorer" else "synth -o scenes -n 3 --scenes")
    assert "your data" in run(f"train {data} --keep-trained").out
    assert ModelFile.read(OUTPUT).graphs and not same_weights(OUTPUT, f"bcsr://{kind}")
    photo = sign({"Harbour": (60, 50)}, (320, 240))
    assert bcsr.load(OUTPUT).restore(photo)[0].text == "Harbour"


def test_words_alone_add_letters_to_a_version_1_file(run):
    old = ModelFile.read("bcsr://reader")
    old.config.pop("CONFIDENCE", None)
    ModelFile(old.alphabet, old.config, old.tensors, version=1).write("old")
    Path("words.txt").write_text("γη\nφως\n", encoding="utf-8")
    table = run("train --model old --words words.txt --characters ₫ --keep-trained").out
    file = ModelFile.read(OUTPUT)
    assert "your words" in table and file.version > 1 and file.graphs
    assert file.alphabet == old.alphabet + "γηςφω₫"


@pytest.mark.parametrize(("without", "dropped"), [(0, True), (1, False)])
def test_a_dictionary_that_hurts_is_dropped(run, monkeypatch, without, dropped):
    def measure(cfg, model, records, dictionary=True):
        errors = 1 if dictionary else without
        return Scores({"CER": errors}, np.full(len(records), -errors))

    saved = []
    monkeypatch.setattr(finetune, "measure", measure)
    monkeypatch.setattr(finetune._FineTuner, "train", lambda _: None)
    monkeypatch.setattr(finetune, "_calibrate", lambda *_: None)
    monkeypatch.setattr(finetune, "save_model", lambda path, *a: (path.touch(), saved.extend(a)))
    write_labels("abcdef")
    run("train labels.tsv --keep-trained")
    model, cfg = saved
    assert (not model.dictionary) == (not cfg.MODEL.RECOGNITION_HEAD.DICTIONARY) == dropped


def test_a_file_that_appears_at_the_output_is_kept_and_so_is_the_model(run, monkeypatch):
    monkeypatch.setattr(finetune._FineTuner, "train", lambda _: OUTPUT.write_text("mine"))
    write_labels("abcdef")
    assert "Saved model-2.safetensors" in run("train labels.tsv", code=1).out
    assert OUTPUT.read_text() == "mine" and read_model("model-2.safetensors")


def test_an_interrupted_run_resumes_where_it_stopped(run, monkeypatch):
    steps, run_step = [], finetune._FineTuner.run_step

    def interrupted_once(trainer):
        steps.append(trainer.iter)
        if len(steps) == 2:
            raise KeyboardInterrupt
        run_step(trainer)

    monkeypatch.setattr(finetune._FineTuner, "run_step", interrupted_once)
    monkeypatch.setattr("bcsr.engine.hooks.save_model", lambda *_: None)
    write_labels(["Harbour", "EXIT", "coffee", "Station", "Market", "OPEN"])
    run("train labels.tsv", code=130, steps=2)
    assert "--resume" in run("train labels.tsv", code=2).err
    run("train labels.tsv --resume", steps=2)
    assert steps == [0, 1, 1] and sorted(Path().glob("model*")) == [OUTPUT]


def compared(before, after):
    """From each sample's character errors."""
    pairs = (np.array(before), np.array(after))
    return Comparison(*(Scores({"exact": np.mean(x == 0), "CER": x.mean()}, -x) for x in pairs))


@pytest.mark.parametrize(
    ("before", "after", "better", "clear"),
    [
        ([0, 1], [0, 1], False, False),
        ([0] * 100, [0] * 100, False, True),
        ([5], [0], False, False),
        ([1] + [0] * 99, [0] * 100, False, False),
        ([3, 3], [1, 1], True, False),
        ([3] * 6, [1] * 6, True, True),
        ([1, 1, 1, 0], [0, 0, 0, 9], False, False),
        ([0] * 6, [1] * 6, False, True),
    ],
)
def test_what_counts_as_better_and_as_clear(before, after, better, clear):
    comparison = compared(before, after)
    assert (comparison.better, comparison.clear) == (better, clear)


def test_a_gain_on_one_set_does_not_excuse_clear_harm_on_another():
    gain = compared([1] * 500, [0] * 500)
    assert helped(gain, compared([0], [0])) and not helped(gain, compared([0] * 8, [1] * 8))
