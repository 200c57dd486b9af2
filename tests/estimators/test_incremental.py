"""partial_fit, warm_start, and tables that must not be copied."""

import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier

from skprior import DeepEnsembleRegressor, DirichletPriorNetworkClassifier
from skprior.estimators import _network, _stream
from skprior.metrics import nll_scorer
from tests.support import (
    CLASSIFIERS,
    INCREMENTAL,
    REGRESSORS,
    answers,
    as_target,
    coverage,
    detection_auroc,
    each,
    fitted_with_defaults,
    make_frame,
    make_problem,
    quick,
)


def stream(model, X, y, chunks):
    extra = {"classes": np.unique(y)} if is_classifier(model) else {}
    for rows in chunks:
        model.partial_fit(X.iloc[rows] if hasattr(X, "iloc") else X[rows], y[rows], **extra)
    return model


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


@pytest.fixture
def short_memory(monkeypatch):
    """So that a short stream already outgrows the sample that it keeps."""
    monkeypatch.setattr(_stream, "_ROW_BOUNDS", (1000, 1000))


class TestPartialFit:
    @each(INCREMENTAL)
    def test_one_pass_over_chunks_is_about_as_good_as_fit(self, cls):
        fit = fitted_with_defaults(cls)
        model = stream(
            cls(random_state=0), fit.X, fit.y, np.split(np.arange(2000), [800, 1150, 1550])
        )
        test = fit.X_test, fit.y_test
        assert model.n_samples_seen_ == 2000
        assert nll_scorer(model, *test) > nll_scorer(fit.model, *test) - 0.03
        assert detection_auroc(model, fit.X_test, 100 * fit.X_test) > 0.99

    @each(INCREMENTAL)
    def test_the_first_call_is_fit(self, cls):
        X, y = make_problem(cls)
        assert_array_equal(
            answers(quick(cls).partial_fit(X, y), X), answers(quick(cls).fit(X, y), X)
        )

    @each(INCREMENTAL)
    @pytest.mark.usefixtures("short_memory")
    @pytest.mark.parametrize("sorted_by", ["column", "target"])
    def test_sorted_chunks_are_all_remembered_and_familiar(self, cls, sorted_by):
        (X, y), (X_test, y_test) = make_problem(cls, 3000), make_problem(cls, 1000, seed=1)
        order = np.argsort(X[:, 1] if sorted_by == "column" else y)
        model = stream(quick(cls, max_epochs=12), X, y, np.split(order, 10))
        whole = quick(cls, max_epochs=12).fit(X, y)
        assert nll_scorer(model, X_test, y_test) > nll_scorer(whole, X_test, y_test) - 0.15
        assert len(model._stream.tickets) == 1000

    @each(INCREMENTAL)
    @pytest.mark.usefixtures("short_memory")
    def test_a_later_chunk_may_bring_a_category_gaps_and_variation(self, cls):
        X, y = make_frame(cls, 3000)
        early = X.index < 1500
        X = X.assign(
            grade=X["grade"].astype(int).mask(~early & (X.index % 2 == 0), 4).astype("category"),
            is_new=X["is_new"].astype(float).mask(~early & (X.index % 5 == 0)),
            size=X["size"].mask(early, 0.0),
        )
        model = quick(cls, max_epochs=12).partial_fit(X[early], y[early])
        before = model.predict_uncertainty(X[~early], "entropy").knowledge
        stream(model, X, y, np.split(np.arange(1500, 3000), 3))
        after = model.predict_uncertainty(X[~early], "entropy").knowledge
        assert np.quantile(after, 0.9) < np.median(before) / 5
        assert model.score(X[~early], y[~early]) > 0.7

    @each(INCREMENTAL)
    @pytest.mark.parametrize("n_rows", [1, 20, 1500])
    def test_a_stored_model_goes_on_learning_and_loses_nothing(self, cls, n_rows):
        fit = fitted_with_defaults(cls)
        model = reloaded(fit.model).partial_fit(*make_problem(cls, n_rows, seed=2))
        test = fit.X_test, fit.y_test
        assert model.history_[:, "epoch"] == list(range(1, len(model.history_) + 1))
        assert len(model.history_) > len(fit.model.history_)
        assert nll_scorer(model, *test) > nll_scorer(fit.model, *test) - 0.02

    @each(INCREMENTAL)
    def test_a_chunk_is_copied_so_its_buffer_may_be_reused(self, cls):
        X, y = make_problem(cls, 400)
        buffer, labels = X[:300].copy(), y[:300].copy()
        model = quick(cls).partial_fit(buffer, labels)
        buffer[:], labels[:] = 0, 0
        expected = stream(quick(cls), X, y, np.split(np.arange(400), [300]))
        assert_array_equal(answers(model.partial_fit(X[300:], y[300:]), X), answers(expected, X))

    @each(INCREMENTAL)
    def test_a_refused_chunk_changes_nothing(self, cls):
        X, y = make_problem(cls)
        model, twin = (quick(cls).partial_fit(X, y) for _ in range(2))
        odd_y, message = (y + 1, "class") if is_classifier(model) else (np.c_[y, y], "shape")
        with pytest.raises(ValueError, match=message):
            model.partial_fit(X, odd_y)
        with pytest.raises(ValueError, match="3 features"):
            model.partial_fit(X[:, :3], y)
        assert_array_equal(*(answers(own.partial_fit(X[:99], y[:99]), X) for own in (model, twin)))

    @each(INCREMENTAL, CLASSIFIERS)
    def test_the_classes_cannot_change(self, cls):
        X, y = make_problem(cls)
        with pytest.raises(ValueError, match="classes must stay"):
            quick(cls).partial_fit(X, y).partial_fit(X, y, classes=[0, 1, 2, 3])

    def test_weights_groups_and_sparse_chunks_carry_across_calls(self):
        X, model = np.random.default_rng(0).normal(size=(900, 2)), quick(DeepEnsembleRegressor)
        y, groups = np.arange(900) % 2.0, np.arange(900) // 5
        model.partial_fit(sparse.csr_array(X[:500]), y[:500], groups=groups[:500])
        model.set_params(max_epochs=30)
        model.partial_fit(X[500:], np.ones(400), np.full(400, 5.0), groups=groups[500:])
        assert model.predict(X).mean() == pytest.approx((250 + 2000) / 2500, abs=0.06)

    @each(INCREMENTAL)
    def test_a_model_stored_between_chunks_keeps_the_old_region_and_learns_the_new(self, cls):
        def draw(low, n_rows, seed):
            rng = np.random.default_rng(seed)
            X = np.column_stack([rng.uniform(low, low + 5, n_rows), rng.normal(size=n_rows)])
            return X, as_target(cls, 8 * np.sin(X[:, 0]) + 2 * X[:, 1] + rng.normal(size=n_rows))

        model = quick(cls, hidden_layer_sizes=(64, 64), max_epochs=20).fit(*draw(0, 2000, 0))
        for seed in range(1, 4):
            model = reloaded(model).partial_fit(*draw(7, 500, seed))
        for X, y in (draw(0, 1000, 8), draw(7, 1000, 9)):
            assert model.score(X, y) > 0.85
            assert is_classifier(model) or coverage(model, X, y) > 0.83

    @each(INCREMENTAL, REGRESSORS)
    def test_the_prior_follows_targets_that_drift(self, cls):
        X, y = make_problem(cls, 1200)
        y[600:] = 20 * y[600:] + 300
        model = quick(cls, max_epochs=30).fit(X[:600], y[:600]).partial_fit(X[600:], y[600:])
        assert coverage(model, 1e6 * X, y) > 0.9
        assert coverage(model, X[600:], y[600:]) > 0.85

    @each(INCREMENTAL, REGRESSORS)
    def test_a_change_of_scale_and_of_features_keeps_the_networks_predictions(self, cls):
        X, y = make_frame(cls)
        y = np.column_stack([y, 100 * X["size"]])
        model = quick(cls, ood_guard=False, max_epochs=20).fit(X, y)
        expected = model.predict(X)
        later = X.assign(colour="mauve", size=X["size"].mask(X.index % 2 == 0))
        model.set_params(learning_rate=1e-12, max_epochs=1).partial_fit(later, 1.5 * y + 3)
        assert_allclose(model.predict(X), expected, atol=0.1 * y.std(axis=0).min(), rtol=0.1)

    @each(INCREMENTAL)
    def test_categories_that_come_late_are_told_apart(self, cls):
        rng = np.random.default_rng(0)
        codes = np.append(rng.integers(2, size=1000), rng.integers(4, size=1000))
        X = pd.DataFrame({"shop": np.array(list("ABCD"))[codes], "size": rng.normal(size=2000)})
        y = as_target(cls, np.array([-6, 3, 8, -8])[codes] + rng.normal(size=2000))
        model = quick(cls, max_epochs=20).fit(X[:1000], y[:1000]).partial_fit(X[1000:], y[1000:])
        assert model.score(X[codes > 1], y[codes > 1]) > 0.9

    @pytest.mark.parametrize(
        ("parameters", "arguments", "message"),
        [
            ({"n_members": 4}, {}, "n_members is not as it was"),
            ({"ood_guard": False}, {}, "ood_guard is not as it was"),
            ({"early_stopping": False}, {}, "early_stopping is not as it was"),
            ({}, {"groups": np.arange(300)}, "the use of groups is not as it was"),
        ],
    )
    def test_a_change_that_training_cannot_follow_is_refused(self, parameters, arguments, message):
        X, y = make_problem(DeepEnsembleRegressor)
        model = quick(DeepEnsembleRegressor).partial_fit(X, y).set_params(**parameters)
        with pytest.raises(ValueError, match=message):
            model.partial_fit(X, y, **arguments)

    def test_text_in_a_column_that_was_empty_is_refused(self):
        X, y = make_frame(DeepEnsembleRegressor)
        model = quick(DeepEnsembleRegressor).partial_fit(X.assign(colour=np.nan), y)
        with pytest.raises(ValueError, match=r"'colour' was empty.*categorical"):
            model.partial_fit(X, y)

    def test_a_deep_copy_goes_on_as_the_original_does(self):
        X, y = make_problem(DeepEnsembleRegressor)
        model = quick(DeepEnsembleRegressor).partial_fit(X, y)
        models = (copy.deepcopy(model), model)
        assert_array_equal(*(answers(own.partial_fit(X[:99], y[:99]), X) for own in models))


