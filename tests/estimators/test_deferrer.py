"""The meta-estimator. test_thresholds.py tests its promises."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skprior import Deferrer, predict_uncertainty
from skprior import DirichletPriorNetworkClassifier as Classifier
from skprior import NIWPriorNetworkRegressor as Regressor
from skprior.metrics import nll_scorer
from tests.support import assert_refused, every_estimator, make_frame, make_problem, quick


@cache
def frozen(cls):
    return FrozenEstimator(quick(cls, max_epochs=20).fit(*make_problem(cls, 600)))


class Recorder(Classifier):
    def fit(self, X, y, sample_weight=None, groups=None, X_ood=None):
        self.given_ = {"X": X, "sample_weight": sample_weight, "groups": groups, "X_ood": X_ood}
        return super().fit(X, y, sample_weight, groups=groups)


def recorder():
    return Recorder(hidden_layer_sizes=(4,), max_epochs=1, ood_guard=False, random_state=0)


class TestRate:
    @every_estimator
    def test_that_share_is_deferred_and_so_is_every_far_row(self, cls):
        model = Deferrer(quick(cls), rate=0.2, calibration_fraction=0.7, random_state=0)
        model.fit(*make_problem(cls, 1000))
        X, _ = make_problem(cls, 2000, seed=1)
        assert model.defer(X).mean() == pytest.approx(0.2, abs=0.05)
        assert_array_equal(model.defer(X), model.defer_score(X) > model.threshold_)
        assert model.defer(1000 * X).all()

    @pytest.mark.parametrize("cls", [Classifier, Regressor])
    def test_each_ranking_is_the_one_named(self, cls):
        X, _ = make_problem(cls, seed=1)
        distribution = frozen(cls).predict_distribution(X)
        u = distribution.uncertainty()
        expected = {
            "auto": 1 - distribution.confidence if cls is Classifier else u.total,
            "total": u.total,
            "data": u.data,
            "knowledge": distribution.uncertainty("entropy").knowledge,
            (lambda rows: rows.differential_entropy): distribution.differential_entropy,
        }
        for ranking, scores in expected.items():
            model = Deferrer(frozen(cls), rate=0.1, uncertainty=ranking).fit(X)
            assert_allclose(model.set_params(uncertainty="auto").defer_score(X), scores)
            assert model.deferred_share_ == 0.1

    @pytest.mark.parametrize("ranking", ["auto", "knowledge"])
    def test_the_targets_units_do_not_matter(self, ranking):
        X, y = make_problem(Regressor)
        y = np.column_stack([y, X[:, 0]])
        model = Deferrer(quick(Regressor), rate=0.2, uncertainty=ranking, random_state=0)
        plain, other = (clone(model).fit(X, own).defer(X) for own in (y, y * [1e-6, 1e6]))
        assert_array_equal(other, plain)


class TestMaxRisk:
    def test_of_a_classifier(self):
        (X, y), (X_new, y_new) = (make_problem(Classifier, n, seed=n) for n in (3000, 20_000))
        model = Deferrer(frozen(Classifier), max_risk=0.1, random_state=0).fit(X, y)
        is_wrong = model.predict(X_new) != y_new
        assert 0.06 < is_wrong[~model.defer(X_new)].mean() <= 0.1 < is_wrong.mean()

    def test_of_a_regressor_counts_misses_beyond_the_tolerance(self):
        rng = np.random.default_rng(0)
        X = rng.random((12_000, 1))
        y = rng.normal(0, 0.1 + 2 * X[:, 0])
        model = Deferrer(
            quick(Regressor), max_risk=0.1, tolerance=1, calibration_fraction=0.7, random_state=0
        ).fit(X[:3000], y[:3000])
        is_wrong = np.abs(model.predict(X[3000:]) - y[3000:]) > 1
        assert 0.05 < is_wrong[~model.defer(X[3000:])].mean() <= 0.1 < is_wrong.mean()

    def test_of_missing_a_rare_class(self):
        X, y = make_problem(Regressor, 30_000)
        y = np.where(y > 15, "fraud", "fine")
        model = Deferrer(quick(Classifier), calibration_fraction=0.6, max_risk=0.1, random_state=0)

        def missed(**options):
            model.set_params(**options).fit(X[:6000], y[:6000])
            positives = X[6000:][y[6000:] == "fraud"]
            return np.mean(~model.defer(positives) & (model.predict(positives) == "fine"))

        assert missed() > 0.3
        assert 0.03 < missed(risk="miss_rate", pos_label="fraud") <= 0.1

    def test_that_cannot_be_met_defers_everything_and_says_why(self):
        X, y = make_problem(Classifier, seed=1)
        with pytest.warns(UserWarning, match="300 calibration rows, and even") as caught:
            model = Deferrer(frozen(Classifier), max_risk=0.001).fit(X, y)
        assert model.defer(X).all()
        assert model.reason_ == str(caught[0].message)

    @pytest.mark.parametrize("are_copies", [True, False])
    def test_counts_a_group_or_a_rows_copies_once(self, are_copies):
        X, y = make_problem(Classifier, seed=1)
        groups = np.arange(300) % 15
        arguments = (X[groups], y[groups]) if are_copies else (X, y, None, groups)
        with pytest.warns(UserWarning, match="and so worth 15"):
            Deferrer(frozen(Classifier), max_risk=0.1).fit(*arguments)


class TestHeldOutRows:
    def test_are_whole_groups_and_the_estimator_gets_the_others(self):
        X, y = make_problem(Classifier)
        groups, weights = np.arange(300) // 5, np.arange(300) % 5
        pipeline = make_pipeline(StandardScaler(), recorder())
        model = Deferrer(pipeline, rate=0.1, random_state=0)
        given = model.fit(X, y, weights, groups, recorder__X_ood=X).estimator_[-1].given_
        assert_array_equal(np.unique(given["groups"], return_counts=True)[1], [4] * 45)
        assert_array_equal(given["sample_weight"], [1, 2, 3, 4] * 45)
        assert given["X_ood"] is X
        assert not hasattr(pipeline[-1], "given_")

    def test_have_no_copy_in_training(self):
        X, y = make_frame(Classifier, 100)
        model = Deferrer(recorder(), rate=0.1).fit(pd.concat([X] * 3), np.tile(y, 3))
        assert set(model.estimator_.given_["X"].index.value_counts()) == {3}

    def test_leave_every_class_to_the_estimator(self):
        X, y = make_problem(Classifier)
        y[:10] = np.arange(10, 20)
        model = Deferrer(recorder(), rate=0.1, calibration_fraction=0.5, random_state=0)
        assert_array_equal(model.fit(X, y).classes_, np.unique(y))

    def test_count_a_label_that_training_lacks_as_an_error(self):
        X, y = make_problem(Regressor, 1000)
        y = np.where(np.arange(1000) % 10, X[:, 0] > 0, 2 + np.arange(1000))
        with pytest.warns(UserWarning, match="Every row will be deferred"):
            Deferrer(quick(Classifier), max_risk=0.03, random_state=0).fit(X, y)

    def test_include_their_share_of_a_common_input(self):
        X, y = make_problem(Classifier, 1000)
        X[:300], y[:300] = 0, 1
        model = Deferrer(recorder(), rate=0.1, random_state=0).fit(X, y)
        assert (model.estimator_.given_["X"] == 0).all(axis=1).sum() == pytest.approx(225, abs=25)

    def test_respect_groups_that_are_meant_for_a_pipelines_step(self):
        model = Deferrer(make_pipeline(StandardScaler(), recorder()), rate=0.1)
        model.fit(*make_problem(Classifier), recorder__groups=np.arange(300) // 5)
        assert len(set(model.estimator_[-1].given_["groups"])) == 45

    def test_have_no_copy_in_training_where_only_a_pipeline_can_read_them(self):
        X, y = make_problem(Classifier, 100)
        records = [dict(enumerate(row)) for row in X] * 3
        model = Deferrer(make_pipeline(DictVectorizer(sparse=False), recorder()), rate=0.1)
        seen = model.fit(records, np.tile(y, 3)).estimator_[-1].given_["X"]
        assert set(np.unique(seen, axis=0, return_counts=True)[1]) == {3}

    def test_follow_metadata_routing(self):
        X, y = make_problem(Classifier)
        groups = np.arange(300) // 5
        with sklearn.config_context(enable_metadata_routing=True):
            model = Deferrer(recorder().set_fit_request(groups=True, X_ood="far"), rate=0.1)
            search = GridSearchCV(model, {"rate": [0.2]}, scoring=nll_scorer, cv=GroupKFold(2))
            given = search.fit(X, y, groups=groups, far=X[:7]).best_estimator_.estimator_.given_
            routed = pickle.loads(pickle.dumps(Deferrer(None).set_fit_request(groups="site")))
        assert (len(set(given["groups"])), len(given["X_ood"])) == (45, 7)
        assert routed.__getstate__()["metadata_requests"]["set_fit_request"]["groups"] == "site"

    @pytest.mark.parametrize("form", [sparse.coo_array, pl.DataFrame, np.ndarray.tolist])
    def test_are_the_same_for_any_form_of_table(self, form):
        X, y = make_problem(Regressor)
        model = Deferrer(quick(Regressor), rate=0.1, random_state=0)
        expected = model.fit(X, y).threshold_
        assert model.fit(form(X), y.tolist()).threshold_ == pytest.approx(expected, rel=1e-4)

    def test_can_be_texts_that_a_pipeline_reads(self):
        rng = np.random.default_rng(0)
        texts = [" ".join(rng.choice(["good", "bad", "so", "very", "not"], 9)) for _ in range(200)]
        model = Deferrer(make_pipeline(CountVectorizer(), quick(Classifier)), rate=0.2)
        model.set_params(random_state=0).fit(texts, ["good" in text for text in texts])
        assert 0.05 < model.defer(texts).mean() < 0.35


def test_it_answers_as_its_estimator_does_through_any_wrappers():
    X, y = make_problem(Regressor)
    on_logs = TransformedTargetRegressor(quick(Regressor), func=np.log, inverse_func=np.exp)
    search = GridSearchCV(make_pipeline(StandardScaler(), on_logs), {}, cv=2)
    model = Deferrer(search, rate=0.1, random_state=0).fit(X, np.exp(y / 10))
    assert is_regressor(model)
    assert not hasattr(model, "predict_proba")
    assert_array_equal(model.predict(X), model.estimator_.predict(X))
    assert_allclose(model.predict_interval(X), model.predict_distribution(X).interval())
    assert_allclose(model.defer_score(X), predict_uncertainty(model, X).total)

    X, y = make_problem(Classifier, seed=1)
    with_std = Deferrer(frozen(Regressor), rate=0.1).fit(X).predict(X, return_std=True)
    assert_array_equal(with_std, frozen(Regressor).predict(X, return_std=True))
    model = Deferrer(frozen(Classifier), rate=0.1).fit(X)
    assert is_classifier(model)
    assert_array_equal(model.predict_proba(X), frozen(Classifier).predict_proba(X))
    assert model.score(X, y) == frozen(Classifier).score(X, y)


@pytest.mark.parametrize(
    ("cls", "parameters", "message"),
    [
        (Classifier, {}, "one of rate and max_risk"),
        (Classifier, {"rate": 0.1, "max_risk": 0.1}, "one of rate and max_risk"),
        (Classifier, {"rate": 10}, "rate must be above 0 and below 1"),
        (Classifier, {"max_risk": 0.1, "confidence_level": 1}, "confidence_level must be"),
        (Classifier, {"rate": 0.1, "calibration_fraction": 0}, "calibration_fraction must be"),
        (Classifier, {"rate": 0.1, "uncertainty": "entropy"}, "uncertainty must be one of"),
        (Classifier, {"rate": 0.1, "random_state": "a"}, "random_state"),
        (Classifier, {"rate": 0.1, "risk": "miss_rate"}, "rate has no use"),
        (Classifier, {"max_risk": 0.1, "risk": "recall"}, "risk must be one of"),
        (Classifier, {"max_risk": 0.1, "risk": "miss_rate"}, "go together"),
        (Classifier, {"max_risk": 0.1, "pos_label": 1}, "go together"),
        (
            Classifier,
            {"max_risk": 0.1, "risk": "miss_rate", "pos_label": "1"},
            "not among the classes",
        ),
        (Classifier, {"max_risk": 0.1, "tolerance": 1}, "tolerance is for regressors"),
        (Regressor, {"max_risk": 0.1}, "needs tolerance"),
        (Regressor, {"max_risk": 0.1, "tolerance": [1, 2]}, "one for each of 1 targets"),
        (Regressor, {"max_risk": 0.1, "risk": "miss_rate"}, "for classifiers"),
    ],
)
def test_bad_parameters_are_refused_before_training(cls, parameters, message):
    untrainable = cls(max_epochs=-1)
    assert_refused(Deferrer(untrainable, **parameters), *make_problem(cls), message)


def test_bad_arguments_are_refused_by_name():
    X, y = make_problem(Classifier)
    model = Deferrer(Classifier(max_epochs=-1), rate=0.1)
    assert_refused(model, pl.LazyFrame(X), y, "not lazy")
    assert_refused(Deferrer(frozen(Classifier), max_risk=0.1), X, y + 10, "none of the model's")
    assert_refused(model, X, None, "requires y")
    assert_refused(model, np.where(X[250, 1] == X, np.inf, X), y, "infinity in row 250")
    assert_refused(model, X, y[:5], "Invalid y")
    assert_refused(model, X, y, "in 1 groups", groups=np.zeros(300))
    assert_refused(Deferrer(LogisticRegression(), rate=0.1), X, y, "must be a skprior estimator")
    assert_refused(Deferrer(frozen(Classifier), rate=0.1), X, y, "cannot use", X_ood=X)
    with pytest.raises(NotFittedError):
        model.defer(X)


@pytest.mark.parametrize("cls", [Classifier, Regressor])
def test_each_deferred_row_has_a_reason(cls):
    model = Deferrer(frozen(cls), rate=0.2).fit(make_problem(cls, 600, seed=1)[0])
    X, _ = make_problem(cls, 600, seed=2)
    reasons = model.defer_reason(X)
    assert_array_equal(reasons != "", model.defer(X))
    assert np.mean(reasons == "ambiguous") == pytest.approx(0.2, abs=0.06)
    assert set(model.defer_reason(X + 1e3)) == {"unfamiliar"}


def test_calibration_labels_with_stray_spaces_are_refused():
    X, y = make_problem(Classifier)
    model = FrozenEstimator(quick(Classifier).fit(X, np.where(y, "yes", "no")))
    with pytest.raises(ValueError, match="'yes' and 'yes ' are both in y and the model's classes"):
        Deferrer(model, max_risk=0.1).fit(X, np.where(y, "yes ", "no"))
