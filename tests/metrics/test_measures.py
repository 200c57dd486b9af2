"""Detection, calibration, intervals and densities, by hand and against other libraries."""

import numpy as np
import pytest
import scoringrules
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn.calibration import calibration_curve
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import roc_curve

from skprior import metrics

RNG = np.random.default_rng(0)
PROBA = RNG.random(400)
LABELS = (RNG.random(400) < PROBA**2).astype(int)
MEAN, STD = RNG.normal(size=(400, 2)), RNG.uniform(0.5, 2, (400, 2))
Y = RNG.normal(MEAN, 1.5 * STD)
INTERVAL = np.stack(stats.norm.interval(0.8, MEAN, STD), axis=-1)


class TestDetection:
    def test_of_mistakes_by_hand(self):
        # From the least certain down, the predictions are wrong, right, wrong, right, right.
        found = metrics.misclassification_detection(list("aaaaa"), list("babaa"), [5, 4, 3, 2, 1])
        assert dict(found) == pytest.approx(
            {"auroc": 5 / 6, "aupr": (1 + 2 / 3) / 2, "fpr95": 1 / 3}
        )

    def test_of_outliers_is_the_mann_whitney_statistic(self):
        familiar, unfamiliar = MEAN[:, 0].round(1), 1 + MEAN[:90, 1].round(1)
        found = metrics.outlier_detection(familiar, unfamiliar)
        pairs = stats.mannwhitneyu(unfamiliar, familiar).statistic
        assert found.auroc == pytest.approx(pairs / (400 * 90))
        assert found.fpr95 == np.mean(familiar >= np.sort(unfamiliar)[4])  # it flags 86 of 90

    @pytest.mark.parametrize(("recall", "expected"), [(0.95, 0), (0.951, 1), (1, 1)])
    def test_a_recall_that_is_just_reached_is_enough(self, recall, expected):
        y = [1, 0, *[1] * 19]
        assert metrics.false_positive_rate_at_recall(y, range(21), recall=recall) == expected

    def test_equal_error_rate_is_where_the_roc_curve_crosses(self):
        false_positives, recalls, _ = roc_curve(LABELS, scores := PROBA.round(1))
        crossing = optimize.brentq(lambda x: 1 - x - np.interp(x, false_positives, recalls), 0, 1)
        assert metrics.equal_error_rate(LABELS, scores) == pytest.approx(crossing)
        assert metrics.equal_error_rate(LABELS, LABELS) == 0
        assert metrics.equal_error_rate(LABELS, LABELS, pos_label=0) == 1
        assert metrics.equal_error_rate(LABELS, 0 * PROBA) == 0.5

    def test_normalized_cross_entropy_is_the_share_of_entropy_explained(self):
        entropy = stats.bernoulli(LABELS.mean()).entropy()
        expected = 1 + stats.bernoulli(PROBA).logpmf(LABELS).mean() / entropy
        assert metrics.normalized_cross_entropy(LABELS, PROBA) == pytest.approx(expected)
        words = np.array(["right", "wrong"])[1 - LABELS]
        by_name = metrics.normalized_cross_entropy(words, PROBA, pos_label="right")
        assert by_name == pytest.approx(expected)

    @pytest.mark.parametrize(
        "measure",
        [
            metrics.equal_error_rate,
            metrics.false_positive_rate_at_recall,
            metrics.normalized_cross_entropy,
            lambda y, scores: metrics.misclassification_detection(y, y, scores).aupr,
        ],
    )
    def test_needs_rows_of_both_kinds(self, measure):
        with pytest.warns(UndefinedMetricWarning, match="all of one kind"):
            assert np.isnan(measure([1, 1], [0.2, 0.7]))


class TestCalibration:
    @pytest.mark.parametrize("strategy", ["uniform", "quantile"])
    def test_of_one_class_is_scikit_learns_curve(self, strategy):
        expected = calibration_curve(LABELS, PROBA, n_bins=8, strategy=strategy)
        both_columns = np.column_stack([1 - PROBA, PROBA])
        for proba in (PROBA, both_columns):
            *curve, counts = metrics.class_calibration_curve(
                LABELS, proba, pos_label=1, n_bins=8, strategy=strategy
            )
            assert_allclose(curve, expected)
            assert counts.sum() == 400

    def test_of_the_likeliest_class_by_hand(self):
        proba = [[0.1, 0.1, 0.8], [0.8, 0.1, 0.1], [0.8, 0.2, 0.0], [0.3, 0.4, 0.3]]
        error = metrics.class_calibration_error(list("azaz"), proba, labels=list("zma"))
        assert error == pytest.approx(3 / 4 * (0.8 - 2 / 3) + 1 / 4 * 0.4)

    def test_of_two_classes_shows_a_bias_toward_one(self):
        proba, y = [[0.8, 0.2]] * 50 + [[0.2, 0.8]] * 50, [0] * 30 + [1] * 70  # 80% are right
        assert metrics.class_calibration_error(y, proba) == pytest.approx(0.2)

    def test_of_intervals_is_their_coverage_at_each_level(self):
        observed, levels = metrics.interval_calibration_curve(stats.norm.cdf(Y, MEAN, STD))
        ends = [np.stack(stats.norm.interval(level, MEAN, STD), axis=-1) for level in levels]
        assert_allclose(observed, [metrics.interval_coverage(Y, own) for own in ends])
        assert_allclose(observed, special.erf(special.erfinv(levels) / 1.5), atol=0.04)

    def test_one_targets_fault_does_not_cancel_anothers(self):
        always_inside_and_never = np.tile([0.5, 1.0], (10, 1))
        error = metrics.interval_calibration_error(always_inside_and_never, confidence_levels=[0.5])
        assert error == 0.5


