"""The parameters that every estimator has, and their checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

from sklearn.utils import check_scalar

from skprior._checks import check_flag, check_seed
from skprior.distributions._regression import Seed

Auto = Literal["auto"]


@dataclass(eq=False, repr=False, kw_only=True)
class CommonParameters:
    """Each estimator's docstring describes these. A dataclass writes the ``__init__`` they need."""

    ood_guard: bool = True
    ood_ignore: Sequence[int | str] | Auto | None = "auto"
    random_state: Seed = None
    verbose: int = 0

    def _check_parameters(self) -> None:
        check_flag("ood_guard", self.ood_guard)
        check_scalar(self.verbose, "verbose", Integral, min_val=0)
        check_seed(self.random_state)

    def _has_users_model(self) -> bool:
        """Whether a module or a kernel of the user's own reads the features."""
        return False

    def _expects_images(self, X: Any) -> bool:
        return False
