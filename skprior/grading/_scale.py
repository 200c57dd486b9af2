"""An exam's bands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior._checks import blaming
from skprior.distributions import RegressionDistribution


@dataclass(frozen=True)
class GradeScale:
    """Grades for scores. The first band is open below, and the last is open above.

    Parameters
    ----------
    bands : mapping
        Each grade's lowest score, for two grades or more. The first grade's serves only for
        `width`. For marks that are rounded to whole numbers, put the boundaries at the halves.

    Examples
    --------
    >>> from skprior.grading import GradeScale
    >>> GradeScale({"fail": 0, "pass": 5, "merit": 8}).grade([-1, 5, 7.9, 12]).tolist()
    ['fail', 'pass', 'pass', 'merit']
    """

    bands: Mapping[Any, float]

    def __post_init__(self) -> None:
        if not isinstance(self.bands, Mapping) or any(map(np.ndim, self.bands.values())):
            raise TypeError(f"bands must map each grade to its lowest score; got {self.bands!r}.")
        with blaming("bands"):
            bands = {grade: float(lowest) for grade, lowest in self.bands.items()}
        object.__setattr__(self, "bands", dict(sorted(bands.items(), key=lambda band: band[1])))
        if len(bands) < 2 or not np.isfinite(self.edges).all() or not (self._widths > 0).all():
            raise ValueError(
                f"bands must give 2 or more grades different, finite scores; got {bands}."
            )

    @classmethod
    def cefr(cls) -> Self:
        """The CEFR levels of BULATS and Linguaskill scores, which run from 0 to 30 (table 6.2)."""
        return cls({"pre-A1": 0, "A1": 5, "A2": 10, "B1": 15, "B2": 20, "C1": 25, "C2": 29})

    @property
    def grades(self) -> list[Any]:
        """From the lowest to the highest."""
        return list(self.bands)

    @property
    def edges(self) -> NDArray[np.float64]:
        """The boundaries between the bands. A score on one has the higher grade."""
        return np.array(list(self.bands.values()))[1:]

    @property
    def width(self) -> float:
        """One grade, in score points: the median width of the bands below the last."""
        if not len(widths := self._widths[np.isfinite(self._widths)]):
            raise ValueError("A grade has no width unless the first has a finite lowest score.")
        return float(np.median(widths))

    def grade(self, scores: ArrayLike) -> Any:
        """The grade for a score, or an array of them for several."""
        if np.isnan(scores := np.asarray(scores, np.float64)).any():
            raise ValueError("scores must not be NaN.")
        return np.fromiter(self.bands, object)[self.edges.searchsorted(scores, side="right")]

    def probabilities(self, distribution: RegressionDistribution) -> NDArray[np.float64]:
        """Each grade's probability, of shape (n_rows, n_grades), in the order of `grades`.

        ``distribution`` is of one score, from `skprior.predict_distribution`.
        """
        check_one_score(distribution)
        below = np.column_stack([distribution.cdf(edge) for edge in self.edges])
        return np.diff(below, prepend=0, append=1).clip(0)

    @property
    def _widths(self) -> NDArray[np.float64]:
        return np.diff(list(self.bands.values()))


def check_one_score(distribution: Any) -> None:
    """Require a distribution of one real target."""
    if not isinstance(distribution, RegressionDistribution):
        raise TypeError(
            f"Expected a regressor's predict_distribution; got {type(distribution).__name__}."
        )
    if (n_targets := distribution._n_outputs) != 1:
        raise ValueError(f"A grade is for one score; got a distribution of {n_targets} targets.")
