"""Categorical distributions, with the classes on the last axis."""

import torch
from torch import Tensor


def log_softmax(logits: Tensor) -> Tensor:
    """Log probabilities, computed along the rows: torch is slow along a short last axis."""
    return logits.mT.log_softmax(-2).mT


def entropy(proba: Tensor) -> Tensor:
    """Shannon entropy, in nats."""
    return -(proba * proba.clamp(min=torch.finfo(proba.dtype).tiny).log()).sum(-1)


def variance(proba: Tensor) -> Tensor:
    """Variance of each class's indicator, summed over the classes."""
    return (proba * (1 - proba)).sum(-1)


def select(per_class: Tensor, labels: Tensor) -> Tensor:
    """Each row's entry for its own label."""
    return per_class.gather(-1, labels.expand(per_class.shape[:-1]).unsqueeze(-1)).squeeze(-1)
