"""The five promises, for every estimator."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.datasets import load_diabetes, load_digits
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_info

from skprior import GPRegressor
from skprior.metrics import nll_scorer
from tests.support import (
    CLASSIFIERS,
    MEASURES,
    NETWORKS,
    REGRESSORS,
    STUDENTS,
    answers,
    coverage,
    detection_auroc,
    every,
    every_classifier,
    every_estimator,
    every_regressor,
    fitted_with_defaults,
    make_problem,
    move_one_cell,
    quick,
)

DISTANCES = [100, 1e4, 1e30]


def far_rows(X):
    """Scaled rows, moved cells, and rows sent off in random directions."""
    X = X[:100]
    directions = np.random.default_rng(0).normal(size=X.shape) * X.std(axis=0)
    moves = [lambda d: X * d, lambda d: move_one_cell(X, d, X), lambda d: X + d * directions]
    return np.vstack([move(distance) for move in moves for distance in DISTANCES])


class TestUnfamiliarInputIsNeverMetWithConfidence:
    @every_estimator
    @pytest.mark.parametrize("measure", MEASURES)
    def test_far_rows_have_more_knowledge_uncertainty(self, cls, measure):
        fit = fitted_with_defaults(cls)
        assert detection_auroc(fit.model, fit.X_test, far_rows(fit.X_test), measure) >= 0.99

    @every(slow=STUDENTS)
    def test_far_rows_are_detected_on_real_data(self, cls):
        X, y = (load_digits if cls in CLASSIFIERS else load_diabetes)(return_X_y=True)
        X, X_test, y, _ = train_test_split(X, y, random_state=0)
        model = cls(random_state=0).fit(X, y)
        for distance in DISTANCES:
            assert detection_auroc(model, X_test, X_test * distance) >= 0.99
            assert detection_auroc(model, X_test, move_one_cell(X_test, distance, X)) >= 0.99

    @every_classifier
    def test_far_rows_get_uniform_probabilities(self, cls):
        fit = fitted_with_defaults(cls)
        assert_allclose(fit.model.predict_proba(far_rows(fit.X_test)), 1 / 3, atol=0.01)

    @every_regressor
    def test_far_rows_get_intervals_wider_than_the_targets_spread(self, cls):
        fit = fitted_with_defaults(cls)
        low, high = fit.model.predict_interval(far_rows(fit.X_test)).T
        assert (low < np.quantile(fit.y, 0.05)).all()
        assert (high > np.quantile(fit.y, 0.95)).all()

    @every(slow=[GPRegressor, *STUDENTS])
    def test_ordinary_rows_lose_little(self, cls):
        fit = fitted_with_defaults(cls)
        unguarded = clone(fit.model).set_params(ood_guard=False).fit(fit.X, fit.y)
        guarded, plain = (nll_scorer(m, fit.X_test, fit.y_test) for m in (fit.model, unguarded))
        assert 0 < abs(plain - guarded) < 0.01

    @every_regressor
    def test_both_sides_of_a_cubic_are_unfamiliar(self, cls):
        rng = np.random.default_rng(0)
        X = rng.uniform(-4, 4, (500, 1))
        model = quick(cls, max_epochs=40).fit(X, X[:, 0] ** 3 + rng.normal(0, 3, 500))
        outside = model.predict_uncertainty([[7], [-7], [100], [-100]]).knowledge
        assert outside.min() > 5 * model.predict_uncertainty(X).knowledge.max()

    @every_estimator
    def test_a_column_that_was_constant_is_noticed_when_it_changes(self, cls):
        X, y = make_problem(cls)
        X[:, 3] = 5.0
        model = quick(cls).fit(X, y)
        assert detection_auroc(model, X, X + np.array([0, 0, 0, 0.1])) > 0.99

    @every_estimator
    def test_a_relation_between_columns_is_noticed_when_it_breaks(self, cls):
        X, y = make_problem(cls)
        X[:, 3] = X[:, 0]
        model = quick(cls).fit(X, y)
        off_the_line = X[np.abs(X[:, 0]) > 1] * [1, 1, 1, -1]
        assert detection_auroc(model, X, off_the_line) > 0.99


class TestAnswersAreCalibrated:
    @every_classifier
    def test_confidence_matches_accuracy(self, cls):
        # Enough rows that a bin's sampling error is small beside the tolerance.
        X, y = make_problem(cls, 30_000, seed=1)
        predicted = fitted_with_defaults(cls).model.predict_distribution(X)
        is_right = predicted.proba.argmax(axis=1) == y
        observed, stated = calibration_curve(
            is_right, predicted.confidence, n_bins=4, strategy="quantile"
        )
        assert_allclose(stated, observed, atol=0.05)

    @every(CLASSIFIERS, slow=STUDENTS)
    def test_a_rare_class_is_not_overstated(self, cls):
        X, y = np.random.default_rng(0).normal(size=(4000, 3)), np.arange(4000) % 500 == 0
        chance = cls(random_state=0).fit(X, y).predict_proba(X)[:, 1]
        assert 0.001 < np.median(chance) < 0.004

    @every_regressor
    @pytest.mark.parametrize("level", [0.5, 0.9])
    def test_intervals_cover_as_stated(self, cls, level):
        fit = fitted_with_defaults(cls)
        assert coverage(fit.model, fit.X_test, fit.y_test, level) == pytest.approx(level, abs=0.04)

    @every_regressor
    def test_the_noise_is_recovered(self, cls):
        fit = fitted_with_defaults(cls)
        _, std = fit.model.predict(fit.X_test, return_std=True)
        assert np.median(std) == pytest.approx(3, rel=0.1)
        assert np.median(fit.model.predict_uncertainty(fit.X_test).data) == pytest.approx(
            9, rel=0.2
        )


class TestUnitsDoNotMatter:
    @every_estimator
    def test_of_columns(self, cls):
        X, y = make_problem(cls)
        X_new = np.vstack([X, 3 * X])

        def in_other_units(X):
            return X * [1e-12, 60, 1e9, 1] + [0, 1.7e9, 0, -273.15]

        other = quick(cls).fit(in_other_units(X), y)
        expected = answers(quick(cls).fit(X, y), X_new)
        assert_allclose(answers(other, in_other_units(X_new)), expected, rtol=1e-3, atol=1e-3)

    @every_regressor
    @pytest.mark.parametrize(("scale", "shift"), [(1e6, 1e9), (1e-12, 0)])
    def test_of_the_target(self, cls, scale, shift):
        X, y = make_problem(cls)
        plain, other = quick(cls).fit(X, y), quick(cls).fit(X, scale * y + shift)
        X = np.vstack([X, 100 * X])
        assert_allclose(
            (other.predict_interval(X) - shift) / scale, plain.predict_interval(X), atol=1e-3
        )
        assert_allclose(other.predict(X, True)[1] / scale, plain.predict(X, True)[1], rtol=1e-3)


class TestARowsAnswerIsItsOwn:
    @every_estimator
    @pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 1e-4)])
    def test_alone_or_in_any_batch(self, cls, dtype, tolerance):
        fit = fitted_with_defaults(cls)
        X = np.vstack([fit.X_test, 2 * fit.X_test]).astype(dtype)
        together = answers(fit.model, X)
        alone = np.vstack([answers(fit.model, X[[row]]) for row in range(0, len(X), 300)])
        assert_array_equal(answers(fit.model, X), together)
        assert_allclose(alone, together[::300], rtol=tolerance, atol=tolerance)
        assert_allclose(answers(fit.model, X[::-1])[::-1], together, rtol=tolerance, atol=tolerance)

    @every_estimator
    def test_one_seed_gives_one_model_even_in_threads(self, cls):
        X, y = make_problem(cls)

        def fit(seed):
            return answers(quick(cls, dropout=0.2, random_state=seed).fit(X, y), X)

        with ThreadPoolExecutor(3) as pool:
            first, second, other_seed = pool.map(fit, [0, 0, 1])
        assert_array_equal(first, fit(0))
        assert_array_equal(second, first)
        assert np.allclose(other_seed, first) == (cls not in NETWORKS)  # an exact GP has one answer

    @every_estimator
    @pytest.mark.parametrize("seed", [0, None])
    def test_no_global_state_changes(self, cls, seed):
        def state():
            _, key, position, *_ = np.random.get_state()  # noqa: NPY002
            generators = key.tolist(), position, torch.get_rng_state().tolist(), random.getstate()
            threads = torch.get_num_threads(), [pool["num_threads"] for pool in threadpool_info()]
            return generators, threads, torch.is_grad_enabled(), np.geterr()

        X, y = make_problem(cls)
        before = state()
        answers(quick(cls, dropout=0.2, random_state=seed).fit(X, y), X)
        assert state() == before

    @every_estimator
    def test_torchs_settings_do_not_change_the_model(self, cls):
        X, y = make_problem(cls)
        expected = answers(quick(cls).fit(X, y), X)
        torch.set_default_dtype(torch.float64)
        try:
            with torch.inference_mode():
                assert_allclose(answers(quick(cls).fit(X, y), X), expected, rtol=1e-3)
        finally:
            torch.set_default_dtype(torch.float32)


class TestNeverASilentWrongNumber:
    @every_estimator
    @pytest.mark.parametrize("value", [np.float32(3e38), np.float64(-1e308), np.float64(1e-320)])
    def test_extreme_cells_give_finite_answers(self, cls, value):
        fit = fitted_with_defaults(cls)
        X = np.where(np.eye(4, dtype=bool), value, fit.X[:4].astype(value.dtype))
        assert np.isfinite(answers(fit.model, X)).all()

    @every(NETWORKS, slow=STUDENTS)
    @pytest.mark.parametrize("early_stopping", [True, False])
    @pytest.mark.parametrize("learning_rate", [10, 1e6])
    def test_a_wild_learning_rate_gives_a_usable_model_or_an_error(
        self, cls, learning_rate, early_stopping
    ):
        X, y = make_problem(cls)
        model = cls(learning_rate=learning_rate, early_stopping=early_stopping, max_epochs=8)
        try:
            model.set_params(random_state=0).fit(X, y)
        except ValueError as error:
            outcome = str(error)
        else:
            untrained = quick(cls, learning_rate=1e-9).fit(X, y)
            is_usable = nll_scorer(model, X, y) > nll_scorer(untrained, X, y) - 0.1
            outcome = "usable" if is_usable and np.isfinite(answers(model, X)).all() else "useless"
        assert outcome.startswith(("usable", "Training diverged"))

    @every_estimator
    def test_one_wild_cell_in_training_does_not_spoil_its_column(self, cls):
        X, y = make_problem(cls, 600)
        clean = quick(cls, max_epochs=20).fit(X, y)
        X[0, 1] = 1e30
        X_test, y_test = make_problem(cls, seed=1)
        score = quick(cls, max_epochs=20).fit(X, y).score(X_test, y_test)
        assert score > clean.score(X_test, y_test) - 0.05

    @every_regressor
    def test_one_wild_target_does_not_spoil_the_rest(self, cls):
        X, y = make_problem(cls, 600)
        y[0] = 1e12
        with pytest.warns(UserWarning, match="1e\\+12"):
            model = quick(cls, max_epochs=20).fit(X, y)
        assert model.score(*make_problem(cls, seed=1)) > 0.8

    @every_estimator
    def test_identical_rows_give_finite_answers(self, cls):
        X, y = make_problem(cls)
        assert np.isfinite(answers(quick(cls).fit(np.ones_like(X), y), X)).all()

    @every_regressor
    def test_a_constant_target_is_predicted(self, cls):
        X, _ = make_problem(cls)
        model = quick(cls, max_epochs=40).fit(X, np.full(len(X), 0.1))
        assert_allclose(model.predict(X), 0.1, atol=0.01)

    @every_regressor
    def test_ratings_get_no_spikes(self, cls):
        X, _ = make_problem(cls, 600)
        ratings = 0.5 * np.round(X[:, 0])
        distribution = quick(cls, max_epochs=60).fit(X, ratings).predict_distribution(X)
        peak = np.exp([distribution.logpdf(at) for at in (ratings, distribution.mean)])
        assert 1.5 < peak.max() <= 1 / 0.5 + 1e-9

    @every(REGRESSORS, slow=STUDENTS)
    def test_five_rows_give_wide_intervals(self, cls):
        X_test, y_test = make_problem(cls, 500, seed=99)
        models = [cls(random_state=0).fit(*make_problem(cls, 5, seed)) for seed in range(5)]
        assert np.mean([coverage(model, X_test, y_test) for model in models]) > 0.8
