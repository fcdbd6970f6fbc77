"""Files and configs of format version 1, which version1/make.py had the released code write."""

import json
import runpy
import shutil
import tarfile
from pathlib import Path

import pytest
import safetensors.numpy
import torch
from detectron2.modeling import build_model

import bcsr
from bcsr.cli import main
from bcsr.config import default_config, merge_config
from bcsr.engine import Checkpointer, argument_parser, train_or_evaluate
from bcsr.errors import InputError
from bcsr.modeling import load_model, save_model, weights
from bcsr.modeling.growth import grow_alphabet
from bcsr.networks import model_file
from bcsr.networks.model_file import ModelFile
from bcsr.structures import Alphabet
from bcsr.text.charset import LATIN, PRINTABLE_ASCII

FOLDER = Path(__file__).with_name("version1")
FINAL = "model_final.safetensors"
probe = runpy.run_path(str(FOLDER / "make.py"))["probe"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    with tarfile.open(FOLDER / "runs.tar.xz") as tar:
        tar.extractall(folder := tmp_path_factory.mktemp("version1"), filter="data")
    return folder


@pytest.fixture
def latin_reader(runs, tmp_path, monkeypatch, no_graphs):
    """bcsr://reader is the tiny reader that the runs started from, with many more letters."""
    cfg, tensors = weights.read_model(runs / "reader" / FINAL)
    cfg.MODEL.ALPHABET, cfg.MODEL.DEVICE = LATIN, "cpu"
    model = build_model(cfg)
    model.load_state_dict(grow_alphabet(tensors, model.state_dict(), Alphabet(), Alphabet(LATIN)))
    (tmp_path / "shipped").mkdir()
    save_model(path := tmp_path / "shipped/reader.safetensors", model, cfg)
    for module in model_file, weights:
        monkeypatch.setattr(module, "resolve", lambda x: path if x == "bcsr://reader" else Path(x))


@pytest.mark.parametrize("name", ["reader", "spotter", "restorer", "tpg", "bcsr", "hrnet", "crnn"])
def test_a_model_file_computes_what_it_did(runs, name):
    assert ModelFile.read(runs / name / FINAL).version == 1
    found = probe(load_model(runs / name / FINAL))
    torch.testing.assert_close(found, torch.load(runs / name / "probe.pth"), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["reader", "spotter", "restorer", "bcsr"])
def test_a_run_resumes_from_its_dumped_config(runs, latin_reader, tmp_path, name):
    folder = shutil.copytree(runs / name, tmp_path / "run")
    before = torch.load(folder / "checkpoint.pth")
    arguments = ["--config-file", str(folder / "config.yaml"), "--resume"]
    arguments += ["OUTPUT_DIR", str(folder), "SOLVER.BASE_LR", "1e-7", "SOLVER.MAX_ITER"]
    for steps in 2, 3:  # The second time, the config is the one that today's code dumped.
        train_or_evaluate(default_config(), argument_parser().parse_args([*arguments, str(steps)]))

    after = torch.load(folder / "checkpoint.pth")
    assert (before["format_version"], after["trainer"]["iteration"]) == (1, 2)
    moments = (state["trainer"]["optimizer"]["state"].keys() for state in (before, after))
    assert next(moments) == next(moments)
    assert ModelFile.read(folder / FINAL).alphabet == PRINTABLE_ASCII
    for key, parameter in load_model(folder / FINAL).named_parameters():
        if not key.startswith("teacher"):
            torch.testing.assert_close(parameter, before["model"][key], atol=2e-3, rtol=1e-3)


def test_a_shipped_reader_with_more_letters_still_starts_an_old_config(runs, latin_reader):
    cfg = merge_config(default_config(), runs / "restorer/config.yaml")
    assert cfg.MODEL.PRIOR.WEIGHTS == "bcsr://reader" and cfg.MODEL.ALPHABET == PRINTABLE_ASCII
    found, wanted = build_model(cfg).prior_generator.reader, load_model(runs / "reader" / FINAL)
    torch.testing.assert_close(found.state_dict(), wanted.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("name", ["reader", "spotter", "restorer"])
def test_an_upgraded_file_works_without_torch(runs, sign, tmp_path, without_torch, name):
    old, new, image = runs / name / FINAL, tmp_path / "new.safetensors", tmp_path / "sign.png"
    sign("Harbour").save(image)
    crops = name != "spotter"
    arguments = ["read", image, "--json", *["--crops"] * crops]
    if name == "restorer":
        arguments = ["restore", *arguments[1:], "-o", tmp_path / "out"]
    refused = without_torch(*arguments, "--model", old)
    assert refused.returncode == 2 and f"`bcsr upgrade {old} -o" in refused.stderr

    assert main(["upgrade", str(old), "-o", str(new)]) == 0
    done = without_torch(*arguments, "--model", new)
    assert done.returncode == 0, done.stderr
    (wanted,) = bcsr.load(old, device="cpu").read(image, crops)
    assert [word["text"] for word in json.loads(done.stdout)["words"]] == [
        word.text for word in wanted.words
    ]
    before, after = ModelFile.read(old), ModelFile.read(new)
    assert (after.version, after.borrows) == (2, "")
    torch.testing.assert_close(after.tensors, before.tensors, atol=0, rtol=0)


def test_upgrading_replaces_no_file_and_leaves_the_papers_kinds(runs, tmp_path, capsys):
    (mine := tmp_path / "mine").write_text("mine")
    assert main(["upgrade", str(runs / "reader" / FINAL), "-o", str(mine)]) == 2
    assert main(["upgrade", str(runs / "hrnet" / FINAL), "-o", str(tmp_path / "new")]) == 2
    assert "needs no upgrade" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"


def test_a_dictionary_that_is_not_shipped_is_left_out(runs, tmp_path):
    file = ModelFile.read(runs / "reader" / FINAL)
    file.config["RECOGNITION_HEAD"]["DICTIONARY"] = "ru"
    config = json.dumps({"MODEL": file.config})
    metadata = {"format_version": "1", "alphabet": file.alphabet, "config": config}
    safetensors.numpy.save_file(file.tensors, path := tmp_path / "russian.safetensors", metadata)
    assert load_model(path).dictionary == ""


@pytest.mark.parametrize("name", ["tpg", "bcsr", "hrnet", "crnn"])
def test_an_old_yaml_builds_its_model_or_names_the_new_key(runs, name):
    cfg = merge_config(default_config(), runs / name / "config.yaml")
    Checkpointer(model := build_model(cfg), cfg).load(str(runs / name / FINAL))
    assert name != "tpg" or model.proposal_head.min_score == 0.25

    (cfg := default_config()).merge_from_file(str(runs / name / "config.yaml"))
    with pytest.raises(InputError, match=r"takes MODEL\.RECOGNITION_HEAD\.(CONV_CHANNELS|HIDDEN)"):
        build_model(cfg)


@pytest.mark.parametrize(
    ("base", "key", "value", "new"),
    [
        ("ablation/hrnet.yaml", "RECOGNITION_HEAD.CHANNELS", [8], "RECOGNITION_HEAD.HIDDEN"),
        ("paper/crnn.yaml", "RECOGNITION_HEAD.CHANNELS", [8], "RECOGNITION_HEAD.CONV_CHANNELS"),
        ("paper/bcsr-ablations/tsrn.yaml", "SR.CHANNELS", [32], "SR.WIDTH"),
    ],
)
def test_an_old_key_on_top_of_a_new_config_is_never_passed_over(
    root, tmp_path, base, key, value, new
):
    start, (group, name) = ["MODEL.DEVICE", "cpu", "MODEL.PRIOR.WEIGHTS", ""], new.split(".")
    cfg = merge_config(default_config(), root / "configs" / base, [f"MODEL.{key}", str(value)])
    assert cfg.MODEL[group][name] in (value, *value)

    child = {"_BASE_": str(root / "configs" / base), "MODEL": {group: {"CHANNELS": value}}}
    (tmp_path / "child.yaml").write_text(json.dumps(child))
    with pytest.raises(InputError, match=f"takes MODEL.{new}"):
        build_model(merge_config(default_config(), tmp_path / "child.yaml", start))
