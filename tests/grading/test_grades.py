"""Bands, their probabilities, and the report."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import TransformedTargetRegressor

from skprior import NIWPriorNetworkRegressor, predict_distribution
from skprior.distributions import Dirichlet
from skprior.grading import GradeScale, grading_report
from skprior.metrics import rejection_ratio
from tests.support import make_problem, quick

X, Y = make_problem(NIWPriorNetworkRegressor)
Y, CEFR = Y + 35, GradeScale.cefr()
SCALE = GradeScale({"high": 40, "low": 20, "middle": 30})


@pytest.fixture(scope="module", params=["plain", "column", "logarithm"])
def model(request):
    model = quick(NIWPriorNetworkRegressor)
    if request.param == "logarithm":
        model = TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)
    return model.fit(X, Y[:, None] if request.param == "column" else Y)


def test_table_6_2_with_its_end_bands_open():
    scores = [-3, 4.5, 5, 9.5, 10, 14.5, 15, 19.5, 20, 24.5, 25, 28.5, 29, 99]
    assert CEFR.grade(scores).tolist() == np.repeat(CEFR.grades, 2).tolist()
    assert (CEFR.grades[0], CEFR.grade(17), CEFR.width) == ("pre-A1", "B1", 5)


def test_each_grades_probability_is_how_often_a_draw_falls_in_it(model):
    distribution = predict_distribution(model, X[:6])
    grades = SCALE.grade(distribution.sample(4000, random_state=0).reshape(4000, 6))
    shares = np.column_stack([np.mean(grades == own, axis=0) for own in ("low", "middle", "high")])
    assert_allclose(SCALE.probabilities(distribution), shares, atol=0.03)


def test_the_report(model):
    predicted, report = np.ravel(model.predict(X)), grading_report(model, X, Y, SCALE)
    errors, doubt = np.abs(predicted - Y), predict_distribution(model, X).uncertainty().total
    expected = {
        "correlation": np.corrcoef(predicted, Y)[0, 1],
        "mse": np.mean(errors**2),
        "mae": errors.mean(),
        "within_half_grade": np.mean(errors <= 5),
        "within_one_grade": np.mean(errors <= 10),
        "rejection_ratio": rejection_ratio(Y, predicted, doubt.ravel(), metric="squared_error"),
    }
    assert report == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GradeScale([0, 5]), "must map each grade"),
        (lambda: GradeScale({"a": 0}), "2 or more"),
        (lambda: GradeScale({"a": 0, "b": 0}), "different"),
        (lambda: GradeScale({"a": 0, "b": np.nan}), "finite"),
        (lambda: GradeScale({"a": (0, 5), "b": (5, 9)}), "lowest score"),
        (lambda: GradeScale({"a": -np.inf, "b": 0}).width, "no width"),
        (lambda: CEFR.grade([np.nan]), "NaN"),
        (lambda: CEFR.probabilities(Dirichlet([[1, 1]])), "regressor's"),
        (lambda: grading_report(None, X, Y, None), "must be a GradeScale"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
