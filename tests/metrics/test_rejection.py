"""Rejection curves and ratios, against values worked by hand and by brute force."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import mean_squared_error, roc_auc_score, zero_one_loss

from skprior.metrics import rejection_curve, rejection_ratio

METRICS = {
    "error_rate": zero_one_loss,
    "squared_error": mean_squared_error,
    "auroc": roc_auc_score,
}
each_metric = pytest.mark.parametrize("metric", METRICS)


def problem(metric, n_rows=60, seed=0, n_levels=7):
    """With many ties, in the scores and in the uncertainty."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    noisy = np.round(y + rng.normal(size=n_rows), 1)
    predicted = (noisy > 0.5).astype(int) if metric == "error_rate" else noisy
    return y, predicted, rng.integers(n_levels, size=n_rows).astype(float)


def after_rejecting(metric, y, predicted, is_rejected, weights=None):
    truth = np.where(y == 1, 1e9, -1e9) if metric == "auroc" else y
    return METRICS[metric](y, np.where(is_rejected, truth, predicted), sample_weight=weights)


def test_squared_error_by_hand():
    # Losses of 9, 1 and 0, rejected in the order 1, 9, 0.
    arguments = [0, 0, 0], [3, -1, 0], [0.5, 0.9, 0.1]
    rejected, error, thresholds = rejection_curve(*arguments, metric="squared_error")
    assert_allclose(rejected, [0, 1 / 3, 2 / 3, 1])
    assert_allclose(error, [10 / 3, 3, 0, 0])
    assert_array_equal(thresholds, [0.9, 0.5, 0.1, -np.inf])
    # In ninths, the areas are 15 at random, 14 for this order and 6 for the oracle's.
    assert rejection_ratio(*arguments, metric="squared_error") == pytest.approx(1 / 9)


def test_auroc_by_hand():
    # One pair of four is misranked. It lasts a third of the way at random. The oracle takes one of
    # its rows over the first quarter, and this order takes one over the second.
    arguments = ["no", "no", "yes", "yes"], [0.1, 0.6, 0.4, 0.9], [4, 3, 2, 1]
    assert_allclose(rejection_curve(*arguments, metric="auroc")[1], [0.75, 0.75, 1, 1, 1])
    expected = (1 / 3 - 3 / 8) / (1 / 3 - 1 / 8)
    assert rejection_ratio(*arguments, metric="auroc") == pytest.approx(expected)
    assert rejection_curve(*arguments, metric="auroc", pos_label="no")[1][0] == 0.25


@each_metric
@settings(max_examples=15, derandomize=True, database=None, deadline=None)
@given(seed=st.integers(0, 999), n_rows=st.integers(2, 70), n_levels=st.integers(1, 12))
def test_each_point_is_scikit_learns_metric_with_the_truth_put_in(metric, seed, n_rows, n_levels):
    y, predicted, u = problem(metric, n_rows, seed, n_levels)
    weights = np.random.default_rng(seed).uniform(0.1, 3, n_rows)
    curve = rejection_curve(y, predicted, u, metric=metric, sample_weight=weights)
    for rejected, value, threshold in zip(*curve, strict=True):
        assert rejected == pytest.approx(np.average(u > threshold, weights=weights))
        assert value == pytest.approx(after_rejecting(metric, y, predicted, u > threshold, weights))


@pytest.mark.parametrize("metric", ["error_rate", "squared_error"])
def test_ties_count_as_the_mean_of_all_their_orders(metric):
    y, predicted = np.zeros(5), np.array([1, 0, 0, 2, 0])
    u = np.array([1, 1, 1, 0, 0])
    broken = [u + np.array(order) / 10 for order in permutations(range(5))]
    expected = np.mean([rejection_ratio(y, predicted, own, metric=metric) for own in broken])
    assert rejection_ratio(y, predicted, u, metric=metric) == pytest.approx(expected)


def test_the_auroc_ratio_follows_how_long_each_misranked_pair_lasts():
    y, score, u = problem("auroc")
    misranked = (np.sign(score[y == 0] - score[y == 1, None]) + 1) / 2

    def area(order):
        start, width = (order > order[:, None]).mean(1), (order == order[:, None]).mean(1)
        first = np.minimum.outer(*((start + width / 2)[y == label] for label in (1, 0)))
        together = order[y == 1, None] == order[y == 0]
        return (misranked * np.where(together, (start + width / 3)[y == 1, None], first)).sum()

    oracle = np.empty(len(y))
    oracle[y == 1], oracle[y == 0] = misranked.sum(1), misranked.sum(0)
    at_random = area(np.zeros(len(y)))
    expected = (at_random - area(u)) / (
        at_random - min(area(oracle * own) for own in (1, y, 1 - y))
    )
    assert rejection_ratio(y, score, u, metric="auroc") == pytest.approx(expected)


