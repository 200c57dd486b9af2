"""Proper scores for any library's predicted densities. skprior's have ``logpdf`` and ``crps``."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from skprior.distributions._base import as_tensor
from skprior.distributions.formulas import gaussian
from skprior.metrics._arrays import as_numbers, as_targets, mean_by_output
from skprior.preprocessing._table import block_positions


def gaussian_nll(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str = "uniform_average",
) -> Any:
    """The mean negative log likelihood of Gaussian predictions, in nats. Lower is better.

    For classes, use scikit-learn's ``log_loss``.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_outputs)
        Outcomes and predicted means.
    y_std : float or array-like shaped like y_true
        Predicted standard deviations, above 0.
    sample_weight : array-like of shape (n_rows,), default=None
    multioutput : {"uniform_average", "raw_values"}, default="uniform_average"
        The mean over the targets, or an array of each one's.

    Examples
    --------
    >>> from skprior.metrics import gaussian_nll
    >>> round(gaussian_nll([0, 2], [0, 1], y_std=1), 3)
    1.169
    """
    each_alone = (own.unsqueeze(-1) for own in _gaussians(y_true, y_pred, y_std))
    return mean_by_output(-gaussian.log_density(*each_alone).numpy(), sample_weight, multioutput)


def gaussian_crps(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str = "uniform_average",
) -> Any:
    """The mean continuous ranked probability score of Gaussian predictions. Lower is better.

    It is in the target's units, and one wild outcome sways it far less than it does
    `gaussian_nll`, whose parameters it takes.

    Examples
    --------
    >>> from skprior.metrics import gaussian_crps
    >>> round(gaussian_crps([0, 2], [0, 1], y_std=1), 3)
    0.418
    """
    y, mean, std = _gaussians(y_true, y_pred, y_std)
    scores = gaussian.mixture_crps(y, y.new_ones(1), mean.unsqueeze(1), std.unsqueeze(1))
    return mean_by_output(scores.numpy(), sample_weight, multioutput)


def sample_crps(
    y_true: ArrayLike,
    y_samples: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str = "uniform_average",
) -> Any:
    """The mean continuous ranked probability score of each row's draws. Lower is better.

    The draws are taken as the whole distribution, so a single one gives the absolute error.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
    y_samples : array-like of shape (n_draws, n_rows) or (n_draws, n_rows, n_outputs)
        As from a distribution's ``sample``.
    sample_weight : array-like of shape (n_rows,), default=None
    multioutput : {"uniform_average", "raw_values"}, default="uniform_average"
        The mean over the targets, or an array of each one's.

    Examples
    --------
    >>> from skprior.metrics import sample_crps
    >>> sample_crps([1.0], [[0.0], [2.0]])
    0.5
    """
    targets, draws = as_targets(y_true, "y_true"), as_numbers(y_samples, "y_samples")
    if draws.shape[1:] not in (targets.shape, np.shape(y_true)):
        raise ValueError(
            f"y_samples must have the draws first, and then y_true's shape, {np.shape(y_true)}; "
            f"got {draws.shape}."
        )
    draws, outcomes, n_draws = draws.reshape(len(draws), -1).T, targets.ravel(), len(draws)
    # Once the draws are in order, half the mean gap between two of them is a weighted sum.
    by_order = (2 * np.arange(n_draws) + 1 - n_draws) / n_draws**2
    scores = np.empty_like(outcomes)
    for rows in block_positions(len(outcomes), n_draws):
        misses = np.subtract(draws[rows], outcomes[rows, None], order="C")
        misses.sort(axis=1)
        scores[rows] = np.abs(misses).mean(axis=1) - misses @ by_order
    return mean_by_output(scores.reshape(targets.shape), sample_weight, multioutput)


def _gaussians(y_true: ArrayLike, y_pred: ArrayLike, y_std: ArrayLike) -> tuple[Tensor, ...]:
    targets = as_targets(y_true, "y_true")
    means = as_numbers(y_pred, "y_pred", targets.shape)
    stds = as_numbers(
        y_std if np.ndim(y_std) else np.full(means.shape, y_std), "y_std", means.shape
    )
    if (stds <= 0).any():
        raise ValueError(f"y_std must be above 0; got {stds.min():g}.")
    return tuple(map(as_tensor, (targets, means, stds)))
