"""Each architecture fits a small batch: narrow by default, and at full size with `-m slow`."""

from random import Random

import numpy as np
import pytest
import torch
from detectron2.modeling import build_model

from bcsr.curves.bernstein import outline
from bcsr.data.geometry import Crop
from bcsr.engine.tasks import build_mapper
from bcsr.evaluation.spotting import Spotted, score_photo

SIZES = [pytest.param(True, id="narrow"), pytest.param(False, id="full", marks=pytest.mark.slow)]


def fit(cfg, crops, steps, rate):
    """The fitted model, its batch, and its first and last losses."""
    mapper, model = build_mapper(cfg), build_model(cfg)
    batch = mapper.batch([mapper.augment(crop, Random(1)) for crop in crops], Random(0))
    optimizer = torch.optim.Adam(
        [p for p in model.parameters() if p.requires_grad], betas=(0.9, 0.95), fused=True
    )
    history = []
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 5, 1, 2 - 2 * step / steps)
        optimizer.zero_grad()
        losses = model(batch)
        sum(losses.values()).backward()
        optimizer.step()
        history.append({name: loss.item() for name, loss in losses.items()})
    print(history[0], history[-1], sep="\n")
    for module in model.modules():  # Running statistics lag behind so short a run.
        if isinstance(module, torch.nn.BatchNorm2d):
            module.running_mean = module.running_var = None
    return model.eval(), batch, history[0], history[-1]


def spotted(model, output):
    words = output["instances"]
    texts = map(model.alphabet.decode, words.pred_texts.tolist())
    return list(
        map(Spotted, words.pred_beziers.polygons().detach().numpy(), texts, words.scores.tolist())
    )


@pytest.mark.parametrize("narrow", SIZES)
def test_tpg(config, crops, narrow):
    cfg = config("paper/tpg.yaml", {"INPUT.AUGMENT": False}, narrow)
    model, batch, first, last = fit(cfg, crops[1:3], 150, 5e-3 if narrow else 1e-3)
    # Centreness is a cross-entropy against soft targets, so its least value is not zero.
    assert all(last[name] < 0.08 * first[name] for name in last if name != "loss_centreness")
    for crop, output in zip(crops[1:3], model(batch), strict=True):
        truth = [{"text": crop.text, "polygon": outline(crop.bezier)}]
        assert score_photo(truth, spotted(model, output))["detection_hits"] == 1


@pytest.mark.parametrize("narrow", SIZES)
def test_bcsr(config, sign, narrow):
    more = {"MODEL.SR.CHANNELS": [], "MODEL.SR.WIDTH": 16, "MODEL.PRIOR.CHANNELS": [8, 8, 8, 16]}
    cfg = config("paper/bcsr.yaml", more if narrow else {}, narrow)
    sharp = sign("EXIT")
    pair = Crop(np.asarray(sharp.reduce(3)), "EXIT", sharp=np.asarray(sharp))
    _, _, first, last = fit(cfg, [pair], 400, 4e-3 if narrow else 1e-3)
    assert last["loss_pixel"] < 0.02 < 0.1 * first["loss_pixel"]
    assert last["loss_tp_l1"] + last["loss_tp_kl"] < 0.002


@pytest.mark.parametrize("narrow", SIZES)
def test_hrnet(config, crops, narrow):
    cfg = config("paper/hrnet.yaml", narrow=narrow)
    model, batch, first, last = fit(cfg, crops[:3], 100, 1.5e-2 if narrow else 1e-3)
    assert last["loss_text"] < 0.03 and last["loss_sr"] < 0.5 * first["loss_sr"]
    assert [spotted(model, output)[0].text for output in model(batch)] == [
        c.text for c in crops[:3]
    ]


def test_the_reader_moves_the_curve_of_an_unlabelled_crop(config, crops):
    cfg = config("fast/reader.yaml")
    model, batch = build_model(cfg), build_mapper(cfg).batch(crops, Random(0))
    batch.has_curves[:] = False
    losses = model(batch)
    sum(losses.values()).backward()
    assert losses["loss_curve"] == 0 < model.proposal_head.offsets.weight.grad.abs().max()


def test_the_fast_reader(config, crops):
    # A training batch shares one width, and three words teach nothing about any other.
    one_width = {"MODEL.POOLER.BASE_WIDTH": 96, "MODEL.POOLER.WIDTH_PER_ASPECT": 0}
    cfg = config("fast/reader.yaml", {"INPUT.AUGMENT": False, **one_width})
    model, batch, first, last = fit(cfg, crops[:3], 120, 8e-3)
    assert last["loss_curve"] < 0.2 * first["loss_curve"]
    assert [spotted(model, output)[0].text for output in model(batch)] == [
        c.text for c in crops[:3]
    ]


def test_the_fast_restorer(config, sign):
    sharp = sign("EXIT")
    pair = Crop(np.asarray(sharp.reduce(3)), "EXIT", sharp=np.asarray(sharp))
    _, _, first, last = fit(config("fast/restorer.yaml"), [pair] * 2, 100, 1e-2)
    assert last["loss_pixel"] < 0.5 * first["loss_pixel"]


@pytest.mark.parametrize("name", ["fast/spotter.yaml", "ablation/heads.yaml"])
def test_both_heads_on_the_fast_backbone(config, crops, name):
    cfg = config(name, {"INPUT.AUGMENT": False, "INPUT.PHOTO_WINDOW": 0})
    cfg.MODEL.BACKBONE.FROZEN_STAGES = 0
    model, batch, _, _ = fit(cfg, crops[1:3], 50, 4e-3)
    for crop, output in zip(crops[1:3], model(batch), strict=True):
        truth = [{"text": crop.text, "polygon": outline(crop.bezier)}]
        assert score_photo(truth, spotted(model, output))["detection_hits"] == 1
