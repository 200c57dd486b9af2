"""The steps from a table to a trained, calibrated and guarded network."""

import copy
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

# When training resumes, the calibration and the guard are kept unless there are this many rows at
# hand, or half of all so far; and each member holds out this many, or a 32nd of those at hand.
_ENOUGH_ROWS = 1000
_ENOUGH_HELD_OUT = 50


class NetworkFitting(NetworkParameters):
    """Each step replaces what it learns and changes nothing in place, so a fit can be undone."""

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
    def _extend_targets(self, y: NDArray) -> None:
        """Let that encoding cover more targets."""

    @abstractmethod
    def _targets_suit(self, y: NDArray) -> bool:
        """Whether training can resume on these targets, or would do better to start afresh."""

    @abstractmethod
    def _check_same_targets(self, y: NDArray, classes: ArrayLike | None) -> ArrayLike | None:
        """Refuse a chunk of another kind of targets, and give the classes if there are any."""

    @abstractmethod
    def _encode_targets(self, y: NDArray, name: str = "y") -> Tensor: ...

    @abstractmethod
    def _strata(self, targets: NDArray) -> tuple[NDArray[np.intp], int]:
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
            self._extend_targets(data.y)
            self._encoder = self._encoder.extended(data.X)
        # Each stage has its own random stream, so switching one off leaves the others as they were.
        rng = np.random.default_rng([self._seed, len(self.history_)])
        familiarity_rng, outlier_rng, row_rng, training_rng = rng.spawn(4)
        ood_weight = self._outlier_weight(data.X_ood is not None)
        samplers = self._samplers(data.X_ood is not None) if ood_weight else []

        rows, strata, split = self._encode(data, row_rng)
        head, loss = self._make_head_and_loss(rows)
        keeps_judgement = progress is not None and not _can_judge(progress, split, data)
        familiarity, counted = None, self._encoder.counted_features
        if keeps_judgement:
            head, split = copy.deepcopy(self._network.head), replace(split, held_out=[])
            familiarity = self._guard.familiarity
        elif (self.ood_guard or samplers) and counted.any():
            groups = rows.groups.numpy()
            familiarity = Familiarity.fit(rows.features, counted, strata, groups, familiarity_rng)
        pools = [] if data.X_ood is None else [self._encoder.row_features(data.X_ood)]
        if samplers and familiarity is not None and len(strata) > 1:
            pools.append(synthesise_outliers(samplers, rows.features, familiarity, outlier_rng))

        rows = self._with_validation_rows(rows, data)
        schedule = self._make_schedule(split.most_rows, progress, is_blind=keeps_judgement)
        objective = Objective(head, loss, ood_weight, has_real_outliers=data.X_ood is not None)
        self._train(objective, rows, pools, split, schedule, progress is not None, training_rng)

        if not self.ood_guard:
            self._guard = Guard()
        elif not keeps_judgement:
            judges_features = counted.any() or self._encoder.counted_categories.any()
            self._guard = Guard(
                familiarity,
                self._fit_prototypes(rows, split, familiarity_rng) if judges_features else None,
                self._network.n_members,
                trusts_network=bool(pools) and self._guard_reads_network,
                chance_of_surprise=self._encoder.chance_of_surprise,
            )

    def _start(self, data: FitInput, classes: ArrayLike | None) -> None:
        self._seed = int(np.random.default_rng(self.random_state).integers(2**63))
        self._reader, self._deal, self.history_ = data.reader, None, History()
        ignored = resolve_ignored_columns(self.ood_ignore, data.reader)
        self._fit_targets(data.y, classes)
        summary = self._target_summary(self._encode_targets(data.y).numpy())
        self._encoder = TableEncoder.fit(data.reader, data.X, ignored, summary)

    def _encode(self, data: FitInput, rng: np.random.Generator) -> tuple[Rows, NDArray, Split]:
        """The training rows, their strata, and which of them each member holds out."""
        targets = self._encode_targets(data.y)
        strata, n_strata = self._strata(targets.numpy())
        identity = data.y if targets.is_floating_point() else strata
        groups, keys = group_rows(data.X, identity, data.groups, self._encoder.scaler, self._seed)
        summary = self._target_summary(targets.numpy())
        self._encoder, features = self._encoder.learn(data.X, summary, keys[groups], rng)
        weights = torch.from_numpy(data.weights / data.weights.max())
        rows = Rows(features, targets, weights, torch.from_numpy(groups))

        n_members, n_rows = self._member_count(), len(strata)
        if data.X_val is not None or not self.early_stopping:
            split = Split.shared(n_members, n_rows, len(data.X_val or ()))
        else:
            if self._deal is None:
                fraction = self._held_out_fraction(n_rows, n_groups=len(keys))
                self._deal = Deal.fit(n_members, fraction, strata, n_strata, groups, keys)
            split = self._deal.split(strata, groups, keys)
        return rows, strata, self._resampled(split, rng)

    def _with_validation_rows(self, rows: Rows, data: FitInput) -> Rows:
        if data.X_val is None or data.y_val is None:
            return rows
        n_rows, n_added = len(rows.targets), len(data.y_val)
        return Rows(
            rows.features.followed_by(self._encoder.row_features(data.X_val)),
            torch.cat([rows.targets, self._encode_targets(data.y_val, "y_val")]),
            torch.cat([rows.weights, rows.weights.mean().expand(n_added)]),
            torch.cat([rows.groups, n_rows + torch.arange(n_added)]),
        )

    def _train(
        self,
        objective: Objective,
        rows: Rows,
        pools: list[RowFeatures],
        split: Split,
        schedule: Schedule,
        resumes: bool,
        rng: np.random.Generator,
    ) -> None:
        generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
        backbone = self._make_backbone(split.most_rows, self._encoder, generator)
        network, earlier = Network(backbone, objective.head, generator), None
        if resumes:
            earlier = self._network
            if [w.shape for w in network.parameters()] != [w.shape for w in earlier.parameters()]:
                raise ValueError(
                    "Training cannot resume, because a parameter that sets the network's shape has "
                    "changed, such as hidden_layer_sizes. Fit with warm_start=False."
                )
        epochs = train(network, objective, rows, pools, split, schedule, rng, earlier)
        numbered = (epoch | {"epoch": len(self.history_) + epoch["epoch"]} for epoch in epochs)
        self._network, self.history_ = network, History([*self.history_, *numbered])


def _can_judge(progress: Progress, split: Split, data: FitInput) -> bool:
    """Whether the rows at hand are enough to calibrate on, and to say what is familiar."""
    n_rows = progress.n_at_hand
    fewest_held_out = 1 if data.X_val is not None else min(n_rows / 32, _ENOUGH_HELD_OUT)
    has_enough_rows = n_rows >= max(3, min(progress.n_seen / 2, _ENOUGH_ROWS))
    is_split = all(map(len, split.trained_on))
    return (
        has_enough_rows and is_split and all(len(own) >= fewest_held_out for own in split.held_out)
    )
