"""Data frames as analysts have them: categories, text, dates and missing cells."""

import datetime as dt
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skprior import DeepEnsembleRegressor
from skprior.metrics import nll_scorer
from tests.support import (
    answers,
    as_target,
    coverage,
    detection_auroc,
    each_classifier,
    each_estimator,
    each_regressor,
    every_regressor,
    fitted_on_a_frame,
    make_frame,
    make_problem,
    quick,
)


def knowledge(model, X):
    return model.predict_uncertainty(X, "entropy").knowledge


def assert_ordinary(model, familiar, other):
    assert np.median(knowledge(model, other)) < 3 * np.median(knowledge(model, familiar))
    assert knowledge(model, other).mean() < 0.1 * knowledge(model, other.assign(size=1e6)).mean()


class TestColumnTypes:
    @each_estimator
    def test_a_mixed_frame_fits_as_it_is_and_is_not_changed(self, cls):
        fit = fitted_on_a_frame(cls)
        assert fit.model.score(fit.X_test, fit.y_test) > 0.85
        assert fit.model.feature_names_in_.tolist() == fit.X.columns.tolist()
        pd.testing.assert_frame_equal(fit.X, make_frame(cls, 1000)[0])

    def test_it_says_how_it_read_each_column(self):
        X, y = make_frame(DeepEnsembleRegressor, 200)
        X = X[["size", "colour", "day"]].assign(
            id=range(200), shop=[f"shop {n // 4}" for n in range(200)], note=None
        )
        kinds = quick(DeepEnsembleRegressor).fit(X, y).column_kinds_
        assert list(kinds) == list(X)
        assert list(kinds.values()) == ["number", "labels", "date", "id", "open labels", "empty"]

    @each_estimator
    def test_polars_and_pandas_give_one_model(self, cls):
        X, y = make_frame(cls)
        X = X.assign(grade=X["grade"].astype(str).astype("category"))
        polar = pl.from_pandas(X).with_columns(pl.col("day").cast(pl.Date))
        from_polars, expected = (
            quick(cls).fit(polar, pl.Series(y)),
            answers(quick(cls).fit(X, y), X),
        )
        assert from_polars.feature_names_in_.tolist() == polar.columns
        assert_allclose(answers(from_polars, polar), expected)
        assert_allclose(answers(from_polars, X), expected)

    @pytest.mark.parametrize(
        ("column", "change"),
        [
            ("size", lambda own: own.astype("Float64")),
            ("size", lambda own: own.astype(object)),
            ("size", lambda own: own.map(lambda value: f" {value!r} ")),
            ("size", lambda own: own.map(Decimal)),
            ("colour", lambda own: own.astype(object)),
            ("colour", lambda own: " " + own),
            ("colour", lambda own: own.astype(pd.CategoricalDtype(["x", "red", "green", "blue"]))),
            ("is_new", lambda own: own.astype("boolean")),
            ("is_new", lambda own: own.astype(object)),
            ("count", lambda own: own.astype(float)),
            ("count", lambda own: own.astype(object)),
            ("count", lambda own: own.astype("int64[pyarrow]")),
            ("count", lambda own: own.astype("string").fillna("")),
            ("day", lambda own: own.astype(str)),
            ("day", lambda own: own.dt.date),
            ("day", lambda own: own.dt.as_unit("ns")),
            ("day", lambda own: own.dt.to_period("D")),
        ],
    )
    def test_how_a_column_is_stored_does_not_matter(self, column, change):
        X, y = make_frame(DeepEnsembleRegressor, 200)
        other = X.assign(**{column: change(X[column])})
        model = quick(DeepEnsembleRegressor).fit(X, y)
        expected = answers(model, X)
        assert_allclose(answers(model, other), expected)
        assert_allclose(answers(model.fit(other, y), X), expected)

    def test_the_same_instant_in_any_time_zone_gives_the_same_answer(self):
        X, y = make_frame(DeepEnsembleRegressor, 200)
        X["day"] = X["day"].dt.tz_localize("UTC")
        model, tokyo = quick(DeepEnsembleRegressor).fit(X, y), X["day"].dt.tz_convert("Asia/Tokyo")
        for other in (tokyo, tokyo.astype(str)):
            assert_allclose(answers(model, X.assign(day=other)), answers(model, X))

    def test_a_gap_does_not_round_the_other_rows_long_ids(self):
        ids = [2**62 + n // 3 for n in range(300)]
        numbers = pd.DataFrame({"user_id": pd.Series([*ids, None], dtype="Int64")})
        X = numbers.astype("category")
        model = quick(DeepEnsembleRegressor).fit(X[:300], np.arange(300) // 3)
        for table in (X, numbers, pl.from_pandas(numbers)):
            assert_allclose(answers(model, table)[:300], answers(model, X[:300]))

    @pytest.mark.parametrize("dtype", [int, float, str])
    def test_a_category_is_known_by_its_value(self, dtype):
        fit = fitted_on_a_frame(DeepEnsembleRegressor)
        other = fit.X.astype({"grade": dtype})
        assert_array_equal(answers(fit.model, other), answers(fit.model, fit.X))

    @pytest.mark.parametrize("library", [pd, pl])
    @pytest.mark.parametrize(
        "make_cell", [lambda m: dt.timedelta(minutes=m), lambda m: dt.time(m // 60, m % 60)]
    )
    def test_durations_and_times_of_day_are_quantities(self, library, make_cell):
        X = library.DataFrame({"time": [make_cell(minutes) for minutes in range(600)]})
        model = quick(DeepEnsembleRegressor, max_epochs=20).fit(X[::2], np.arange(0, 600, 2))
        assert model.score(X[1::2], np.arange(1, 600, 2)) > 0.95

    @each_estimator
    def test_object_arrays_and_lists_of_rows_work_too(self, cls):
        X, y = make_frame(cls)
        X = X[["size", "colour"]]
        expected = answers(quick(cls).fit(X, y), X)
        for rows in (X.to_numpy(), X.to_numpy().tolist()):
            assert_allclose(answers(quick(cls).fit(rows, y), rows), expected)

    @each_estimator
    def test_a_frame_of_categories_alone_works(self, cls):
        X, y = make_frame(cls)
        X = X.assign(size=X["size"].round().astype("category"))[["size", "colour"]]
        assert quick(cls, max_epochs=20).fit(X, y).score(X, y) > 0.55

    @each_estimator
    def test_a_rows_answer_is_the_same_alone(self, cls):
        fit = fitted_on_a_frame(cls)
        X = fit.X_test[:20].mask(np.random.default_rng(0).random((20, 6)) < 0.3)
        rows = (pd.DataFrame([record]) for record in X.to_dict("records"))  # each infers its types
        alone = np.vstack([answers(fit.model, row) for row in rows])
        assert_allclose(alone, answers(fit.model, X), rtol=1e-7, atol=1e-7)

    def test_a_long_frame_is_predicted_part_by_part(self, monkeypatch):
        fit = fitted_on_a_frame(DeepEnsembleRegressor)
        expected = answers(fit.model, fit.X)
        monkeypatch.setattr("skprior.preprocessing._reader._PART_ROWS", 300)
        assert_allclose(answers(fit.model, fit.X), expected)
        with pytest.raises(ValueError, match="'size' has infinity in row 950"):
            fit.model.predict(fit.X.assign(size=np.where(fit.X.index == 950, np.inf, 0)))


class TestMissingCells:
    @each_estimator
    @pytest.mark.parametrize("column", ["size", "colour", "day"])
    def test_being_missing_is_information(self, cls, column):
        X, _ = make_frame(cls)
        is_missing = np.arange(len(X)) % 3 == 0
        X[column] = X[column].mask(is_missing)
        y = as_target(cls, 10 * is_missing + np.random.default_rng(0).normal(size=len(X)))
        assert quick(cls, max_epochs=20).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9

    @each_estimator
    @pytest.mark.parametrize("missing", [np.nan, None, pd.NA, pd.NaT])
    @pytest.mark.parametrize("column", ["size", "colour", "grade", "is_new"])
    def test_a_first_gap_in_a_column_raises_knowledge_uncertainty(self, cls, column, missing):
        fit = fitted_on_a_frame(cls)
        assert detection_auroc(fit.model, fit.X_test, fit.X_test.assign(**{column: missing})) > 0.97

    @each_regressor
    def test_intervals_still_cover_when_the_main_column_is_missing(self, cls):
        fit = fitted_on_a_frame(cls)
        assert coverage(fit.model, fit.X_test.assign(size=np.nan), fit.y_test) > 0.9

    @each_estimator
    @pytest.mark.parametrize("column", ["grade", "is_new"])
    def test_a_first_gap_in_an_idle_column_costs_little(self, cls, column):
        fit = fitted_on_a_frame(cls)
        whole, with_gaps = (
            nll_scorer(fit.model, X, fit.y_test)
            for X in (fit.X_test, fit.X_test.assign(**{column: None}))
        )
        assert with_gaps > whole - 0.1

    @each_classifier
    def test_a_first_gap_in_the_only_column_that_matters_leaves_no_confidence(self, cls):
        X, _ = make_frame(cls)
        model = quick(cls, max_epochs=20).fit(X, X["colour"])
        assert model.predict_proba(X.assign(colour=None)).max(axis=1).mean() < 0.5

    @each_regressor
    @pytest.mark.parametrize("n_copies", [3, 150])
    def test_intervals_cover_when_all_of_several_related_columns_go_missing(self, cls, n_copies):
        rng = np.random.default_rng(0)
        cause = rng.normal(size=(900, 1))
        X = np.hstack([cause + rng.normal(0, 0.1, (900, n_copies)), rng.normal(size=(900, 2))])
        X, y = X * rng.choice([-1, 1], X.shape[1]), 5 * cause[:, 0] + rng.normal(size=900)
        model = quick(cls, max_epochs=30).fit(X[:600], y[:600])
        X[:, :n_copies] = np.nan
        assert coverage(model, X[600:], y[600:]) > 0.85

    @every_regressor
    def test_a_first_gap_widens_only_the_targets_that_depend_on_it(self, cls):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(700, 3))
        y = X + rng.normal(size=X.shape) * [0.1, 1, 1]
        model = quick(cls, max_epochs=30).fit(X[:400], y[:400])
        with_gaps = X[400:] * [np.nan, 1, 1]
        assert (coverage(model, with_gaps, y[400:]) > 0.85).all()
        assert (model.predict(with_gaps, return_std=True)[1].mean(axis=0) < 1.7).all()

    @each_estimator
    def test_a_related_column_stands_in_for_a_missing_one(self, cls):
        X, y = make_problem(cls, 900)
        X[:, 3] = 2 * X[:, 1] + np.random.default_rng(0).normal(size=len(X))
        model = quick(cls, max_epochs=30).fit(X[:600], y[:600])
        with_gaps = X[600:] * [1, np.nan, 1, 1]
        assert model.score(with_gaps, y[600:]) > model.score(X[600:], y[600:]) - 0.1

    @each_estimator
    @pytest.mark.parametrize("later", [3.5, "text"])
    def test_a_column_that_was_all_missing_works(self, cls, later):
        X, y = make_frame(cls)
        X = X.assign(note=np.nan)
        model = quick(cls, max_epochs=20).fit(X, y)
        assert model.score(X, y) > 0.8
        assert detection_auroc(model, X, X.assign(note=later)) > 0.95

    @each_estimator
    @pytest.mark.parametrize("n_columns", [4, 200])
    def test_arrays_may_have_gaps_anywhere(self, cls, n_columns):
        X, y = make_problem(cls)
        X = np.tile(X, n_columns // 4)
        X[np.random.default_rng(0).random(X.shape) < 0.2] = X[0] = X[:, 2] = np.nan
        model = quick(cls).fit(X, y)
        assert np.isfinite(answers(model, X)).all()
        assert_array_equal(answers(model, np.ma.fix_invalid(X, fill_value=0)), answers(model, X))


class TestNewValues:
    @each_estimator
    def test_an_unseen_category_has_more_knowledge_uncertainty_and_a_usable_answer(self, cls):
        fit = fitted_on_a_frame(cls)
        unseen = fit.X_test.assign(grade=9)
        for measure in ("entropy", "variance"):
            new, common = (fit.model.predict_uncertainty(X, measure) for X in (unseen, fit.X_test))
            assert (new.knowledge >= common.knowledge).mean() > 0.99
        assert fit.model.score(unseen, fit.y_test) > 0.8

    @each_estimator
    def test_an_ignored_column_may_have_new_categories(self, cls):
        X, y = make_frame(cls)
        model = quick(cls, ood_ignore=["grade"], max_epochs=20).fit(X, y)
        assert_ordinary(model, X, X.assign(grade=9))

    @each_estimator
    @pytest.mark.parametrize("pattern", ["order-{}", "{:08}"])
    def test_new_ids_are_ordinary(self, cls, pattern):
        X, y = make_frame(cls, 1200)
        X["reference"] = [pattern.format(n + 10**6 * (n >= 600)) for n in range(len(X))]
        model = quick(cls, max_epochs=20).fit(X[:600], y[:600])
        assert_ordinary(model, X[:600], X[600:])
        assert model.score(X[600:], y[600:]) > 0.8

    def test_memory_for_ids_grows_with_the_rows(self):
        def peak(n_rows):
            X, y = make_frame(DeepEnsembleRegressor, n_rows)
            X["reference"] = [f"order-{n}" for n in range(n_rows)]
            tracemalloc.start()
            quick(DeepEnsembleRegressor, max_epochs=1).fit(X, y)
            _, most = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            return most

        assert peak(16_000) < 5 * peak(4000)

    @each_estimator
    def test_next_years_dates_are_ordinary_and_keep_their_weekdays(self, cls):
        fit = fitted_on_a_frame(cls)
        later = fit.X_test.assign(day=fit.X_test["day"] + pd.Timedelta(weeks=104))
        assert_ordinary(fit.model, fit.X_test, later)
        assert fit.model.score(later, fit.y_test) > 0.85

    @each_regressor
    def test_intervals_allow_for_a_trend_to_go_on(self, cls):
        def sales(days, rng):
            X = pd.DataFrame({"day": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")})
            return X, days / 60 + rng.normal(size=len(days))

        rng = np.random.default_rng(0)
        model = quick(cls, max_epochs=30).fit(*sales(np.arange(500), rng))
        later, y = sales(np.arange(700, 1000), rng)
        assert coverage(model, later, y) > 0.85
        assert_allclose(answers(model, later[-1:]), answers(model, later)[-1:])
        X, y = sales(np.arange(500), rng)
        assert coverage(model, X.assign(day=pd.NaT), y) > 0.85

    def test_a_label_in_another_letter_case_is_the_known_one(self):
        fit = fitted_on_a_frame(DeepEnsembleRegressor)
        shouted = fit.X.assign(colour=fit.X["colour"].str.upper())
        assert_array_equal(answers(fit.model, shouted), answers(fit.model, fit.X))

    def test_letter_case_counts_where_training_had_both(self):
        X = pd.DataFrame({"genotype": ["AA", "aa"] * 50, "size": np.arange(100) % 7})
        model = quick(DeepEnsembleRegressor).fit(X, 10.0 * (X["genotype"] == "AA"))
        assert detection_auroc(model, X, X.assign(genotype="Aa")) > 0.95

    def test_future_quarters_are_dates_and_not_new_labels(self):
        X, y = make_frame(DeepEnsembleRegressor)
        quarters = X["day"].dt.to_period("Q")
        of_periods, of_dates = (
            answers(quick(DeepEnsembleRegressor).fit(X.assign(day=now), y), X.assign(day=later))
            for now, later in [
                (quarters, quarters + 12),
                (quarters.dt.start_time, (quarters + 12).dt.start_time),
            ]
        )
        assert_allclose(of_periods, of_dates)

    @each_estimator
    @pytest.mark.parametrize("as_label", [lambda n: f"c{n}", int], ids=["text", "number"])
    def test_new_customers_are_ordinary_if_training_kept_meeting_them(self, cls, as_label):
        X, y = make_frame(cls, 1200)
        X["customer_id"] = [as_label(row // 6) for row in range(len(X))]
        model = quick(cls, max_epochs=20).fit(X[:600], y[:600])
        assert_ordinary(model, X[:600], X[600:])
        assert model.score(X[600:], y[600:]) > 0.8


class TestMeanTargets:
    @staticmethod
    def customers(n_rows, seed, first=0):
        rng, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(0, 3, 600)
        codes = first + np.arange(n_rows) * 300 // n_rows
        X = pd.DataFrame({"customer": [f"c{n}" for n in codes], "size": rng.normal(size=n_rows)})
        return X, effects[codes] + X["size"].to_numpy() + rng.normal(size=n_rows)

    @each_regressor
    def test_known_customers_are_learned_and_new_ones_get_wider_intervals(self, cls):
        model = cls(random_state=0).fit(*self.customers(2400, seed=0))
        known, new = self.customers(900, seed=1), self.customers(900, seed=2, first=300)
        assert model.score(*known) > 0.8
        assert coverage(model, *known) == pytest.approx(0.9, abs=0.05)
        assert coverage(model, *new) > 0.8

    @each_estimator
    @pytest.mark.parametrize("n_copies", [1, 4])
    def test_a_rows_own_target_does_not_leak_into_its_features(self, cls, n_copies):
        def noise(seed):
            rng = np.random.default_rng(seed)
            X = pd.DataFrame({"shop": rng.integers(300, size=600), "size": rng.normal(size=600)})
            return X.astype({"shop": "category"}), as_target(cls, rng.normal(0, 8, 600))

        (X, y), rows = noise(0), np.repeat(np.arange(600), n_copies)
        model, blind = (
            quick(cls, max_epochs=30).fit(own.iloc[rows], y[rows]) for own in (X, X[["size"]])
        )
        X_test, y_test = noise(1)
        assert (
            nll_scorer(model, X_test, y_test) > nll_scorer(blind, X_test[["size"]], y_test) - 0.05
        )

    @pytest.mark.parametrize("slopes_differ", [True, False])
    def test_many_labels_get_indicators_if_each_has_a_slope_of_its_own(self, slopes_differ):
        rng = np.random.default_rng(0)
        shop, price = rng.integers(30, size=3000), rng.normal(size=3000)
        slope = rng.normal(size=30)[shop] if slopes_differ else 1
        y = rng.normal(size=30)[shop] + slope * price + rng.normal(0, 0.05 + shop / 100)
        X = pd.DataFrame({"shop": pd.Categorical(shop), "price": price})
        model = quick(DeepEnsembleRegressor, max_epochs=40, hidden_layer_sizes=(64,))
        assert model.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.9
        assert model._encoder.categories[0].n_indicators == (30 if slopes_differ else 0)
        later = model.partial_fit(X[:900].assign(shop=pd.Categorical(shop[:900] + 30)), y[:900])
        assert later._encoder.categories[0].n_indicators == (60 if slopes_differ else 0)

    def test_rows_of_little_weight_count_for_little(self):
        X, y = self.customers(4800, seed=0)
        is_junk = np.arange(len(y)) % 2 == 0
        model = quick(DeepEnsembleRegressor, max_epochs=20)
        model.fit(X, np.where(is_junk, -y, y), np.where(is_junk, 1e-6, 1))
        assert model.score(*self.customers(900, seed=1)) > 0.8

    @each_estimator
    def test_exact_amounts_that_matter_are_learned(self, cls):
        rng = np.random.default_rng(0)
        amounts, codes = rng.lognormal(8, 1, 150), rng.integers(150, size=4000)
        X = np.column_stack([amounts[codes], rng.normal(size=4000)])
        y = as_target(cls, rng.choice([-8, 0, 8], 150)[codes] + rng.normal(size=4000))
        assert quick(cls).fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.9
