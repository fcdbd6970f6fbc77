import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from bcsr.errors import WeightsError
from bcsr.inference import Model
from bcsr.modeling import load_model
from bcsr.modeling.saving import averaged
from bcsr.networks.model_file import ModelFile


@pytest.fixture
def tool(root, monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(root / "tools" / name), run_name="__main__")

    return run


def test_shipping_swaps_the_reader_and_keeps_all_else(tool, saved, sign, tmp_path):
    source, output = saved("fast/restorer.yaml"), tmp_path / "out/restorer.safetensors"
    tool("ship.py", output.parent, "--restorer", source)
    assert ModelFile.read(output).networks.keys() == {"restore"}

    before, after, reader = map(load_model, (source, output, "bcsr://reader"))
    for found, expected in (
        (after.sr_network, before.sr_network),
        (after.tp_transformer, before.tp_transformer),
        (after.prior_generator.reader, reader),
    ):
        torch.testing.assert_close(found.state_dict(), expected.state_dict(), atol=0, rtol=0)
    first, second = (
        Model([output], "cpu", onnx_runtime, float32=True).restore(sign("Harbour"), crops=True)[0]
        for onnx_runtime in (True, False)
    )
    assert first.text == second.text == "Harbour"
    np.testing.assert_allclose(first.image.astype(int), second.image, atol=1)


def test_averaging_gives_the_mean_of_models_that_match(saved, no_graphs):
    first, second = (ModelFile.read(saved("fast/reader.yaml")) for _ in range(2))
    name = "recognition_head.classifier.weight"
    assert not np.allclose(first.tensors[name], second.tensors[name])
    for name, mean in averaged([first, second]).tensors.items():
        expected = (first.tensors[name].astype(float) + second.tensors[name]) / 2
        np.testing.assert_allclose(mean, expected, rtol=1e-3, atol=1e-7)
    with pytest.raises(WeightsError, match="one alphabet and architecture"):
        averaged([first, replace(second, alphabet=second.alphabet[::-1])])


def test_costs_count_the_parameters_of_a_config(tool, root, capsys):
    tool("model_costs.py", root / "configs/fast/reader.yaml")
    _, millions, _, _ = capsys.readouterr().out.splitlines()[-1].strip("|").split("|")
    shipped = sum(parameter.numel() for parameter in load_model("bcsr://reader").parameters())
    assert float(millions) == pytest.approx(shipped / 1e6, rel=0.05)
