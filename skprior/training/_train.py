"""From an untrained network to a calibrated one."""

import copy
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from skorch import History
from skorch.callbacks import LRScheduler
from skorch.helper import predefined_split
from torch import Tensor

from skprior.nn import Network
from skprior.training._batches import Batches, MemberRows, Rows
from skprior.training._calibration import calibrate
from skprior.training._callbacks import EpochBar, LinearDecay
from skprior.training._hold_out import Split
from skprior.training._net import ClassifierNet, RegressorNet
from skprior.training._objective import Objective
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
    callbacks: list[Any]
    device: torch.device
    verbose: int


@torch.enable_grad()
def train(
    network: Network,
    objective: Objective,
    rows: Rows,
    outlier_pools: list[Tensor],
    split: Split,
    schedule: Schedule,
    rng: np.random.Generator,
) -> History:
    """Train and calibrate ``network`` in place, leave it on the CPU, and return the history."""
    on_device = Rows(*(values.to(schedule.device) for values in rows))
    trained_on = MemberRows(on_device, split.trained_on)
    held_out = MemberRows(on_device, split.held_out) if split.held_out else None
    outlier_pools = [pool.to(schedule.device) for pool in outlier_pools]
    start = _training_nll(network.eval(), rows, split)

    net = (RegressorNet if rows.targets.is_floating_point() else ClassifierNet)(
        network,
        criterion=objective,
        optimizer=partial(torch.optim.AdamW, betas=(0.9, 0.95), weight_decay=0.0, fused=True),
        optimizer__param_groups=[("*.weight", {"weight_decay": schedule.weight_decay})],
        lr=schedule.learning_rate,
        max_epochs=schedule.max_epochs,
        batch_size=schedule.batch_size,
        iterator_train=partial(Batches, rng=rng, outlier_pools=outlier_pools),
        iterator_valid=Batches,
        iterator_valid__batch_size=network.block_rows,
        train_split=None if held_out is None else predefined_split(held_out),
        callbacks=_callbacks(schedule, len(trained_on)),
        device=schedule.device,
        verbose=int(schedule.verbose > 1),
    )
    net.run(trained_on)
    network.cpu().eval().zero_grad()

    if not (_training_nll(network, rows, split) < start + 1).all():
        raise ValueError(
            "Training diverged: the network fits its training rows worse than when it started. "
            f"Try a learning_rate below {schedule.learning_rate:g}."
        )
    if split.held_out:
        calibrate(network, rows, split.held_out)
    return History({key: epoch[key] for key in epoch if key != "batches"} for epoch in net.history)


def _callbacks(schedule: Schedule, n_rows: int) -> list[Any]:
    users = copy.deepcopy(schedule.callbacks)  # skorch changes callbacks in place
    unnamed = [item[1] if isinstance(item, tuple) else item for item in users]
    ours: list[Any] = []
    if not any(isinstance(callback, LRScheduler) for callback in unnamed):
        ours.append(LinearDecay(schedule.max_epochs * math.ceil(n_rows / schedule.batch_size)))
    if schedule.verbose == 1:
        ours.append(EpochBar())
    if schedule.early_stopping:
        patience = max(_LEAST_PATIENCE, round(_PATIENCE_SHARE * schedule.max_epochs))
        ours.append(StopEachMember(patience))
    return ours + users


@torch.no_grad()
def _training_nll(network: Network, rows: Rows, split: Split) -> Tensor:
    """Each member's median loss on some of its own training rows."""
    positions = np.stack(
        [own[np.linspace(0, len(own) - 1, 256, dtype=int)] for own in split.trained_on]
    )
    parameters = network.head(network(rows.features[positions]))
    return -network.head.log_likelihood(parameters, rows.targets[positions]).median(1).values
