"""The steps from a table to a guarded Gaussian process."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skprior._checks import is_auto
from skprior.distributions import GaussianEnsemble
from skprior.estimators._input import FitInput
from skprior.estimators._targets import RealTargets
from skprior.gp import GaussianProcess, Observations
from skprior.nn._tiles import rows_per_block
from skprior.preprocessing import Table, find_originals
from skprior.preprocessing._scaler import linear
from skprior.training import borrowed_randomness, scipy_on_one_thread

_MOST_EXACT_ROWS = 4000
_USUAL_INDUCING = 2048
# In the matrices that a fitted model holds, which then take 1 GB.
_MOST_CELLS = 2**27


class ProcessFitting(RealTargets):
    """It reads the features that a network would."""

    _fitted_types: ClassVar[dict[str, Any]] = {"_process": GaussianProcess}
    _most_targets = 100
    _instead_of_many_targets = "DeepEnsembleRegressor, which takes 1,000"
    _precision = np.float64
    _process: GaussianProcess

    def _fit(self, data: FitInput, kernel: Any, n_inducing: Any) -> None:
        self._start(data)
        guard_rng, row_rng = np.random.default_rng(self._seed).spawn(2)
        # A copy adds no information, and would pass for proof that there is no noise.
        originals = find_originals(data.X, data.y)
        kept = np.unique(originals)
        n_points = _count_points(n_inducing, len(kept), self._encoder.n_features, self.n_outputs_)

        self._encoder, rows = self._encoded(data, *self._group(data), row_rng)
        familiarity = self._fit_familiarity(rows, guard_rng) if self.ood_guard else None
        self._guard = self._guard_of_inputs(familiarity)
        self.n_inducing_ = n_points if n_points < len(kept) else None

        weights = np.bincount(originals, rows.weights.numpy()) / np.bincount(originals).clip(1)
        # Together they count as many rows as they are worth, so a few heavy ones are not trusted.
        worth = weights[kept].sum() / np.square(weights[kept]).sum()
        weights = torch.from_numpy(worth * weights).clamp(min=1e-12)

        def observe(at: NDArray) -> Observations:
            features = rows.features[at]
            points, unknowns = self._points(features), self._encoder.unknown_shares(features)
            return Observations(points, unknowns, rows.targets[at], weights[at], rows.groups[at])

        order, sizes = row_rng.permutation(kept), rows.groups[kept].bincount()
        n_means, floor = self._encoder.n_means, self._target_scaler.scale_floor
        generator, cpu = torch.Generator().manual_seed(self._seed), torch.device("cpu")
        with scipy_on_one_thread(), borrowed_randomness(generator, cpu, self._has_users_model()):
            self._process = GaussianProcess.fit(
                kernel, observe, order, sizes, n_points, n_means, floor, self.verbose > 0
            )

    def _points(self, features: Tensor) -> Tensor:
        """With the numeric columns' tails as they really are."""
        n_numbers = self._encoder.n_numbers
        return torch.cat([linear(features[:, :n_numbers]), features[:, n_numbers:]], dim=1)

    def _rows_per_distribution(self) -> int:
        return rows_per_block(max(self._encoder.n_features, 64 * self.n_outputs_))

    def _precision_for(self, block: Table) -> type[np.floating]:
        return np.float64

    def _predict_features(self, features: Tensor, only_means: bool = False) -> GaussianEnsemble:
        points, unknowns = self._points(features), self._encoder.unknown_shares(features)
        weight = self._guard.prior_weight(features)
        return self._process.distribution(points, unknowns, self._target_shape, weight, only_means)

    @torch.inference_mode()
    def _predict_means(self, block: Table) -> GaussianEnsemble:
        """Its spread is not the process's, which would take most of the time."""
        features, _ = self._encoder.transform(block, np.float64)
        return self._predict_features(features, only_means=True)


def _count_points(n_inducing: Any, n_rows: int, n_features: int, n_outputs: int) -> int:
    affordable = min(math.isqrt(_MOST_CELLS // n_outputs), _MOST_CELLS // (8 * n_features))
    if is_auto(n_inducing):
        return min(n_rows if n_rows <= _MOST_EXACT_ROWS else _USUAL_INDUCING, affordable)
    if min(n_inducing, n_rows) > affordable:
        raise ValueError(
            f"With {n_outputs} target(s) and {n_features:,} features, a Gaussian process fits in "
            f"memory with at most {affordable:,} points; got n_inducing={n_inducing:,} and "
            f"{n_rows:,} rows. Use n_inducing='auto', or DeepEnsembleRegressor."
        )
    return min(int(n_inducing), n_rows)
