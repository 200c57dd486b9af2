"""What a fit needs when it goes on from an earlier one."""

from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skprior.estimators._budget import Progress
from skprior.estimators._input import FitInput
from skprior.ood._familiarity import Familiarity
from skprior.preprocessing import RowFeatures
from skprior.training import Split

# These set the network's shape, the meaning of its outputs, or which rows it has trained on.
_FIXED_PARAMETERS = (
    "early_stopping",
    "feature_embedding",
    "hidden_layer_sizes",
    "loss",
    "n_branches",
    "n_components",
    "n_members",
    "ood_guard",
    "ood_ignore",
)
# Judging takes this many rows at hand, or half of all so far. Each member must also hold out this
# many, or a 32nd of those at hand.
_ENOUGH_ROWS = 200
_ENOUGH_HELD_OUT = 50
_MOST_IMAGINED = 2048
_MOST_IMAGINED_CELLS = 2**20
# If fewer of the imagined rows than this are unfamiliar now, that is chance.
_LEAST_FORGOTTEN = 0.05


def fixed_settings(estimator: Any, data: FitInput) -> dict[str, str]:
    """What must stay the same for training to resume, as text."""
    names = (name for name in _FIXED_PARAMETERS if hasattr(estimator, name))
    settings = {name: np.array(getattr(estimator, name), object).ravel().tolist() for name in names}
    settings["backbone"] = [_describe(estimator.backbone)]
    settings["dropout"] = [estimator.dropout if estimator._mask_count() else "free to change"]
    uses = {"the use of groups": data.groups, "the use of X_val": data.X_val}
    return {name: " ".join(map(str, value)) for name, value in settings.items()} | {
        name: str(value is not None) for name, value in uses.items()
    }


def _describe(backbone: Any) -> str:
    """It differs for another backbone, and is the same for one that was stored and loaded."""
    if isinstance(backbone, nn.Module):
        weights = (own for own in backbone.parameters() if not nn.parameter.is_lazy(own))
        return f"{backbone} {[f'{own.requires_grad} {own.detach().norm():.4g}' for own in weights]}"
    if isinstance(backbone, partial):
        parts = (backbone.func, *backbone.args, *chain(*backbone.keywords.items()))
        return " ".join(map(_describe, parts))
    name = getattr(backbone, "__name__", "<lambda>")
    return repr(backbone) if name == "<lambda>" else name


def can_judge(progress: Progress, split: Split, data: FitInput) -> bool:
    """Whether the rows at hand are enough to calibrate on, and to say what is familiar."""
    n_rows = progress.n_at_hand
    fewest_held_out = 1 if data.X_val is not None else min(n_rows / 32, _ENOUGH_HELD_OUT)
    return (
        n_rows >= max(3, min(progress.n_seen / 2, _ENOUGH_ROWS))
        and all(map(len, split.trained_on))
        and all(len(own) >= fewest_held_out for own in split.held_out)
    )


def imagine_forgotten_rows(
    before: Familiarity | None, now: Familiarity, at_hand: RowFeatures, rng: np.random.Generator
) -> Tensor | None:
    """Features that were familiar before, and that the rows at hand do not cover, if any.

    The earlier rows are gone. Training on what the model predicts here keeps what it knew of them.
    """
    if before is None or before.view is not None:  # images cannot be drawn from their statistics
        return None
    n_draws = min(_MOST_IMAGINED, at_hand.affordable(_MOST_IMAGINED_CELLS))
    draws = before.sample(at_hand, n_draws, rng)
    was, is_now = (model.novelty_and_overshoot(draws)[0] for model in (before, now))
    is_forgotten = (was < 1) & (is_now > 1)
    return draws[torch.from_numpy(is_forgotten)] if is_forgotten.mean() > _LEAST_FORGOTTEN else None
