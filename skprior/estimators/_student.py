"""A network that learns what an ensemble predicts, on real rows and on synthetic ones."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted
from skorch import History

from skprior._checks import check_choice, check_count, check_unless_auto, is_auto
from skprior.estimators._input import (
    FitArguments,
    FitInput,
    blaming,
    check_fit_input,
    read_like_training,
)
from skprior.estimators._network import NetworkEstimator
from skprior.estimators._parameters import Auto
from skprior.nn.heads import StudentHead
from skprior.nn.losses import Imitating
from skprior.ood._guard import Guard, remoteness
from skprior.ood._transfer import transfer_rows, usual_draws
from skprior.preprocessing import RowFeatures, Table
from skprior.training import Objective, Rows, Split

# Real outliers are repeated until they are about this share of the rows.
_OUTLIER_SHARE = 0.1
# What a student takes over from its teacher, so that both read a row and a target alike.
_ENCODING = ("_reader", "_encoder", "_target_scaler", "_target_shape")
_DESCRIPTION = ("n_features_in_", "feature_names_in_", "classes_", "n_outputs_")


@dataclass(eq=False, repr=False, kw_only=True)
class Student(NetworkEstimator):
    """A task supplies the head, and the kinds of teacher."""

    estimator: Any = None
    method: Literal["distribution", "mean"] = "distribution"
    n_synthetic: int | Auto = "auto"

    # The first is the default.
    _teachers: ClassVar[tuple[Any, ...]]

    @abstractmethod
    def _make_head(self, rows: Rows) -> StudentHead: ...

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        X_ood: ArrayLike | None = None,
        X_unlabeled: ArrayLike | None = None,
    ) -> Self:
        """Fit the teacher unless it is frozen, learn from it, and let it go.

        Parameters
        ----------
        X, y, sample_weight, groups, X_val, y_val, X_ood
            As for the teacher's ``fit``. The student learns the teacher's answers on all these
            rows, and never the labels themselves.
        X_unlabeled : array-like of shape (n_unlabelled, n_features), default=None
            More rows like X to learn the teacher's answers on. They do not count as familiar.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            given = FitArguments(X, y, sample_weight, groups, X_val, y_val, X_ood)
            self._seed, is_frozen = self._draw_seed(), isinstance(self.estimator, FrozenEstimator)
            if is_frozen:
                self._take_encoding_from(teacher := self.estimator.estimator)
                if self._expects_images(X) and self._reader.image_shape is None:
                    raise ValueError("The frozen teacher reads a table, so backbone must too.")
            data = check_fit_input(self, given, self._reader if is_frozen else None)
            with blaming("X_unlabeled"):
                unlabelled = (
                    None
                    if X_unlabeled is None
                    else read_like_training(self, X_unlabeled, data.reader)
                )
            if is_frozen:
                self._check_teacher_suits(teacher, data)
            else:
                teacher = self._unfitted_teacher()
                with blaming("estimator"):
                    teacher._expects_images(X)
                teacher.fit(**given._asdict())
                self._take_encoding_from(teacher)
            self._distil(teacher, data, unlabelled)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("method", self.method, ["distribution", "mean"])
        check_unless_auto(check_count, "n_synthetic", self.n_synthetic)
        is_frozen = isinstance(self.estimator, FrozenEstimator)
        teacher = self.estimator.estimator if is_frozen else self.estimator
        if not isinstance(teacher, (*self._teachers, type(None))):
            names = " or ".join(cls.__name__ for cls in self._teachers)
            raise TypeError(f"estimator must be a {names}, which may be frozen; got {teacher!r}.")
        if is_frozen:
            check_is_fitted(teacher)
        own: Any = self.ood_ignore
        if not is_auto(own) and not np.array_equal(own, getattr(teacher, "ood_ignore", own)):
            raise ValueError("ood_ignore must be set on the estimator that you give as teacher.")

    def _check_teacher_suits(self, teacher: Any, data: FitInput) -> None:
        teacher._check_same_targets(data.y, None)
        if data.X_ood is not None and teacher.ood_guard and not teacher._guard.trusts_network:
            raise ValueError("X_ood would have no effect: the frozen teacher never saw outliers.")

    def _unfitted_teacher(self) -> Any:
        if self.estimator is None:
            shared = ("backbone", "augmentation", "ood_guard", "ood_ignore", "device", "verbose")
            teacher = self._teachers[0](**{name: getattr(self, name) for name in shared})
        else:
            teacher = clone(self.estimator)
        if teacher.random_state is None:
            teacher.set_params(random_state=self._seed)
        return teacher

    def _take_encoding_from(self, teacher: Any) -> None:
        for name in _ENCODING + _DESCRIPTION:
            self.__dict__.pop(name, None)
            if hasattr(teacher, name):
                setattr(self, name, getattr(teacher, name))

    def _distil(self, teacher: Any, data: FitInput, unlabelled: Table | None) -> None:
        guard_rng, row_rng, training_rng = np.random.default_rng(self._seed).spawn(3)
        _, rows = self._encoded(data, *self._group(data), row_rng)
        familiarity = self._fit_familiarity(_known_to(teacher, rows), guard_rng)
        head = self._make_head(rows)
        self._guard, self.history_ = self._guard_of_inputs(familiarity), History()

        features = self._real_rows(rows.features, data, unlabelled)
        features = features if familiarity is None else familiarity.tamed(features)
        features = self._with_more_rows(features, data.X_ood, head.row_cells, row_rng)
        lessons = _lessons(teacher, head, features, self.ood_guard, row_rng)
        n_rows = len(features)
        n_held_out = math.ceil(n_rows * self._held_out_fraction(n_rows, n_rows))
        split = Split.at_random(n_rows, n_held_out if self.early_stopping else 0, row_rng)
        schedule = self._make_schedule(split.most_rows, self._reader.image_shape)
        objective = Objective(head, Imitating(head), ood_weight=0.0, has_real_outliers=False)
        self._train(objective, lessons, [], split, schedule, training_rng)

    def _real_rows(
        self, features: RowFeatures, data: FitInput, unlabelled: Table | None
    ) -> RowFeatures:
        # ``features`` have out-of-fold mean targets. Predictions will meet the teacher's own.
        for table in (data.X if self._encoder.n_means else None, data.X_val, unlabelled):
            if table is not None:
                features = features.followed_by(self._encoder.row_features(table))
        return features

    def _with_more_rows(
        self,
        features: RowFeatures,
        outliers: Table | None,
        answer_cells: int,
        rng: np.random.Generator,
    ) -> RowFeatures:
        sampler = None if self.ood_sampler == "auto" else self.ood_sampler
        n_draws, shape = self.n_synthetic, self._reader.image_shape
        if n_draws == "auto":
            n_draws = usual_draws(features, shape, answer_cells)
        features = features.followed_by(transfer_rows(features, shape, int(n_draws), sampler, rng))
        if outliers is None:
            return features
        n_outliers = max(len(outliers), round(_OUTLIER_SHARE * len(features)))
        repeated = outliers.only(np.arange(n_outliers) % len(outliers))
        return features.followed_by(self._encoder.row_features(repeated))


