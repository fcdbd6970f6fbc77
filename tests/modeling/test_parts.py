import itertools
import math

import pytest
import safetensors.torch
import torch
import torchvision
from detectron2.layers import ShapeSpec
from detectron2.modeling import build_backbone, build_model
from detectron2.structures import Instances

from bcsr.modeling import Features, Words
from bcsr.modeling.growth import grow_alphabet
from bcsr.modeling.losses import learning_brightness_only, pixel_loss, tp_losses
from bcsr.modeling.pooler import BezierPooler
from bcsr.modeling.recognition_heads import AttentionHead, CRNNHead
from bcsr.modeling.tp_transformer import TPTransformer
from bcsr.modeling.weights import read_model
from bcsr.structures import Alphabet, Beziers


def boxes(*rows):
    return Beziers.from_boxes(torch.tensor(rows).view(-1, 4))


def test_the_losses_follow_equations_8_and_9():
    low, high = torch.tensor([[[0.5, 0.5], [1, 0]]]), torch.tensor([[[0.25, 0.75], [1, 0]]])
    l1, kl = map(float, tp_losses(low, high, "sum"))
    assert (l1, kl) == pytest.approx((0.5, 0.25 * math.log(0.5) + 0.75 * math.log(1.5)), abs=1e-5)
    assert tp_losses(low, high, "mean") == pytest.approx((l1 / 4, kl / 4))
    error = torch.tensor([[3.0, -4]])
    assert [pixel_loss(error, 0 * error, norm) for norm in (1, 2)] == pytest.approx(
        [3.5, 12.5**0.5]
    )


def test_ctc_merges_repeats_and_scores_all_alignments():
    head = CRNNHead(shape=ShapeSpec(channels=1, height=8), classes=3, channels=[2])
    steps = torch.tensor([[0.8, 0.1, 0.1], [0.7, 0.1, 0.2], [0.1, 0.1, 0.8], [0.6, 0.3, 0.1]])
    head.forward = lambda strips: steps.log()[None]
    texts, scores = head.read(None)
    paths = itertools.product(range(3), repeat=4)
    matching = [p for p in paths if [c for c, _ in itertools.groupby(p) if c != 2] == [0, 0]]
    assert texts.tolist() == [[0, 0]]
    assert scores.item() == pytest.approx(sum(steps[range(4), path].prod() for path in matching))


def test_a_wide_beam_finds_the_likeliest_text_and_one_beam_is_greedy():
    head = AttentionHead(
        shape=ShapeSpec(channels=2, height=2), classes=3, hidden=8, max_length=2, beams=27
    )
    head.requires_grad_(False).classifier.weight *= 8
    head.classifier.bias[2] -= 2
    strips = torch.randn(6, 2, 2, 5)
    features = head.encode(strips)

    def probability(text):
        target = torch.tensor([(*text, 2)[:3]]).expand(6, -1)
        return head.classify(features, target).softmax(2).gather(2, target[..., None]).prod(1)[:, 0]

    every = [text for length in range(4) for text in itertools.product([0, 1], repeat=length)]
    torch.testing.assert_close(
        head.read(strips)[1], torch.stack(list(map(probability, every))).amax(0)
    )
    head.beams = 1
    for text, best in zip(
        head.read(strips)[0].tolist(), head(strips).argmax(2).tolist(), strict=True
    ):
        assert [c for c in text if c >= 0] == list(itertools.takewhile(lambda c: c != 2, best))


