"""The pool of synthetic outliers that a network trains on."""

import numpy as np
import torch
from sklearn.base import clone
from sklearn.utils import check_array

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
    counted = rows[:, familiarity.columns].numpy()
    draws = []
    for sampler in samplers:
        fitted = clone(sampler, safe=False).fit(counted)
        sample = fitted.sample(n_draws // len(samplers), random_state=int(rng.integers(2**31)))
        draws.append(check_array(sample, dtype=np.float32, input_name="ood_sampler's sample"))
        if draws[-1].shape[1] != counted.shape[1]:
            raise ValueError(
                f"ood_sampler must draw {counted.shape[1]} columns; got {draws[-1].shape[1]}."
            )
    synthetic = torch.from_numpy(np.vstack(draws))

    # The other features keep real values, so that the network cannot tell outliers by them.
    outliers = rows[rng.integers(len(rows), size=len(synthetic))]
    outliers[:, familiarity.columns] = synthetic
    novelty, _ = familiarity.novelty_and_overshoot(outliers)
    n_kept = max(int((novelty > _LEAST_NOVELTY).sum()), min(_LEAST_KEPT, len(outliers)))
    return RowFeatures.of(outliers[np.argsort(-novelty)[:n_kept]])
