"""Rounds a layer's weights so that its outputs change least (GPTQ; Frantar et al., 2023)."""

import numpy as np

_DAMPING = 0.01  # Of the mean variance, for inputs unlike those that were seen.


def round_weights(weights: np.ndarray, covariance: np.ndarray, limit: int) -> np.ndarray:
    """Whole numbers from `-limit` to `limit`, for (outputs, D) weights.

    The error of each input's weights is passed on to those that are not rounded yet, as far as the
    (D, D) `covariance` of the inputs lets them make up for it.
    """
    variances = covariance.diagonal()
    order = np.argsort(-variances, kind="stable")
    damped = covariance + (_DAMPING * variances.mean() + 1e-12) * np.eye(len(order))
    passing = np.linalg.cholesky(np.linalg.inv(damped[np.ix_(order, order)]))
    rounded, errors = weights.T[order].astype(float), np.zeros(weights.T.shape)
    for index, row in enumerate(passing):
        wanted = rounded[index] - row[:index] @ errors[:index]
        rounded[index] = np.rint(wanted).clip(-limit, limit)
        errors[index] = (wanted - rounded[index]) / row[index]
    return rounded[order.argsort()].T
