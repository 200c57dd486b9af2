"""The Deferrer's promises hold as often as stated, where the true risk is known."""

import numpy as np
import pytest
from scipy import stats

from skprior.estimators._promise import Evidence, Promise
from skprior.estimators._thresholds import threshold_for_rate

GRID = (np.arange(10_000) + 0.5) / 10_000
# The chance of a fault at each score, where scores are uniform.
CHANCES = {
    "rising": 0.6 * GRID**4,
    "just too high everywhere": np.full(len(GRID), 0.101),
    "surest are worst": np.where(GRID < 0.02, 0.5, 0.5 * GRID**3),
    "up and down": 0.1 + 0.08 * np.sin(40 * GRID),
}
PROMISE, N_REPEATS = Promise(max_risk=0.1, confidence_level=0.8), 400
# A method that broke exactly 20% of its promises would pass 999 times in 1,000.
MOST_BROKEN = stats.binom.ppf(0.999, N_REPEATS, 0.2)


def draw(chance, rng, n_groups=600, group_size=1):
    """The rows of a group all have the same score and outcome."""
    scores = rng.random(n_groups)
    is_fault = rng.random(n_groups) < np.interp(scores, GRID, chance)
    return Evidence(*(own.repeat(group_size) for own in (scores, is_fault, np.arange(n_groups))))


def repeat(calibrate):
    rng = np.random.default_rng(0)
    return np.array([calibrate(rng).value for _ in range(N_REPEATS)])


def true_error_rate(chance, thresholds):
    return np.interp(thresholds, GRID, chance.cumsum() / np.arange(1, len(GRID) + 1), left=0)


@pytest.mark.parametrize("name", CHANCES)
@pytest.mark.parametrize("group_size", [1, 10])
def test_the_error_rate_is_kept_whatever_its_shape(name, group_size):
    chance = CHANCES[name]
    thresholds = repeat(lambda rng: PROMISE.for_error_rate(draw(chance, rng, 600, group_size), rng))
    assert (true_error_rate(chance, thresholds) > 0.1).sum() <= MOST_BROKEN


@pytest.mark.parametrize("name", ["rising", "surest are worst"])
def test_it_keeps_nearly_as_many_rows_as_the_truth_allows(name):
    chance = CHANCES[name]
    thresholds = repeat(lambda rng: PROMISE.for_error_rate(draw(chance, rng), rng))
    assert np.median(thresholds) > 0.88 * GRID[true_error_rate(chance, GRID) <= 0.1].max()


def test_a_few_large_groups_that_fail_together_do_not_break_it():
    def calibrate(rng):
        sizes = np.where(rng.random(400) < 0.02, 100, 1)
        is_fault = rng.random(400) < np.where(sizes > 1, 0.16, 0.02)  # 11.4% of all rows
        rows = Evidence(*(own.repeat(sizes) for own in (rng.random(400), is_fault, np.arange(400))))
        return PROMISE.for_error_rate(rows, rng)

    assert np.isfinite(repeat(calibrate)).sum() <= MOST_BROKEN


@pytest.mark.parametrize("n_rows", range(16, 80, 3))
def test_a_faultless_estimator_keeps_every_row_once_there_are_enough(n_rows):
    rows = Evidence(np.arange(n_rows) / n_rows, np.zeros(n_rows, bool), np.arange(n_rows))
    assert PROMISE.for_error_rate(rows, np.random.default_rng(0)) == (rows.scores.max(), None)


def test_the_miss_rate_is_kept_with_little_to_spare():
    chance = GRID**2

    def calibrate(rng):
        rows = draw(chance, rng, 2000)
        return PROMISE.for_miss_rate(rows, rng.random(2000) < 0.1, rng)

    n_broken = (repeat(calibrate) ** 3 / 3 > 0.1).sum()
    assert 0.08 * N_REPEATS < n_broken <= MOST_BROKEN


@pytest.mark.parametrize(
    ("n_rows", "one_fault_in", "cause"),
    [(15, 99, "faultless estimator needs 16"), (400, 3, "not accurate"), (60, 12, "too few to be")],
)
def test_failure_defers_everything_and_says_why(n_rows, one_fault_in, cause):
    order = np.arange(n_rows)
    rows = Evidence(order / n_rows, order % one_fault_in == 0, order)
    threshold = PROMISE.for_error_rate(rows, np.random.default_rng(0))
    assert threshold.value == -np.inf
    assert cause in threshold.reason


@pytest.mark.parametrize(("n_rows", "rate"), [(30, 0.1), (200, 0.02), (100, 0.5)])
def test_the_rate_is_right_on_average(n_rows, rate):
    deferred = 1 - repeat(lambda rng: threshold_for_rate(rng.random(n_rows), rate))
    assert deferred.mean() == pytest.approx(rate, abs=0.5 / n_rows + 0.005)


def test_a_tie_across_the_rate_goes_to_the_nearer_side():
    scores = np.append(np.linspace(0, 1, 880), np.full(120, 5.0))
    assert threshold_for_rate(scores, 0.1) == (3.0, None)
    assert "same uncertainty" in threshold_for_rate(np.ones(100), 0.1).reason
    assert "at least 999 calibration rows" in threshold_for_rate(scores[:100], 0.001).reason


def test_a_tie_at_the_top_is_deferred_even_if_it_overshoots_the_rate():
    threshold = threshold_for_rate(np.append(np.linspace(0, 1, 700), np.full(300, 5.0)), 0.1)
    assert threshold.value == 3.0
    assert "0.3 of rows will be deferred" in threshold.reason
