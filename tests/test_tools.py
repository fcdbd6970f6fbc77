import runpy
import sys

import pytest
import torch
from detectron2.modeling import build_model

from bcsr.modeling import load_model, save_model


@pytest.mark.parametrize("name", ["restorer", "spotter"])
def test_replacing_a_reader_keeps_all_else(config, root, tmp_path, monkeypatch, name):
    cfg, source, output = config("fast/reader.yaml"), tmp_path / "reader", tmp_path / "output"
    save_model(source, build_model(cfg), cfg)
    monkeypatch.setattr(sys, "argv", ["", f"bcsr://{name}", str(source), str(output)])
    runpy.run_path(str(root / "tools/replace_reader.py"), run_name="__main__")

    before, after, reader = map(load_model, (f"bcsr://{name}", output, source))
    if name == "restorer":
        pairs = [(after.sr_network, before.sr_network), (after.prior_generator.reader, reader)]
    else:
        pairs = [
            (after.backbone, before.backbone),
            (after.recognition_head, reader.recognition_head),
        ]
        assert (after.calibration, after.min_score) == (before.calibration, before.min_score)
    for found, expected in pairs:
        torch.testing.assert_close(found.state_dict(), expected.state_dict(), atol=0, rtol=0)