def test_words_are_pooled_from_the_level_of_their_height():
    shapes = {stride: ShapeSpec(channels=1, stride=stride) for stride in (4, 8, 16)}
    pooler = BezierPooler(shapes=shapes, height=2, base_width=32, width_per_aspect=0, options={})
    features = Features({s: torch.full((1, 1, 512 // s, 512 // s), float(s)) for s in shapes}, None)
    points = boxes(*([9, 9, 400, 9 + height] for height in (200, 20, 100, 95, 400))).tensor
    strips = pooler(features, Words.unread(torch.zeros(5), points), 4)
    assert strips.mean((1, 2, 3)).tolist() == pytest.approx([16, 4, 8, 4, 16])


def test_the_prior_fills_columns_or_follows_the_curve():
    def placed(placement):
        transformer = TPTransformer(classes=5, channels=[8] * 4, placement=placement)
        return transformer(torch.rand(1, 24, 5), boxes([8, 2, 40, 8]), (16, 64))[0].abs().sum(0)

    columns, curve = placed("columns"), placed("curve")
    assert torch.equal(columns[0], columns[15]) and columns.any()
    assert curve[2:8, 8:40].all() and not curve[10:].any() and not curve[:, 42:].any()


@pytest.mark.parametrize("name", ["paper/tpg.yaml", "fast/spotter.yaml"])
def test_dont_care_regions_give_no_loss(config, name):
    model, image = build_model(config(name)), torch.randint(256, (3, 128, 128))

    def total(regions):
        fields = {
            "gt_texts": torch.zeros(len(regions), 0).long(),
            "gt_ignore": torch.ones(len(regions)).bool(),
        }
        return sum(
            model(
                [{"image": image, "instances": Instances((128, 128), gt_beziers=regions, **fields)}]
            ).values()
        )

    assert total(boxes([-9, -9, 200, 200])) == 0 < total(boxes())


@pytest.mark.parametrize(("right", "learnt"), [(120, True), (200, False)])
def test_the_dense_head_passes_over_a_word_that_the_image_cuts(config, right, learnt):
    fields = {"gt_beziers": boxes([40, 40, right, 72]), "gt_texts": torch.zeros(1, 0).long()}
    item = {
        "image": torch.randint(256, (3, 128, 128)),
        "instances": Instances((128, 128), **fields),
    }
    assert (build_model(config("paper/tpg.yaml"))([item])["loss_curve"] > 0) == learnt


def test_painting_a_prior_and_looking_it_up_by_place_agree():
    transformer = TPTransformer(classes=5, channels=[8] * 4, placement="curve").eval()
    prior = torch.linspace(0, 1, 12)[None, :, None] * torch.rand(5)
    rows, columns = torch.meshgrid(torch.arange(16) + 0.5, torch.arange(64) + 0.5, indexing="ij")
    places = torch.stack([(columns - 8) / 24, (rows - 4) / 8], 2)[None]
    painted = transformer(prior, boxes([8, 4, 32, 12]), (16, 64))
    assert painted.any()
    torch.testing.assert_close(transformer.at(prior, places), painted, atol=1e-4, rtol=0)


def test_frozen_stages_keep_their_weights(config):
    backbone = build_backbone(config("fast/spotter.yaml", {"MODEL.BACKBONE.FROZEN_STAGES": 2}))
    frozen = [name for name, weight in backbone.named_parameters() if not weight.requires_grad]
    assert {name[:8] for name in frozen} == {"stem.0.w", "stem.1.w", "stem.1.b", "stages.0"}


def test_a_torchvision_resnet_starts_the_backbone(config, tmp_path):
    resnet = torchvision.models.resnet50().eval()
    safetensors.torch.save_file(resnet.state_dict(), tmp_path / "r50.safetensors")
    cfg = config("paper/tpg.yaml", {"MODEL.BACKBONE.WEIGHTS": tmp_path / "r50.safetensors"}, False)
    images = torch.randn(1, 3, 32, 32)
    expected = torch.nn.Sequential(*list(resnet.children())[:-2])(images)
    torch.testing.assert_close(
        build_backbone(cfg).eval().bottom_up(images)["res5"], expected, atol=1e-2, rtol=1e-3
    )


def test_a_grown_reader_reads_as_before(sign):
    cfg, tensors = read_model("bcsr://reader")
    new = (old := Alphabet(cfg.MODEL.ALPHABET)).extended("äßǎЖ")
    cfg.MODEL.ALPHABET, cfg.MODEL.DEVICE = new.characters, "cpu"
    grown = build_model(cfg).eval()
    grown.load_state_dict(grow_alphabet(tensors, grown.state_dict(), old, new))
    image = torchvision.transforms.functional.pil_to_tensor(sign("Bazaar"))
    assert new.decode(grown([{"image": image}])[0]["instances"].pred_texts[0].tolist()) == "Bazaar"


def test_a_readers_losses_teach_no_colour():
    images = torch.rand(2, 3, 4, 5, requires_grad=True)
    shown, pull = learning_brightness_only(images), torch.randn(2, 3, 4, 5)
    shown.backward(pull)
    torch.testing.assert_close(shown, images)
    torch.testing.assert_close(images.grad, pull.mean(1, keepdim=True).expand_as(pull))
