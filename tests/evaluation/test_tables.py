import json
import runpy
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from bcsr.errors import InputError
from bcsr.evaluation import sets, systems
from bcsr.evaluation.bench import Bench
from bcsr.evaluation.rules import Reading
from bcsr.evaluation.tables import Tables


@pytest.fixture
def cases(tmp_path, monkeypatch, sign):
    """A datasets folder with two cases, the second of which is labelled wrongly."""
    (tmp_path / "cases").mkdir()
    for name, text in ("a", "Harbour"), ("b", "Harbour office hours"):
        sign({"Harbour": (60, 50)}, (320, 160)).save(tmp_path / f"cases/{name}.jpg")
        (tmp_path / f"cases/{name}.txt").write_text(text)
    monkeypatch.setenv("DETECTRON2_DATASETS", str(tmp_path))
    sets._records.cache_clear()
    yield tmp_path
    sets._records.cache_clear()


def test_the_tool_prints_counts_and_figures_and_writes_errors(cases, root, monkeypatch, capsys):
    options = ["--only", "cases", "--no-peer", "--errors", str(cases / "errors")]
    monkeypatch.setattr(sys, "argv", ["evaluate.py", *options])
    runpy.run_path(str(root / "tools/evaluate.py"), run_name="__main__")
    printed = capsys.readouterr().out.replace(" ", "")
    assert "|Thetwelvecases|2|75.0|" in printed and "|a|100.0|\n|b|50.0|" in printed
    error = json.loads((cases / "errors").read_text())
    assert (error["position"], error["missed"], error["extra"]) == (1, ["office", "hours"], [])


def test_a_set_is_read_once_and_only_in_its_own_split(cases):
    calls = []

    @dataclass(frozen=True)
    class Blind(systems.Bcsr):
        def __call__(self, samples):
            calls.extend(samples)
            return [Reading("") for _ in samples]

    assert not any(dict(Tables(Bench("val"), Blind(), only=["cases"]).reading()).values())
    assert dict(Tables(Bench(limit=1), Blind(), only=["cases"]).reading())["Reading"] == [
        {"": "The twelve cases", "Images": 1, "bcsr": 0}
    ]
    assert calls == [("cases", "test", 0)]
    with pytest.raises(InputError, match="No figure is named case:"):
        next(Tables(Bench(), Blind(), only=["case"]).reading())


def test_the_peer_reads_each_image_once_for_each_version(tmp_path, monkeypatch):
    calls = []

    class Engine:
        def read_page(self, image):
            calls.append(image)
            return f"reading {len(calls)}", [(np.eye(4, 2), "é", 0.5)]

    def read(image, version="1"):
        monkeypatch.setattr(systems, "_peer_version", lambda: version)
        return systems.Peer(tmp_path).read(image, crop=False)

    monkeypatch.setattr(systems, "_peer", Engine)
    image = np.zeros((4, 6, 3), np.uint8)
    readings = [read(image), read(image + 1), read(image.reshape(6, 4, 3)), read(image, "2")]
    again = read(image)
    assert [reading.text[-1] for reading in (*readings, again)] == [*"12341"]
    assert again.words[0][1:] == ("é", 0.5) and (again.words[0].polygon == np.eye(4, 2)).all()
