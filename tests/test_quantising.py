from random import Random

import numpy as np
import onnx
import pytest
import torch
from torch import nn

import bcsr
from bcsr.data.synth import SceneSynthesiser, Synthesiser, synthetic_records
from bcsr.errors import WeightsError
from bcsr.modeling import load_model
from bcsr.networks.model_file import ModelFile
from bcsr.networks.onnx_engine import open_session, run_session
from bcsr.quantising import quantise
from bcsr.quantising.rewriting import _in_pairs
from bcsr.quantising.rounding import round_weights


def images(seed, crops, pages):
    words = Synthesiser()
    scenes = SceneSynthesiser(words, 128)
    return (
        [record["pixels"] for record in synthetic_records(words, crops, seed)],
        [scenes(Random(f"{seed}{index}"))["pixels"] for index in range(pages)],
    )


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """The shipped reader and spotter, quantised anew on a few images."""
    files = [ModelFile.read(f"bcsr://{kind}") for kind in ("reader", "spotter")]
    for file in files:
        file.int8_graphs.clear()
    quantise(files, *images("fit", 40, 6))
    paths = [tmp_path_factory.mktemp("int8") / "model.safetensors" for _ in files]
    for file, path in zip(files, paths, strict=True):
        file.write(path)
    return paths


def test_int8_reads_new_images_nearly_as_float32_does(paths):
    crops, pages = images("new", 100, 4)
    int8, float32 = (bcsr.load(*paths, device="cpu", float32=own) for own in (False, True))
    pairs = list(zip(*(model.read(crops, crops=True) for model in (int8, float32)), strict=True))
    assert all(a.text == b.text for a, b in pairs if b.words[0].confidence > 0.8)
    assert (
        0 < np.mean([abs(a.words[0].confidence - b.words[0].confidence) for a, b in pairs]) < 0.03
    )

    found, wanted = (model.library["mark"].run(np.stack(pages)) for model in (int8, float32))
    near_text = wanted[:, 0] > -2
    errors = np.moveaxis(abs(found - wanted), 1, -1)[near_text].mean(0)
    assert near_text.any() and (errors < [0.3, 0.05, 0.02, 0.02, 0.02, 0.02] * 2).all()


def test_torch_and_float32_ignore_the_int8_graphs(paths, sign):
    found, wanted = (load_model(path).state_dict() for path in (paths[0], "bcsr://reader"))
    torch.testing.assert_close(found, wanted, atol=0, rtol=0)
    file = ModelFile.read(paths[0])
    file.int8_graphs["recognise"] = b"damaged"
    file.write(damaged := paths[0].with_name("damaged.safetensors"))
    with pytest.raises(WeightsError, match="cannot run"):
        bcsr.load(damaged, device="cpu")
    model = bcsr.load(damaged, device="cpu", float32=True)
    assert model.read(sign("Harbour"), crops=True)[0].text == "Harbour"


def test_no_two_products_overflow_the_16_bits_of_avx2(paths):
    for path in *paths, "bcsr://reader", "bcsr://spotter":
        for graph in ModelFile.read(path).int8_graphs.values():
            tensors = map(
                onnx.numpy_helper.to_array, onnx.load_from_string(graph).graph.initializer
            )
            dense = [w for w in tensors if w.dtype == np.int8 and w.ndim > 1 and w.shape[1] > 1]
            assert len(dense) > 20
            assert 2 * 255 * max(abs(w.astype(int)).max() for w in dense) < 2**15


def test_an_int8_result_does_not_depend_on_its_batch(paths):
    session = open_session(ModelFile.read(paths[0]).int8_graphs["recognise"], {}, 1)
    strips = np.random.default_rng(0).integers(0, 256, (3, 24, 48, 3), np.uint8)
    alone = np.concatenate([run_session(session, strip[None]) for strip in strips])
    np.testing.assert_allclose(run_session(session, strips), alone, atol=0.02)


@pytest.mark.parametrize("size", [3, 4])
def test_pixels_in_fours_convolve_as_in_threes(size):
    weight, pixels = torch.randn(5, 3, size, size), torch.randn(2, 6, 8, 3)
    wanted = nn.functional.conv2d(pixels.permute(0, 3, 1, 2), weight, stride=2, padding=1)
    usual = {"strides": [2, 2], "pads": [1] * 4, "dilations": [1, 1], "group": 1}
    fours, options = _in_pairs(weight.numpy(), usual)
    top, left, bottom, right = options["pads"]
    cells = nn.functional.pad(
        pixels.view(2, 6, 6, 4).permute(0, 3, 1, 2), (left, right, top, bottom)
    )
    found = nn.functional.conv2d(cells, torch.tensor(fours), stride=options["strides"])
    torch.testing.assert_close(found.permute(0, 2, 3, 1).reshape(2, 3, 4, 5), wanted.movedim(1, 3))
    assert _in_pairs(weight.numpy(), usual | {"strides": [1, 1]}) is None


def test_rounding_for_alike_inputs_beats_the_nearest_numbers():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(500, 4)) @ rng.normal(size=(4, 30)) + rng.normal(0, 0.1, (500, 30))
    weights = rng.uniform(-8, 8, (6, 30))
    rounded = round_weights(weights, np.cov(inputs.T), 8)
    assert np.array_equal(rounded, rounded.round()) and abs(rounded).max() <= 8
    ours, nearest = ((inputs @ (own - weights).T).std() for own in (rounded, weights.round()))
    assert ours < nearest / 2
    assert np.array_equal(round_weights(weights, np.eye(30), 8), weights.round())
