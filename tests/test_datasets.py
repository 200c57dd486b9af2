"""The toy data agrees with its stated truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skprior import datasets


@pytest.mark.parametrize(("sigma", "entropy"), [(1, 0.0015), (4, 0.704)])
def test_three_classes_have_the_known_conditional_entropy(sigma, entropy):
    X, y = datasets.make_three_classes(600_000, sigma=sigma, random_state=0)
    truth = datasets.three_classes_truth(X, sigma=sigma)
    log_loss = -truth.log_proba[np.arange(len(y)), y].mean()
    assert_array_equal(np.bincount(y), 200_000)
    assert_allclose([truth.uncertainty().data.mean(), log_loss], entropy, rtol=0.003, atol=3e-4)


def test_heteroscedastic_targets_follow_their_truth():
    X, y = datasets.make_heteroscedastic(20_000, random_state=0)
    truth = datasets.heteroscedastic_truth(X)
    assert_allclose(truth.mean, np.sin(X[:, 0]) + X[:, 0] / 10)
    assert stats.kstest((y - truth.mean) / truth.std, "norm").pvalue > 0.01


@pytest.mark.parametrize("make", [datasets.make_three_classes, datasets.make_heteroscedastic])
def test_a_seed_fixes_the_data(make):
    assert_array_equal(make(10, random_state=3)[0], make(10, random_state=3)[0])


def test_points_of_the_wrong_width_are_refused():
    with pytest.raises(ValueError, match="2 column"):
        datasets.three_classes_truth([[1.0]])
