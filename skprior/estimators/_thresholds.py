"""Where to draw the line between rows to keep and rows to defer. docs/deferral.md has the proof."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]


class Threshold(NamedTuple):
    """Rows that score above ``value`` are deferred. ``reason`` says why it falls short, if so."""

    value: float
    reason: str | None = None


def threshold_for_rate(scores: Floats, rate: float) -> Threshold:
    """The line above which a new row falls with a chance nearest to ``rate``."""
    lines, n_rows = _lines_between(scores), len(scores)
    n_above = n_rows - np.searchsorted(np.sort(scores), lines, side="right")
    # A new row is as likely to fall in any of the gaps, and a line halves one of them.
    gaps_off = np.abs(n_above + 0.5 - rate * (n_rows + 1))
    best, reason = gaps_off.argmin(), None
    if rate * (n_rows + 1) < 1:
        reason = (
            f"rate={rate:g} needs at least {math.ceil(1 / rate) - 1:,} calibration rows; got "
            f"{n_rows:,}. About 1 row in {n_rows + 1:,} will be deferred."
        )
    elif gaps_off[best] > max(1, rate * n_rows / 4):
        reason = (
            f"So many rows have the same uncertainty that the nearest share to rate={rate:g} is "
            f"{n_above[best] / n_rows:.3g}. Another ranking may tell them apart."
        )
    return Threshold(float(lines[best]), reason)


class Calibration(NamedTuple):
    """For each row: its score, whether keeping it is a fault, and its group."""

    scores: Floats
    is_fault: NDArray[np.bool_]
    groups: Rows

    def only(self, rows: NDArray) -> "Calibration":
        return Calibration(*(values[rows] for values in self))

    def one_of_each_group(self, rng: np.random.Generator) -> Rows:
        """Rows that are independent of one another, in random order."""
        shuffled = rng.permutation(len(self.groups))
        return rng.permutation(shuffled[np.unique(self.groups[shuffled], return_index=True)[1]])

    def kept_by(self, lines: Floats) -> tuple[Rows, Rows]:
        """For each line, the number of faults at or below it, and the number of rows."""
        faults, rows = np.sort(self.scores[self.is_fault]), np.sort(self.scores)
        return np.searchsorted(faults, lines, "right"), np.searchsorted(rows, lines, "right")


class Promise(NamedTuple):
    """That a risk is at most ``max_risk``, with a chance of ``confidence_level``."""

    max_risk: float
    confidence_level: float

    def for_error_rate(self, rows: Calibration, rng: np.random.Generator) -> Threshold:
        """The highest line found at which the share of kept rows that are faults is low enough.

        That share need not rise with the line, and few rows can show nothing, so a search upward
        can stall. It therefore starts again at the scores of a few scouts, which are not tested.
        """
        independent = rows.one_of_each_group(rng)
        scouts, tested = np.split(independent, [math.isqrt(len(independent))])
        samples = [rows.only(tested), rows.only(~np.isin(rows.groups, rows.groups[scouts]))]
        lines = _lines_between(rows.scores)
        p_values = self._p_values([sample.kept_by(lines) for sample in samples])
        starts = np.searchsorted(lines, np.sort(rows.scores[scouts]))
        best = _search(p_values, starts, self._allowances(len(scouts), len(tested)))
        if best is not None:
            return Threshold(float(lines[best]))

        n_faults, n_kept = rows.kept_by(lines)
        n_needed = self._fewest_rows + math.isqrt(self._fewest_rows) + 1
        if len(independent) < n_needed:
            return self._refusal(f"{len(independent):,} independent calibration rows", n_needed)
        risks = np.where(n_kept >= self._fewest_rows, n_faults / n_kept, np.inf)
        cause = "the estimator is not accurate enough on any of the rows"
        if risks.min() < self.max_risk:
            cause = f"{len(independent):,} independent calibration rows are too few to be sure"
        return self._failure(
            f"{cause}. The lowest error rate is {risks.min():.3g}, on the "
            f"{n_kept[risks.argmin()]:,} most certain of {len(rows.scores):,} rows"
        )

    def for_miss_rate(
        self, rows: Calibration, is_positive: NDArray[np.bool_], rng: np.random.Generator
    ) -> Threshold:
        """The highest line at which the share of positives that are kept faults is low enough.

        That share can only rise with the line, so one search from the bottom finds it.
        """
        positives, lines = rows.only(is_positive), _lines_between(rows.scores)
        samples = [positives.only(positives.one_of_each_group(rng)), positives]
        n_independent = len(samples[0].scores)
        if n_independent < self._fewest_rows:
            what = f"{n_independent:,} independent calibration rows of pos_label"
            return self._refusal(what, self._fewest_rows)
        p_values = self._p_values([(own.kept_by(lines)[0], len(own.scores)) for own in samples])
        best = _search(p_values, np.array([0]), np.array([1 - self.confidence_level]))
        if best is None:
            return self._failure("even the most certain rows hold too many missed positives")
        return Threshold(float(lines[best]))

    def _p_values(self, counts: list[tuple[Rows, Rows | int]]) -> Floats:
        """The chance of so few faults if the risk were ``max_risk``, in the worse of the samples.

        A row from each group makes the test exact. All the rows give large groups their due.
        """
        if np.array_equal(counts[0][1], counts[1][1]):  # every group is one row
            counts = counts[:1]
        return np.max([stats.binom.cdf(*own, self.max_risk) for own in counts], axis=0)

    def _allowances(self, n_scouts: int, n_tested: int) -> Floats:
        """The chance of a broken promise, shared among the scouts without a look at the rows.

        A share goes to where a search can first succeed, and to each doubling of the rows from
        there. A smaller one goes to the top, for when uncertainty says little of the errors.
        """
        rows_below = np.arange(1, n_scouts + 1) / (n_scouts + 1) * n_tested
        shares, wanted = np.zeros(n_scouts), 1.5 * self._fewest_rows
        while wanted < rows_below[-1]:
            shares[np.abs(rows_below - wanted).argmin()] += 3
            wanted *= 2
        shares[-1] += 1
        return (1 - self.confidence_level) * shares / shares.sum()

    @property
    def _fewest_rows(self) -> int:
        """That can show the risk to be low enough, if none is a fault."""
        return math.ceil(math.log1p(-self.confidence_level) / math.log1p(-self.max_risk))

    def _refusal(self, what: str, n_needed: int) -> Threshold:
        return self._failure(f"there are {what}, and even a faultless estimator needs {n_needed:,}")

    def _failure(self, cause: str) -> Threshold:
        return Threshold(
            -math.inf,
            f"Every row will be deferred. No threshold can promise max_risk={self.max_risk:g} at "
            f"confidence_level={self.confidence_level:g}, because {cause}.",
        )


def _search(p_values: Floats, starts: Rows, allowances: Floats) -> int | None:
    """The highest line to pass its test, going up from each start until one fails.

    A search that reaches the next start takes its allowance along, and one that fails loses it.
    """
    best, allowance = None, 0.0
    for start, end, added in zip(starts, [*starts[1:], len(p_values)], allowances, strict=True):
        allowance += added
        fails = p_values[start:end] > allowance
        n_passed = fails.argmax() if fails.any() else len(fails)
        if n_passed and allowance:
            best = int(start + n_passed - 1)
        if fails.any():
            allowance = 0.0
    return best


def _lines_between(scores: Floats) -> Floats:
    """Halfway between neighbouring scores, where rounding will not move a row across, and at the
    highest, so that a row less certain than any seen is always deferred."""
    levels = np.unique(scores)
    halfway = levels[:-1] / 2 + levels[1:] / 2
    return np.append(np.where(halfway < levels[1:], halfway, levels[:-1]), levels[-1])