def test_the_auroc_oracle_is_strong_even_where_all_rows_are_equally_to_blame():
    y, u = np.repeat([0, 1], 500), np.random.default_rng(0).random(1000)
    score = np.concatenate([[0.4], np.full(998, 0.5), [0.6]])
    assert rejection_ratio(y, score, u + y, metric="auroc") == pytest.approx(1, abs=0.01)


@each_metric
def test_useless_uncertainty_scores_nothing(metric):
    y, predicted, u = problem(metric, 20_000, n_levels=10**9)
    assert rejection_ratio(y, predicted, u, metric=metric) == pytest.approx(0, abs=0.03)
    assert rejection_ratio(y, predicted, 0 * u, metric=metric) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("metric", ["error_rate", "squared_error"])
def test_the_oracle_scores_one_and_its_reverse_minus_one(metric):
    y, predicted, _ = problem(metric)
    miss = np.abs(y - predicted)
    assert rejection_ratio(y, predicted, miss, metric=metric) == pytest.approx(1)
    assert rejection_ratio(y, predicted, -miss, metric=metric) == pytest.approx(-1)


@each_metric
def test_row_order_does_not_matter_and_a_weight_is_a_repeat(metric):
    arrays, weights = problem(metric), np.arange(60) % 4
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(60), weights))
    for measure in (rejection_curve, rejection_ratio):
        weighted = measure(*arrays, metric=metric, sample_weight=weights)
        assert_allclose(measure(*(own[rows] for own in arrays), metric=metric), weighted)


def test_no_target_dominates():
    rng = np.random.default_rng(0)
    y, predicted, u = rng.normal(size=(50, 2)), rng.normal(size=(50, 2)), rng.random(50)
    plain, stretched = (
        rejection_ratio(y * scale, predicted * scale, u, metric="squared_error")
        for scale in (1, [1e-9, 1e9])
    )
    assert stretched == pytest.approx(plain)
    weights = 1 + 9 * (y[:, 0] > 1)
    repeated = (own.repeat(weights, axis=0) for own in (y, predicted, u))
    weighted = rejection_ratio(y, predicted, u, metric="squared_error", sample_weight=weights)
    assert weighted == pytest.approx(rejection_ratio(*repeated, metric="squared_error"))


def test_series_are_read_by_position_and_a_column_as_a_vector():
    y, predicted, u = problem("error_rate")
    names = np.array(["a", "b"])
    as_series = pd.Series(names[y], index=np.arange(60)[::-1], dtype="category")
    other = rejection_ratio(as_series, names[predicted].tolist(), u[:, None])
    assert other == rejection_ratio(y, predicted, u)


@each_metric
def test_with_nothing_wrong_the_ratio_is_undefined(metric):
    with pytest.warns(UndefinedMetricWarning, match="no row is more wrong"):
        assert np.isnan(rejection_ratio([0, 1], [0, 1], [1, 2], metric=metric))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0.5, 1], [0, 1], [1, 2]), {}, "y_true must hold classes"),
        ((["0", "1"], [0, 1], [1, 2]), {}, "mix text and numbers"),
        (([0, None], [0, 1], [1, 2]), {}, "missing labels"),
        (([0, 1], [0, 1, 1], [1, 2]), {}, "y_true has 2 rows, and y_pred has 3"),
        (([0, 1], [0, 1], [1, np.nan]), {}, "uncertainty must be finite; row 1"),
        (([0, 1], [0, 1], [1]), {}, "uncertainty must have shape"),
        (([], [], []), {}, "at least one row"),
        (([0, 1], [0, 1], [1, 2]), {"metric": "mse"}, "metric must be one of"),
        (([0, 1], [0, 1], [1, 2]), {"sample_weight": [1, -1]}, "must not be negative"),
        (([0, 1, 2], [0, 1, 2], [1, 2, 3]), {"metric": "auroc"}, "Give pos_label"),
        (([0, 1], [0, 1], [1, 2]), {"metric": "auroc", "pos_label": 2}, "not among"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        rejection_ratio(*arguments, **options)
