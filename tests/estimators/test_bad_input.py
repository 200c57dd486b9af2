"""Input that is refused, with its cause named, and odd input that must work."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skprior import DeepEnsembleRegressor, GPRegressor, NIWPriorNetworkRegressor
from skprior.metrics import crps_scorer
from tests.support import (
    CLASSIFIERS,
    NETWORKS,
    STUDENTS,
    answers,
    assert_refused,
    coverage,
    each,
    each_classifier,
    each_estimator,
    each_regressor,
    fitted_on_a_frame,
    make_frame,
    make_problem,
    quick,
)


class TestRefused:
    @each_classifier
    def test_a_class_that_is_spelt_two_ways(self, cls):
        X, y = make_problem(cls)
        assert_refused(quick(cls), X, np.array(["no", "yes", "yes "])[y], "'yes' and 'yes '")
        with pytest.warns(UserWarning, match="'Yes' and 'yes' are both in y"):
            quick(cls).fit(X, np.array(["no", "yes", "Yes"])[y])
        assert len(quick(cls).fit(X, np.array(["AA", "Aa", "aa"])[y]).classes_) == 3

    @pytest.mark.parametrize("form", ["%d/%m/%Y", "%m-%d-%Y %H:%M", "%d.%m.%Y", "%d/%m/%y"])
    def test_dates_that_could_be_read_two_ways(self, form):
        X, y = make_frame(DeepEnsembleRegressor, 100)
        X["day"] = X["day"].dt.strftime(form)
        assert_refused(quick(DeepEnsembleRegressor), X, y, "'day' seems to hold dates such as")

    def test_records_are_told_how_to_become_a_frame(self):
        fit = fitted_on_a_frame(DeepEnsembleRegressor)
        records = fit.X[:2].to_dict("records")
        for X in (records, records[0]):
            with pytest.raises(TypeError, match="X holds dicts"):
                fit.model.predict(X)

    @each_estimator
    @pytest.mark.parametrize("container", [np.asarray, sparse.csc_array, pd.DataFrame])
    def test_infinity_in_an_array(self, cls, container):
        X, y = make_problem(cls)
        model = quick(cls).fit(X, y)
        X[7, 2], X[0, 0] = -np.inf, np.nan
        assert_refused(quick(cls), container(X), y, "Column 2 has infinity in row 7")
        with pytest.raises(ValueError, match="Column 2 has infinity in row 7"):
            model.predict(container(X))

    @each_estimator
    @pytest.mark.parametrize(
        ("cells", "message"),
        [
            ([*range(99), np.inf], "'price' has infinity in row 99"),
            ([*map(str, range(99)), "?"], "'price' seems to hold numbers as text, but '\\?'"),
            ([f"${n},000.50" for n in range(100)], "'price' seems to hold numbers as text"),
            ([f"{n},5" for n in range(100)], "'price' seems to hold numbers as text"),
            ([f"{n}.5 kg" for n in range(100)], "'price' seems to hold numbers as text"),
            (
                [f"{1900 + n}-01-01" for n in range(99)] + ["unknown"],
                "dates as text, but 'unknown'",
            ),
            ([[n] for n in range(100)], "'price' has a cell that cannot be used"),
            (np.arange(100) * 1j, "'price' has complex numbers"),
        ],
    )
    def test_a_column_that_cannot_be_read(self, cls, cells, message):
        X, y = make_frame(cls, 100)
        assert_refused(quick(cls), X.assign(price=cells), y, message)

    @each_estimator
    @pytest.mark.parametrize(
        ("change", "message"),
        [
            (lambda X: X[X.columns[::-1]], "same order"),
            (lambda X: X.rename(columns={"size": "Size"}), "unseen at fit time:\n- Size"),
            (lambda X: X.drop(columns="colour"), "now missing:\n- colour"),
            (lambda X: pl.from_pandas(X.drop(columns="grade")), "now missing:\n- grade"),
            (lambda X: X.assign(size="large"), "'size' has a cell that is not a number.*'large'"),
            (lambda X: X.assign(size=X["day"]), "'size' has a cell that is not a number"),
            (lambda X: X.assign(day="01/02/2022"), "'day' has a cell that is not a date"),
            (lambda X: X.assign(day=20220102), "'day' has a cell that is not a date"),
            (
                lambda X: X.assign(day=X["day"].dt.tz_localize("Asia/Tokyo")),
                "'day'.*has a time zone",
            ),
            (lambda X: X[:0], "0 sample"),
        ],
    )
    def test_columns_unlike_those_in_training(self, cls, change, message):
        fit = fitted_on_a_frame(cls)
        with pytest.raises((TypeError, ValueError), match=message):
            fit.model.predict_uncertainty(change(fit.X))
        for name, extra in [("X_ood", {}), ("X_val", {"y_val": fit.y})] * (cls in NETWORKS):
            extra |= {name: change(fit.X)}
            assert_refused(quick(cls), fit.X, fit.y, f"(?s){name}.*{message}", **extra)

    @each_estimator
    @pytest.mark.parametrize("value", [np.nan, np.inf, None, pd.NA])
    def test_a_target_that_is_missing_or_infinite(self, cls, value):
        X, y = make_problem(cls)
        assert_refused(quick(cls), X, pd.Series([*y[1:], value]), r"\by\b.*(NaN|infinity)")

    @each_classifier
    @pytest.mark.parametrize(
        "labels",
        [
            pd.Series(["a", None, "b"], dtype="string"),
            ["a", np.nan, "b"],
            np.ma.masked_equal([0, 9, 1], 9),
        ],
    )
    def test_a_missing_label_or_group(self, cls, labels):
        X, _ = make_problem(cls, 3)
        assert_refused(quick(cls), X, labels, "y must not be missing.*row 1")
        assert_refused(quick(cls), X, [0, 1, 1], "groups must not be missing.*row 1", groups=labels)

    @each_regressor
    def test_a_target_of_durations(self, cls):
        X, y = make_problem(cls)
        assert_refused(quick(cls), X, pd.Series(pd.to_timedelta(y, "D")), "dates or durations")

    @pytest.mark.parametrize(
        ("cells", "kind"),
        [
            (pd.to_timedelta(np.arange(99), "D"), "duration"),
            (["01007", "10010", "02139"] * 33, "code"),
        ],
    )
    def test_plain_numbers_for_a_column_that_had_units_or_leading_zeros(self, cells, kind):
        X, y = make_frame(DeepEnsembleRegressor, 99)
        model = quick(DeepEnsembleRegressor).fit(X.assign(other=cells), y)
        with pytest.raises(ValueError, match=f"'other' has a cell that is not a {kind}"):
            model.predict(X.assign(other=1007))

    def test_polars_tables_that_cannot_be_read(self):
        model, y = quick(DeepEnsembleRegressor), [1, 2, 3]
        assert_refused(model, pl.LazyFrame({"a": y}), y, "lazy frame. Collect")
        assert_refused(model, pl.DataFrame({"a": [{"b": 1}] * 3}), y, "'a' has a cell that cannot")

    def test_the_entropy_of_too_many_targets(self):
        X, y = np.random.default_rng(0).normal(size=(2, 20, 101))
        with pytest.raises(ValueError, match=r"at most 100 targets.*Use measure='variance'"):
            quick(DeepEnsembleRegressor).fit(X, y).predict_uncertainty(X, "entropy")

    @each_estimator
    @pytest.mark.parametrize("n_rows", [0, 1, 2])
    @pytest.mark.parametrize("make", [make_problem, make_frame])
    def test_too_few_rows(self, cls, n_rows, make):
        X, y = make(cls)
        assert_refused(quick(cls), X[:n_rows], y[:n_rows], f"{n_rows} sample|n_samples={n_rows}")

    @each_estimator
    def test_ids_alone(self, cls):
        _, y = make_problem(cls, 50)
        assert_refused(quick(cls), [[f"row {n}"] for n in range(50)], y, "nothing to learn from")

    @each_classifier
    def test_too_many_classes(self, cls):
        X, y = np.ones((3003, 2)), np.arange(3003) // 3
        assert_refused(cls(), X, y, "at most 1,000 classes; got 1,001.*use a regressor")

    @pytest.mark.parametrize(
        ("cls", "n_targets", "message"),
        [
            (NIWPriorNetworkRegressor, 101, "at most 100 targets.*Use DeepEnsembleRegressor"),
            (GPRegressor, 101, "at most 100 targets.*Use DeepEnsembleRegressor"),
            (DeepEnsembleRegressor, 1001, "at most 1,000 targets.*Use one model for each"),
        ],
    )
    def test_too_many_targets(self, cls, n_targets, message):
        assert_refused(cls(), np.ones((9, 2)), np.ones((9, n_targets)), message)

    @each_estimator
    def test_too_many_columns(self, cls):
        X = sparse.csr_array((4, 2**20))
        assert_refused(cls(), X, [0, 1, 0, 1], "at most 100,000 columns.*TruncatedSVD")


class TestAccepted:
    @each_estimator
    @pytest.mark.parametrize(
        "convert",
        [
            lambda X: X.astype(np.int16),
            np.ndarray.tolist,
            np.asfortranarray,
            sparse.csr_matrix,
            sparse.coo_array,
            pd.DataFrame,
        ],
    )
    def test_any_container_gives_the_same_model(self, cls, convert):
        X, y = make_problem(cls)
        X = np.round(3 * X / X.std(axis=0))
        expected = answers(quick(cls).fit(X, y), X)
        assert_allclose(answers(quick(cls).fit(convert(X), y), convert(X)), expected)

    @each_estimator
    @pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, bool])
    def test_the_callers_data_is_only_read(self, cls, dtype):
        X, y = make_problem(cls)
        X, weights = (X - np.median(X, axis=0)).clip(0).astype(dtype), np.arange(len(X)) % 3.0
        for array in (X, y, weights):
            array.flags.writeable = False
        more_rows = {"X_val": X, "y_val": y, "X_ood": X[:9]} if cls in NETWORKS else {}
        model = quick(cls).fit(X, y, weights, **more_rows)
        assert np.isfinite(answers(model, X)).all()

    @each_classifier
    @pytest.mark.parametrize(("dtype", "kind"), [("boolean", "b"), (object, "b"), ("Int64", "i")])
    def test_nullable_labels_keep_their_type(self, cls, dtype, kind):
        X, y = make_problem(cls)
        assert quick(cls).fit(X, pd.Series(y > 0).astype(dtype)).predict(X).dtype.kind == kind

    @each_classifier
    def test_a_class_with_one_row(self, cls):
        X, y = make_problem(cls)
        y[0] = 7
        model = quick(cls, max_epochs=20).fit(X, y)
        assert_array_equal(model.classes_, [0, 1, 2, 7])
        assert 0 < np.median(model.predict_proba(X)[:, 3]) < 0.02

    @each(CLASSIFIERS, slow=STUDENTS)
    def test_one_class_in_a_thousand_is_found(self, cls):
        y = np.arange(10_000) % 1000 == 0
        X, X_test = np.random.default_rng(0).normal(size=(2, len(y), 3)) + 6 * y[:, None]
        predicted = cls(random_state=0).fit(X, y).predict(X_test)
        assert predicted[y].mean() >= 0.8
        assert predicted[~y].mean() < 0.001

    @each_classifier
    def test_200_classes(self, cls):
        rng, y = np.random.default_rng(0), np.arange(3000) % 200
        X, X_test = rng.normal(size=(200, 10))[y] + rng.normal(0, 0.2, (2, len(y), 10))
        assert quick(cls, max_epochs=15).fit(X, y).score(X_test, y) > 0.9

    @each_estimator
    def test_more_columns_than_rows_give_wide_uncertainty(self, cls):
        X, X_test = np.split(np.random.default_rng(0).normal(size=(530, 300)), [30])
        y, y_test = (own[:, :5].sum(axis=1) for own in (X, X_test))
        if cls in CLASSIFIERS:
            model = cls(random_state=0).fit(X, y > 0)
            confidence = model.predict_distribution(X_test).confidence.mean()
            assert confidence < model.score(X_test, y_test > 0) + 0.15
        else:
            assert coverage(cls(random_state=0).fit(X, y), X_test, y_test) > 0.8

    @each_estimator
    def test_a_constant_column_does_no_harm(self, cls):
        X, y = make_problem(cls, 900)
        X[:, 3] = 5.0
        assert quick(cls, max_epochs=30).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.72

    @each_regressor
    def test_a_noise_free_target(self, cls):
        X, _ = make_problem(cls, 900)
        model = quick(cls, max_epochs=60).fit(X[:600], 2 * X[:600, 0])
        assert model.score(X[600:], 2 * X[600:, 0]) > 0.97
        assert np.isfinite(model.predict_distribution(X).logpdf(2 * X[:, 0])).all()

    @each_regressor
    @pytest.mark.parametrize(("n_rows", "n_targets"), [(300, 2), (5, 3)])
    def test_identical_targets_even_on_five_rows(self, cls, n_rows, n_targets):
        X, y = make_problem(cls, n_rows)
        y = np.tile(y[:, None], n_targets)
        distribution = quick(cls, max_epochs=20).fit(X, y).predict_distribution(X)
        assert distribution.mean.shape == distribution.std.shape == y.shape
        assert np.isfinite(distribution.logpdf(y)).all()

    @each_regressor
    def test_no_target_dominates_by_its_units(self, cls):
        X, y = make_problem(cls)
        y, units = np.column_stack([y, X[:, 0] ** 2]), np.array([1e-9, 1e9])
        plain, mixed = (quick(cls).fit(X, y * own) for own in (1, units))
        assert_allclose(mixed.predict(X) / units, plain.predict(X), atol=1e-3)
        assert crps_scorer(mixed, X, y * units) == pytest.approx(crps_scorer(plain, X, y), rel=1e-3)
