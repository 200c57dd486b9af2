"""How long each model takes on synthetic rows, and how time and memory grow."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from benchmarks import peers
from benchmarks import same_work as ways
from benchmarks.journal import Figures
from benchmarks.quality import our_classifiers, our_regressors
from benchmarks.timing import N_FEATURES, best_times, in_new_process, make_rows, peak_bytes

_TRAINING_ROWS = 4096


def same_work(n_epochs: int) -> Figures:
    """Ten members of 2 x 64 units, on batches of 128 rows."""
    X, y = make_rows(ways.N_ROWS)
    calls = {
        "ensemble": partial(ways.ensemble, X, y, n_epochs),
        "skorch loop": partial(ways.skorch_loop, X, y, n_epochs),
        "MLPRegressor loop": partial(ways.mlp_loop, X, y, n_epochs),
    }
    return {label: {"fit": seconds} for label, seconds in best_times(calls, rounds=3).items()}


def prediction(n_rows: int) -> Figures:
    """``predict_uncertainty`` and its like, on many float32 rows and on one."""
    models = _our_models() | {"NGBoost": peers.NGBoost(), "CatBoost": peers.VirtualEnsemble()}
    for model in models.values():
        _fit(model, _TRAINING_ROWS)
    classifier = peers.VirtualEnsemble(has_classes=True)
    models["CatBoost classifier"] = classifier.fit(*make_rows(_TRAINING_ROWS, has_classes=True))

    def times(X: NDArray, rounds: int, repeats: int) -> dict[str, float]:
        calls = {label: partial(model.predict_uncertainty, X) for label, model in models.items()}
        return best_times(calls, rounds, repeats)

    X, _ = make_rows(n_rows, seed=1)
    many, one = times(X, rounds=3, repeats=2), times(X[:1], rounds=5, repeats=20)
    return {label: {"many": many[label], "one": one[label]} for label in models}


def growth(n_rows: int) -> Figures:
    """The time to fit ten times ``n_rows`` over the time to fit them. Likewise to predict."""
    figures = {}
    for label, model in _our_models().items():
        fits = best_times({n: partial(_fit, model, n) for n in (n_rows, 10 * n_rows)}, rounds=1)
        tables = {n: make_rows(10 * n, seed=1)[0] for n in fits}
        calls = {n: partial(model.predict_uncertainty, X) for n, X in tables.items()}
        figures[label] = {
            name: times[10 * n_rows] / times[n_rows]
            for name, times in [("fit", fits), ("predict", best_times(calls, rounds=3))]
        }
    return figures


def memory(n_rows: int) -> Figures:
    """Peak megabytes that ``predict_uncertainty`` takes beyond its input and output."""
    figures = {}
    for label, model in _our_models().items():
        extra = in_new_process(_extra_bytes, _fit(model, _TRAINING_ROWS), n_rows)
        figures[label] = {"memory": extra / 1e6}
    return figures


def _our_models() -> dict[str, Any]:
    regressors, classifiers = our_regressors(), our_classifiers()
    return regressors | {"ensemble classifier": classifiers.pop("ensemble")} | classifiers


def _fit(model: Any, n_rows: int) -> Any:
    return model.fit(*make_rows(n_rows, has_classes=isinstance(model, ClassifierMixin)))


def _extra_bytes(model: Any, n_rows: int) -> int:
    X = np.random.default_rng(1).random((n_rows, N_FEATURES), dtype=np.float32)
    before = peak_bytes()
    answer = model.predict_uncertainty(X)
    return peak_bytes() - before - sum(part.nbytes for part in answer.values())
