"""Turns the networks' scores into the chance that a text is right."""

import math
from collections.abc import Sequence

import numpy as np

_EDGE = 1e-4  # Scores nearer than this to 0 or 1 say no more.


def calibrated(weights: Sequence[float], *scores: float) -> float:
    """Logistic regression on the scores' logits or, with no weights, their product.

    Args:
        weights: one for each score, then an offset.
    """
    if not (weights and all(scores)):
        return math.prod(scores)
    logit = weights[-1] + sum(w * _logit(score) for w, score in zip(weights, scores, strict=False))
    return 0.5 + 0.5 * math.tanh(logit / 2)


def fit_calibration(
    scores: np.ndarray, right: np.ndarray, start: Sequence[float] = ()
) -> list[float]:
    """The weights for (N, S) scores of texts, given (N,) which of them were right.

    With few samples they stay near `start`, which by default leaves a lone score as it is.
    """
    features = np.column_stack([np.vectorize(_logit, [float])(scores), np.ones(len(scores))])
    prior = np.array(start or [1.0] * scores.shape[1] + [0.0])
    weights, pull = prior.copy(), 4.0
    for _ in range(200):  # Newton's method, in steps short enough not to overshoot.
        chances = 0.5 + 0.5 * np.tanh(features @ weights / 2)
        gradient = features.T @ (chances - right) + pull * (weights - prior)
        curvature = features.T * chances * (1 - chances) @ features + pull * np.eye(len(prior))
        step = np.linalg.solve(curvature, gradient)
        weights -= step / max(10 * abs(step).max(), 1)
    return weights.round(3).tolist()


def _logit(score: float) -> float:
    score = min(max(score, _EDGE), 1 - _EDGE)
    return math.log(score / (1 - score))
