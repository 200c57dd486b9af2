"""What the two classifiers of pairs that train a network share."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from skorch import History

from skprior.estimators._budget import Recipe
from skprior.estimators._training_parameters import TrainingParameters
from skprior.relevance._base import PairClassifier
from skprior.training import Deal, Rows, Schedule, Split

# Few rows are cut into this many batches, unless those would have under this many rows.
_FEWEST_BATCHES = _SMALLEST_BATCH = 10


@dataclass(eq=False, repr=False, kw_only=True)
class TrainedPairClassifier(TrainingParameters, PairClassifier):
    """It has a ``history_``."""

    _fitted_types: ClassVar[dict[str, Any]] = {"history_": History}

    def _plan(
        self, recipe: Recipe, rows: Rows, n_validation: int, rng: np.random.Generator
    ) -> tuple[Split, Schedule]:
        """For ``rows``, of which the last ``n_validation`` are the user's own hold-out."""
        n_networks, n_rows = self._network_count(), len(rows.targets) - n_validation
        split = Split.shared(n_networks, n_rows, n_validation)
        if self.early_stopping and not n_validation:
            names, groups = np.unique(rows.groups, return_inverse=True)
            strata, keys = np.zeros_like(groups), rng.random(len(names))
            fraction = self._held_out_fraction(n_rows, len(keys))
            split = Deal.fit(n_networks, fraction, strata, 1, groups, keys).split(
                strata, groups, keys
            )
        batch_size = min(recipe.batch_size, max(n_rows // _FEWEST_BATCHES, _SMALLEST_BATCH))
        return split, self._schedule(recipe._replace(batch_size=batch_size), split.most_rows)
