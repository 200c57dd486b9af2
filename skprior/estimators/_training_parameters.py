"""The parameters that say how a network is trained, whatever it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from skprior._checks import (
    check_callbacks,
    check_count,
    check_flag,
    check_number,
    check_unless_auto,
    is_auto,
)
from skprior.estimators._budget import Progress, Recipe, plan_epochs, share_of_learning_rate
from skprior.estimators._parameters import Auto, IterativeParameters
from skprior.training import Augmentation, Deal, Rows, Schedule, Split, resolve_device

_ENOUGH_HELD_OUT_GROUPS = 80
_MOST_HELD_OUT_ROWS = 4000
# Few rows are cut into this many batches, unless those would have under this many rows.
_FEWEST_BATCHES = _SMALLEST_BATCH = 10


@dataclass(eq=False, repr=False, kw_only=True)
class TrainingParameters(IterativeParameters):
    """The optimiser's settings, and the hold-out's."""

    dropout: float = 0.0
    learning_rate: float | Auto = "auto"
    weight_decay: float = 0.0
    batch_size: int | Auto = "auto"
    max_epochs: int | Auto = "auto"
    early_stopping: bool = True
    validation_fraction: float | Auto = "auto"
    callbacks: Sequence[Any] | None = None
    device: str | torch.device = "auto"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("dropout", self.dropout, zero=True, below=1)
        check_unless_auto(check_number, "learning_rate", self.learning_rate)
        check_number("weight_decay", self.weight_decay, zero=True)
        check_flag("early_stopping", self.early_stopping)
        check_callbacks(self.callbacks)
        resolve_device(self.device)
        for name in ("batch_size", "max_epochs"):
            check_unless_auto(check_count, name, getattr(self, name))
        check_unless_auto(check_number, "validation_fraction", self.validation_fraction, below=0.5)

    def _network_count(self) -> int:
        return 1

    def _schedule(
        self,
        recipe: Recipe,
        n_rows: int,
        augmentation: Augmentation | None = None,
        progress: Progress | None = None,
        is_blind: bool = False,
    ) -> Schedule:
        batch_size, max_epochs = plan_epochs(
            recipe, self.batch_size, self.max_epochs, n_rows, progress, is_blind
        )
        learning_rate = recipe.learning_rate if self.learning_rate == "auto" else self.learning_rate
        return Schedule(
            learning_rate=float(learning_rate) * share_of_learning_rate(progress, is_blind),
            weight_decay=float(self.weight_decay),
            batch_size=batch_size,
            max_epochs=max_epochs,
            early_stopping=self.early_stopping,
            augmentation=augmentation,
            callbacks=list(self.callbacks or []),
            device=resolve_device(self.device),
            verbose=self.verbose,
        )

    def _plan(
        self, recipe: Recipe, rows: Rows, n_validation: int, rng: np.random.Generator
    ) -> tuple[Split, Schedule]:
        """For ``rows`` that are no table's. The last ``n_validation`` are the user's hold-out."""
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

    def _held_out_fraction(self, n_rows: int, n_groups: int) -> float:
        if self.validation_fraction == "auto":
            enough = _ENOUGH_HELD_OUT_GROUPS / n_groups / self._network_count()
            return min(max(enough, 1 / 8), 1 / 4, _MOST_HELD_OUT_ROWS / n_rows)
        return self.validation_fraction


@dataclass(eq=False, repr=False, kw_only=True)
class MemberParameters(TrainingParameters):
    """For an ensemble whose members each have their own weights."""

    n_members: int = 8

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_members", self.n_members)

    def _network_count(self) -> int:
        return int(self.n_members)


def layer_sizes(hidden_layer_sizes: Any, recipe: Recipe) -> tuple[int, ...]:
    """The parameter of that name, checked."""
    sizes = recipe.hidden_layer_sizes if is_auto(hidden_layer_sizes) else hidden_layer_sizes
    sizes = tuple(np.ravel(sizes).tolist())
    for size in sizes:
        check_count("Each of hidden_layer_sizes", size)
    return sizes


def outlier_weight(ood_weight: float | Auto, has_real_outliers: bool, usual: float = 0.0) -> float:
    """The parameter of that name, with no "auto"."""
    if ood_weight == "auto":
        return usual or float(has_real_outliers)
    if has_real_outliers and ood_weight == 0:
        raise ValueError("X_ood would have no effect, because ood_weight is 0.")
    return float(ood_weight)
