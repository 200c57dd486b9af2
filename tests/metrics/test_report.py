"""uncertainty_report."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.pipeline import make_pipeline

from skprior import DeepEnsembleRegressor, Deferrer, DirichletPriorNetworkClassifier, metrics
from skprior import NIWPriorNetworkRegressor as NIW
from skprior.metrics import uncertainty_report
from tests.support import every_estimator, make_frame, make_problem, quick


@cache
def on_a_frame(cls=DirichletPriorNetworkClassifier):
    return quick(cls).fit(*make_frame(cls)), *make_frame(cls, 400, seed=1)


@every_estimator
def test_every_estimator_gets_finite_figures(cls):
    X, y = make_problem(cls)
    report = uncertainty_report(quick(cls).fit(X, y), X, y, X_ood=100 * X)
    assert np.isfinite(list(report.values())).all()
    assert report["outlier_auroc"] > 0.99


def test_a_classifiers_figures():
    model, X, y = on_a_frame()
    proba, u = model.predict_proba(X), model.predict_uncertainty(X)
    ranked = y, model.predict(X), 1 - proba.max(axis=1)
    expected = {
        "n_rows": 400,
        "confidence": proba.max(axis=1).mean(),
        "total_entropy": u.total.mean(),
        "data_entropy": u.data.mean(),
        "mutual_information": u.knowledge.mean(),
        "mutual_information_p95": np.sort(u.knowledge)[379],
        "error_rate": 1 - model.score(X, y),
        "nll": log_loss(y, proba),
        "calibration_error": metrics.class_calibration_error(y, proba),
        "rejection_ratio": metrics.rejection_ratio(*ranked),
    }
    found = metrics.misclassification_detection(*ranked)
    expected |= {f"misclassification_{name}": value for name, value in found.items()}
    assert dict(uncertainty_report(model, X, y)) == pytest.approx(expected)


def test_several_targets_are_reported_by_name_over_many_blocks_of_rows(monkeypatch):
    X, y = make_problem(NIW)
    y = pd.DataFrame({"height": y, "price": 1000 * X[:, 0]})
    model = quick(NIW).fit(X, y)
    monkeypatch.setattr(NIW, "_rows_per_distribution", lambda _: 70)
    report = uncertainty_report(model, X, y, confidence_level=0.8)
    distribution = model.predict_distribution(X)
    ends, u = distribution.interval(0.8)[:, 1], distribution.uncertainty()
    expected = {
        "nll": -distribution.logpdf(y).mean(),
        "rmse[price]": root_mean_squared_error(y["price"], distribution.mean[:, 1]),
        "crps[height]": distribution.crps(y)[:, 0].mean(),
        "coverage[price]": metrics.interval_coverage(y["price"], ends),
        "interval_width[price]": metrics.interval_width(ends),
        "data_std[height]": u.data[:, 0].mean() ** 0.5,
        "knowledge_std[price]": u.knowledge[:, 1].mean() ** 0.5,
    }
    assert {name: report[name] for name in expected} == pytest.approx(expected)


def test_behind_a_transform_it_gives_the_figures_that_exist():
    X, y = make_problem(NIW)
    y = np.maximum(y, 0) ** 2  # zero is where the square root ends, so it has no density
    model = TransformedTargetRegressor(quick(NIW), func=np.sqrt, inverse_func=np.square).fit(X, y)
    report = uncertainty_report(model, X + 0.01, y)
    assert "total_std" not in report
    assert [name for name, value in report.items() if np.isnan(value)] == ["nll"]
    by_zero = uncertainty_report(model, X, y, by=y == 0).groups
    assert [np.isnan(own["nll"]) for own in by_zero.values()] == [False, True]
    logged = TransformedTargetRegressor(quick(NIW), func=np.log1p, inverse_func=np.expm1).fit(X, y)
    error = root_mean_squared_error(y, logged.predict(X))
    assert uncertainty_report(logged, X, y)["rmse"] == pytest.approx(error)


@pytest.mark.parametrize("cls", [DirichletPriorNetworkClassifier, DeepEnsembleRegressor])
def test_without_labels_it_shows_the_month_that_drifted(cls):
    model, X, _ = on_a_frame(cls)
    month = X["day"].dt.to_period("Q")
    drifted = X.assign(size=X["size"].where(month != "2022Q2", X["size"] + 8))
    frame = uncertainty_report(model, drifted, by=month).to_frame()
    assert list(frame["group"]) == sorted(set(month))
    assert "nll" not in frame
    highest, second = frame.set_index("group")["mutual_information"].nlargest(2).items()
    assert str(highest[0]) == "2022Q2"
    assert highest[1] > 3 * second[1]


def test_a_subgroups_figures_are_those_of_its_rows_alone():
    model, X, y = on_a_frame()
    weights = np.arange(400) % 3
    report = uncertainty_report(model, X, y, by="count", sample_weight=weights)
    assert list(report.groups)[-1] is None
    for label, rows in [(None, X["count"].isna()), (3, (X["count"] == 3).fillna(False))]:
        rows = rows.to_numpy(bool)
        alone = uncertainty_report(model, X[rows], y[rows], sample_weight=weights[rows])
        assert report.groups[label] == pytest.approx(dict(alone), nan_ok=True)
    assert sum(own["n_rows"] for own in report.groups.values()) == np.count_nonzero(weights)


@pytest.mark.parametrize(
    ("by", "labels"),
    [
        (pd.cut(np.arange(400), 3, labels=["low", "mid", "high"]), ["low", "mid", "high"]),
        (pd.Series(pd.cut(np.arange(400), 2, labels=["low", "high"])), ["low", "high"]),
        (pl.Series(["b", None, "a", "b"] * 100), ["a", "b", "None"]),
        (["b", 10, 2, np.nan] * 100, ["2", "10", "b", "None"]),
        (np.array(["2024-02", "2024-01"] * 200, "M8[ns]"), ["2024-01-01", "2024-02-01"]),
    ],
)
def test_labels_keep_their_order(by, labels):
    model, X, _ = on_a_frame()
    assert [str(label)[:10] for label in uncertainty_report(model, X, by=by).groups] == labels


def test_several_columns_can_split_it():
    model, X, _ = on_a_frame()
    report = uncertainty_report(model, X, by=["is_new", "count"])
    assert next(iter(report.groups)) == (False, 0)
    assert report.groups[True, None]["n_rows"] == (X["is_new"] & X["count"].isna()).sum()
    assert report.to_frame("polars")["group"][0] == "(False, 0)"


def test_a_deferrer_adds_what_it_defers():
    model, X, y = on_a_frame()
    deferrer = Deferrer(FrozenEstimator(model), rate=0.3, uncertainty="knowledge").fit(X)
    report, kept = uncertainty_report(make_pipeline(deferrer), X, y), ~deferrer.defer(X)
    ratio = metrics.rejection_ratio(y, model.predict(X), deferrer.defer_score(X))
    assert report["rejection_ratio"] == metrics.rejection_scorer(deferrer, X, y) == ratio
    assert report["deferred"] == pytest.approx(0.3, abs=0.01)
    assert report["kept_error_rate"] == pytest.approx(1 - model.score(X[kept], y[kept]))


def test_it_reads_in_a_terminal_a_notebook_and_a_frame():
    model, X, y = on_a_frame()
    report = pickle.loads(pickle.dumps(uncertainty_report(model, X, y)))
    line = next(own for own in str(report).splitlines() if own.startswith("nll"))
    assert float(line.split()[1]) == pytest.approx(report["nll"], rel=1e-3)
    assert report.to_frame().iloc[0].to_dict() == dict(report)
    assert report.to_frame("polars").row(0, named=True) == dict(report)

    labels = ["<script>&", "two\nlines\x1b[0m", *"abcdefghijklmnopqr"]
    split = uncertainty_report(model, X, y, by=labels * 20)
    assert "&lt;script&gt;&amp;" in split._repr_html_()
    assert "<script>" not in split._repr_html_()
    assert r"two\nlines\x1b[0m" in str(split)
    assert max(map(len, str(split).splitlines())) <= 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "shop"}, "not a column of X"),
        ({"by": [1, 2]}, "a label for each of 400 rows"),
        ({"y": [0, 1]}, "X has 400 rows, and y has 2"),
        ({"y": ["0"] * 400}, "mix text and numbers"),
        ({"X_ood": pd.DataFrame({"size": [0.0]})}, "Invalid X_ood"),
        ({"uncertainty": lambda rows: rows.proba}, "function's result must have shape"),
    ],
)
def test_bad_input_is_refused_by_name(options, message):
    model, X, y = on_a_frame()
    with pytest.raises(ValueError, match=message):
        uncertainty_report(model, X, **{"y": y} | options)


def test_too_many_subgroups_are_refused():
    model, X, _ = on_a_frame()
    with pytest.raises(ValueError, match="at most 1,000 different labels; got 1,200"):
        uncertainty_report(model, pd.concat([X] * 3), by=np.arange(1200))
