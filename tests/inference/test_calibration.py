import numpy as np
import pytest
from scipy.special import expit

from bcsr.inference.calibration import calibrated, fit_calibration


def test_fitting_finds_the_weights_that_made_the_data():
    rng = np.random.default_rng(0)
    logits = rng.normal(1, 2, (20_000, 2))
    right = rng.random(len(logits)) < expit(logits @ (0.6, 1.4) - 1)
    weights = fit_calibration(expit(logits), right)
    assert weights == pytest.approx([0.6, 1.4, -1], abs=0.07)
    assert calibrated(weights, *expit([2, 1])) == pytest.approx(expit(1.6), abs=0.02)


def test_a_few_samples_that_are_all_right_change_little():
    weights = fit_calibration(np.full((3, 1), 0.9), np.ones(3))
    assert 0.9 < calibrated(weights, 0.9) < 0.95
    assert calibrated([], 0.5, 0.4) == 0.2
