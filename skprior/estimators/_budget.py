"""How long and how fast to train, where that is left to "auto"."""

import math
from typing import NamedTuple

from skprior.estimators._parameters import Auto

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
    learning_rate: float
    most_epochs: int = 400


# Whatever the method. A table with the user's module takes the layers and the rate too.
IMAGE_RECIPE = Recipe((128,), frequency_scale=0, n_steps=800, batch_size=32, learning_rate=0.0035)


class Progress(NamedTuple):
    """Row counts for a fit that resumes.

    They are those given in this call, at hand to train on, and seen in all; and those that are
    gone, with no sample of them at hand.
    """

    n_new: int
    n_at_hand: int
    n_seen: int
    n_gone: int = 0


def plan_epochs(
    recipe: Recipe,
    batch_size: int | Auto,
    max_epochs: int | Auto,
    n_rows: int,
    progress: Progress | None,
    is_blind: bool,
) -> tuple[int, int]:
    """The batch size and the epochs. The budget is in steps, and both grow slowly with the table.

    A fit that resumes with too few rows to judge by ``is_blind``, and makes a single pass.
    """
    share_new = 1.0
    if progress is not None:
        n_rows = math.ceil(n_rows * progress.n_seen / progress.n_at_hand)
        share_new = min(1, _EFFORT * progress.n_new / progress.n_at_hand)
    growth = max(1.0, n_rows / 1250) ** 0.4
    if batch_size == "auto":
        batch_size = round(recipe.batch_size * growth)
    if max_epochs == "auto" and is_blind:
        max_epochs = 1
    elif max_epochs == "auto":
        steps_per_epoch = math.ceil(n_rows / batch_size)
        n_steps = recipe.n_steps * growth
        max_epochs = math.ceil(share_new * min(n_steps / steps_per_epoch, recipe.most_epochs))
    return int(batch_size), int(max_epochs)


def share_of_learning_rate(progress: Progress | None, is_blind: bool) -> float:
    """All of it, unless the fit resumes."""
    if progress is None:
        return 1.0
    newness = progress.n_new / progress.n_seen
    return _RESUMED_RATE * min(1, math.sqrt(newness / (1 if is_blind else _NEW_ENOUGH)))
