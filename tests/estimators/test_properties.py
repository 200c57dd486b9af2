"""The five promises, on tables that hypothesis draws."""

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

from skprior import GPRegressor
from tests.support import (
    CLASSIFIERS,
    MEASURES,
    STUDENTS,
    answers,
    as_target,
    coverage,
    each_estimator,
    every,
    every_estimator,
    fitted_on_a_frame,
    fitted_with_defaults,
    make_problem,
    quick,
)


def seeded(n_examples):
    return settings(
        max_examples=n_examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )


def powers_of_ten(low, high):
    return st.floats(low, high).map(lambda exponent: 10.0**exponent)


SEEDS = st.integers(0, 2**16)
ANY_NUMBER = st.floats(allow_infinity=False)
CELLS = {
    "size": ANY_NUMBER | st.floats(-3, 3),
    "colour": st.none() | st.text(max_size=3) | st.just("red"),
    "grade": st.none() | st.integers(0, 4),
    "is_new": st.none() | st.booleans(),
    "count": st.none() | st.integers(-(2**53), 2**53) | st.integers(0, 9),
    "day": st.none() | st.datetimes(),
}


@every_estimator
@seeded(40)
@given(
    direction=arrays(float, 4, elements=st.floats(-1, 1)).filter(lambda d: abs(d).max() > 0.1),
    distance=powers_of_ten(3, 300),
)
def test_1_a_far_row_is_never_met_with_confidence(cls, direction, distance):
    fit = fitted_with_defaults(cls)
    rows = np.vstack([fit.X[0] + distance * direction * fit.X.std(axis=0), fit.X_test[:200]])
    far, *ordinary = fit.model.predict_uncertainty(rows).knowledge
    assert far > np.quantile(ordinary, 0.99)
    if is_classifier(fit.model):
        assert_allclose(fit.model.predict_proba(rows[:1]), 1 / 3, atol=0.01)
    else:
        assert coverage(fit.model, rows[np.zeros(len(fit.y), int)], fit.y) >= 0.9


@every(slow=[GPRegressor, *STUDENTS])
@seeded(6)
@given(seed=SEEDS, noise=st.floats(0.3, 10), n_columns=st.integers(1, 8), gaps=st.floats(0, 0.3))
def test_2_answers_are_calibrated(cls, seed, noise, n_columns, gaps):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(4000, n_columns))
    y = as_target(cls, 6 * X[:, 0] + rng.normal(0, noise, len(X)))
    X[rng.random(X.shape) < gaps] = np.nan
    model = quick(cls, max_epochs=10, random_state=seed).fit(X[:2000], y[:2000])
    if is_classifier(model):
        confidence = model.predict_distribution(X[2000:]).confidence.mean()
        assert abs(confidence - model.score(X[2000:], y[2000:])) < 0.06
    else:
        assert abs(coverage(model, X[2000:], y[2000:]) - 0.9) < 0.06


@each_estimator
@seeded(8)
@given(
    scale=arrays(float, 5, elements=powers_of_ten(-30, 30)),
    shift=arrays(float, 5, elements=st.floats(-1e3, 1e3)),
)
def test_3_units_do_not_matter(cls, scale, shift):
    X, y = make_problem(cls, 120)
    X[::9, 0] = np.nan
    X_other = (X + shift[:4] * np.nanstd(X, axis=0)) * scale[:4]
    plain = quick(cls, max_epochs=2).fit(X, y)
    if cls in CLASSIFIERS:
        other = quick(cls, max_epochs=2).fit(X_other, y)
        assert_allclose(answers(other, X_other), answers(plain, X), atol=1e-3)
    else:
        other = quick(cls, max_epochs=2).fit(X_other, (y + shift[4]) * scale[4])
        intervals = other.predict_interval(X_other) / scale[4] - shift[4]
        assert_allclose(intervals, plain.predict_interval(X), atol=1e-2)


@each_estimator
@seeded(25)
@given(rows=st.lists(st.fixed_dictionaries(CELLS), min_size=1, max_size=5))
def test_4_a_rows_answer_is_its_own(cls, rows):
    model = fitted_on_a_frame(cls).model

    def answered(records):
        return answers(model, pd.DataFrame(records, columns=list(CELLS)))

    alone = np.vstack([answered([row]) for row in rows])
    assert np.isfinite(alone).all()
    assert_allclose(answered(rows), alone, rtol=1e-7, atol=1e-7)


@every(slow=STUDENTS)
@seeded(40)
@given(
    X=arrays(float, st.tuples(st.integers(3, 12), st.integers(1, 3)), elements=ANY_NUMBER),
    labels=arrays(int, 12, elements=st.integers(0, 2)),
    unit=powers_of_ten(-100, 100),
    measure=st.sampled_from(MEASURES),
)
def test_5_any_table_gives_finite_answers_or_names_its_fault(cls, X, labels, unit, measure):
    y = labels[: len(X)] * (1 if cls in CLASSIFIERS else unit)
    try:
        model = quick(cls, max_epochs=1).fit(X, y)
    except ValueError as error:
        fault = str(error)
    else:
        fault = None
        assert np.isfinite(answers(model, np.vstack([X, -X, X[::-1, ::-1]]))).all()
        assert np.isfinite(model.predict_uncertainty(X, measure).total).all()
    assert fault is None or ("at least 2 classes" in fault and len(set(y)) == 1)
