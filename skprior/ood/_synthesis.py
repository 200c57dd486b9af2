"""The pool of synthetic outliers that a network trains on."""

import numpy as np
import torch
from sklearn.base import clone
from sklearn.utils import check_array
from torch import Tensor

from skprior.ood._clusters import representative_rows
from skprior.ood._familiarity import Familiarity
from skprior.ood._samplers import Sampler
from skprior.preprocessing import RowFeatures

_MOST_DRAWS = 8192
_MOST_CELLS = 2**19
_LEAST_KEPT = 512
_LEAST_NOVELTY = 1.0


def synthesise_outliers(
    samplers: list[Sampler],
    features: RowFeatures,
    familiarity: Familiarity,
    rng: np.random.Generator,
) -> RowFeatures:
    """Draws from the samplers, less those that landed on the data.

    An outlier on top of real rows would teach the network to doubt them.
    """
    n_draws = min(_MOST_DRAWS, features.affordable(_MOST_CELLS))
    rows = features[representative_rows(np.zeros(len(features), dtype=np.intp), rng, n_draws)]
    columns = slice(None) if familiarity.view else familiarity.columns
    counted, n_each = rows[:, columns], n_draws // len(samplers)
    synthetic = torch.cat([draw(sampler, counted, n_each, rng) for sampler in samplers])

    # The other features keep real values, so that the network cannot tell outliers by them.
    outliers = rows[rng.integers(len(rows), size=len(synthetic))]
    outliers[:, columns] = synthetic
    novelty, _ = familiarity.novelty_and_overshoot(outliers)
    n_kept = max(int((novelty > _LEAST_NOVELTY).sum()), min(_LEAST_KEPT, len(outliers)))
    return RowFeatures.of(outliers[np.argsort(-novelty)[:n_kept]])


def draw(sampler: Sampler, rows: Tensor, n_draws: int, rng: np.random.Generator) -> Tensor:
    """From a clone of ``sampler`` that is fitted on ``rows``."""
    fitted = clone(sampler, safe=False).fit(rows.numpy())
    sample = fitted.sample(n_draws, random_state=int(rng.integers(2**31)))
    draws = check_array(sample, dtype=np.float32, input_name="ood_sampler's sample")
    if draws.shape[1] != rows.shape[1]:
        raise ValueError(f"ood_sampler must draw {rows.shape[1]} columns; got {draws.shape[1]}.")
    return torch.tensor(draws)
