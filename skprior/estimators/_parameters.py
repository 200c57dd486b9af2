"""The parameters that all network estimators share, their checks, and what "auto" means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from sklearn.utils import check_scalar

from skprior.distributions._regression import Seed
from skprior.estimators._checks import (
    check_callbacks,
    check_choice,
    check_count,
    check_flag,
    check_number,
    is_auto,
)
from skprior.nn import MLP, MLPShape
from skprior.ood import CorruptionSampler, FactorAnalysisSampler
from skprior.ood._samplers import Sampler
from skprior.preprocessing import TableEncoder
from skprior.training import Schedule, resolve_device

Auto = Literal["auto"]

_MOST_EPOCHS = 400
_ENOUGH_HELD_OUT_GROUPS = 80
_MOST_HELD_OUT_ROWS = 4000
_MOST_COSINES = 256
_HIGHEST_FREQUENCY = 32.0
# Training resumes at this share of the learning rate. It is less if under this share of the rows
# are new, or if no held-out rows can undo a bad step.
_RESUMED_RATE = 0.5
_NEW_ENOUGH = 1 / 16
# New rows share each step with old ones, so they get this many times the steps that they would in
# one fit on all the rows so far.
_EFFORT = 2.5


class Recipe(NamedTuple):
    """What an estimator's "auto" values start from, before they are scaled to the table."""

    hidden_layer_sizes: tuple[int, ...]
    frequency_scale: float
    n_steps: int
    batch_size: int


