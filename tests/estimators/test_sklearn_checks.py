"""scikit-learn's own checks."""

from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from skprior.ood import CorruptionSampler, FactorAnalysisSampler
from tests.support import ESTIMATORS, every_estimator, quick

# As for scikit-learn's SGD estimators. test_fit_arguments.py shows that weights do work.
EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "A repeated row changes the batches."
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [quick(cls, max_epochs=20, learning_rate=0.03) for cls in ESTIMATORS],
    expected_failed_checks=lambda _: EXPECTED_FAILURES,
)
def test_estimators(estimator, check):
    check(estimator)


@parametrize_with_checks([FactorAnalysisSampler(), CorruptionSampler()])
def test_samplers(estimator, check):
    check(estimator)


@every_estimator
def test_column_names(cls):
    check_dataframe_column_names_consistency(cls.__name__, quick(cls))
