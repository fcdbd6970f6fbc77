"""The ONNX files against bcsr's own results, at sizes that they were not exported with."""

import re
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from detectron2.modeling import build_model
from numpy.testing import assert_allclose
from PIL import Image

import bcsr
from bcsr.cli import main
from bcsr.data.mappers import to_tensor
from bcsr.modeling import Words
from bcsr.modeling.recognition_heads.conv_attention import ConvAttentionHead
from bcsr.modeling.weights import save_model
from bcsr.structures import Beziers

FILES = ["reader.onnx", "restorer.onnx", "spotter-read.onnx", "spotter.onnx"]
LINE = "The ferry to the islands leaves from the north harbour every morning at 7"
CROPS = [("EXIT", 9, 1), ("Harbour", 32, 4), ("I", 20, 1), ("Market", 150, 1), (LINE, 24, 2)]

pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "onnx"
    assert main(["export", "-o", str(folder)]) == 0
    return folder


@pytest.fixture
def saved(config, tmp_path):
    """The file of a narrow, untrained model."""

    def save(name, more=None):
        cfg = config(name, more)
        save_model(path := tmp_path / "model.safetensors", build_model(cfg), cfg)
        return str(path)

    return save


def run(file, **inputs):
    feed = {name: np.asarray(value) for name, value in inputs.items()}
    return onnxruntime.InferenceSession(file).run(None, feed)


def batch(image, count):
    """Copies in different colours."""
    tints = np.random.default_rng(0).uniform(0.6, 1, (count, 1, 1, 3))
    return (np.array(image) * tints).astype(np.uint8)


def propose(model, images):
    features = model.extract([to_tensor(image) for image in images])
    return features, model.proposal_head.propose(features)


def probabilities_of(model, features, words):
    width = max(width for _, width in model.pooler.groups(words))
    return model.recognition_head(model.pooler(features, words, width)).softmax(2)


def check_reader(folder, reader, images):
    curves, probabilities = run(folder / "reader.onnx", images=images)
    features, words = propose(reader, images)
    assert_allclose(curves, words.points, atol=0.01)
    assert_allclose(probabilities, probabilities_of(reader, features, words), atol=2e-3)


def check_restorer(folder, model, images, scale):
    confidences = torch.linspace(0.9, 0.1, len(images))
    (restored,) = run(folder / "restorer.onnx", images=images, confidences=confidences, scale=scale)
    inputs = [{"image": to_tensor(image), "scale": scale} for image in images]
    words = model.reader.read(*propose(model.reader, images))
    words = words.replace(scores=confidences, texts=words.texts[:, :0])  # A graph is told no text.
    expected = torch.stack(model.restorer.restore(inputs, words)).permute(0, 2, 3, 1)
    assert_allclose(restored.astype(int), expected, atol=1)


def test_the_files_are_standard_and_carry_the_alphabet(folder, model):
    assert sorted(path.name for path in folder.iterdir()) == FILES
    for name in FILES:
        onnx.checker.check_model(graph := onnx.load(folder / name))
        assert {node.domain for node in graph.graph.node} == {""} and not graph.functions
        if "read" in name:
            metadata = {entry.key: entry.value for entry in graph.metadata_props}
            assert metadata["alphabet"] == model.reader.alphabet.characters


@pytest.mark.parametrize(("text", "height", "count"), CROPS)
def test_reader(folder, model, sign, text, height, count):
    check_reader(folder, model.reader, batch(sign(text, height=height), count))


@pytest.mark.parametrize(("crop", "scale"), list(zip(CROPS, [4, 2, 3, 1, 2], strict=True)))
def test_restorer(folder, model, sign, crop, scale):
    text, height, count = crop
    check_restorer(folder, model, batch(sign(text, height=height), count), scale)


def test_restorer_on_text_that_fills_little_of_its_crop(folder, model, root):
    photo = np.array(Image.open(root / "demo/harbour.jpg"))
    check_restorer(folder, model, photo[None, :110, :260], 2)


