"""Degrading on the device, against OpenCV and Pillow, and the batches that are varied with it."""

from io import BytesIO
from random import Random

import cv2
import numpy as np
import pytest
import torch
from detectron2.modeling import build_model
from PIL import Image
from skimage.data import astronaut

from bcsr.config import default_config, merge_config
from bcsr.data import camera
from bcsr.data.synth.pages import PageSynthesiser
from bcsr.engine import tasks
from bcsr.structures.batches import WindowBatch


@pytest.fixture
def photos():
    torch.manual_seed(0)
    return torch.from_numpy(astronaut()[60:124, 150:278]).movedim(2, 0).float().repeat(24, 1, 1, 1)


def pixels(image):
    return image.movedim(0, 2).numpy()


def test_degrading_grows_with_the_severity_and_none_changes_nothing(photos):
    severities = torch.tensor([0, 0.3, 1.2]).repeat_interleave(8)
    poor = camera.photographed(photos, torch.full((24,), 24.0), severities)
    none, mild, severe = (poor - photos).abs().view(3, -1).mean(1)
    assert none == 0 < mild < severe
    assert 0 <= poor.min() <= poor.max() <= 255


def test_degrading_moves_nothing(photos):
    poor = camera.photographed(photos, torch.full((24,), 24.0), torch.full((24,), 0.8))
    shift, _ = cv2.phaseCorrelate(photos[0].mean(0).numpy(), poor.mean((0, 1)).numpy())
    assert shift == pytest.approx((0, 0), abs=0.3)


def test_blurring_is_opencvs(photos, monkeypatch):
    monkeypatch.setattr(camera, "_chance", lambda *_: torch.zeros(24, 1, 1, 1))
    kernels = camera._kernels(torch.linspace(0.5, 4, 24).view(-1, 1, 1, 1))
    blurred = camera._blurred(photos, kernels, torch.ones(24, 1, 1, 1))
    for photo, (kernel,), ours in zip(photos, kernels.flip(2, 3).numpy(), blurred, strict=True):
        theirs = cv2.filter2D(pixels(photo), -1, kernel, borderType=cv2.BORDER_REPLICATE)
        np.testing.assert_allclose(pixels(ours), theirs, atol=0.01)


def test_compressing_loses_about_as_much_as_jpeg(photos):
    Image.fromarray(pixels(photos[0].byte())).save(file := BytesIO(), "JPEG", quality=50)
    ours = pixels(camera._compressed(photos[:1], torch.ones(1, 1, 1, 1))[0])
    losses = [abs(image - pixels(photos[0])).mean() for image in (ours, np.array(Image.open(file)))]
    assert losses[0] == pytest.approx(losses[1], rel=0.25)


@pytest.fixture(scope="module")
def windows():
    options = ["MODEL.DEVICE", "cpu", "INPUT.PHOTO_WINDOW", "128", "MODEL.BACKBONE.WEIGHTS", ""]
    cfg = merge_config(default_config(), "configs/fast/gpu/spotter.yaml", options)
    mapper, pages, rng = tasks.build_mapper(cfg), PageSynthesiser(size=128), Random(0)
    samples = [mapper.augment(pages(rng, sharp=True), rng) for _ in range(4)]
    return cfg, mapper, samples, mapper.batch(samples, rng)


def test_targets_from_the_loader_give_the_losses_of_the_labels(windows):
    cfg, _, samples, batch = windows
    model = build_model(cfg)
    assert isinstance(batch, WindowBatch) and batch.ribbons[..., 0].any()
    torch.testing.assert_close(model(batch), model(samples), rtol=2e-3, atol=0)


def test_varied_windows_keep_their_targets_in_place(windows):
    _, mapper, _, batch = windows
    marks = batch.ribbons[:, 1, ..., 0].repeat_interleave(4, 1).repeat_interleave(4, 2)
    images = (255 * marks[..., None].expand(-1, -1, -1, 3)).byte()
    for seed in range(4):
        torch.manual_seed(seed)
        varied = mapper.vary(WindowBatch(**vars(batch) | {"images": images}))
        for image, cells in zip(varied.images, varied.ribbons[:, 1, ..., 0], strict=True):
            if cells.any():
                grey = image[2::4, 2::4].float().mean(2)
                assert abs(np.corrcoef(grey.flatten(), cells.float().flatten())[0, 1]) > 0.8
