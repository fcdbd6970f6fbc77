"""Model files: what they hold, what is refused, and models that only torch runs."""

import copy
import logging
import math
import random
import warnings

import numpy as np
import pytest
import safetensors.torch
import torch
from detectron2.config import CfgNode
from detectron2.modeling import build_model

import bcsr
from bcsr.cli import main
from bcsr.config.migration import full_keys
from bcsr.config.model import add_model_keys
from bcsr.engine import Checkpointer, Trainer
from bcsr.errors import InputError, WeightsError
from bcsr.inference import Model
from bcsr.modeling import CTCHead, load_model, save_model
from bcsr.modeling.networks import parts_of
from bcsr.modeling.priors import SpotterPrior
from bcsr.modeling.weights import read_model
from bcsr.networks.checks import config_faults
from bcsr.networks.model_file import ModelFile, resolve

KINDS = "reader", "restorer", "spotter"
engines = pytest.mark.parametrize("onnx_runtime", [True, False], ids=["onnx", "torch"])


def put(tree, key, value):
    *groups, name = key.split(".")
    for group in groups:
        tree = tree.setdefault(group, {})
    tree[name] = value


@pytest.fixture
def refused(tmp_path):
    def check(file, reason):
        file.write(path := tmp_path / "bad.safetensors")
        for onnx_runtime in True, False:
            with pytest.raises(WeightsError, match=rf"bad\.safetensors .*{reason}"):
                Model([path], "cpu", onnx_runtime)

    return check


def test_the_shipped_weights_are_small_half_precision_and_hold_the_reader_once():
    assert sum(resolve(f"bcsr://{name}").stat().st_size for name in KINDS) < 25e6
    files = [ModelFile.read(f"bcsr://{name}") for name in KINDS]
    assert {t.dtype.name for file in files for t in file.tensors.values()} == {"float16", "int64"}
    assert not any("recognition_head" in name for file in files[1:] for name in file.tensors)
    reader, restorer, spotter = (read_model(f"bcsr://{name}")[1] for name in KINDS)
    for name, tensor in reader.items():
        assert torch.equal(restorer[f"prior_generator.reader.{name}"], tensor)
        assert name.startswith("proposal_head") or torch.equal(spotter[name], tensor)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("RECOGNITION_HEAD.CHANNELS", [10**9] * 4),
        ("RECOGNITION_HEAD.CHANNELS", "wide"),
        ("RECOGNITION_HEAD.CHANNELS", [48, 80, 160, 224.5]),
        ("RECOGNITION_HEAD.DEPTHS", [1, 1, 5000]),
        ("RECOGNITION_HEAD.DEPTHS", [1, 1, -1]),
        ("RECOGNITION_HEAD.RETRY_BELOW", math.nan),
        ("RECOGNITION_HEAD.NAME", None),
        ("RECOGNITION_HEAD", 7),
        ("POOLER.HEIGHT", 0),
        ("POOLER.BASE_WIDTH", 50_000),
        ("POOLER.SAMPLING_RATIO", 4096),
        ("SR.ALIGN_SIZE", [50_000, 50_000]),
        ("CONFIDENCE.READING", [1.0]),
        ("PIXEL_STD", [0, 0, 0]),
        ("FPN.OUT_CHANNELS", 10**12),
    ],
)
def test_an_absurd_config_is_refused(refused, key, value):
    put((file := ModelFile.read("bcsr://reader")).config, key, value)
    refused(file, f"MODEL.{key} cannot be")