class TestProperScores:
    def test_intervals_by_hand(self):
        y, ends = [0, 2, 7, -1], [[0, 2], [0, 2], [1, 5], [0, 4]]
        assert metrics.interval_coverage(y, ends) == 0.5
        assert metrics.interval_width(ends) == 3
        assert metrics.interval_score(y, ends) == pytest.approx(3 + 20 * (2 + 1) / 4)
        assert metrics.interval_coverage([3], [[-np.inf, np.inf]]) == 1
        assert metrics.interval_width([[0, 1], [0, np.inf]], sample_weight=[1, 0]) == 1

    def test_match_other_libraries_target_by_target(self):
        draws, each = np.random.default_rng(1).normal(MEAN, STD, (9, 400, 2)), "raw_values"
        pairs = [
            (
                metrics.interval_score(Y, INTERVAL, confidence_level=0.8, multioutput=each),
                scoringrules.interval_score(Y, INTERVAL[..., 0], INTERVAL[..., 1], 0.2),
            ),
            (
                metrics.gaussian_nll(Y, MEAN, STD, multioutput=each),
                -stats.norm.logpdf(Y, MEAN, STD),
            ),
            (
                metrics.gaussian_crps(Y, MEAN, STD, multioutput=each),
                scoringrules.crps_normal(Y, MEAN, STD),
            ),
            (
                metrics.sample_crps(Y, draws, multioutput=each),
                scoringrules.crps_ensemble(Y, np.moveaxis(draws, 0, -1), estimator="nrg"),
            ),
        ]
        for ours, by_row in pairs:
            assert_allclose(ours, by_row.mean(axis=0))

    def test_one_draw_gives_the_absolute_error(self):
        assert metrics.sample_crps(Y, MEAN[None]) == pytest.approx(np.abs(Y - MEAN).mean())


@pytest.mark.parametrize(
    ("measure", "arrays"),
    [
        (metrics.equal_error_rate, (LABELS, PROBA)),
        (metrics.false_positive_rate_at_recall, (LABELS, PROBA)),
        (metrics.normalized_cross_entropy, (LABELS, PROBA)),
        (metrics.class_calibration_error, (LABELS, PROBA)),
        (metrics.misclassification_detection, (LABELS, PROBA > 0.5, STD[:, 0])),
        (metrics.interval_calibration_error, (PROBA,)),
        (metrics.interval_coverage, (Y, INTERVAL)),
        (metrics.interval_width, (INTERVAL,)),
        (metrics.interval_score, (Y, INTERVAL)),
        (metrics.gaussian_nll, (Y, MEAN, STD)),
        (metrics.gaussian_crps, (Y, MEAN, STD)),
    ],
)
def test_row_order_does_not_matter_and_a_weight_is_a_repeat(measure, arrays):
    weights = np.arange(400) % 3
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(400), weights))
    repeated = measure(*(own[rows] for own in arrays))
    assert measure(*arrays, sample_weight=weights) == pytest.approx(repeated)


@pytest.mark.parametrize(
    ("measure", "arguments", "message"),
    [
        (metrics.outlier_detection, ([1, 2], []), "unfamiliar must be an array with at least"),
        (metrics.equal_error_rate, ([0, 1], [[0.2, 0.8], [0.3, 0.7]]), r"must have shape \(2,\)"),
        (metrics.normalized_cross_entropy, ([0, 1], [-2.0, 3.0]), "between 0 and 1"),
        (metrics.class_calibration_error, ([0, 0], [[0.2, 0.8]] * 2), "2 columns, for 1 classes"),
        (metrics.class_calibration_error, ([0, 1, 1], [[0.2, 0.8]] * 2), "3 rows"),
        (metrics.interval_calibration_error, ([0.5, 12.0],), "y_cdf must lie between"),
        (metrics.interval_coverage, ([1, 2], [[0, 3], [3, 0]]), "lower end first; row 1"),
        (metrics.interval_coverage, ([1, 2, 3], [[0, 0, 0], [4, 4, 4]]), "y_interval must have"),
        (metrics.interval_score, ([1, 2, 3], [[0, 3], [0, 3]]), "to match y_interval"),
        (metrics.gaussian_nll, ([1, 2], [1, 2], [1, 0]), "y_std must be above 0"),
        (metrics.gaussian_crps, ([1, np.inf], [1, 2], 1), "y_true must be finite; row 1"),
        (metrics.gaussian_crps, (np.ma.masked_equal([1, 9], 9), [1, 2], 1), "finite; row 1"),
        (metrics.sample_crps, ([1, 2], np.ones((2, 5))), "the draws first"),
    ],
)
def test_bad_input_is_refused_by_name(measure, arguments, message):
    with pytest.raises(ValueError, match=message):
        measure(*arguments)
