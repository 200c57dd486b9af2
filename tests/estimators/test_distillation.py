"""What a student takes from its teacher, and what it leaves."""

import gc
import pickle
import weakref
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from skorch.callbacks import EpochScoring

from skprior import DeepEnsembleClassifier, DistilledEnsembleClassifier, DistilledEnsembleRegressor
from skprior.metrics import nll_scorer
from tests.support import (
    CLASSIFIERS,
    STUDENTS,
    answers,
    assert_refused,
    detection_auroc,
    every,
    make_frame,
    make_problem,
    quick,
)

every_student = every(STUDENTS)


@cache
def teacher_for(cls):
    return quick(cls, max_epochs=20, ood_guard=False).estimator.fit(*make_problem(cls))


def student_of(teacher, cls, **parameters):
    settings = {"hidden_layer_sizes": (64, 64), "max_epochs": 12, "n_synthetic": 4000}
    return quick(cls, estimator=FrozenEstimator(teacher), ood_guard=False, **settings | parameters)


@every_student
def test_it_keeps_its_teachers_predictions_and_disagreement(cls):
    teacher, (X_new, y_new) = teacher_for(cls), make_problem(cls, 1000, seed=1)
    student = student_of(teacher, cls, n_synthetic=10_000).fit(*make_problem(cls))
    assert nll_scorer(student, X_new, y_new) == pytest.approx(
        nll_scorer(teacher, X_new, y_new), abs=0.02
    )
    own, taught = (model.predict_uncertainty(X_new).knowledge for model in (student, teacher))
    assert spearmanr(own, taught).statistic > 0.7
    assert np.median(own / taught) == pytest.approx(1, abs=0.25)


@every_student
def test_the_mean_method_keeps_the_predictions_alone(cls):
    teacher, (X_new, y_new) = teacher_for(cls), make_problem(cls, 1000, seed=1)
    student = student_of(teacher, cls, method="mean").fit(*make_problem(cls))
    assert nll_scorer(student, X_new, y_new) == pytest.approx(
        nll_scorer(teacher, X_new, y_new), abs=0.02
    )
    assert_allclose(student.predict_uncertainty(X_new).knowledge, 0, atol=1e-12)


def test_many_classes_do_not_swamp_the_disagreement():
    rng, y = np.random.default_rng(0), np.arange(1160) % 29
    X = rng.normal(size=(29, 6))[y] + rng.normal(0, 0.3, (len(y), 6))
    known, unknown = X[y < 26], X[y >= 26]
    teacher = quick(
        DeepEnsembleClassifier, hidden_layer_sizes=(64,), max_epochs=25, ood_guard=False
    )
    teacher.fit(known[:780], y[y < 26][:780])
    student = student_of(teacher, DistilledEnsembleClassifier, n_synthetic=8000, max_epochs=20)
    student.fit(known[:780], y[y < 26][:780])
    own, taught = (detection_auroc(model, known[780:], unknown) for model in (student, teacher))
    assert own > taught - 0.02 > 0.7


@every_student
def test_unlabelled_rows_teach_it_where_the_labelled_ones_do_not_reach(cls):
    teacher, (X, y) = teacher_for(cls), make_problem(cls)
    near, elsewhere = X[:, 1] > 55, make_problem(cls, 1000, seed=1)[0]
    elsewhere = elsewhere[elsewhere[:, 1] < 50]

    def miss(**extra):
        student = student_of(teacher, cls, n_synthetic=500).fit(X[near], y[near], **extra)
        return np.abs(answers(student, elsewhere) - answers(teacher, elsewhere))[:, 0].mean()

    assert miss(X_unlabeled=make_problem(cls, 1000, seed=2)[0]) < miss() / 2


@every_student
def test_it_lets_its_teacher_go(cls):
    X, y = make_frame(cls)
    teacher = quick(cls).estimator.fit(X, y)
    before = answers(teacher, X)
    student = quick(cls, estimator=FrozenEstimator(teacher)).fit(X, y)
    expected = answers(student, X)
    assert_array_equal(answers(teacher, X), before)

    remains = [weakref.ref(own) for own in (teacher, teacher._network)]
    student.set_params(estimator=None)
    del teacher
    gc.collect()
    assert [own() for own in remains] == [None, None]
    assert_array_equal(answers(pickle.loads(pickle.dumps(student)), X), expected)


@every_student
def test_a_teacher_fitted_inside_is_a_clone_and_teaches_as_a_frozen_one_does(cls):
    (X, y), groups = make_problem(cls), np.arange(300) // 3
    inside = quick(cls).fit(X, y, groups=groups)
    assert not hasattr(inside.estimator, "n_features_in_")
    frozen = FrozenEstimator(clone(inside.estimator).fit(X, y, groups=groups))
    outside = quick(cls, estimator=frozen).fit(X, y, groups=groups)
    assert_array_equal(answers(inside, X), answers(outside, X))


@every_student
def test_scoring_callbacks_compare_it_with_its_teacher(cls):
    scoring = EpochScoring("accuracy" if cls in CLASSIFIERS else "r2", name="score")
    student = student_of(teacher_for(cls), cls, callbacks=[scoring], max_epochs=3)
    assert student.fit(*make_problem(cls)).history_[-1, "score"] > 0.7


@every_student
def test_rows_that_a_frozen_teacher_finds_unfamiliar_stay_so(cls):
    X, y = make_problem(cls)
    frozen, shifted = FrozenEstimator(quick(cls).estimator.fit(X, y)), X + np.array([50, 0, 0, 0])
    student = quick(cls, estimator=frozen).fit(np.vstack([X, shifted]), np.tile(y, 2))
    assert_allclose(answers(student, shifted), answers(frozen.estimator, shifted), atol=0.02)
    assert_refused(clone(student), shifted, y, "at least 2 rows that are familiar to the teacher")


def test_a_frozen_teachers_mean_targets_are_learned_whatever_y_is():
    cls, rng = DistilledEnsembleRegressor, np.random.default_rng(0)
    codes = rng.integers(60, size=900)
    X = pd.DataFrame({"shop": pd.Categorical(codes), "size": rng.normal(size=900)})
    y = rng.normal(0, 3, 60)[codes] + rng.normal(size=900)
    teacher = quick(cls, max_epochs=20).estimator.fit(X, y)
    assert student_of(teacher, cls).fit(X, 0 * y).score(X, y) > teacher.score(X, y) - 0.02


def test_a_teacher_or_rows_that_do_not_suit_are_refused():
    cls = DistilledEnsembleRegressor
    (X, y), frozen = make_problem(cls), FrozenEstimator(teacher_for(cls))
    for other in (LinearRegression(), DeepEnsembleClassifier()):
        assert_refused(cls(estimator=other), X, y, "estimator must be a DeepEnsembleRegressor")
    assert_refused(cls(estimator=FrozenEstimator(quick(cls).estimator)), X, y, "not fitted")
    assert_refused(cls(estimator=frozen), X[:, :3], y, "3 features")
    assert_refused(cls(estimator=frozen), X, np.c_[y, y], "y must have shape")
    assert_refused(cls(estimator=frozen, ood_ignore=[0]), X, y, "ood_ignore must be set on")
    assert_refused(cls(estimator=frozen, backbone="cnn"), X, y, "teacher reads a table")
    guarded = FrozenEstimator(quick(cls).estimator.fit(X, y))
    assert_refused(cls(estimator=guarded), X, y, "X_ood would have no effect", X_ood=X)
    assert_refused(cls(), X, y, "X_unlabeled.*3 features", X_unlabeled=X[:, :3])
