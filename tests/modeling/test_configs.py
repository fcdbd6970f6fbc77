from pathlib import Path

import numpy as np
import pytest
import torch
from detectron2.config import get_cfg
from detectron2.engine import DefaultPredictor, DefaultTrainer
from detectron2.evaluation import inference_on_dataset
from detectron2.modeling import build_model
from skimage.metrics import peak_signal_noise_ratio

import bcsr
from bcsr.config import default_config, merge_config
from bcsr.data.synth import Synthesiser, synthetic_records
from bcsr.data.writers import write_images
from bcsr.engine import Trainer
from bcsr.engine.pipelined import as_users_get_it
from bcsr.errors import InputError
from bcsr.modeling import load_model
from bcsr.text.charset import LATIN

CONFIGS = Path(__file__).parents[2] / "configs"
TRAINABLE = sorted(
    str(path.relative_to(CONFIGS))
    for folder in ("fast", "paper")
    for path in (CONFIGS / folder).rglob("*.yaml")
    if path.stem not in ("base", "bicubic")
) + ["ablation/hrnet-branch.yaml", "ablation/hrnet-shipped.yaml"]

pytestmark = pytest.mark.usefixtures("no_graphs")


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    records = synthetic_records(Synthesiser(), 3, seed=0)
    return str(write_images(records, tmp_path_factory.mktemp("words")))


@pytest.mark.parametrize("name", TRAINABLE)
def test_every_config_trains_evaluates_and_reloads(config, labels, name):
    cfg = config(name, {"DATASETS.TEST": (labels,), "MODEL.PROPOSAL_HEAD.CONVS": 1})
    trainer = Trainer(cfg)
    results = trainer.train()
    assert all(figures["count"] == 3 for figures in results.values()) and results

    saved = load_model(Path(cfg.OUTPUT_DIR, "model_final.safetensors")).state_dict()
    for key, tensor in trainer.bare_model.state_dict().items():
        if not key.startswith("teacher"):
            torch.testing.assert_close(saved[key], tensor, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "fast/reader.yaml",
        "fast/restorer.yaml",
        "fast/spotter.yaml",
        "paper/tpg.yaml",
        "paper/hrnet.yaml",
    ],
)
def test_trains_in_bfloat16(config, name):
    trainer = Trainer(config(name, {"SOLVER.PRECISION": "bfloat16", "SOLVER.MAX_ITER": 1}))
    trainer.train()
    assert np.isfinite(trainer.storage.history("total_loss").latest())


def test_the_bicubic_baseline_equals_its_reference(config, labels):
    cfg = config("paper/bcsr-ablations/bicubic.yaml", {"DATASETS.TEST": (labels,)})
    figures = Trainer.test(cfg, build_model(cfg))["restoration"]
    assert figures["PSNR"] == pytest.approx(figures["PSNR_bicubic"], abs=0.05)


@pytest.mark.parametrize("subset", ["irregular", "low-quality"])
def test_a_subset_is_a_proper_part(config, tmp_path, subset):
    labels = str(write_images(synthetic_records(Synthesiser(), 40, seed=0), tmp_path / "words"))
    loader = Trainer.build_test_loader(config("paper/bcsr.yaml", {"TEST.SUBSET": subset}), labels)
    assert 0 < len(loader.dataset) < 40


@pytest.mark.parametrize(
    ("name", "published"), [("hrnet.yaml", 37.582), ("hrnet-ablations/1-baseline.yaml", 35.564)]
)
def test_hrnet_has_the_published_size_and_shapes(config, name, published):
    model = build_model(config(f"paper/{name}", narrow=False)).eval()
    assert sum(p.numel() for p in model.parameters()) / 1e6 == pytest.approx(published, rel=0.05)
    maps = model.encoder(torch.zeros(1, 3, 32, 100)).values()
    assert [x.shape[2:] for x in maps] == [(8, 25), (4, 13), (2, 7), (1, 4)]


@pytest.mark.parametrize(
    "name",
    [
        "fast/reader.yaml",
        "fast/spotter.yaml",
        "fast/restorer.yaml",
        "paper/tpg.yaml",
        "paper/bcsr.yaml",
        "paper/hrnet.yaml",
    ],
)
def test_works_with_detectron2s_own_tools(config, labels, name):
    class Stock(DefaultTrainer):
        build_train_loader = Trainer.build_train_loader

    cfg = config(name, {"SOLVER.BASE_LR": 1e-4})
    Stock(cfg).train()
    cfg.MODEL.WEIGHTS, cfg.DATASETS.TEST = f"{cfg.OUTPUT_DIR}/model_final.pth", ("svt_test",)
    predictor = DefaultPredictor(cfg)
    assert predictor(np.zeros((30, 90, 3), np.uint8))["instances"].image_size == (30, 90)
    loader, evaluator = Trainer.build_test_loader(cfg, labels), Trainer.build_evaluator(cfg, labels)
    results = inference_on_dataset(predictor.model, loader, evaluator)
    assert next(iter(results.values()))["count"] == 3