@pytest.mark.parametrize(
    ("kind", "network", "setting", "value"),
    [
        ("reader", "recognise", "height", 10**6),
        ("reader", "recognise", "height", 40),
        ("reader", "recognise", "width_per_aspect", "20"),
        ("reader", "recognise", "characters", "abc"),
        ("reader", "recognise", "calibration", [math.inf, 0]),
        ("reader", "recognise", "retry_below", None),
        ("spotter", "mark", "stride", 0),
        ("spotter", "mark", "multiple", 30),
        ("spotter", "mark", "maps", ["letters"]),
        ("spotter", "mark", "word_calibration", [1, 0]),
        ("restorer", "restore", "strength", 1),
        ("restorer", "restore", "scale", 1000),
        ("restorer", "restore", "characters", "abc"),
    ],
)
def test_an_absurd_setting_is_refused(refused, kind, network, setting, value):
    file = ModelFile.read(f"bcsr://{kind}")
    file.networks[network]["settings"][setting] = value
    refused(file, f"{network}.{setting}")


def test_a_missing_setting_or_tensor_is_refused(refused):
    whole = ModelFile.read("bcsr://reader")
    del (file := copy.deepcopy(whole)).networks["recognise"]["settings"]["base_width"]
    refused(file, "recognise.base_width is missing")
    del (file := copy.deepcopy(whole)).tensors["recognition_head.classifier.bias"]
    refused(file, "lacks the tensor recognition_head.classifier.bias")
    (file := whole).tensors["recognition_head.classifier.bias"] = np.zeros(3, np.float16)
    refused(file, "(cannot run|does not fit)")


@pytest.mark.parametrize(("value", "reason"), [(math.nan, "NaN"), (math.inf, "NaN"), (-1, "neg")])
def test_weights_that_give_no_numbers_are_refused(refused, value, reason):
    file = ModelFile.read("bcsr://reader")
    name = next(name for name in file.tensors if name.endswith("running_var"))
    file.tensors[name] = np.where(np.arange(len(file.tensors[name])), file.tensors[name], value)
    refused(file, f"{name} holds {reason}")


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        (
            "paper/crnn.yaml",
            {"RECOGNITION_HEAD.CHANNELS": [], "RECOGNITION_HEAD.CONV_CHANNELS": [8192] * 32},
        ),
        ("paper/hrnet.yaml", {"HRNET.UNITS": [64] * 3, "HRNET.BLOCKS": 64}),
        ("paper/tpg.yaml", {"RESNETS.RES2_OUT_CHANNELS": 500_000}),
    ],
)
def test_a_model_far_larger_than_its_file_is_not_built(saved, refused, name, changes):
    file = ModelFile.read(saved(name))
    for key, value in changes.items():
        put(file.config, key, value)
    refused(file, "far too few weights")


def test_every_key_that_a_file_holds_has_a_rule():
    add_model_keys(keys := CfgNode({"BACKBONE": {}}))
    assert not list(config_faults(keys))
    for key in full_keys(keys):
        if not key.endswith(("WEIGHTS", "FROZEN_FROM", "ALPHABET")):
            put(config := {}, key, [None])
            assert list(config_faults(config)), key


def test_a_model_whose_file_would_be_refused_is_not_trained(config):
    with pytest.raises(InputError, match=r"MODEL\.RECOGNITION_HEAD\.BEAMS cannot be 1000"):
        Trainer(config("paper/hrnet.yaml", {"MODEL.RECOGNITION_HEAD.BEAMS": 1000}))


def test_weights_that_do_not_fit_are_refused_with_the_reason(config, tmp_path, no_graphs):
    cfg, path = config("fast/reader.yaml"), tmp_path / "model.safetensors"
    model = build_model(cfg)
    with pytest.raises(WeightsError, match="does not fit"):
        Checkpointer(model, cfg).load("bcsr://reader")

    other = config("fast/reader.yaml")
    other.MODEL.ALPHABET = cfg.MODEL.ALPHABET[::-1]
    save_model(path, model, other)
    with pytest.raises(WeightsError, match=r"another MODEL\.ALPHABET"):
        Checkpointer(model, cfg).load(str(path))

    for metadata, reason in (
        ({"format_version": "3"}, "format version 3"),
        (None, "not a bcsr model"),
    ):
        safetensors.torch.save_file({}, path, metadata)
        with pytest.raises(WeightsError, match=reason):
            load_model(path)


