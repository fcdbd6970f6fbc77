from random import Random
from statistics import fmean

import numpy as np
import pytest

import bcsr
from bcsr.evaluation.calibration import fit_crops, fit_pages, store
from bcsr.modeling.weights import read_model
from bcsr.networks.model_file import ModelFile
from bcsr.text.equality import exact

WORDS = ["Harbour", "EXIT", "coffee", "Station", "42195", "Market"]


@pytest.fixture(autouse=True)
def _few_are_enough(monkeypatch):
    monkeypatch.setattr("bcsr.evaluation.calibration._ENOUGH", 6)


def with_fits(kind, fits, folder):
    store(file := ModelFile.read(f"bcsr://{kind}"), fits)
    file.write(folder / kind)
    return bcsr.load(folder / kind)


def test_a_reader_that_is_right_half_the_time_learns_to_say_so(model, sign, tmp_path):
    labelled = [
        (
            {"file_name": "", "pixels": np.asarray(sign(word)), "annotations": [{"text": text}]},
            exact,
        )
        for word in WORDS * 3
        for text in (word, "other")
    ]
    assert not fit_crops(model, labelled[:5])
    fits = fit_crops(model, labelled)
    results = with_fits("reader", fits, tmp_path).read(map(sign, WORDS), crops=True)
    assert fmean(result.words[0].confidence for result in results) == pytest.approx(0.5, abs=0.1)
    assert fits["READING"].weights == read_model(tmp_path / "reader")[0].MODEL.CONFIDENCE.READING


def test_the_pipeline_gives_the_confidences_that_were_fitted(model, sign, tmp_path):
    places = {word: (40, 30 + 70 * row) for row, word in enumerate(WORDS)}
    page, rng = sign(places, (320, 480)), Random(0)
    box = np.array([[0, 0], [130, 0], [130, 40], [0, 40]], float)
    labels = [{"text": rng.choice([x, "other"]), "polygon": box + at} for x, at in places.items()]
    record = {"file_name": "", "pixels": np.asarray(page), "annotations": labels}
    fits = fit_pages(model, [(record, exact)] * 4)

    (result,) = with_fits("spotter", fits, tmp_path).read(page)
    for key, items in ("WORD", result.words), ("LINE", result.lines):
        judged = fits[key].judged
        assert [x.confidence for x in items] * 4 == pytest.approx([x.confidence for x in judged])
        share = fmean(x.right for x in judged)
        assert 0 < share < 1 and fmean(x.confidence for x in items) == pytest.approx(share, abs=0.2)
