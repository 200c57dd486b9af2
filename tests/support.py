"""The public estimators, found by discovery, and a problem to try each on."""

import inspect
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.utils import Bunch, get_tags

import skprior
from skprior.preprocessing import Table
from skprior.preprocessing._scaler import Extremes, FeatureScaler

_PUBLIC = [
    cls
    for _, cls in inspect.getmembers(skprior, inspect.isclass)
    if issubclass(cls, BaseEstimator) and not issubclass(cls, MetaEstimatorMixin)
]
# Those of tables. The others read text or lattices, and have folders of their own tests.
ESTIMATORS = [cls for cls in _PUBLIC if get_tags(cls()).input_tags.two_d_array]
OTHERS = [cls for cls in _PUBLIC if cls not in ESTIMATORS]
CLASSIFIERS = [cls for cls in ESTIMATORS if is_classifier(cls())]
REGRESSORS = [cls for cls in ESTIMATORS if is_regressor(cls())]
NETWORKS = [cls for cls in ESTIMATORS if hasattr(cls, "max_epochs")]
INCREMENTAL = [cls for cls in ESTIMATORS if hasattr(cls, "partial_fit")]
STUDENTS = [cls for cls in ESTIMATORS if hasattr(cls, "estimator")]
MEASURES = ["entropy", "variance", "epkl"]

# One for each task. Reading a table, for instance, is the same code for the rest.
_REPRESENTATIVES = [
    skprior.DirichletPriorNetworkClassifier,
    skprior.DeepEnsembleRegressor,
]


def every(*kinds, slow=()):
    """Run a test on each estimator that is in all of ``kinds``.

    Only ``make test-all`` runs it on those that it is ``slow`` for.
    """
    marks = dict.fromkeys(slow, pytest.mark.exhaustive)
    cases = [pytest.param(cls, marks=marks.get(cls, ())) for cls in _in_all(kinds)]
    return pytest.mark.parametrize("cls", cases)


def each(*kinds, slow=()):
    """As `every`, for a test of shared code, which ``make test`` runs on the representatives."""
    return every(*kinds, slow={*ESTIMATORS} - {*_REPRESENTATIVES} | {*slow})


def _in_all(kinds):
    return [cls for cls in ESTIMATORS if all(cls in kind for kind in kinds)]


every_estimator, every_classifier, every_regressor = every(), every(CLASSIFIERS), every(REGRESSORS)
each_estimator, each_classifier, each_regressor = each(), each(CLASSIFIERS), each(REGRESSORS)

_SMALL = {"hidden_layer_sizes": (24,), "max_epochs": 6, "n_members": 3, "n_synthetic": 600}
_SIZES = {*_SMALL, "dropout", "learning_rate"}
_FOR_TEACHERS = {*_SIZES, "backbone", "ood_guard", "ood_ignore", "ood_weight", "random_state"}
_FOR_TEACHERS.remove("n_synthetic")


def quick(cls, **parameters):
    """A small, briefly trained estimator, for tests that are not about the defaults' quality.

    Sizes that it does not have are left out, and a student's teacher is made alike.
    """
    chosen, accepted = _SMALL | {"random_state": 0} | parameters, cls().get_params()
    if cls in STUDENTS:
        teacher = (
            skprior.DeepEnsembleClassifier if cls in CLASSIFIERS else skprior.DeepEnsembleRegressor
        )
        chosen = {
            "estimator": teacher(**{n: chosen[n] for n in _FOR_TEACHERS & {*chosen}})
        } | chosen
        chosen.pop("ood_weight", None)
    return cls(**{name: chosen[name] for name in chosen if name in accepted or name not in _SIZES})