@pytest.mark.parametrize(("size", "count"), [((450, 240), 1), ((320, 192), 4), ((31, 63), 1)])
def test_ribbons(folder, model, root, size, count):
    images = batch(Image.open(root / "demo/harbour.jpg").resize(size), count)
    scores, shapes = run(folder / "spotter.onnx", images=images)
    head = model.spotter.proposal_head
    columns, rows = (-(-side // head.stride) for side in size)
    maps = head.predict(propose(model.spotter, images)[0])[:, :rows, :columns]
    assert_allclose(scores, maps[..., 0].sigmoid(), atol=1e-3)
    assert_allclose(shapes, maps[..., 1:], atol=1e-3)


def test_reading_along_curves(folder, model, root):
    images = batch(Image.open(root / "demo/harbour.jpg"), 2)
    features, words = propose(model.spotter, images)
    assert words.images.unique().tolist() == [0, 1]
    overhanging = Beziers.from_boxes(torch.tensor([[-20, 200, 500, 260]])).tensor
    for some in words, words[words.images == 1], Words.unread(torch.tensor([1]), overhanging):
        feed = {"images": images, "curves": some.points, "owners": some.images}
        (probabilities,) = run(folder / "spotter-read.onnx", **feed)
        assert_allclose(probabilities, probabilities_of(model.spotter, features, some), atol=2e-3)


def test_the_manuals_examples_work_without_torch(folder, root, sign):
    model = bcsr.load(device="cpu", dictionary=False)
    words = {"Harbour": (40, 30), "Market": (330, 60), "tickets": (120, 170)}
    line = np.array(sign(LINE, height=24))
    np.savez(folder.parent / "images.npz", line=line, photo=sign(words, (520, 260)))
    code = re.findall(r"```python\n(.*?)```", (root / "docs/export.md").read_text(), re.DOTALL)
    use = """
images = np.load("images.npz")
text, confidence, restored = read_and_restore(images["line"])
words = [text for text, score, _ in spot(images["photo"]) if score > 0.3]
np.savez("results.npz", text=text, confidence=confidence, restored=restored, words=words)
"""
    script = "\n".join(["import sys; sys.modules.update(torch=None, bcsr=None)", *code, use])
    subprocess.run([sys.executable, "-c", script], cwd=folder.parent, check=True)

    results = np.load(folder.parent / "results.npz")
    features, proposals = propose(model.reader, line[None])
    expected = model.reader.read(features, proposals)
    assert results["text"] == model.reader.alphabet.decode(expected.texts[0].tolist())
    assert "morning" in str(results["text"])
    assert_allclose(results["confidence"], expected.scores[0], rtol=0.01)
    untold = expected.replace(texts=expected.texts[:, :0])
    (restored,) = model.restorer.restore([{"image": to_tensor(line)}], untold)
    assert_allclose(results["restored"].astype(int), restored.permute(1, 2, 0), atol=1)
    assert sorted(results["words"]) == sorted(words)


def test_a_given_reader_with_its_own_alphabet_and_head(saved, sign, tmp_path, capsys):
    more = {"MODEL.ALPHABET": "aäß中", "MODEL.RECOGNITION_HEAD.NAME": "CRNNHead"}
    path, out = saved("fast/reader.yaml", more), tmp_path / "out"
    assert main(["export", "-o", str(out), "--model", path, "--only", "reader"]) == 0
    assert capsys.readouterr().out == f"{out / 'reader.onnx'}\n"
    session = onnxruntime.InferenceSession(out / "reader.onnx")
    assert session.get_modelmeta().custom_metadata_map["alphabet"] == "aäß中"
    check_reader(out, bcsr.load(path, device="cpu").reader, batch(sign("Harbour"), 4))


@pytest.mark.parametrize(
    "more",
    [{"MODEL.PRIOR.NAME": ""}, {"MODEL.SR.NAME": "TSRN", "MODEL.PRIOR.PLACEMENT": "columns"}],
)
def test_a_given_restorer(saved, sign, tmp_path, more):
    path, out = saved("fast/restorer.yaml", more), tmp_path / "out"
    assert main(["export", "-o", str(out), "--model", path, "--only", "restorer"]) == 0
    check_restorer(out, bcsr.load(path, device="cpu"), batch(sign("Harbour"), 1), 4)


@pytest.mark.parametrize(
    ("name", "kind", "reason"),
    [
        ("paper/hrnet.yaml", "reader", "TextRecognizer"),
        ("paper/tpg.yaml", "spotter", "DenseBezierHead"),
        ("paper/bcsr.yaml", "restorer", "DenseBezierHead"),
    ],
)
def test_other_kinds_are_refused(saved, tmp_path, capsys, name, kind, reason):
    assert (
        main(["export", "-o", str(tmp_path / "out"), "--model", saved(name), "--only", kind]) == 2
    )
    assert re.match(f"bcsr: Cannot export the {kind}: .*{reason}", capsys.readouterr().err)
    assert [path.name for path in tmp_path.iterdir()] == ["model.safetensors"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda x: x / len(x), "differ from torch's at a second size"),
        (lambda x: x.reshape(len(x), -1, *x.shape[2:]), "at a second size"),
        (lambda x: x.erfinv(), "aten::erfinv"),
    ],
)
def test_a_part_that_does_not_trace_is_refused(monkeypatch, tmp_path, capsys, change, reason):
    encode = ConvAttentionHead.encode
    monkeypatch.setattr(ConvAttentionHead, "encode", lambda *given: change(encode(*given)))
    assert main(["export", "-o", str(tmp_path / "out"), "--only", "reader"]) == 2
    assert reason in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_existing_files_are_kept(tmp_path, capsys):
    (file := tmp_path / "reader.onnx").write_text("mine")
    for output in tmp_path, file:
        assert main(["export", "-o", str(output)]) == 2
        assert "already exists" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "mine"
