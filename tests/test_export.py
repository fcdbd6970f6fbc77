"""Graphs against torch, at sizes that they were not exported with."""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from detectron2.modeling import build_model
from numpy.testing import assert_allclose
from PIL import Image
from torch import nn

import bcsr
from bcsr.cli import main
from bcsr.inference import Model
from bcsr.modeling import graphs, load_model, networks_of, save_model, saving
from bcsr.modeling.networks import Part, run_part
from bcsr.modeling.recognition_heads import CRNNHead
from bcsr.modeling.weights import read_model
from bcsr.networks.model_file import ModelFile
from bcsr.networks.onnx_engine import open_session, run_session

FILES = {
    "locate": "reader-locate.onnx",
    "recognise": "reader.onnx",
    "mark": "spotter.onnx",
    "restore": "restorer.onnx",
}
CALLS = itertools.count()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "onnx"
    assert main(["export", "-o", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def in_torch():
    return Model(device="cpu", onnx_runtime=False).library


@pytest.fixture(scope="module")
def pictures(root):
    """Copies of the demo photo in different colours."""
    photo = Image.open(root / "demo/harbour.jpg")

    def make(count, height, width):
        tints = np.random.default_rng(0).uniform(0.6, 1, (count, 1, 1, 3))
        return (np.array(photo.resize((width, height))) * tints).astype(np.uint8)

    return make


def settings_of(file):
    return json.loads({item.key: item.value for item in onnx.load(file).metadata_props}["settings"])


def check(file, network, *inputs, atol):
    found = run_session(onnxruntime.InferenceSession(file), *inputs)
    assert_allclose(found, network.run(*inputs), atol=atol, rtol=1e-3)


def guidance(network, count, steps, height, width):
    """Priors, and places both inside and outside the text."""
    rng, classes = np.random.default_rng(0), len(network.settings["characters"]) + 1
    priors = rng.dirichlet([0.05] * classes, (count, steps)).astype(np.float32)
    cell = network.settings["cell"]
    places = rng.uniform(-0.2, 1.2, (count, height // cell, width // cell, 2)).astype(np.float32)
    return (priors, places) if classes > 1 else ()


def test_the_files_are_standard_and_carry_their_settings(folder, model, root):
    assert sorted(path.name for path in folder.iterdir()) == sorted(FILES.values())
    manual = (root / "docs/export.md").read_text("utf-8")
    for name, file in FILES.items():
        onnx.checker.check_model(graph := onnx.load(folder / file))
        assert {node.domain for node in graph.graph.node} == {""} and not graph.functions
        assert str(root).encode() not in graph.SerializeToString()
        assert settings_of(folder / file) == model.library[name].settings
        ends = [item.name for item in (*graph.graph.input, *graph.graph.output)]
        assert all(f"`{word}`" in manual for word in (file, *ends, *settings_of(folder / file)))


@pytest.mark.parametrize("count", [1, 5])
def test_locating(folder, in_torch, pictures, count):
    check(folder / FILES["locate"], in_torch["locate"], pictures(count, 32, 64), atol=1e-4)


@pytest.mark.parametrize(("count", "width"), [(1, 32), (4, 112), (2, 1024)])
def test_recognising(folder, in_torch, pictures, count, width):
    strips = pictures(count, in_torch["recognise"].settings["height"], width)
    check(folder / FILES["recognise"], in_torch["recognise"], strips, atol=2e-3)


@pytest.mark.parametrize("shape", [(1, 256, 448), (4, 96, 64), (1, 32, 32)])
def test_marking(folder, in_torch, pictures, shape):
    check(folder / FILES["mark"], in_torch["mark"], pictures(*shape), atol=2e-3)


@pytest.mark.parametrize(("count", "steps", "size"), [(1, 8, (32, 32)), (3, 50, (48, 208))])
def test_restoring(folder, in_torch, pictures, count, steps, size):
    size = [side // 2 * in_torch["restore"].settings["cell"] for side in size]
    inputs = pictures(count, *size), *guidance(in_torch["restore"], count, steps, *size)
    check(folder / FILES["restore"], in_torch["restore"], *inputs, atol=0.1)


def test_the_manuals_example_works_without_bcsr(folder, root, sign):
    np.save(folder.parent / "crop.npy", sign("Harbour 42"))
    (code,) = re.findall(r"```python\n(.*?)```", (root / "docs/export.md").read_text(), re.DOTALL)
    script = f"import sys; sys.modules.update(torch=None, bcsr=None)\n{code}"
    script += "print(read(np.load('crop.npy')))"
    command = [sys.executable, "-c", script]
    assert subprocess.check_output(command, cwd=folder.parent, text=True).strip() == "Harbour 42"


def test_a_given_reader_with_its_own_alphabet_and_head(saved, pictures, tmp_path, capsys):
    more = {"MODEL.ALPHABET": "aäß中", "MODEL.RECOGNITION_HEAD.NAME": "CRNNHead"}
    path, out = saved("fast/reader.yaml", more), tmp_path / "out"
    assert main(["export", "-o", str(out), "--model", path, "--only", "reader"]) == 0
    assert sorted(capsys.readouterr().out.splitlines()) == sorted(map(str, out.iterdir()))
    assert settings_of(out / "reader.onnx")["characters"] == "aäß中"
    network = networks_of(load_model(path))["recognise"]
    for count, width in (1, 48), (4, 400):
        check(out / "reader.onnx", network, pictures(count, 24, width), atol=1e-5)


@pytest.mark.parametrize(
    "more",
    [
        {"MODEL.PRIOR.NAME": ""},
        {"MODEL.PRIOR.EMBEDDING": 8},
        {"MODEL.SR.NAME": "TSRN", "MODEL.PRIOR.PLACEMENT": "columns"},
    ],
)
def test_a_given_restorer(config, pictures, sign, tmp_path, more):
    model = build_model(cfg := config("fast/restorer.yaml", more)).eval()
    for parameter in model.sr_network.parameters():  # An untrained one may change nothing.
        parameter.data += 0.02 * torch.randn_like(parameter)
    save_model(path := tmp_path / "model.safetensors", model, cfg)
    out = tmp_path / "out"
    assert main(["export", "-o", str(out), "--model", str(path), "--only", "restorer"]) == 0
    network = networks_of(model := load_model(path))["restore"]
    inputs = pictures(2, 16, 80), *guidance(network, 2, 21, 16, 80)
    check(out / "restorer.onnx", network, *inputs, atol=0.1)

    crop = sign("Harbour").resize((64, 16))
    (result,) = bcsr.load(path, device="cpu").restore(crop, crops=True)
    (twin,) = Model([path], "cpu", onnx_runtime=False).restore(crop, crops=True)
    assert_allclose(result.image.astype(int), twin.image, atol=1)
    assert abs(result.image - np.array(crop.resize((128, 32), Image.BICUBIC), float)).mean() > 0.2


class Applying(Part):
    """A function of (N, W, 3) pixels."""

    output = "results"

    def __init__(self, function, layer=None):
        super().__init__()
        self.function, self.layer, self.inputs = function, layer, {"pixels": ("N", "W", 3)}

    def forward(self, pixels):
        x = pixels.float() / 255
        return self.function(self.layer(x) if self.layer else x)


@pytest.mark.parametrize(
    ("kind", "options", "pick"),
    [
        (nn.LSTM, {"num_layers": 2, "bidirectional": True, "batch_first": True}, lambda y: y[0]),
        (nn.LSTM, {"num_layers": 2, "bias": False}, lambda y: torch.cat(y[1])),
        (nn.GRU, {"bidirectional": True}, lambda y: torch.cat(y[0].split(5, 2)).sum(0) + y[1]),
    ],
)
def test_recurrent_layers_keep_any_length(kind, options, pick):
    part = Applying(pick, kind(3, 5, **options))
    graph, state = graphs.to_graph(part), part.state_dict()
    session = open_session(graph.data, {name: state[name].numpy() for name in graph.weights}, 1)
    for shape in (1, 1, 3), (4, 37, 3):
        pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
        assert_allclose(run_session(session, pixels), run_part(part, "cpu", pixels), atol=1e-5)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda x: sum(x[index] for index in range(len(x))), "conflicts between .* ranges"),
        (lambda x: x + next(CALLS), "differ from torch's at a second size"),
        (lambda x: x.erfinv(), "erf_?inv"),
    ],
)
def test_a_part_that_does_not_trace_is_refused(change, reason):
    with pytest.raises(bcsr.errors.WeightsError, match=reason):
        graphs.to_graph(Applying(change))


def test_a_model_that_does_not_trace_is_still_saved_and_read(
    saved, sign, monkeypatch, tmp_path, capsys, without_torch
):
    monkeypatch.setattr(CRNNHead, "classify", lambda head, x: x.repeat(1, 1, 9)[..., :5].erfinv())
    monkeypatch.setattr(CRNNHead, "encode", lambda head, x: x.mean(2).mT)
    more = {"MODEL.ALPHABET": "abc", "MODEL.RECOGNITION_HEAD.NAME": "CRNNHead"}
    path = saved("fast/reader.yaml", more)
    assert not ModelFile.read(path).networks
    assert len(bcsr.load(path, device="cpu").read(sign("cab"), crops=True)) == 1
    assert main(["export", "-o", str(tmp_path / "out"), "--model", path]) == 2
    assert "cannot be exported" in capsys.readouterr().err and not (tmp_path / "out").exists()
    done = without_torch("read", tmp_path, "--model", path)
    assert done.returncode == 2 and "has no graphs. This needs torch" in done.stderr


@pytest.mark.parametrize("name", ["paper/hrnet.yaml", "paper/tpg.yaml", "paper/bcsr.yaml"])
def test_other_kinds_are_refused(saved, tmp_path, capsys, name):
    assert main(["export", "-o", str(tmp_path / "out"), "--model", path := saved(name)]) == 2
    assert re.match(r"bcsr: Cannot export .*does not divide", capsys.readouterr().err)
    assert list(tmp_path.iterdir()) == [Path(path)]


def test_a_run_takes_its_graphs_from_its_starting_file(saved, tmp_path, monkeypatch):
    start = saved("fast/reader.yaml")
    monkeypatch.setattr(saving, "_GRAPHS", {})
    monkeypatch.setattr(graphs, "_export", lambda part: 1 / 0)
    cfg, path = read_model(start)[0], tmp_path / "next.safetensors"
    cfg.MODEL.WEIGHTS, cfg.MODEL.DEVICE, cfg.MODEL.RECOGNITION_HEAD.RETRY_BELOW = start, "cpu", 0.1
    save_model(path, build_model(cfg), cfg)
    file = ModelFile.read(path)
    assert file.graphs == ModelFile.read(start).graphs != {}
    assert file.networks["recognise"]["settings"]["retry_below"] == 0.1

    cfg.MODEL.RECOGNITION_HEAD.GUESS_AFTER = [1]  # The same weights, in another graph.
    save_model(path, build_model(cfg), cfg)
    assert not ModelFile.read(path).graphs


def test_a_known_graph_that_computes_something_else_is_not_taken():
    stale = graphs.to_graph(Applying(torch.sin))
    assert graphs.to_graph(Applying(torch.sin), [stale]) is stale
    assert graphs.to_graph(Applying(torch.cos), [stale]) != stale


def test_existing_files_are_kept(tmp_path, capsys):
    (file := tmp_path / "reader.onnx").write_text("mine")
    for output in tmp_path, file:
        assert main(["export", "-o", str(output)]) == 2
        assert "already exists" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "mine"