@pytest.mark.parametrize("name", ["model.pth", "model.pkl"])
def test_weights_run_no_code(config, tmp_path, name):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"model": Payload()}, tmp_path / name)
    cfg = config("fast/reader.yaml")
    with pytest.raises(WeightsError, match=name):
        Checkpointer(build_model(cfg), cfg).load(str(tmp_path / name))
    assert not (tmp_path / "ran").exists()


@engines
def test_loading_and_running_change_no_global_state(saved, sign, onnx_runtime):
    def state():
        return (
            torch.get_rng_state().tolist(),
            np.random.get_state()[1].tolist(),
            random.getstate(),
            (torch.is_grad_enabled(), torch.get_num_threads(), torch.get_default_device()),
            (list(warnings.filters), logging.root.level, list(logging.root.handlers)),
        )

    paths = [] if onnx_runtime else [saved("paper/tpg.yaml")]
    load_model("bcsr://spotter")  # Its imports are not in question.
    before = state()
    Model(paths, "cpu", onnx_runtime, threads=2).restore(sign("Harbour"))
    assert state() == before


@pytest.mark.parametrize(
    ("name", "pages"),
    [
        ("paper/hrnet.yaml", False),
        ("paper/crnn.yaml", False),
        ("paper/tpg.yaml", True),
        ("paper/bcsr.yaml", True),
        ("paper/bcsr-ablations/crnn-prior.yaml", False),
        ("paper/bcsr-ablations/curve-prior.yaml", True),
    ],
)
def test_a_papers_model_reads_as_its_own_forward_does(saved, sign, tmp_path, capsys, name, pages):
    # An untrained head's curves point any way, and the pipeline would turn the crop to restore it.
    path = saved(name, {"MODEL.PROPOSAL_HEAD.MIN_WORD_SCORE": float("bcsr" in name)})
    crop = sign("Harbour").resize((64, 16)).point(lambda value: 60 + value // 2)
    own = load_model(path).requires_grad_(False)
    (output,) = own([{"image": torch.tensor(np.array(crop)).permute(2, 0, 1)}])
    alphabet = (own.prior_generator.reader if "restored" in output else own).alphabet
    texts = [alphabet.decode(row).strip() for row in output["instances"].pred_texts.tolist()]
    (result,) = bcsr.load(path, device="cpu").restore(crop, crops=True)
    assert result.text in (texts or [""]) and result.image.shape == (32, 128, 3)
    if "restored" in output:
        np.testing.assert_allclose(
            result.image.astype(int), output["restored"].permute(1, 2, 0), atol=2
        )

    crop.save(image := tmp_path / "crop.png")
    assert main(["read", str(image), "--crops", "--model", path]) == 0
    assert capsys.readouterr().out.rstrip("\n") == f"{image}\t{result.text}"
    status = main(["restore", str(image), "-o", str(tmp_path / "out"), "--model", path])
    assert status == 0 if pages else "reads only crops" in capsys.readouterr().err


def test_the_bicubic_baseline_restores_nothing(saved, sign):
    model, crop = bcsr.load(saved("paper/bcsr-ablations/bicubic.yaml"), device="cpu"), sign("Road")
    for crops in True, False:
        (result,) = model.restore(crop, crops, scale=1)
        assert result.text == "Road" and np.array_equal(result.image, crop)


def test_a_model_that_does_a_step_its_own_way_is_not_divided(config):
    def restorer(more=None):
        return build_model(config("fast/restorer.yaml", more))

    assert parts_of(restorer()).keys() == {"locate", "recognise", "restore"}
    assert parts_of(restorer({"MODEL.POOLER.MODE": "max"})) is None
    assert parts_of(restorer({"MODEL.POOLER.ALIGNED": False})) is None
    for base, method in (SpotterPrior, "forward"), (CTCHead, "decode"):
        model = restorer()
        part = next(module for module in model.modules() if isinstance(module, base))
        part.__class__ = type("Own", (type(part),), {method: lambda *_: None})
        assert parts_of(model) is None
