"""All our methods on the same rows, and the trials that are particular to some of them."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss

import skprior
from benchmarks import peers
from benchmarks.journal import Figures
from benchmarks.quality import judge_densities, our_classifiers, our_regressors, timed_fit
from benchmarks.tables import Split, Tables
from benchmarks.timing import best_times, in_new_process, peak_bytes
from skprior.metrics import outlier_detection

_PREDICTED_ROWS = 20_000


def regressors(tables: Tables, name: str, number: int) -> Figures:
    """Likelihood, coverage and time for every regressor."""
    split = tables.regression(name, number)
    models = our_regressors() | {
        "multi-task": skprior.DeepEnsembleRegressor(ood_weight=1.0, random_state=0),
        "MC dropout": skprior.MCDropoutRegressor(random_state=0),
        "GP": skprior.GPRegressor(random_state=0),
    }
    figures = _fit_and_time(models, skprior.DistilledEnsembleRegressor, split)
    return {label: figures[label] | judge_densities(models[label], split) for label in models}


def classifiers(tables: Tables, name: str, *withheld: int) -> Figures:
    """Log loss, detection of withheld classes and time for every classifier."""
    split, X_new = tables.classification(name, withheld)
    models = our_classifiers() | {
        "multi-task": skprior.DeepEnsembleClassifier(ood_weight=1.0, random_state=0),
        "MC dropout": skprior.MCDropoutClassifier(random_state=0),
    }
    figures = _fit_and_time(models, skprior.DistilledEnsembleClassifier, split)
    return {label: figures[label] | _judge_classes(models[label], split, X_new) for label in models}


def distilled_regressor(tables: Tables, name: str, number: int) -> Figures:
    """A student against its teacher, both unguarded."""
    split = tables.regression(name, number)
    models = {"ensemble": our_regressors()["ensemble"].set_params(ood_guard=False)}
    figures = _fit_and_time(models, skprior.DistilledEnsembleRegressor, split)
    return {label: figures[label] | judge_densities(models[label], split) for label in models}


def distilled_classifier(tables: Tables, name: str, *withheld: int) -> Figures:
    """A student against its teacher, both unguarded."""
    split, X_new = tables.classification(name, withheld)
    models = {"ensemble": our_classifiers()["ensemble"].set_params(ood_guard=False)}
    figures = _fit_and_time(models, skprior.DistilledEnsembleClassifier, split)
    return {label: figures[label] | _judge_classes(models[label], split, X_new) for label in models}


def gaussian_process(tables: Tables, name: str, n_rows: int) -> Figures:
    """Ours against scikit-learn's, on a sample of the first split's training rows."""
    X, X_test, y, y_test = tables.regression(name, 0)
    sample = np.random.default_rng(0).permutation(len(y))[:n_rows]
    split = Split(X[sample], X_test, y[sample], y_test)
    models = {"GP": skprior.GPRegressor(random_state=0), "scikit-learn": peers.GaussianProcess()}
    return {
        label: {"fit": timed_fit(model, split)} | judge_densities(model, split)
        for label, model in models.items()
    }


def gaussian_process_memory(tables: Tables, name: str) -> Figures:
    """The peak megabytes of a whole process that fits the GP."""
    return {"GP": {"memory": in_new_process(_peak_of_gp, tables.regression(name, 0)) / 1e6}}


def images(tables: Tables, name: str, outliers: str, *augmentation: str) -> Figures:
    """The Dirichlet network's error, and on MNIST its detection of other pictures.

    ``outliers`` names real ones to train on, or is "synthetic".
    """
    split = tables.images(name)
    others = ["fashion_mnist", "omniglot_evaluation"] if name == "mnist" else []
    unfamiliar = {other: tables.pictures(other) for other in others}
    model = our_classifiers()["Dirichlet"].set_params(
        backbone="cnn", augmentation=list(augmentation)
    )
    X_ood = None if outliers == "synthetic" else tables.pictures(outliers)
    figures = {"fit": timed_fit(model, split, X_ood=X_ood)}
    figures["error"] = 1 - model.score(split.X_test, split.y_test)
    for other, X_new in unfamiliar.items():
        figures[other] = _judge_classes(model, split, X_new)["AUROC"]
    return {"Dirichlet": figures}


def _fit_and_time(models: dict[str, Any], student_class: Any, split: Split) -> Figures:
    """It adds the ensemble's student to ``models``, whose time to fit includes the teacher's."""
    fits = {label: timed_fit(model, split) for label, model in models.items()}
    teacher = models["ensemble"]
    models["distilled"] = student_class(
        estimator=FrozenEstimator(teacher), ood_guard=teacher.ood_guard, random_state=0
    )
    fits["distilled"] = fits["ensemble"] + timed_fit(models["distilled"], split)
    X = np.resize(split.X_test, (_PREDICTED_ROWS, split.X_test.shape[1])).astype(np.float32)
    calls = {label: partial(model.predict_uncertainty, X) for label, model in models.items()}
    predictions = best_times(calls, rounds=2)
    return {label: {"fit": fits[label], "predict": predictions[label]} for label in models}


def _judge_classes(model: Any, split: Split, X_new: NDArray) -> dict[str, float]:
    scores = [model.predict_uncertainty(X).knowledge for X in (split.X_test, X_new)]
    return {
        "log loss": log_loss(split.y_test, model.predict_proba(split.X_test)),
        "AUROC": outlier_detection(*scores).auroc,
    }


def _peak_of_gp(split: Split) -> int:
    skprior.GPRegressor(random_state=0).fit(split.X_train, split.y_train).predict(split.X_test)
    return peak_bytes()
