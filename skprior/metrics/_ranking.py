"""One number for each row, by which the least certain can be put first."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Bunch

from skprior._types import Floats
from skprior.distributions import ClassDistribution, Measure
from skprior.metrics._arrays import as_numbers

Ranking = Literal["auto", "total", "data", "knowledge"] | Callable[[Any], ArrayLike]
_NAMES = ("auto", "total", "data", "knowledge")


def check_ranking(uncertainty: Any) -> None:
    """Require one of the names, or a function."""
    if not (callable(uncertainty) or (isinstance(uncertainty, str) and uncertainty in _NAMES)):
        raise ValueError(
            f"uncertainty must be one of {_NAMES} or a function of the predicted distribution; "
            f"got {uncertainty!r}."
        )


def rank(distribution: Any, split: Callable[[Measure], Bunch], uncertainty: Ranking) -> Floats:
    """Larger for the rows that are less certain, in the sense that `skprior.Deferrer` describes.

    ``split`` stands for ``distribution.uncertainty``, so that its results can be shared.
    """
    if callable(uncertainty):
        shape = (len(distribution),)
        return as_numbers(uncertainty(distribution), "The uncertainty function's result", shape)
    if uncertainty == "knowledge":
        return split("entropy").knowledge
    if uncertainty == "auto" and isinstance(distribution, ClassDistribution):
        return 1 - distribution.confidence
    values = split(distribution._default_measure)["total" if uncertainty == "auto" else uncertainty]
    # The order of the targets' geometric means is the same in any units.
    return values if values.ndim == 1 else np.exp(np.log(values).mean(axis=1))