class TestWarmStart:
    @each(INCREMENTAL)
    def test_each_fit_goes_on_from_the_last(self, cls):
        X, y = make_problem(cls, 600)
        model = quick(cls, max_epochs=2, warm_start=True).fit(X, y)
        assert_array_equal(answers(model, X), answers(quick(cls, max_epochs=2).fit(X, y), X))
        scores = [nll_scorer(model, X, y), *(nll_scorer(model.fit(X, y), X, y) for _ in range(2))]
        assert (np.diff(scores) > 0.01).all()
        assert len(model.history_) == 6

    @each(INCREMENTAL)
    @pytest.mark.parametrize("method", ["fit", "partial_fit"])
    def test_no_member_is_judged_on_a_row_that_it_ever_trained_on(self, cls, method, monkeypatch):
        trained_on, judged_on, train = set(), set(), _network.train

        def record(network, objective, rows, pools, split, *others):
            for found, by_member in [(trained_on, split.trained_on), (judged_on, split.held_out)]:
                for member, own in enumerate(by_member):
                    found.update((member, *row) for row in rows.features[own].tolist())
            return train(network, objective, rows, pools, split, *others)

        monkeypatch.setattr(_network, "train", record)
        (X, y), rng = make_problem(cls, 600), np.random.default_rng(0)
        model = quick(cls, max_epochs=1).fit(X[:400], y[:400]).set_params(warm_start=True)
        for rows in (rng.permutation(600)[:450] for _ in range(3)):
            getattr(model, method)(X[rows], y[rows])
        assert len(judged_on) > 60
        assert not trained_on & judged_on

    @each(INCREMENTAL, REGRESSORS)
    @pytest.mark.parametrize(
        ("of_X", "of_y", "parameters"),
        [
            (1, 1000, {}),
            (1, 1e-3, {}),
            (1000, 1, {}),
            (1, 1, {"hidden_layer_sizes": (9,)}),
            (1, 1, {"early_stopping": False}),
        ],
    )
    def test_other_scales_or_settings_start_afresh(self, cls, of_X, of_y, parameters):
        X, y = make_problem(cls)
        warm = quick(cls, warm_start=True).fit(X, y).set_params(**parameters)
        X, y = of_X * X, of_y * y
        assert_array_equal(
            answers(warm.fit(X, y), X), answers(quick(cls, **parameters).fit(X, y), X)
        )


