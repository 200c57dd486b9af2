"""The steps from a table to a trained, calibrated and guarded network."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from skorch import History
from torch import Tensor

from skprior.estimators._input import FitInput
from skprior.estimators._parameters import NetworkParameters, Progress
from skprior.estimators._resuming import (
    can_judge,
    fixed_settings,
    imagine_forgotten_rows,
    unguarded_distribution,
)
from skprior.nn import Network
from skprior.nn.heads import Head
from skprior.nn.losses import Loss
from skprior.ood._familiarity import Familiarity
from skprior.ood._guard import Guard
from skprior.ood._prototypes import Prototypes
from skprior.ood._synthesis import synthesise_outliers
from skprior.preprocessing import (
    RowFeatures,
    TableEncoder,
    TableReader,
    group_rows,
    resolve_ignored_columns,
)
from skprior.training import Deal, Objective, Rows, Schedule, Split, train


class NetworkFitting(NetworkParameters):
    """No step changes an earlier fit's objects in place, so a fit can be undone."""

    # What is fitted, and the type that stored models rebuild it as.
    _fitted_types: ClassVar[dict[str, Any]] = {
        "_reader": TableReader,
        "_encoder": TableEncoder,
        "_deal": Deal | None,
        "_network": Network,
        "_guard": Guard,
        "history_": History,
    }
    _reader: TableReader
    _encoder: TableEncoder
    _deal: Deal | None
    _network: Network
    _guard: Guard
    history_: History
    n_samples_seen_: int

    # Whether rows that resemble the training outliers get the prior from the guard. A Prior
    # Network outputs it for them unaided.
    _guard_reads_network: ClassVar[bool] = False

    # What a task and a method supply.

    @abstractmethod
    def _fit_targets(self, y: NDArray, classes: ArrayLike | None) -> None:
        """Learn how to encode the targets."""

    @abstractmethod
    def _extend_targets(self, y: NDArray, share: float) -> None:
        """Let that encoding, and the network, cover targets that are this ``share`` of all."""

    @abstractmethod
    def _targets_suit(self, y: NDArray) -> bool:
        """Whether training can resume on these targets, or would do better to start afresh."""

    @abstractmethod
    def _check_same_targets(self, y: NDArray, classes: ArrayLike | None) -> ArrayLike | None:
        """Refuse a chunk of another kind of targets, and give the classes if there are any."""

    @abstractmethod
    def _encode_targets(self, y: NDArray, name: str = "y") -> Tensor: ...

    @abstractmethod
    def _draw_targets(self, distribution: Any, rng: np.random.Generator) -> Tensor:
        """One encoded target from each row's distribution."""

    @abstractmethod
    def _strata(self, y: NDArray) -> tuple[NDArray[np.intp], int]:
        """What hold-outs should balance, and how many kinds there can be."""

    @abstractmethod
    def _target_summary(self, targets: NDArray) -> NDArray[np.float32]:
        """A few standardised columns, whose means describe a category."""

    @abstractmethod
    def _make_head_and_loss(self, rows: Rows) -> tuple[Head, Loss]: ...

    def _fit_prototypes(
        self, rows: Rows, split: Split, rng: np.random.Generator
    ) -> Prototypes | None:
        """What the trained network finds familiar.

        Regressors do without: even a small share of their prior would swamp a precise prediction.
        """
        return None

    def _resampled(self, split: Split, rng: np.random.Generator) -> Split:
        return split

    # The steps.

    @torch.inference_mode(False)
    @torch.enable_grad()
    def _fit(
        self, data: FitInput, progress: Progress | None, classes: ArrayLike | None = None
    ) -> None:
        """Start afresh, or with ``progress`` resume from what is fitted."""
        if progress is None:
            self._start(data, classes)
        else:
            self._resume(data)
        # Each stage has its own random stream, so switching one off leaves the others as they were.
        rng = np.random.default_rng([self._seed, len(self.history_)])
        guard_rng, row_rng, training_rng = rng.spawn(3)

        groups, keys, split = self._hold_out(data, row_rng)
        if progress is not None and not can_judge(progress, split, data):
            self._fit_blind(data, self._encode(data, groups, keys, row_rng), split, progress, rng)
            return
        if progress is not None:
            self._extend_targets(data.y, share=progress.n_at_hand / progress.n_seen)
        rows = self._encode(data, groups, keys, row_rng)
        head, loss = self._make_head_and_loss(rows)
        schedule = self._make_schedule(split.most_rows, progress, is_blind=False)

        familiarity = self._fit_familiarity(rows, data, guard_rng)
        if familiarity is not None:
            rows = rows._replace(features=familiarity.tamed(rows.features))
        rows = self._with_validation_rows(rows, data)
        if progress is not None and progress.n_gone and familiarity is not None:
            rows, split, familiarity = self._rehearse(data, rows, split, familiarity, row_rng)
        self._train(head, loss, data, rows, split, familiarity, schedule, training_rng)
        self._guard = self._make_guard(data, rows, split, familiarity, guard_rng)

    def _fit_blind(
        self, data: FitInput, rows: Rows, split: Split, progress: Progress, rng: np.random.Generator
    ) -> None:
        """With too few rows to judge by, only nudge the weights. Calibration and guard stay."""
        head, (_, loss) = self._network.head, self._make_head_and_loss(rows)
        schedule = self._make_schedule(split.most_rows, progress, is_blind=True)
        split, familiarity = replace(split, held_out=[]), self._guard.familiarity
        self._train(head, loss, data, rows, split, familiarity, schedule, rng)

    def _start(self, data: FitInput, classes: ArrayLike | None) -> None:
        self._seed = int(np.random.default_rng(self.random_state).integers(2**63))
        self._settings = fixed_settings(self, data)
        self._reader, self._deal, self.history_ = data.reader, None, History()
        ignored = resolve_ignored_columns(self.ood_ignore, data.reader)
        self._fit_targets(data.y, classes)
        summary = self._target_summary(self._encode_targets(data.y).numpy())
        self._encoder = TableEncoder.fit(data.reader, data.X, ignored, summary)

    def _resume(self, data: FitInput) -> None:
        n_summaries = self._target_summary(self._encode_targets(data.y[:1]).numpy()).shape[1]
        encoder = self._encoder.extended(data.X, n_summaries)
        positions = encoder.positions_of(self._encoder)
        self._network = self._network.with_features(encoder.n_features, positions)
        self._encoder = encoder

    def _changed_settings(self, data: FitInput) -> list[str]:
        now = fixed_settings(self, data)
        return [name for name, value in self._settings.items() if now[name] != value]

    def _hold_out(self, data: FitInput, rng: np.random.Generator) -> tuple[NDArray, NDArray, Split]:
        """Each row's group and that group's key, and which rows each member holds out."""
        strata, n_strata = self._strata(data.y)
        identity = strata if n_strata > 1 else data.y
        groups, keys = group_rows(data.X, identity, data.groups, self._encoder.scaler, self._seed)
        n_members, n_rows = self._member_count(), len(strata)
        if data.X_val is not None or not self.early_stopping:
            split = Split.shared(n_members, n_rows, len(data.X_val or ()))
        else:
            if self._deal is None:
                fraction = self._held_out_fraction(n_rows, n_groups=len(keys))
                self._deal = Deal.fit(n_members, fraction, strata, n_strata, groups, keys)
            split = self._deal.split(strata, groups, keys)
        return groups, keys[groups], self._resampled(split, rng)

    def _encode(
        self, data: FitInput, groups: NDArray, keys: NDArray, rng: np.random.Generator
    ) -> Rows:
        targets, weights = self._encode_targets(data.y), data.weights / data.weights.max()
        summary = self._target_summary(targets.numpy())
        self._encoder, features = self._encoder.learn(data.X, summary, weights, keys, rng)
        return Rows(features, targets, torch.from_numpy(weights), torch.from_numpy(groups))

    def _with_validation_rows(self, rows: Rows, data: FitInput) -> Rows:
        if data.X_val is None or data.y_val is None:
            return rows
        features = self._encoder.row_features(data.X_val)
        return rows.followed_by(features, self._encode_targets(data.y_val, "y_val"))

    def _fit_familiarity(
        self, rows: Rows, data: FitInput, rng: np.random.Generator
    ) -> Familiarity | None:
        counted = self._encoder.counted_features
        if not counted.any() or not (self.ood_guard or self._samplers(data.X_ood is not None)):
            return None
        return Familiarity.fit(rows.features, counted, rows.strata, rows.groups.numpy(), rng)

    def _rehearse(
        self, data: FitInput, rows: Rows, split: Split, now: Familiarity, rng: np.random.Generator
    ) -> tuple[Rows, Split, Familiarity | None]:
        """Add rows that stand in for earlier ones which are gone, where those at hand do not."""
        before = self._guard.familiarity
        features = imagine_forgotten_rows(before, now, rows.features, rng) if before else None
        if features is None:
            return rows, split, now
        targets = self._draw_targets(unguarded_distribution(self._network, features), rng)
        n_real, rows = len(rows.targets), rows.followed_by(RowFeatures.of(features), targets)
        added = Split.shared(self._member_count(), len(targets), 0)
        if self._deal is not None:
            own_groups, keys = np.arange(len(targets)), rng.random(len(targets))
            added = self._deal.split(rows.strata[n_real:], own_groups, keys)
        return rows, split.followed_by(added, n_real), self._fit_familiarity(rows, data, rng)

    def _train(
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
        samplers = self._samplers(has_real_outliers)
        if samplers and familiarity is not None and len(rows.targets) > 1:
            pools.append(synthesise_outliers(samplers, rows.features, familiarity, outlier_rng))

        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        backbone = self._make_backbone(split.most_rows, self._encoder, generator)
        earlier = self._network if self.history_ else None
        self._network = Network(backbone, head, generator)
        objective = Objective(
            head, loss, self._outlier_weight(has_real_outliers), has_real_outliers
        )
        epochs = train(self._network, objective, rows, pools, split, schedule, rng, earlier)
        numbered = (epoch | {"epoch": len(self.history_) + epoch["epoch"]} for epoch in epochs)
        self.history_ = History([*self.history_, *numbered])

    def _make_guard(
        self,
        data: FitInput,
        rows: Rows,
        split: Split,
        familiarity: Familiarity | None,
        rng: np.random.Generator,
    ) -> Guard:
        if not self.ood_guard:
            return Guard()
        counts_any = familiarity is not None or self._encoder.counted_categories.any()
        saw_synthetic = familiarity is not None and bool(self._samplers(has_real_outliers=False))
        return Guard(
            familiarity,
            self._fit_prototypes(rows, split, rng) if counts_any else None,
            self._network.n_members,
            trusts_network=self._guard_reads_network and (data.X_ood is not None or saw_synthetic),
            chance_of_surprise=self._encoder.chance_of_surprise,
        )
