"""What each method is known to do, on problems whose truth is known."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skprior import (
    DeepEnsembleClassifier,
    DeepEnsembleRegressor,
    DirichletPriorNetworkClassifier,
    MCDropoutClassifier,
    MCDropoutRegressor,
    NIWPriorNetworkRegressor,
)
from skprior.datasets import (
    heteroscedastic_truth,
    make_heteroscedastic,
    make_three_classes,
    three_classes_truth,
)
from skprior.metrics import nll_scorer
from tests.support import (
    CLASSIFIERS,
    NETWORKS,
    REGRESSORS,
    STUDENTS,
    assert_refused,
    coverage,
    every,
    every_regressor,
    make_problem,
    quick,
)

CENTRE, FAR = [[0.0, 0.0]], [[60.0, -60.0]]
ENSEMBLES = [DeepEnsembleClassifier, DeepEnsembleRegressor]
DROPOUT = [MCDropoutClassifier, MCDropoutRegressor]


@cache
def on_three_classes(cls, **parameters):
    return cls(random_state=0, **parameters).fit(*make_three_classes(random_state=0))


@cache
def on_heteroscedastic(cls):
    return cls(random_state=0).fit(*make_heteroscedastic(random_state=0))


@every(CLASSIFIERS, slow=STUDENTS)
def test_class_overlap_is_data_uncertainty_and_distance_is_knowledge_uncertainty(cls):
    model = on_three_classes(cls)
    centre, far = model.predict_uncertainty(CENTRE), model.predict_uncertainty(FAR)
    assert centre.data > 0.95 * np.log(3)
    assert centre.knowledge < 0.02
    assert far.knowledge > 0.9 * np.log(3)


@pytest.mark.parametrize("loss", ["reverse_kl", "nll_bound", "cross_entropy"])
def test_sound_losses_recover_the_true_data_uncertainty(loss):
    model = DirichletPriorNetworkClassifier(loss=loss, random_state=0)
    model.fit(*make_three_classes(6000, random_state=0))
    X, _ = make_three_classes(random_state=1)
    u, truth = model.predict_uncertainty(X), three_classes_truth(X).uncertainty()
    assert np.abs(u.data - truth.data).mean() < 0.1
    assert np.median(u.knowledge) < 0.02


def test_forward_kl_mistakes_overlap_for_ignorance_and_reverse_kl_does_not():
    forward, reverse = (
        on_three_classes(DirichletPriorNetworkClassifier, loss=loss, ood_guard=False)
        for loss in ["forward_kl", "reverse_kl"]
    )
    assert forward.predict_distribution(CENTRE).precision < 3
    assert forward.predict_uncertainty(CENTRE).data < 0.75 * np.log(3)
    assert forward.predict_uncertainty(CENTRE).knowledge > 0.25

    assert reverse.predict_distribution(CENTRE).precision > 100
    assert reverse.predict_uncertainty(CENTRE).data > 0.95 * np.log(3)
    assert reverse.predict_uncertainty(CENTRE).knowledge < 0.01


@pytest.mark.parametrize("loss", ["reverse_kl", "nll_bound", "cross_entropy"])
def test_the_dirichlet_network_learns_from_outliers_without_the_guard(loss):
    X, y = make_three_classes(sigma=1, random_state=0)
    model = DirichletPriorNetworkClassifier(loss=loss, ood_guard=False, random_state=0).fit(X, y)
    just_outside = model.predict_uncertainty([[0, 10], [-9, -5], [9, -5]]).knowledge
    assert just_outside.min() > 10 * np.median(model.predict_uncertainty(X).knowledge)


def test_the_niw_network_learns_from_outliers_without_the_guard():
    X, y = make_heteroscedastic(random_state=0)
    model = NIWPriorNetworkRegressor(ood_guard=False, random_state=0).fit(X, y)
    just_outside = model.predict_uncertainty([[-25], [25]], "entropy").knowledge
    assert just_outside.min() > 10 * np.median(model.predict_uncertainty(X, "entropy").knowledge)


def test_target_concentration_sets_the_precision_on_familiar_rows():
    model = on_three_classes(DirichletPriorNetworkClassifier, target_concentration=50)
    assert model.predict_distribution(CENTRE).precision == pytest.approx(53, rel=0.1)
    X, y = make_heteroscedastic(random_state=0)
    model = NIWPriorNetworkRegressor(target_concentration=30, random_state=0).fit(X, y)
    assert model.predict_distribution([[0.0]]).kappa == pytest.approx(30, rel=0.1)


@every(NETWORKS, REGRESSORS, slow=STUDENTS)
def test_regressors_follow_the_noise(cls):
    X, _ = make_heteroscedastic(random_state=1)
    u, truth = on_heteroscedastic(cls).predict_uncertainty(X), heteroscedastic_truth(X)
    assert np.abs(np.log(np.sqrt(u.data) / truth.std)).mean() < 0.15


def test_niw_mutual_information_does_not_follow_the_noise():
    X, _ = make_heteroscedastic(random_state=1)
    information = on_heteroscedastic(NIWPriorNetworkRegressor).predict_uncertainty(X, "entropy")
    by_noise = information.knowledge[heteroscedastic_truth(X).std.argsort()]
    quietest, *_, noisiest = np.split(by_noise, 10)
    assert noisiest.mean() <= 2 * quietest.mean()


@every(REGRESSORS, slow=STUDENTS)
def test_targets_in_unlike_units_share_a_correlation(cls):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = (X + rng.multivariate_normal([0, 0], [[1, -0.8], [-0.8, 1]], 3000) / 2) * [1e6, 1e-3]
    model = cls(random_state=0).fit(X[:1500], y[:1500])
    (first, shared), (_, second) = model.predict_distribution(X[1500:]).covariance.T
    assert np.median(shared / np.sqrt(first * second)) == pytest.approx(-0.8, abs=0.1)
    assert_allclose(coverage(model, X[1500:], y[1500:]), 0.9, atol=0.04)


@every_regressor
def test_identical_targets_work(cls):
    X, y = make_problem(cls, 600)
    y = np.column_stack([y, y])
    model = quick(cls, max_epochs=40).fit(X, y)
    assert model.score(X, y) > 0.8
    assert np.isfinite(model.predict_distribution(100 * X).logpdf(y)).all()


def test_the_niw_networks_correlation_follows_the_input():
    rng = np.random.default_rng(0)
    x, (first, other) = rng.uniform(-0.9, 0.9, 2000), rng.normal(size=(2, 2000))
    y = np.column_stack([first, x * first + np.sqrt(1 - x**2) * other])
    model = NIWPriorNetworkRegressor(random_state=0).fit(x[:, None], y)
    covariance = model.predict_distribution([[-0.7], [0.7]]).covariance
    assert_allclose(covariance[:, 0, 1], [-0.7, 0.7], atol=0.2)


def test_mixture_components_capture_two_modes():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 1)), rng.normal(rng.choice([-2, 2], 1000), 0.3)
    one, three = (
        quick(DeepEnsembleRegressor, n_components=n, max_epochs=30).fit(X, y) for n in (1, 3)
    )
    assert nll_scorer(three, X, y) > nll_scorer(one, X, y) + 1


@pytest.mark.parametrize("cls", ENSEMBLES)
def test_one_unguarded_member_is_a_plain_network(cls):
    X, y = make_problem(cls)
    model = quick(cls, n_members=1, ood_guard=False).fit(X, y)
    assert len(model.predict_distribution(X).members) == 1
    assert_allclose(model.predict_uncertainty(1e3 * X).knowledge, 0, atol=1e-12)


@pytest.mark.parametrize("cls", ENSEMBLES)
def test_bootstrap_makes_members_disagree_more(cls):
    X, y = make_problem(cls)
    plain, resampled = (
        quick(cls, n_members=8, max_epochs=30, early_stopping=False, bootstrap=bootstrap)
        .fit(X, y)
        .predict_uncertainty(X)
        for bootstrap in (False, True)
    )
    assert np.median(resampled.knowledge) > 1.3 * np.median(plain.knowledge) > 0


@pytest.mark.parametrize(
    ("cls", "n_members", "rise"),
    # Dropout leaves a network less sure to begin with.
    [(cls, n, 2) for cls in ENSEMBLES for n in (1, 3)] + [(cls, 3, 1.5) for cls in DROPOUT],
)
def test_multi_task_training_makes_each_member_unsure_of_outliers(cls, n_members, rise):
    X, y = make_problem(cls, 600)
    plain, multi_task = (
        quick(cls, n_members=n_members, ood_weight=weight, ood_guard=False, max_epochs=30)
        .fit(X, y)
        .predict_uncertainty(X + np.array([0, 60, 0, 0]))
        for weight in (0, 1)
    )
    assert multi_task.data.mean() > rise * plain.data.mean()


@pytest.mark.parametrize("cls", DROPOUT)
def test_mc_dropout_is_one_network_whose_masks_disagree_more_at_a_higher_rate(cls):
    X, y = make_problem(cls)
    light, heavy = (quick(cls, dropout=rate, n_members=20).fit(X, y) for rate in (0.05, 0.4))
    assert len(light.predict_distribution(X).members) == 20
    assert {len(weight) for weight in light._network.parameters()} == {1}
    assert_allclose(heavy._network.backbone.masks.mean(0), 1, rtol=1e-6)
    low, high = (np.median(model.predict_uncertainty(X).knowledge) for model in (light, heavy))
    assert high > 3 * low > 0
    with pytest.raises(ValueError, match="dropout is not as it was"):
        heavy.set_params(dropout=0.1).partial_fit(X, y)
    assert_refused(quick(cls, dropout=0), X, y, "dropout must be above 0")