def _known_to(teacher: Any, rows: Rows) -> Rows:
    """What is unfamiliar to a frozen teacher must not become familiar by being in X."""
    kept, familiarity = np.arange(len(rows.targets)), teacher._guard.familiarity
    if familiarity is not None:
        blocks = rows.features.blocks(kept, teacher._network.block_rows)
        kept = kept[np.concatenate([remoteness(familiarity, block) for block in blocks]) < 0.5]
    if len(kept) < 2:
        raise ValueError(
            f"X must have at least 2 rows that are familiar to the teacher; got {len(kept)}."
        )
    return rows.only(kept)


@torch.no_grad()
def _lessons(
    teacher: Any,
    head: StudentHead,
    features: RowFeatures,
    is_guarded: bool,
    rng: np.random.Generator,
) -> Rows:
    """The teacher's answers, with the part of its guard that reads its network.

    The student has its own model of the inputs, which is what holds at any distance.
    """
    network, n_rows, lessons = teacher._network, len(features), []
    guard = replace(teacher._guard, familiarity=None) if is_guarded else Guard()
    for block in features.blocks(np.arange(n_rows), network.block_rows):
        hidden, outputs = network.activations(block)
        weight = guard.prior_weight(block, hidden, outputs)
        lessons.append(head.lessons(network.distribution(network.join([outputs]), weight), rng))
    weights = torch.ones(n_rows, dtype=torch.float64)
    return Rows(features, torch.cat(lessons), weights, torch.arange(n_rows))
