"""A network that learns from labelled rows and from outliers, afresh or from where it left off."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from skorch import History
from torch import Tensor

from skprior.estimators._budget import Progress
from skprior.estimators._input import FitInput
from skprior.estimators._network import NetworkEstimator
from skprior.estimators._network_parameters import SupervisedParameters
from skprior.estimators._resuming import can_judge, fixed_settings, imagine_forgotten_rows
from skprior.nn.heads import Head
from skprior.nn.losses import Loss
from skprior.ood._familiarity import Familiarity
from skprior.ood._guard import Guard
from skprior.ood._images import corrupted_images, usual_image_count
from skprior.ood._prototypes import Prototypes
from skprior.ood._synthesis import synthesise_outliers
from skprior.preprocessing import RowFeatures
from skprior.training import Deal, Objective, Rows, Schedule, Split


class SupervisedNetwork(SupervisedParameters, NetworkEstimator):
    """A method supplies its head and its loss."""

    _fitted_types: ClassVar[dict[str, Any]] = {"_deal": Deal | None}
    _deal: Deal | None

    # Whether rows that resemble the training outliers get the prior from the guard. A Prior
    # Network outputs it for them unaided.
    _guard_reads_network: ClassVar[bool] = False

    @abstractmethod
    def _make_head_and_loss(self, rows: Rows) -> tuple[Head, Loss]: ...

    @abstractmethod
    def _extend_targets(self, y: NDArray, share: float) -> None:
        """Let their encoding, and the network, cover targets that are this ``share`` of all."""

    @abstractmethod
    def _draw_targets(self, distribution: Any, rng: np.random.Generator) -> Tensor:
        """One encoded target from each row's distribution."""

    def _resampled(self, split: Split, rng: np.random.Generator) -> Split:
        return split

    def _fit(
        self, data: FitInput, progress: Progress | None, classes: ArrayLike | None = None
    ) -> None:
        """Start afresh, or with ``progress`` resume from what is fitted."""
        if progress is None:
            self._start(data, classes)
            self._settings, self._deal, self.history_ = fixed_settings(self, data), None, History()
        else:
            self._resume(data)
        # Each stage has its own random stream, so switching one off leaves the others as they were.
        rng = np.random.default_rng([self._seed, len(self.history_)])
        guard_rng, row_rng, training_rng = rng.spawn(3)

        groups, keys = self._group(data)
        split = self._resampled(self._hold_out(data, groups, keys), row_rng)
        if progress is not None and not can_judge(progress, split, data):
            self._encoder, rows = self._encoded(data, groups, keys, row_rng)
            self._fit_blind(data, rows, split, progress, rng)
            return
        if progress is not None:
            self._extend_targets(data.y, share=progress.n_at_hand / progress.n_seen)
        self._encoder, rows = self._encoded(data, groups, keys, row_rng)
        head, loss = self._make_head_and_loss(rows)
        schedule = self._make_schedule(split.most_rows, self._reader.image_shape, progress)

        has_real_outliers, familiarity = data.X_ood is not None, None
        if self.ood_guard or self._synthesises(has_real_outliers):
            familiarity = self._fit_familiarity(rows, guard_rng)
        if familiarity is not None:
            rows = rows._replace(features=familiarity.tamed(rows.features))
        rows = self._with_validation_rows(rows, data)
        if progress is not None and progress.n_gone and familiarity is not None:
            rows, split, familiarity = self._rehearse(rows, split, familiarity, row_rng)
        self._learn(head, loss, data, rows, split, familiarity, schedule, training_rng)

        saw_outliers = has_real_outliers or (familiarity is not None and self._synthesises(False))
        trusts_network = self._guard_reads_network and saw_outliers
        self._guard = self._make_guard(rows, split, familiarity, trusts_network, guard_rng)

    def _fit_blind(
        self, data: FitInput, rows: Rows, split: Split, progress: Progress, rng: np.random.Generator
    ) -> None:
        """With too few rows to judge by, only nudge the weights. Calibration and guard stay."""
        head, (_, loss) = self._network.head, self._make_head_and_loss(rows)
        schedule = self._make_schedule(
            split.most_rows, self._reader.image_shape, progress, is_blind=True
        )
        split, familiarity = replace(split, held_out=[]), self._guard.familiarity
        self._learn(head, loss, data, rows, split, familiarity, schedule, rng)

    def _resume(self, data: FitInput) -> None:
        n_summaries = self._target_summary(self._encode_targets(data.y[:1]).numpy()).shape[1]
        encoder = self._encoder.extended(data.X, n_summaries)
        positions = encoder.positions_of(self._encoder)
        self._network = self._network.with_features(encoder.n_features, positions)
        self._encoder = encoder

    def _rehearse(
        self, rows: Rows, split: Split, now: Familiarity, rng: np.random.Generator
    ) -> tuple[Rows, Split, Familiarity | None]:
        """Add rows that stand in for earlier ones which are gone, where those at hand do not."""
        features = imagine_forgotten_rows(self._guard.familiarity, now, rows.features, rng)
        if features is None:
            return rows, split, now
        outputs = self._network.outputs_for([features])
        targets = self._draw_targets(self._network.distribution(outputs), rng)
        n_real, rows = len(rows.targets), rows.followed_by(RowFeatures.of(features), targets)
        added = Split.shared(self._network_count(), len(targets), 0)
        if self._deal is not None:
            own_groups, keys = np.arange(len(targets)), rng.random(len(targets))
            added = self._deal.split(rows.strata[n_real:], own_groups, keys)
        return rows, split.followed_by(added, n_real), self._fit_familiarity(rows, rng)

    def _learn(
        self,
        head: Head,
        loss: Loss,
        data: FitInput,
        rows: Rows,
        split: Split,
        familiarity: Familiarity | None,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> None:
        has_real_outliers, (outlier_rng, rng) = data.X_ood is not None, rng.spawn(2)
        pools = [] if data.X_ood is None else [self._encoder.row_features(data.X_ood)]
        if self._synthesises(has_real_outliers) and familiarity and len(rows.targets) > 1:
            pools.append(self._synthetic_outliers(rows.features, familiarity, outlier_rng))
        weight = self._outlier_weight(has_real_outliers)
        objective = Objective(head, loss, weight, has_real_outliers)
        self._train(objective, rows, pools, split, schedule, rng)

    def _synthetic_outliers(
        self, features: RowFeatures, familiarity: Familiarity, rng: np.random.Generator
    ) -> RowFeatures:
        if (shape := self._reader.image_shape) and self.ood_sampler == "auto":
            return RowFeatures.of(
                corrupted_images(features, shape, usual_image_count(features), rng)
            )
        return synthesise_outliers(self._outlier_samplers(), features, familiarity, rng)

    def _hold_out(self, data: FitInput, groups: NDArray, keys: NDArray) -> Split:
        """Which rows each network trains on, and which it is judged on."""
        (strata, n_strata), n_networks = self._strata(data.y), self._network_count()
        if data.X_val is not None or not self.early_stopping:
            return Split.shared(n_networks, len(strata), len(data.X_val or ()))
        if self._deal is None:
            fraction = self._held_out_fraction(len(strata), n_groups=len(keys))
            self._deal = Deal.fit(n_networks, fraction, strata, n_strata, groups, keys)
        return self._deal.split(strata, groups, keys)

    def _with_validation_rows(self, rows: Rows, data: FitInput) -> Rows:
        if data.X_val is None or data.y_val is None:
            return rows
        features = self._encoder.row_features(data.X_val)
        return rows.followed_by(features, self._encode_targets(data.y_val, "y_val"))

    def _make_guard(
        self,
        rows: Rows,
        split: Split,
        familiarity: Familiarity | None,
        trusts_network: bool,
        rng: np.random.Generator,
    ) -> Guard:
        if not self.ood_guard:
            return Guard()
        network, prototypes = self._network, None
        counts_any = familiarity is not None or self._encoder.counted_categories.any()
        # Even a small share of a regressor's prior would swamp a precise prediction.
        if counts_any and is_classifier(self):
            split = split.shared_among(network.n_members)
            prototypes = Prototypes.fit(
                network, rows.features, rows.strata, split.trained_on, split.held_out, rng
            )
        return replace(
            self._guard_of_inputs(familiarity),
            prototypes=prototypes,
            n_members=network.n_members,
            trusts_network=trusts_network,
        )