def make_problem(cls, n_rows=300, seed=0):
    """Four columns in unlike units, one of them skewed, and a noisy target of the right kind."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n_rows, 4))
    X = np.column_stack([z[:, 0], 50 + 10 * z[:, 1], np.exp(z[:, 2]), 1e-3 * z[:, 3]])
    y = 10 * np.sin(z[:, 0]) + 6 * z[:, 1] + rng.normal(0, 3, n_rows)
    return X, as_target(cls, y)


def make_frame(cls, n_rows=600, seed=0):
    """A table with a column of each kind. The target depends on size, colour and the weekday."""
    rng = np.random.default_rng(seed)
    day = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(700, size=n_rows), "D")
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "grade": pd.Categorical(rng.choice([1, 2, 3], n_rows)),
            "is_new": rng.random(n_rows) < 0.3,
            "count": pd.Series(rng.poisson(3, n_rows), dtype="Int64").mask(
                rng.random(n_rows) < 0.1
            ),
            "day": day,
        }
    )
    y = 4 * frame["size"] + 8 * (frame["colour"] == "red") - 8 * (day.day_of_week >= 5)
    return frame, as_target(cls, y.to_numpy() + rng.normal(size=n_rows))


def as_target(cls, y):
    """``y`` for a regressor, and three bands of it for a classifier."""
    return np.digitize(y, [-4, 4]) if cls in CLASSIFIERS else y


def fit_scaler(X):
    table = Table.of_numbers(X)
    return FeatureScaler.fit(table, Extremes.of(table), held_in_range=np.zeros(X.shape[1], bool))


@cache
def fitted_on_a_frame(cls):
    """Shared between tests, which must not change it."""
    (X, y), (X_test, y_test) = make_frame(cls, 1000), make_frame(cls, seed=1)
    return Bunch(model=cls(random_state=0).fit(X, y), X=X, y=y, X_test=X_test, y_test=y_test)


@cache
def fitted_with_defaults(cls):
    """Shared between tests, which must not change it."""
    X, y = make_problem(cls, 2000)
    X_test, y_test = make_problem(cls, 3000, seed=1)
    return Bunch(model=cls(random_state=0).fit(X, y), X=X, y=y, X_test=X_test, y_test=y_test)


def answers(model, X):
    """The predicted numbers for each row, side by side."""
    prediction = model.predict_proba(X) if is_classifier(model) else model.predict(X)
    deferral = [model.defer_score(X), model.defer(X)] if hasattr(model, "defer") else []
    return np.column_stack([prediction, *model.predict_uncertainty(X).values(), *deferral])


def assert_refused(model, X, y, message, **arguments):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, y, **arguments)
    with pytest.raises(NotFittedError):
        model.predict(X)


def detection_auroc(model, familiar, unfamiliar, measure=None):
    """How well knowledge uncertainty tells the two apart."""
    scores = [model.predict_uncertainty(X, measure).knowledge for X in (familiar, unfamiliar)]
    return roc_auc_score(np.repeat([0, 1], list(map(len, scores))), np.concatenate(scores))


def coverage(model, X, y, confidence_level=0.9):
    low, high = np.moveaxis(model.predict_interval(X, confidence_level), -1, 0)
    return ((low <= y) & (y <= high)).mean(axis=0)


def move_one_cell(X, distance, X_train):
    """Each row with one varying column moved ``distance`` standard deviations, up or down."""
    rng, moved = np.random.default_rng(0), X.astype(np.float64)
    columns = rng.choice(np.flatnonzero(np.ptp(X_train, axis=0)), len(X))
    shift = distance * X_train.std(axis=0)[columns] * rng.choice([-1, 1], len(X))
    moved[np.arange(len(X)), columns] += shift
    return moved


def _variant(cls, n_targets=1, **parameters):
    X, y = make_problem(cls)
    y = np.column_stack([y, X[:, 0], X[:, 1]]) if n_targets > 1 else y
    name = "-".join([cls.__name__, str(n_targets), *map(str, parameters.values())])
    return pytest.param(partial(quick, cls, dropout=0.1, **parameters), (X, y), id=name)


# A maker of a model and its problem, for each path through the heads and losses.
TRAINING_VARIANTS = [
    *(_variant(cls, ood_weight=weight) for cls in INCREMENTAL for weight in (0, 1)),
    *(_variant(cls, method=method) for cls in STUDENTS for method in ("distribution", "mean")),
    *(_variant(cls, n_targets=3, ood_weight=1) for cls in _in_all([REGRESSORS, NETWORKS])),
    *(
        _variant(skprior.DirichletPriorNetworkClassifier, loss=loss)
        for loss in ("forward_kl", "nll_bound", "cross_entropy")
    ),
]