class Progress(NamedTuple):
    """Row counts for a fit that resumes.

    They are those given in this call, at hand to train on, and seen in all; and those that are
    gone, with no sample of them at hand.
    """

    n_new: int
    n_at_hand: int
    n_seen: int
    n_gone: int = 0


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkParameters:
    """Each estimator's docstring describes these. A dataclass writes the ``__init__`` they need."""

    _recipe: ClassVar[Recipe]

    hidden_layer_sizes: Sequence[int] | int | Auto = "auto"
    feature_embedding: Literal["auto", "periodic"] | None = "auto"
    dropout: float = 0.0
    learning_rate: float = 0.01
    weight_decay: float = 0.0
    batch_size: int | Auto = "auto"
    max_epochs: int | Auto = "auto"
    early_stopping: bool = True
    validation_fraction: float | Auto = "auto"
    ood_guard: bool = True
    ood_ignore: Sequence[int | str] | Auto | None = "auto"
    ood_sampler: Sampler | Auto = "auto"
    ood_weight: float | Auto = "auto"
    warm_start: bool = False
    callbacks: Sequence[Any] | None = None
    device: str | torch.device = "auto"
    random_state: Seed = None
    verbose: int = 0

    def _check_parameters(self) -> None:
        for size in self._layer_sizes():
            check_count("Each of hidden_layer_sizes", size)
        check_choice("feature_embedding", self.feature_embedding, ["auto", "periodic", None])
        check_number("dropout", self.dropout, zero=True, below=1)
        check_number("learning_rate", self.learning_rate)
        check_number("weight_decay", self.weight_decay, zero=True)
        check_flag("early_stopping", self.early_stopping)
        check_flag("ood_guard", self.ood_guard)
        check_flag("warm_start", self.warm_start)
        check_scalar(self.verbose, "verbose", Integral, min_val=0)
        check_callbacks(self.callbacks)
        resolve_device(self.device)
        for name in ("batch_size", "max_epochs"):
            if not is_auto(getattr(self, name)):
                check_count(name, getattr(self, name))
        if not is_auto(self.validation_fraction):
            check_number("validation_fraction", self.validation_fraction, below=0.5)
        if not is_auto(self.ood_weight):
            check_number("ood_weight", self.ood_weight, zero=True)
        if not is_auto(self.ood_sampler) and not all(
            hasattr(self.ood_sampler, method) for method in ("fit", "sample")
        ):
            raise TypeError(
                "ood_sampler must be 'auto' or a sampler such as those in skprior.ood; "
                f"got {self.ood_sampler!r}."
            )
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator | None):
            check_scalar(self.random_state, "random_state", Integral, min_val=0)

    def _member_count(self) -> int:
        return 1

    def _usual_outlier_weight(self) -> float:
        return 0.0

    def _layer_sizes(self) -> list[Any]:
        if is_auto(self.hidden_layer_sizes):
            return list(self._recipe.hidden_layer_sizes)
        return np.ravel(self.hidden_layer_sizes).tolist()

    def _make_backbone(self, n_rows: int, encoder: TableEncoder, generator: torch.Generator) -> MLP:
        n_numbers = encoder.n_numbers
        n_cosines = 0
        if self.feature_embedding is not None and n_numbers:
            fewest = int(self.feature_embedding == "periodic")
            n_cosines = max(fewest, min(4, _MOST_COSINES // n_numbers))
        sizes = tuple(self._layer_sizes())
        shape = MLPShape(self._member_count(), encoder.n_features, sizes, n_numbers, n_cosines)
        # The more rows there are for each column, the finer the detail that they can support.
        n_columns = n_numbers + len(encoder.categories)
        top_frequency = self._recipe.frequency_scale * math.sqrt(n_rows / n_columns)
        return MLP(shape, generator, min(top_frequency, _HIGHEST_FREQUENCY), float(self.dropout))

    def _make_schedule(self, n_rows: int, progress: Progress | None, is_blind: bool) -> Schedule:
        """The budget is a number of steps, which like the batch grows slowly with the table.

        A fit that resumes with too few rows to judge by ``is_blind``, and makes a single pass.
        """
        learning_rate, share_new = float(self.learning_rate), 1.0
        if progress is not None:
            n_rows = math.ceil(n_rows * progress.n_seen / progress.n_at_hand)
            share_new = min(1, _EFFORT * progress.n_new / progress.n_at_hand)
            newness = progress.n_new / progress.n_seen
            learning_rate *= _RESUMED_RATE * min(
                1, math.sqrt(newness / (1 if is_blind else _NEW_ENOUGH))
            )
        growth = max(1.0, n_rows / 1250) ** 0.4
        batch_size = self.batch_size
        if batch_size == "auto":
            batch_size = round(self._recipe.batch_size * growth)
        max_epochs = self.max_epochs
        if max_epochs == "auto" and is_blind:
            max_epochs = 1
        elif max_epochs == "auto":
            steps_per_epoch = math.ceil(n_rows / batch_size)
            n_steps = self._recipe.n_steps * growth
            max_epochs = math.ceil(share_new * min(n_steps / steps_per_epoch, _MOST_EPOCHS))
        return Schedule(
            learning_rate=learning_rate,
            weight_decay=float(self.weight_decay),
            batch_size=int(batch_size),
            max_epochs=int(max_epochs),
            early_stopping=self.early_stopping,
            callbacks=list(self.callbacks or []),
            device=resolve_device(self.device),
            verbose=self.verbose,
        )

    def _held_out_fraction(self, n_rows: int, n_groups: int) -> float:
        if self.validation_fraction == "auto":
            enough = _ENOUGH_HELD_OUT_GROUPS / n_groups / self._member_count()
            return min(max(enough, 1 / 8), 1 / 4, _MOST_HELD_OUT_ROWS / n_rows)
        return self.validation_fraction

    def _outlier_weight(self, has_real_outliers: bool) -> float:
        if self.ood_weight == "auto":
            return self._usual_outlier_weight() or float(has_real_outliers)
        if has_real_outliers and self.ood_weight == 0:
            raise ValueError("X_ood would have no effect, because ood_weight is 0.")
        return float(self.ood_weight)

    def _samplers(self, has_real_outliers: bool) -> list[Sampler]:
        if not self._outlier_weight(has_real_outliers):
            return []
        if self.ood_sampler != "auto":
            return [self.ood_sampler]
        return [] if has_real_outliers else [FactorAnalysisSampler(), CorruptionSampler()]
