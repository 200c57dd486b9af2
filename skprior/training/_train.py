"""From an untrained network to a calibrated one."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from skorch import History
from skorch.callbacks import LRScheduler, PrintLog
from skorch.helper import predefined_split
from torch import Tensor

from skprior.nn import Network
from skprior.nn.heads import RegressionHead, Widening
from skprior.preprocessing import RowFeatures
from skprior.training._augmentation import Augmentation
from skprior.training._batches import Batches, MemberRows, Rows
from skprior.training._calibration import calibrate
from skprior.training._callbacks import AverageWeights, EpochBar, LinearDecay
from skprior.training._device import training_on
from skprior.training._hold_out import Split
from skprior.training._net import ClassifierNet, RegressorNet
from skprior.training._objective import Objective
from skprior.training._optimiser import RotatedAdamW
from skprior.training._stopping import StopEachMember

# Gains often come late, as the learning rate falls, so patience is a share of the whole run.
_PATIENCE_SHARE = 0.3
_LEAST_PATIENCE = 5


@dataclass(frozen=True)
class Schedule:
    """How to run the optimiser. The estimators' parameters of the same names, with no "auto"."""

    learning_rate: float
    weight_decay: float
    batch_size: int
    max_epochs: int
    early_stopping: bool
    augmentation: Augmentation | None
    callbacks: list[Any]
    device: torch.device
    verbose: int


def train(
    network: Network,
    objective: Objective,
    rows: Rows,
    outlier_pools: Sequence[RowFeatures],
    split: Split,
    schedule: Schedule,
    rng: np.random.Generator,
    earlier: Network | None = None,
) -> History:
    """Train and calibrate ``network`` in place, leave it on the CPU, and return the history.

    It starts from the weights of ``earlier``, if that is given.
    """
    start = _typical_nll(network.eval(), rows, split)
    if earlier is not None:
        network.take_over(earlier)
        if network.stem is not None:  # nothing could undo the pull of a few unusual rows
            network.stem.keeps_statistics = not split.held_out
        start = start.maximum(_typical_nll(network, rows, split))
    with training_on(schedule.device):
        history = _optimise(network, objective, rows, outlier_pools, split, schedule, rng)
        network.cpu().eval().zero_grad()

    if split.held_out:
        calibrate(network, rows, split.shared_among(network.n_members).held_out)
    # A nat for each target, or half the chance of the right class.
    slack = network.head.n_targets if isinstance(network.head, RegressionHead) else math.log(2)
    if not (_typical_nll(network, rows, split) < start + slack).all():
        raise ValueError(
            "Training diverged: the network fits its rows worse than when it started. "
            f"Try a learning_rate below {schedule.learning_rate:g}."
        )
    return history


def _optimise(
    network: Network,
    objective: Objective,
    rows: Rows,
    outlier_pools: Sequence[RowFeatures],
    split: Split,
    schedule: Schedule,
    rng: np.random.Generator,
) -> History:
    rows = rows.to(schedule.device)
    trained_on = MemberRows(rows, split.trained_on, schedule.batch_size)
    held_out = MemberRows(rows, split.held_out, network.block_rows) if split.held_out else None
    outlier_pools = [pool.to(schedule.device) for pool in outlier_pools]

    batches = partial(Batches, outcome=network.head.outcome)
    net = (RegressorNet if isinstance(network.head, RegressionHead) else ClassifierNet)(
        network,
        criterion=objective,
        optimizer=RotatedAdamW,
        optimizer__param_groups=[
            ("stem.*", {}),  # plain Adam, since decay would wear away pretrained weights
            ("*.weight", {"weight_decay": schedule.weight_decay, "rotate": True}),
        ],
        lr=schedule.learning_rate,
        max_epochs=schedule.max_epochs,
        batch_size=trained_on.batch_size,
        iterator_train=partial(
            batches, rng=rng, outlier_pools=outlier_pools, augmentation=schedule.augmentation
        ),
        iterator_valid=batches,
        train_split=None if held_out is None else predefined_split(held_out),
        callbacks=_callbacks(schedule, trained_on, held_out),
        callbacks__print_log=PrintLog() if schedule.verbose > 1 else None,
        use_caching=True,  # scoring callbacks cannot predict again: each member has its own rows
        device=schedule.device,
        verbose=int(schedule.verbose > 1),
    )
    net.run(trained_on)
    return History({key: epoch[key] for key in epoch if key != "batches"} for epoch in net.history)


def _callbacks(
    schedule: Schedule, trained_on: MemberRows, held_out: MemberRows | None
) -> list[Any]:
    users = copy.deepcopy(schedule.callbacks)  # skorch changes callbacks in place
    unnamed = [item[1] if isinstance(item, tuple) else item for item in users]
    n_steps = schedule.max_epochs * trained_on.n_batches
    ours: list[Any] = []
    if not any(isinstance(callback, LRScheduler) for callback in unnamed):
        ours.append(LinearDecay(n_steps))
    if schedule.verbose == 1:
        ours.append(EpochBar())
    if schedule.early_stopping and held_out is not None:
        patience = max(_LEAST_PATIENCE, round(_PATIENCE_SHARE * schedule.max_epochs))
        ours += [AverageWeights(n_steps), StopEachMember(patience, len(held_out))]
    return ours + users


@torch.no_grad()
def _typical_nll(network: Network, rows: Rows, split: Split) -> Tensor:
    """Each member's median loss on some of its rows, calibrated if that is lower.

    Held-out rows count too, since on a tiny table the best weights for them may suit no others.
    """
    held_out = split.held_out or [np.zeros(1, np.int32)] * len(split.trained_on)
    by_member = map(np.append, split.trained_on, held_out)
    n_rows = min(256, network.block_rows)
    positions = np.stack([own[np.arange(n_rows) * len(own) // n_rows] for own in by_member])
    _, outputs = network.as_predicted(rows.features[positions])
    y, head = rows.targets[positions], network.head
    raw, calibrated = (
        head.log_likelihood(head(outputs, widening), y).median(1).values
        for widening in (None, Widening(network.member_widening))
    )
    return -torch.maximum(raw, calibrated)
