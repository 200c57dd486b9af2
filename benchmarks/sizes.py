"""Every estimator of tables, through each call and each interface, on small and large inputs."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skprior
from benchmarks import peers
from benchmarks.journal import Figures
from benchmarks.quality import our_classifiers, our_regressors
from benchmarks.shapes import SHAPES, Shape, as_frame
from benchmarks.timing import least_time
from skprior.metrics import uncertainty_report

USUAL = "2,000 rows"
ROWS = (1, 10_000, 1_000_000)
# A call is not tried on more rows if that would take longer than this.
_MOST_SECONDS = 15

_CALLS: dict[str, Callable] = {
    "predict": lambda model, X: model.predict(X),
    "predict_uncertainty": skprior.predict_uncertainty,
    "predict_distribution": skprior.predict_distribution,
    "uncertainty_report": uncertainty_report,
}
_OF_CLASSES = _CALLS | {
    "predict_proba": lambda model, X: model.predict_proba(X),
    "predict_log_proba": lambda model, X: model.predict_log_proba(X),
}
_OF_TARGETS = _CALLS | {
    "predict_interval": lambda model, X: model.predict_interval(X),
    "predict_quantiles": lambda model, X: model.predict_quantiles(X, np.arange(1, 10) / 10),
    "mutual information": partial(skprior.predict_uncertainty, measure="entropy"),
}


def regressor_sizes(name: str) -> Figures:
    """Fit each regressor on a table of this shape, and time its calls."""
    models = our_regressors() | {
        "MC dropout": skprior.MCDropoutRegressor(random_state=0),
        "distilled": skprior.DistilledEnsembleRegressor(random_state=0),
        "GP": skprior.GPRegressor(random_state=0),
    }
    return _against_catboost(models, name, has_classes=False)


def classifier_sizes(name: str) -> Figures:
    """Fit each classifier on a table of this shape, and time its calls."""
    models = our_classifiers() | {
        "MC dropout": skprior.MCDropoutClassifier(random_state=0),
        "distilled": skprior.DistilledEnsembleClassifier(random_state=0),
    }
    return _against_catboost(models, name, has_classes=True)


def interfaces(n_rows: int) -> Figures:
    """The same numbers in each form, and the same model in each wrapper."""
    forms: dict[str, Callable] = {
        "float32": lambda X: X.astype(np.float32),
        "list of rows": lambda X: X.tolist(),
        "sparse matrix": sparse.csr_array,
        "pandas": as_frame,
        "polars": pl.DataFrame,
    }
    wrappers: dict[str, Callable] = {
        "pipeline": partial(make_pipeline, StandardScaler()),
        "Deferrer": partial(skprior.Deferrer, rate=0.1),
        "log of the target": partial(TransformedTargetRegressor, func=np.log, inverse_func=np.exp),
    }
    figures: Figures = {}
    for label, bare in (our_regressors() | {"Dirichlet": our_classifiers()["Dirichlet"]}).items():
        (X, y), (X_new, _) = (SHAPES[USUAL].draw(is_classifier(bare), n) for n in (None, n_rows))
        y, own = (y if is_classifier(bare) else np.exp(y / 4)), figures.setdefault(label, {})
        for way in ["float64", *forms, *wrappers]:
            if way == "log of the target" and is_classifier(bare):
                continue
            form, model = forms.get(way, np.asarray), wrappers.get(way, clone)(clone(bare))
            own[f"{way}: fit"] = _seconds_to_fit(model, form(X), y)
            for rows in (X_new[:1], X_new):
                call = partial(skprior.predict_uncertainty, model, form(rows))
                own[f"{way}: {len(rows)}"] = least_time(call)
    return figures


def _against_catboost(models: dict[str, Any], name: str, has_classes: bool) -> Figures:
    shape, figures = SHAPES[name], {}
    X, y = shape.draw(has_classes)
    tables = []  # a longer table gives the same networks, which predict no differently
    if shape.n_rows <= SHAPES[USUAL].n_rows:
        tables = _tables_to_predict(shape, has_classes, ROWS if name == USUAL else ROWS[:-1])
    for label, model in models.items():
        if label == "distilled":  # its teacher has a column of its own
            model.set_params(estimator=FrozenEstimator(models["ensemble"]))
        figures[label] = {"fit": _seconds_to_fit(model, X, y)}
        for title, call in (_OF_CLASSES if has_classes else _OF_TARGETS).items():
            figures[label] |= _times(title, partial(call, model), tables)
    peer = peers.HurriedEnsembles(has_classes)
    figures["CatBoost"] = {"fit": _seconds_to_fit(peer, X, y)}
    figures["CatBoost"] |= _times("predict_uncertainty", peer.predict_uncertainty, tables)
    return figures


def _tables_to_predict(shape: Shape, has_classes: bool, sizes: tuple[int, ...]) -> list[Any]:
    """The hundred rows only show whether the next size can be afforded."""
    X, _ = shape.draw(has_classes, max(sizes), seed=2)
    return [X[:n_rows] for n_rows in sorted({100, *sizes})]


def _times(title: str, call: Callable, tables: list[Any]) -> dict[str, float]:
    times, seconds_a_row = {}, 0.0
    for X in tables:
        if seconds_a_row * len(X) > _MOST_SECONDS:
            break
        times[f"{title}: {len(X)}"] = seconds = least_time(partial(call, X))
        seconds_a_row = (seconds - times[f"{title}: 1"]) / len(X)
    return times


def _seconds_to_fit(model: Any, X: Any, y: Any) -> float:
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start
