"""The parameters that most estimators have, and their checks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
import torch
from sklearn.utils import check_scalar

from skprior._checks import check_flag, check_seed
from skprior._types import Seed

Auto = Literal["auto"]


@dataclass(eq=False, repr=False, kw_only=True)
class Parameters:
    """Each estimator's docstring describes these. A dataclass writes the ``__init__`` they need."""

    ood_guard: bool = True
    random_state: Seed = None

    def _check_parameters(self) -> None:
        check_flag("ood_guard", self.ood_guard)
        check_seed(self.random_state)

    def _draw_seed(self) -> int:
        return int(np.random.default_rng(self.random_state).integers(2**63))

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Around a fit, no step of which may change an earlier fit's objects in place."""
        before = vars(self).copy()
        try:
            self._check_parameters()
            with torch.inference_mode(False), torch.enable_grad():
                yield
        except BaseException:
            self.__dict__ = before
            raise


@dataclass(eq=False, repr=False, kw_only=True)
class IterativeParameters(Parameters):
    """For a fit that has progress to show."""

    verbose: int = 0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_scalar(self.verbose, "verbose", Integral, min_val=0)


@dataclass(eq=False, repr=False, kw_only=True)
class TableParameters(IterativeParameters):
    """For an estimator of tables or images."""

    ood_ignore: Sequence[int | str] | Auto | None = "auto"

    def _has_users_model(self) -> bool:
        """Whether a module or a kernel of the user's own reads the features."""
        return False

    def _expects_images(self, X: Any) -> bool:
        return False
