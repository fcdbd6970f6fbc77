from pathlib import Path

import pytest

import bcsr
from bcsr.cli import main
from bcsr.modeling.weights import read_model


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))

    def command(line, code=0):
        assert main(line.split()) == code
        return capsys.readouterr()

    return command


@pytest.mark.parametrize(
    ("task", "data"), [("read", "words"), ("restore", "words/labels_images"), ("spot", "scenes")]
)
def test_fine_tuning_saves_a_model_that_loads(run, sign, monkeypatch, task, data):
    monkeypatch.setattr("bcsr.engine.finetune._SYNTHETIC_SAMPLES", 8)
    Path("words.txt").write_text("Grüße\nStraße\n", encoding="utf-8")
    run("synth -o words -n 6 --words words.txt")
    run("synth -o scenes -n 4 --scenes")
    table = run(f"train {data} --minutes 0.005" + (" --task spot" if task == "spot" else "")).out
    assert "before" in table and "your data" in table
    assert sorted(Path().glob("model*")) == [Path("model.safetensors")]

    model = bcsr.load("model.safetensors")
    assert ("ß" in model.reader.alphabet.characters) == (task == "read")
    assert model.restore(sign({"Harbour": (60, 50)}, (320, 240)))[0].text == "Harbour"
    assert "already exists" in run(f"train {data}", code=2).err


def test_words_alone_add_letters(run, monkeypatch):
    monkeypatch.setattr("bcsr.engine.finetune._SYNTHETIC_SAMPLES", 8)
    Path("words.txt").write_text("Grüße\nStraße\n", encoding="utf-8")
    assert "your words" in run("train --words words.txt --characters é --minutes 0.005").out
    assert bcsr.load("model.safetensors").reader.alphabet.characters.endswith("~ßéü")


@pytest.mark.parametrize(("without", "language"), [(90, ""), (60, "en")])
def test_fine_tuning_drops_a_dictionary_that_hurts(run, monkeypatch, without, language):
    def evaluate(trainer):
        row = {"count": 8, "accuracy": 60 if trainer.bare_model.dictionary else without}
        return {name: {"recognition": row} for name in trainer.cfg.DATASETS.TEST}

    monkeypatch.setattr("bcsr.engine.finetune._SYNTHETIC_SAMPLES", 8)
    monkeypatch.setattr("bcsr.engine.Trainer.evaluate", evaluate)
    run("synth -o words -n 6")
    run("train words --minutes 0.005")
    assert language == read_model("model.safetensors")[0].MODEL.RECOGNITION_HEAD.DICTIONARY


def test_a_file_that_appears_at_the_output_is_kept_and_so_is_the_model(run, monkeypatch):
    monkeypatch.setattr("bcsr.engine.finetune._SYNTHETIC_SAMPLES", 8)
    output = Path("model.safetensors")
    monkeypatch.setattr("bcsr.engine.Trainer.train", lambda _: output.write_text("mine") and None)
    run("synth -o words -n 6")
    assert "Saved model-2.safetensors" in run("train words", code=1).out
    assert output.read_text() == "mine" and read_model("model-2.safetensors")
