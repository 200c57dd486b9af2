"""The highest threshold that can promise a low risk. docs/deferral.md says why it holds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from skprior._types import Floats, Positions
from skprior.estimators._thresholds import Threshold, lines_between

# The lowest search starts at this multiple of the rows that could pass if none were a fault.
_FIRST_START = 1.5


class Evidence(NamedTuple):
    """For each calibration row: its score, whether keeping it is a fault, and its group."""

    scores: Floats
    is_fault: NDArray[np.bool_]
    groups: Positions

    def only(self, rows: NDArray) -> "Evidence":
        return Evidence(*(values[rows] for values in self))

    def one_of_each_group(self, rng: np.random.Generator) -> Positions:
        """Rows that are independent of one another, in random order."""
        shuffled = rng.permutation(len(self.groups))
        return rng.permutation(shuffled[np.unique(self.groups[shuffled], return_index=True)[1]])

    def kept_by(self, lines: Floats) -> tuple[Positions, Positions]:
        """For each line, the number of faults at or below it, and the number of rows."""
        faults, rows = np.sort(self.scores[self.is_fault]), np.sort(self.scores)
        return np.searchsorted(faults, lines, "right"), np.searchsorted(rows, lines, "right")

    @property
    def n_independent(self) -> float:
        """What the rows are worth, if those of a group all fare alike (Kish's effective size)."""
        return len(self.groups) ** 2 / max(np.square(np.bincount(self.groups)).sum(), 1)


class Promise(NamedTuple):
    """That a risk is at most ``max_risk``, with a chance of ``confidence_level``."""

    max_risk: float
    confidence_level: float

    def for_error_rate(self, rows: Evidence, rng: np.random.Generator) -> Threshold:
        """The highest line found at which the share of kept rows that are faults is low enough.

        That share need not rise with the line, and few rows can show nothing, so a search upward
        can stall. It therefore starts again at the scores of a few scouts, which are not tested.
        """
        if rows.n_independent < self._fewest_rows:
            return self._too_few(rows, "calibration rows")
        independent, lines = rows.one_of_each_group(rng), lines_between(rows.scores)
        n_scouts, chosen = self._plan_starts(len(independent))
        scouts, tested = np.split(independent, [n_scouts])
        starts = np.searchsorted(lines, np.sort(rows.scores[scouts])[chosen])

        samples = rows.only(tested), rows.only(~np.isin(rows.groups, rows.groups[scouts]))
        p_values = self._p_values(*samples, lines, is_among_kept=True)
        best = self._search(p_values, [*starts, len(lines) - 1])
        return self._too_risky(rows, lines) if best is None else Threshold(float(lines[best]))

    def for_miss_rate(
        self, rows: Evidence, is_positive: NDArray[np.bool_], rng: np.random.Generator
    ) -> Threshold:
        """The highest line at which the share of positives that are kept faults is low enough.

        That share can only rise with the line, so one search from the bottom finds it.
        """
        positives, lines = rows.only(is_positive), lines_between(rows.scores)
        if positives.n_independent < self._fewest_rows:
            return self._too_few(positives, "calibration rows of pos_label")
        independent = positives.only(positives.one_of_each_group(rng))
        best = self._search(self._p_values(independent, positives, lines, is_among_kept=False), [0])
        if best is None:
            return self._failure("even the most certain rows hold too many missed positives")
        return Threshold(float(lines[best]))

    def _plan_starts(self, n_rows: int) -> tuple[int, list[int]]:
        """How many scouts to take, and which of them in order of score, with no look at the rows.

        One is near where a search can first succeed, and one at each doubling of the rows below.
        """
        n_scouts = math.isqrt(n_rows)
        rows_below = np.arange(1, n_scouts + 1) / (n_scouts + 1) * (n_rows - n_scouts)
        chosen, wanted = [], _FIRST_START * self._fewest_rows
        while wanted < rows_below[-1]:
            chosen.append(int(np.abs(rows_below - wanted).argmin()))
            wanted *= 2
        return n_scouts if chosen else 0, chosen

    def _p_values(
        self, independent: Evidence, whole: Evidence, lines: Floats, is_among_kept: bool
    ) -> Floats:
        """At each line, the chance of so few faults if the risk were ``max_risk``.

        One row from each group makes the test exact. The whole must pass as well, for what it is
        worth, which gives large groups their due.
        """

        def test(rows: Evidence) -> Floats:
            n_faults, n_kept = rows.kept_by(lines)
            worth = rows.n_independent / len(rows.scores)
            n_sound = (n_kept if is_among_kept else len(rows.scores)) - n_faults
            # The binomial distribution function, which this form extends to fractions of rows.
            chance = special.betainc(worth * n_sound, worth * n_faults + 1, 1 - self.max_risk)
            return np.where(n_sound > 0, chance, 1.0)

        has_groups = len(whole.scores) > len(independent.scores)
        return np.maximum(test(independent), test(whole)) if has_groups else test(independent)

    def _search(self, p_values: Floats, starts: list[int]) -> int | None:
        """The highest line to pass its test, going up from each start until one fails.

        The starts share the chance of a broken promise. A search that reaches the next start takes
        its share along, and one that fails loses it.
        """
        best, allowance = None, 0.0
        for start, end in zip(starts, [*starts[1:], len(p_values)], strict=True):
            allowance += (1 - self.confidence_level) / len(starts)
            fails = p_values[start:end] > allowance
            if n_passed := fails.argmax() if fails.any() else len(fails):
                best = int(start + n_passed - 1)
            if fails.any():
                allowance = 0.0
        return best

    @property
    def _fewest_rows(self) -> int:
        """That can show the risk to be low enough, if none is a fault."""
        return math.ceil(math.log1p(-self.confidence_level) / math.log1p(-self.max_risk))

    def _too_few(self, rows: Evidence, what: str) -> Threshold:
        return self._failure(
            f"there are {_count(rows, what)}, and even a faultless estimator needs "
            f"{self._fewest_rows:,}"
        )

    def _too_risky(self, rows: Evidence, lines: Floats) -> Threshold:
        n_faults, n_kept = rows.kept_by(lines)
        risks = np.where(n_kept >= self._fewest_rows, n_faults / n_kept, np.inf)
        if risks.min() >= self.max_risk:
            return self._failure(
                "the estimator is not accurate enough: a promise must keep at least "
                f"{self._fewest_rows:,} rows, and the error rate is then {risks.min():.3g} or more"
            )
        surest = np.flatnonzero(risks == risks.min())[-1]
        return self._failure(
            f"{_count(rows, 'calibration rows')} are too few to be sure, though the error rate on "
            f"the {n_kept[surest]:,} most certain is {risks[surest]:.3g}. Raise max_risk, or "
            "calibrate on more rows"
        )

    def _failure(self, cause: str) -> Threshold:
        return Threshold(
            -math.inf,
            f"Every row will be deferred. No threshold can promise max_risk={self.max_risk:g} at "
            f"confidence_level={self.confidence_level:g}, because {cause}.",
        )


def _count(rows: Evidence, what: str) -> str:
    count = f"{len(rows.scores):,} {what}"
    if rows.n_independent == len(rows.scores):
        return count
    return f"{count} (in groups or copies, and so worth {int(rows.n_independent):,})"