class TestNoFullCopy:
    @staticmethod
    def mapped(X, folder):
        np.save(folder / "X.npy", X)
        return np.load(folder / "X.npy", mmap_mode="r")

    @each(INCREMENTAL)
    def test_a_table_read_in_batches_gives_the_same_model(self, cls, tmp_path):
        X, y = make_problem(cls, 3000)
        X = np.column_stack([X, sparse.random_array((3000, 96), density=0.1, rng=0).toarray()])
        weights = np.arange(3000) % 50

        def fit(table):
            model = quick(cls, max_epochs=2)
            model.fit(table, y, weights, X_val=table[:99], y_val=y[:99], X_ood=table[:2900])
            return answers(model, table)

        expected = fit(X)
        assert_allclose(fit(self.mapped(X, tmp_path)), expected)
        assert_allclose(fit(sparse.csr_array(X)), expected)

    @pytest.mark.parametrize("is_sparse", [False, True], ids=["memory map", "sparse"])
    def test_memory_is_far_below_a_dense_copy(self, is_sparse, tmp_path, monkeypatch):
        shape, rng = (100_000, 400), np.random.default_rng(0)
        X = sparse.random_array(shape, density=0.02, dtype=np.float32, rng=rng).tocsr()
        X = X if is_sparse else self.mapped(X.toarray(), tmp_path)
        y, weights = rng.integers(2, size=shape[0]), np.arange(shape[0]) % 100
        # tracemalloc sees NumPy's arrays, and this is the one place where torch would hold a copy.
        monkeypatch.delattr("skprior.preprocessing.RowFeatures.held")
        tracemalloc.start()
        quick(DirichletPriorNetworkClassifier, max_epochs=1, n_branches=1).fit(X, y, weights)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 4 * np.prod(shape) / 3


@pytest.mark.parametrize(
    "as_column", [pd.Categorical, lambda codes: 1.1**codes], ids=["label", "amount"]
)
def test_a_small_chunk_does_not_overwrite_the_means_of_many_rows(as_column):
    def draw(n_rows, seed):
        rng, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(0, 3, 60)
        codes = rng.integers(60, size=n_rows)
        X = pd.DataFrame({"shop": as_column(codes), "size": rng.normal(size=n_rows)})
        return X, effects[codes] + rng.normal(size=n_rows)

    model, test = quick(DeepEnsembleRegressor, max_epochs=10).fit(*draw(3000, 0)), draw(1000, 1)
    later = reloaded(model).set_params(max_epochs=1).partial_fit(*draw(60, 2))
    assert later.score(*test) > model.score(*test) - 0.02
