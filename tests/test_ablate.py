import runpy
import sys
from itertools import groupby
from random import Random

import numpy as np
import pytest
import torch
from detectron2.data import DatasetCatalog
from detectron2.modeling import build_model
from scipy.stats import ttest_rel

from bcsr.data.geometry import Crop
from bcsr.data.synth import Synthesiser, synthetic_records
from bcsr.data.writers import write_images
from bcsr.engine import Trainer
from bcsr.engine.comparison import Comparison
from bcsr.engine.tasks import build_mapper
from bcsr.modeling.prior_study import Teller
from bcsr.modeling.weights import read_model

pytestmark = pytest.mark.usefixtures("no_graphs")


@pytest.fixture(scope="module")
def ablate(root):
    return runpy.run_path(str(root / "tools/ablate.py"))


@pytest.mark.parametrize("study", ["hrnet", "priors", "heads"])
def test_each_study_trains_and_prints_its_tables(
    ablate, overrides, study, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(DatasetCatalog, "data", dict(DatasetCatalog.data))
    labels = write_images(synthetic_records(Synthesiser(), 3, seed=0), tmp_path / "words")
    more = {"DATASETS.TEST": (str(labels),), "MODEL.PRIOR.WEIGHTS": "bcsr://reader"}
    for step, keys in ("train", more | {"DATASETS.TEST": ()}), ("test", more):
        monkeypatch.setattr(sys, "argv", ["ablate.py", step, study, *overrides(keys)])
        capsys.readouterr()
        ablate["main"]()
    header, _, row = capsys.readouterr().out.splitlines()[:3]
    figures = dict(zip(*(line.replace(" ", "").split("|") for line in (header, row)), strict=True))
    assert figures["Images"] == "3"
    assert all(0 <= float(figures[name]) <= 100 for name in ablate["STUDIES"][study].variants)


def test_the_interval_is_near_that_of_a_paired_t_test(ablate):
    rng = np.random.default_rng(0)
    first = 20 * rng.normal(size=400)
    second = first + rng.normal(1, 5, 400)
    sets = ([np.column_stack([x, np.ones(400)])] for x in (second, first))
    gain, low, _, high = ablate["gain"](*sets).replace("(", "").rstrip(")").split()
    expected = (second - first).mean(), *ttest_rel(second, first).confidence_interval()
    np.testing.assert_allclose([float(gain), float(low), float(high)], expected, atol=0.05)


def test_a_variant_learns_as_it_would_alone(config):
    cfg = config("ablation/hrnet.yaml")
    other = config("ablation/hrnet.yaml", {"MODEL.RECOGNIZER.SAM": False})
    torch.manual_seed(0)
    (alone := Trainer(cfg)).train()
    torch.manual_seed(0)
    models = {"first": build_model(cfg), "other": build_model(other)}
    batches = Trainer.build_train_loader(cfg, cfg.SEED)
    Comparison(cfg, dict(reversed(models.items())), batches, lambda x: x, lambda *_: None).train()
    expected = alone.bare_model.state_dict()
    torch.testing.assert_close(models["first"].state_dict(), expected, atol=1e-5, rtol=1e-3)


def test_the_true_prior_spells_the_label_whatever_is_seen(config, sign):
    cfg = config("ablation/priors.yaml", {"MODEL.PRIOR.WEIGHTS": "bcsr://reader"})
    mapper = build_mapper(cfg)
    pixels = np.asarray(sign("Harbour"))
    priors = Teller(cfg)(mapper.batch([Crop(pixels, "Harbors", sharp=pixels)], Random(0))).priors
    characters = [*cfg.MODEL.PRIOR.CHARACTERS, ""]
    texts = {
        source: "".join(characters[index] for index, _ in groupby(prior[0].argmax(1).tolist()))
        for source, (prior, _) in priors.items()
    }
    assert texts == {"curves": "Harbour", "boxes": "Harbour", "truth": "Harbors"}


def test_the_dense_head_starts_on_the_shipped_backbone(config):
    cfg = config("ablation/heads.yaml", {"MODEL.BACKBONE.WEIGHTS": "bcsr://spotter"})
    shipped = read_model("bcsr://spotter")[1]
    for name, tensor in build_model(cfg).backbone.state_dict().items():
        assert tensor.equal(shipped[f"backbone.{name}"].to(tensor))
