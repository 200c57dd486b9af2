"""Categorical distributions, with the classes on the last axis."""

import torch
from torch import Tensor


def entropy(proba: Tensor) -> Tensor:
    """Shannon entropy, in nats."""
    return -(proba * proba.clamp(min=torch.finfo(proba.dtype).tiny).log()).sum(-1)


def variance(proba: Tensor) -> Tensor:
    """Variance of each class's indicator, summed over the classes."""
    return (proba * (1 - proba)).sum(-1)


def select(per_class: Tensor, labels: Tensor) -> Tensor:
    """Each row's entry for its own label."""
    return per_class.gather(-1, labels.expand(per_class.shape[:-1]).unsqueeze(-1)).squeeze(-1)
