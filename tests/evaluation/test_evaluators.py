import json
import shutil

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from detectron2.structures import Instances
from pycocotools.coco import COCO
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from bcsr.engine.main import averages
from bcsr.engine.subsets import is_irregular
from bcsr.evaluation import (
    OutsideReaderEvaluator,
    RecognitionEvaluator,
    RestorationEvaluator,
    SpottingEvaluator,
)
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.evaluation.restoration import ssim
from bcsr.evaluation.spotting import Spotted, score_photo
from bcsr.evaluation.tesseract import Tesseract
from bcsr.structures import Alphabet, Beziers

ALPHABET = Alphabet()


def run(evaluator, inputs, outputs):
    evaluator.reset()
    evaluator.process(inputs, outputs)
    return evaluator.evaluate()[evaluator.task]


def found(*texts):
    boxes = Beziers.from_boxes(torch.tensor([[0, 0, 10, 10]]).repeat(len(texts), 1))
    fields = {"pred_texts": ALPHABET.encode(texts), "scores": torch.ones(len(texts))}
    return {"instances": Instances((20, 20), pred_beziers=boxes, **fields)}


def box(x0, x1):
    return np.array([[x0, 0], [x1, 0], [x1, 10], [x0, 10]], float)


def test_word_accuracy_and_edit_distance():
    inputs = [{"text": text} for text in ("HOTEL", "it's", "Exit", "gone")]
    figures = run(
        RecognitionEvaluator(ALPHABET),
        inputs,
        [found("Hote1"), found("ITS"), found("Exit"), found()],
    )
    expected = {"accuracy": 50, "exact": 25, "1-NED": 70, "CER": 100 * 12 / 17, "count": 4}
    assert figures == pytest.approx(expected)


@pytest.mark.parametrize(("truth", "text"), [("Привет", ""), ("Grüße", "Gre"), ("café", "caf")])
def test_letters_that_the_model_lacks_still_count(truth, text):
    assert run(RecognitionEvaluator(ALPHABET), [{"text": truth}], [found(text)])["accuracy"] == 0
    image = torch.zeros(3, 4, 4, dtype=torch.uint8)
    inputs, outputs = [{"text": truth, "image": image}], [{"restored": image}]
    assert run(OutsideReaderEvaluator(lambda _: text), inputs, outputs)["accuracy"] == 0


def test_psnr_per_image_and_pooled():
    sharp = torch.randint(50, 200, (2, 3, 32, 128), dtype=torch.uint8)
    restored = torch.stack([sharp[0] + 2, sharp[1] + 20])
    inputs = [{"sharp": image, "image": image[:, ::2, ::2]} for image in sharp]
    figures = run(RestorationEvaluator(), inputs, [{"restored": image} for image in restored])
    each = [
        peak_signal_noise_ratio(a.numpy(), b.numpy()) for a, b in zip(sharp, restored, strict=True)
    ]
    assert figures["PSNR"] == pytest.approx(np.mean(each))
    assert figures["PSNR_pooled"] == pytest.approx(
        peak_signal_noise_ratio(sharp.numpy(), restored.numpy())
    )


def test_ssim_matches_scikit_image_on_a_zero_padded_copy():
    a, b = np.random.default_rng(0).random((2, 32, 64, 3))
    padded = [np.pad(image, ((5, 5), (5, 5), (0, 0))) for image in (a, (a + b) / 2)]
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}
    assert ssim(a, (a + b) / 2).mean() == pytest.approx(
        structural_similarity(*padded, channel_axis=2, **options)
    )


def test_an_outside_reader_counts_fixed_and_broken_words():
    def shade(value):
        return torch.full((3, 4, 4), value, dtype=torch.uint8)

    pairs = [(0, 1), (0, 1), (1, 0), (1, 1), (0, 0)]
    inputs = [{"text": "1", "image": shade(before)} for before, _ in pairs]
    evaluator = OutsideReaderEvaluator(lambda image: str(image[0, 0, 0]))
    figures = run(evaluator, inputs, [{"restored": shade(after)} for _, after in pairs])
    assert figures == {"accuracy": 60, "accuracy_bicubic": 40, "fixed": 2, "broken": 1, "count": 5}


def test_rapidocr_reads_crops_and_splits_lines(sign):
    pytest.importorskip("rapidocr")
    peer = RapidOCR()
    assert [
        text for _, text, _ in peer.spot(np.asarray(sign({"Open daily": (40, 60)}, (320, 160))))
    ] == ["Open", "daily"]
    assert peer.read(np.asarray(sign("Harbour"))) == "Harbour"


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_tesseract_gives_a_text_for_each_crop(sign):
    blank = np.full((32, 128, 3), 255, np.uint8)
    texts = Tesseract().read_all(
        [np.asarray(sign("Harbour")), blank, np.asarray(sign("EXIT")), blank]
    )
    assert len(texts) == 4 and texts[::2] == ["Harbour", "EXIT"]


