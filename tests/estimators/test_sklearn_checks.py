"""scikit-learn's own checks."""

import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from skprior import Deferrer, DirichletPriorNetworkClassifier, NIWPriorNetworkRegressor
from skprior.ood import CorruptionSampler, FactorAnalysisSampler
from tests.support import ESTIMATORS, every_estimator, quick

# As for scikit-learn's SGD estimators. test_fit_arguments.py shows that weights do work.
EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "A repeated row changes the batches."
    for kind in ("dense", "sparse")
}


# These ask for a good score. The others are about the interface, for which one epoch will do.
NEED_TRAINING = ("_train", "check_classifiers_classes", "check_regressors_int")


def run(estimator, check):
    if not any(name in check.func.__name__ for name in NEED_TRAINING):
        epochs = [name for name in estimator.get_params() if name.endswith("max_epochs")]
        estimator = clone(estimator).set_params(**dict.fromkeys(epochs, 1))
    check(estimator)


def small(cls):
    return quick(cls, max_epochs=20, learning_rate=0.03)


@parametrize_with_checks(
    list(map(small, ESTIMATORS)), expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_estimators(estimator, check):
    run(estimator, check)


@pytest.mark.filterwarnings("ignore:.*rate=0.3:UserWarning")  # some checks have very few rows
@parametrize_with_checks(
    [
        Deferrer(small(cls), rate=0.3)
        for cls in (DirichletPriorNetworkClassifier, NIWPriorNetworkRegressor)
    ],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_the_deferrer(estimator, check):
    run(estimator, check)


@parametrize_with_checks([FactorAnalysisSampler(), CorruptionSampler()])
def test_samplers(estimator, check):
    check(estimator)


@every_estimator
def test_column_names(cls):
    check_dataframe_column_names_consistency(cls.__name__, quick(cls))
