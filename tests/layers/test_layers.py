import numpy as np
import torch
from PIL import Image
from scipy.interpolate import RBFInterpolator
from torchvision.transforms.functional import gaussian_blur

from bcsr.layers import ThinPlateSpline, bezier_align, bezier_paint
from bcsr.layers.blocks import bicubic
from bcsr.layers.filters import blurred, stretched
from bcsr.structures.batches import pad_images

ROIS = torch.tensor([[0.0, 4, 14, 14, 2, 26, 2, 36, 14, 32, 20, 24, 10, 16, 10, 8, 20]])


def test_painting_puts_each_cell_where_pooling_finds_it():
    strip = torch.linspace(1, 2, 48).expand(1, 1, 12, 48)
    painted = bezier_paint(strip, ROIS, (1, 24, 40))
    torch.testing.assert_close(bezier_align(painted, ROIS, (12, 48)), strip, atol=0.05, rtol=0)
    assert painted[0, 0, 20, 20] == painted[0, 0, 0, 0] == 0


def test_painting_has_the_right_gradient():
    strips = torch.rand(1, 2, 3, 5, dtype=torch.float64, requires_grad=True)
    # The weights do not depend on the strips, so the map is linear.
    assert torch.autograd.gradcheck(
        lambda x: bezier_paint(x, ROIS.double() / 4, (1, 6, 10)), strips
    )


def test_the_spline_starts_as_the_identity():
    images = torch.rand(2, 3, 16, 64)
    torch.testing.assert_close(
        ThinPlateSpline((16, 64), channels=2)(images), images, atol=1e-3, rtol=0
    )


def test_the_spline_matches_scipy():
    spline = ThinPlateSpline((8, 20), channels=2)
    moved = spline.anchors + 0.1 * torch.randn(20, 2)
    centres = spline.spline @ spline.anchors
    expected = RBFInterpolator(spline.anchors, moved, kernel="thin_plate_spline")(centres)
    np.testing.assert_allclose(spline.spline @ moved, expected, atol=1e-4)


def test_bicubic_matches_pillow():
    image = torch.randint(64, 192, (3, 16, 64), dtype=torch.uint8)
    expected = Image.fromarray(image.permute(1, 2, 0).numpy()).resize((128, 32), Image.BICUBIC)
    np.testing.assert_allclose(bicubic(image, (32, 128)).permute(1, 2, 0), expected, atol=1.5)


def test_a_padded_batch_is_stretched_as_each_image_alone():
    images = [torch.randint(256, (3, *size)).byte() for size in [(9, 70), (40, 13), (16, 32)]]
    padded, sizes = pad_images(images)
    expected = torch.stack([bicubic(image, (16, 32)) for image in images])
    found = stretched(padded.movedim(3, 1), sizes, (16, 32))
    torch.testing.assert_close(found, expected, atol=0.01, rtol=0)


def test_each_image_is_blurred_by_its_own_gaussian():
    images, sigmas = torch.rand(2, 3, 20, 24), [0.5, 1.5]
    for found, image, sigma in zip(
        blurred(images, torch.tensor(sigmas)), images, sigmas, strict=True
    ):
        expected = gaussian_blur(image, [15, 15], [sigma, sigma])
        torch.testing.assert_close(found[:, 7:-7, 7:-7], expected[:, 7:-7, 7:-7])