def test_matching_is_one_to_one_and_spares_dont_care_regions():
    truth = [
        {"text": "one", "polygon": box(0, 30)},
        {"text": "two", "polygon": box(40, 70)[::-1]},
        {"text": "missed", "polygon": box(80, 110)},
        {"text": "###", "polygon": box(200, 300), "ignore": True},
    ]
    predictions = [
        Spotted(box(0, 30), "one", 0.5),  # A copy: the more confident one takes the word.
        Spotted(box(0, 28), "ONE", 0.9),
        Spotted(box(40, 70), "too", 0.9),
        Spotted(box(80, 95), "missed", 0.9),  # An IoU of exactly 0.5.
        Spotted(box(196, 206), "x", 0.9),  # 60% don't-care.
        Spotted(box(194, 204), "x", 0.9),  # 40%.
    ]
    assert list(score_photo(truth, predictions).values()) == [2, 5, 3, 1, 5, 3]


@pytest.mark.parametrize(
    ("rule", "truth", "text", "lexicon", "counts"),
    [
        ("folded", "a-b", "AB", [], (1, 1, 1)),
        ("folded", "Привет", "Москва", [], (0, 1, 1)),
        ("folded", "Привет!", "ПРИВЕТ", [], (1, 1, 1)),
        ("end-to-end", "$5", "5", [], (0, 1, 1)),
        ("end-to-end", "-5", "5", [], (0, 1, 1)),
        ("end-to-end", "5%", "5", [], (0, 1, 1)),
        ("end-to-end", "·cafe\u0301", "CAFÉ", [], (1, 1, 1)),
        ("word-spotting", "#shop", "shop", [], (0, 0, 0)),
        ("word-spotting", "-cafe\u0301!", "café", [], (1, 1, 1)),
        ("end-to-end", "a-b", "AB", [], (0, 1, 1)),
        ("end-to-end", "(Shop)", "shop", [], (1, 1, 1)),
        ("end-to-end", "shop!!", "shop", [], (0, 1, 1)),
        ("word-spotting", "Joe's", "JOE", [], (1, 1, 1)),
        ("word-spotting", "2017", "2017", [], (0, 0, 0)),
        ("word-spotting", "of", "if", [], (0, 0, 0)),
        ("end-to-end", "shop", "shap", ["SHOP", "cafe"], (1, 1, 1)),
        ("end-to-end", "shop", "snap", ["SHOP", "cafe"], (0, 0, 1)),
    ],
)
def test_text_rules(rule, truth, text, lexicon, counts):
    scores = score_photo(
        [{"text": truth, "polygon": box(0, 30)}], [Spotted(box(0, 30), text, 1)], rule, lexicon
    )
    assert (scores["text_hits"], scores["text_predictions"], scores["text_truths"]) == counts


def test_spotting_pools_counts_and_writes_coco_results(tmp_path):
    words = [{"text": "hit", "polygon": box(0, 10)}]
    inputs = [
        {"image_id": i, "annotations": truth} for i, truth in enumerate([words, words * 2, []])
    ]
    evaluator = SpottingEvaluator(ALPHABET, results_file=tmp_path / "results.json")
    figures = run(evaluator, inputs, [found("hit"), found(), found("x")])
    assert (figures["text_P"], figures["text_R"], figures["text_F"]) == pytest.approx(
        (50, 100 / 3, 40)
    )

    coco = COCO()
    coco.dataset = {"info": {}, "images": [{"id": i} for i in range(3)], "categories": [{"id": 1}]}
    coco.createIndex()
    results = coco.loadRes(json.loads((tmp_path / "results.json").read_text()))
    assert [(item["image_id"], item["text"]) for item in results.anns.values()] == [
        (0, "hit"),
        (2, "x"),
    ]


def test_averages_over_datasets():
    summary = averages(
        {"a": {"t": {"accuracy": 80, "count": 1}}, "b": {"t": {"accuracy": 40, "count": 3}}}
    )
    assert summary == {
        "mean": {"t": {"accuracy": 60, "count": 4}},
        "weighted": {"t": {"accuracy": 50, "count": 4}},
    }


def test_the_irregular_subset_takes_slopes_and_bends():
    level = Beziers.from_boxes(torch.tensor([[0, 0, 100, 20]])).tensor[0]
    sloped = level + F.pad(0.2 * level[:, :1], (1, 0))
    bent = level + F.pad(torch.tensor([0, 6, 6, 0] * 2)[:, None], (1, 0))
    assert is_irregular(Beziers(torch.stack([level, sloped, bent]))).tolist() == [False, True, True]
