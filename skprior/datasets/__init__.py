"""Toy data whose true uncertainty is known."""

from skprior.datasets._toys import (
    heteroscedastic_truth,
    make_heteroscedastic,
    make_three_classes,
    three_classes_truth,
)

__all__ = [
    "heteroscedastic_truth",
    "make_heteroscedastic",
    "make_three_classes",
    "three_classes_truth",
]
