"""Toy data: problems whose true uncertainty is known, and an imaginary survey."""

from skprior.datasets._survey import make_prompt_responses
from skprior.datasets._toys import (
    heteroscedastic_truth,
    make_heteroscedastic,
    make_three_classes,
    three_classes_truth,
)

__all__ = [
    "heteroscedastic_truth",
    "make_heteroscedastic",
    "make_prompt_responses",
    "make_three_classes",
    "three_classes_truth",
]
