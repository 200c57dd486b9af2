"""The methods that every estimator has, and the shapes of their answers."""

import inspect
import re
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.utils import Bunch

from skprior import Deferrer, GPRegressor, MCDropoutClassifier, MCDropoutRegressor, estimators
from tests.support import (
    CLASSIFIERS,
    ESTIMATORS,
    MEASURES,
    OTHERS,
    REGRESSORS,
    STUDENTS,
    answers,
    every,
    every_classifier,
    every_estimator,
    every_regressor,
    make_problem,
    quick,
)


def test_discovery_finds_every_estimator():
    assert {cls.__name__ for cls in [*ESTIMATORS, Deferrer]} == set(estimators.__all__)
    assert set(ESTIMATORS) == {*CLASSIFIERS, *REGRESSORS}


@pytest.mark.parametrize("cls", [*ESTIMATORS, *OTHERS, Deferrer])
def test_every_parameter_is_documented_with_its_default(cls):
    documented = dict(re.findall(r"^(\w+) : .*default=(.+)$", inspect.getdoc(cls), re.MULTILINE))
    optional = (
        own for own in inspect.signature(cls).parameters.values() if own.default is not own.empty
    )
    assert documented == {own.name: repr(own.default).replace("'", '"') for own in optional}


@every_estimator
@pytest.mark.parametrize("measure", [None, *MEASURES])
def test_uncertainty_adds_up_and_comes_from_the_distribution(cls, measure):
    X, y = make_problem(cls)
    model = quick(cls).fit(X, y)
    X = X[:40] * np.geomspace(1, 30, 40)[:, None]
    u = model.predict_uncertainty(X, measure)

    assert isinstance(u, Bunch)
    assert u.total.shape == (40,)
    assert_array_equal(u.total, u.data + u.knowledge)
    assert (u.knowledge >= 0).all()
    default = "entropy" if cls in CLASSIFIERS else "variance"
    for part, values in model.predict_distribution(X).uncertainty(measure or default).items():
        assert_allclose(u[part], values)


@every_classifier
@pytest.mark.parametrize("labels", [["low", "mid", "high"], [True, False, True], [7, -1, 3]])
def test_classifiers_answer_in_the_users_labels(cls, labels):
    X, codes = make_problem(cls)
    y = np.array(labels)[codes]
    model = quick(cls).fit(X, y)
    proba = model.predict_proba(X)

    assert_array_equal(model.classes_, np.unique(labels))
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(model.predict(X), model.classes_[proba.argmax(axis=1)])
    assert_allclose(model.predict_log_proba(X), np.log(proba))
    assert_allclose(model.predict_distribution(X).confidence, proba.max(axis=1))
    assert_allclose(model.predict_uncertainty(X).total, -(proba * np.log(proba)).sum(axis=1))


@every_regressor
@pytest.mark.parametrize("target_shape", [(), (1,), (3,)])
def test_regressors_answer_in_the_shape_of_y(cls, target_shape):
    X, y = make_problem(cls)
    y = np.column_stack([y, X[:, 0], X[:, 1]])[:, : int(np.prod(target_shape))]
    y = y.reshape(len(X), *target_shape)
    model = quick(cls).fit(X, y)
    mean, std = model.predict(X, return_std=True)
    quantiles = model.predict_quantiles(X, [0.1, 0.5, 0.9])

    assert mean.shape == std.shape == y.shape
    assert_array_equal(model.predict(X), mean)
    assert_allclose(std**2, model.predict_uncertainty(X).total)
    assert model.predict_uncertainty(X[:5], "entropy").total.shape == (5,)
    assert quantiles.shape == (*y.shape, 3)
    assert_allclose(model.predict_interval(X, 0.8), quantiles[..., [0, 2]])
    assert_allclose(model.predict_distribution(X).cdf(quantiles[..., 0]), 0.1)


@every_estimator
@pytest.mark.parametrize("method", ["predict_distribution", "predict_uncertainty"])
def test_new_methods_check_their_input(cls, method):
    X, y = make_problem(cls)
    with pytest.raises(NotFittedError):
        getattr(cls(), method)(X)
    predict = getattr(quick(cls).fit(X, y), method)
    with pytest.raises(ValueError, match="3 features"):
        predict(X[:, :3])
    with pytest.raises(ValueError, match="infinity"):
        predict(np.abs(X) * np.inf)


@every_estimator
def test_every_parameter_refuses_nonsense_by_name(cls):
    X, y = make_problem(cls, 30)
    for name in cls().get_params():
        for nonsense in ["nonsense", -1, np.nan]:
            with pytest.raises((TypeError, ValueError), match=name):
                quick(cls, **{name: nonsense}).fit(X, y)


@every_estimator
@pytest.mark.parametrize("dtype", [np.int64, np.uint8, bool, np.float16])
def test_other_types_of_number_are_predicted_as_float64(cls, dtype):
    X, y = make_problem(cls)
    model, table = quick(cls).fit(X, y), np.abs(X).astype(dtype)
    assert_array_equal(answers(model, table), answers(model, table.astype(np.float64)))


@every(slow=[*STUDENTS, GPRegressor, MCDropoutClassifier, MCDropoutRegressor])
def test_predicting_makes_no_full_copy_of_the_input_or_the_answer(cls):
    X, y = make_problem(cls)
    model = quick(cls, hidden_layer_sizes=(128,), max_epochs=1).fit(X, y)
    table = np.tile(X.astype(np.int32), (1000, 1))
    tracemalloc.start()  # it sees NumPy's arrays, which is where such copies would be
    answer = model.predict_uncertainty(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.8 * sum(part.nbytes for part in answer.values())
