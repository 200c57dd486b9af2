"""How good each model's untuned answers are. Every trial fits all its models on the same rows."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

import skprior
from benchmarks import peers
from benchmarks.journal import Figures
from benchmarks.tables import Split, Tables
from skprior.metrics import interval_coverage


def our_regressors() -> dict[str, Any]:
    return {
        "ensemble": skprior.DeepEnsembleRegressor(random_state=0),
        "NIW": skprior.NIWPriorNetworkRegressor(random_state=0),
    }


def our_classifiers() -> dict[str, Any]:
    return {
        "ensemble": skprior.DeepEnsembleClassifier(random_state=0),
        "Dirichlet": skprior.DirichletPriorNetworkClassifier(random_state=0),
    }


def regression(tables: Tables, name: str, number: int) -> Figures:
    """One target: likelihood, CRPS, coverage, error and time."""
    split = tables.regression(name, number)
    models = our_regressors() | {"NGBoost": peers.NGBoost(), "CatBoost": peers.VirtualEnsemble()}
    figures = {}
    for label, model in models.items():
        seconds = timed_fit(model, split)
        figures[label] = judge_densities(model, split) | {"fit": seconds}
    for label, model in peers.plain_regressors().items():
        seconds = timed_fit(model, split)
        error = root_mean_squared_error(split.y_test, model.predict(split.X_test))
        figures[label] = {"RMSE": error, "fit": seconds}
    return figures


def joint_regression(tables: Tables, name: str, number: int) -> Figures:
    """Several targets: one model of them all, against one model of each."""
    X, X_test, y, y_test = tables.regression(name, number)

    def nll(model: Any, targets: int | slice) -> float:
        fitted = clone(model).fit(X, y[:, targets])
        return -fitted.predict_distribution(X_test).logpdf(y_test[:, targets]).mean()

    figures = {}
    for label, model in our_regressors().items():
        figures[label] = {"NLL": nll(model, slice(None))}
        figures[f"{label} for each"] = {"NLL": sum(nll(model, k) for k in range(y.shape[1]))}
    return figures


def classification(tables: Tables, name: str) -> Figures:
    """Log loss, accuracy and time."""
    split, _ = tables.classification(name)
    figures = {}
    for label, model in (our_classifiers() | peers.classifiers()).items():
        seconds = timed_fit(model, split)
        proba = model.predict_proba(split.X_test)
        figures[label] = {
            "log loss": log_loss(split.y_test, proba),
            "accuracy": np.mean(model.classes_[proba.argmax(axis=1)] == split.y_test),
            "fit": seconds,
        }
    return figures


def frame(tables: Tables, name: str, number: int) -> Figures:
    """A raw data frame: log loss if its target is text, else CRPS; and time."""
    split = tables.frame(name, number)
    has_classes = split.y_train.dtype == object
    ours = our_classifiers() if has_classes else our_regressors()
    figures = {}
    for label, model in (ours | {"CatBoost": peers.NativeCategories(has_classes)}).items():
        figures[label] = {"fit": timed_fit(model, split)}
        if has_classes:
            figures[label]["log loss"] = log_loss(split.y_test, model.predict_proba(split.X_test))
        else:
            crps = model.predict_distribution(split.X_test).crps(split.y_test)
            figures[label]["CRPS"] = crps.mean()
    return figures


def novelty(tables: Tables, name: str, *withheld: int) -> Figures:
    """How well each model tells classes that it never saw from those that it did."""
    (X, X_test, y, _), X_new = tables.classification(name, withheld)
    rows, is_new = np.vstack([X_test, X_new]), np.repeat([0, 1], [len(X_test), len(X_new)])
    scores = {
        label: model.fit(X, y).predict_uncertainty(rows).knowledge
        for label, model in our_classifiers().items()
    }
    scores["neighbours"] = peers.NeighbourDistance().fit(X, y).novelty(rows)
    scores["mixtures"] = peers.MixtureDensity().fit(X, y).novelty(rows)
    return {label: {"AUROC": roc_auc_score(is_new, score)} for label, score in scores.items()}


def timed_fit(model: Any, split: Split, **arguments: Any) -> float:
    start = time.perf_counter()
    model.fit(split.X_train, split.y_train, **arguments)
    return time.perf_counter() - start


def judge_densities(model: Any, split: Split) -> dict[str, float]:
    distribution, y = model.predict_distribution(split.X_test), split.y_test
    log_density = distribution.logpdf(y)
    return {
        "NLL": -log_density.mean(),
        "CRPS": distribution.crps(y).mean(),
        "coverage": interval_coverage(y, distribution.interval(0.9)),
        "RMSE": root_mean_squared_error(y, distribution.mean),
        "peak": np.exp(log_density.max()) * _grid_step(split.y_train),
    }


def _grid_step(y: NDArray) -> float:
    """A density above the inverse of this is a spike on a value that repeats."""
    return np.diff(np.unique(y.round(9))).min()