def test_the_sr_branch_is_scored_against_the_rectified_crop(config, labels):
    cfg = config("paper/hrnet.yaml", {"DATASETS.TEST": (labels,), "TEST.SR_BRANCH": True})
    model = build_model(cfg).eval().requires_grad_(False)
    (batch,) = Trainer.build_test_loader(cfg, labels)
    pairs = [(own["rectified"].numpy(), own["reconstructed"].numpy()) for own in model(batch)]
    assert {image.shape for pair in pairs for image in pair} == {(3, 32, 100)}
    wanted = np.mean([peak_signal_noise_ratio(*pair, data_range=1) for pair in pairs])
    assert Trainer.test(cfg, model)["sr_branch"] == pytest.approx({"PSNR": wanted, "count": 3})
    with pytest.raises(InputError, match="needs a model with"):
        build_model(config("paper/crnn.yaml", {"TEST.SR_BRANCH": True}))


def test_the_shipped_sr_branch_draws_its_crop(labels):
    cfg = merge_config(default_config(), CONFIGS / "test/hrnet.yaml", ["MODEL.DEVICE", "cpu"])
    model = load_model("bcsr://hrnet").requires_grad_(False)
    model.test_sr_branch = True
    (batch,) = Trainer.build_test_loader(cfg, labels)
    sharp, drawn = (
        torch.stack([own[key] for own in model(batch)]) for key in ("rectified", "reconstructed")
    )
    assert (drawn - sharp).square().mean() < 0.3 * sharp.var()


def test_a_reader_is_evaluated_by_what_its_users_get(config, sign, tmp_path):
    sign("Breakfast").rotate(180).save(tmp_path / "turned.png")
    (tmp_path / "labels.txt").write_text("turned.png\tBreakfast\n")
    cfg = config("fast/reader.yaml", {"DATASETS.TEST": (str(tmp_path / "labels.txt"),)})
    cfg.MODEL.ALPHABET = (model := load_model("bcsr://reader")).alphabet.characters
    assert Trainer.test(cfg, model.train())["recognition"]["accuracy"] == 100
    assert model.training


def test_a_spotter_is_evaluated_by_its_users_words_in_the_frame_of_its_labels(sign):
    model = bcsr.load(device="cpu", float32=True)
    shrunk, spotter = sign({"Harbour": (120, 80)}, (640, 256)), load_model("bcsr://spotter")
    image = torch.tensor(np.array(shrunk)).permute(2, 0, 1)
    (output,) = as_users_get_it(spotter)([{"image": image, "height": 512, "width": 1280}])
    found, (word,) = output["instances"], model.read(shrunk)[0].words
    assert spotter.alphabet.decode(found.pred_texts[0].tolist()) == word.text == "Harbour"
    np.testing.assert_allclose(found.pred_beziers.tensor, [2 * word.bezier], atol=0.1)
    assert found.scores.tolist() == pytest.approx([word.confidence], abs=0.01)


def test_the_fast_configs_hold_the_latin_alphabet(config):
    assert config("fast/base.yaml").MODEL.ALPHABET == LATIN


def test_adding_keys_changes_none_of_detectron2s():
    def leaves(node, prefix=""):
        for key, value in node.items():
            yield from (
                leaves(value, f"{prefix}{key}.")
                if isinstance(value, dict)
                else [(prefix + key, value)]
            )

    cfg = get_cfg()
    bcsr.add_bcsr_config(cfg)
    ours = dict(leaves(cfg))
    assert all(ours[key] == value for key, value in leaves(get_cfg()))
    assert "TASK" not in get_cfg()


def test_a_wrong_name_lists_the_right_ones(config):
    with pytest.raises(KeyError, match="Registered: AttentionHead, CRNNHead, ConvAttentionHead"):
        build_model(config("fast/reader.yaml", {"MODEL.RECOGNITION_HEAD.NAME": "Typo"}))


def test_configs_run_no_code_even_through_their_base(tmp_path):
    (tmp_path / "base.yaml").write_text(f"SEED: !!python/object/apply:os.mkdir ['{tmp_path}/ran']")
    (tmp_path / "child.yaml").write_text("_BASE_: base.yaml")
    with pytest.raises(InputError, match="python/object"):
        merge_config(default_config(), tmp_path / "child.yaml")
    assert not (tmp_path / "ran").exists()
