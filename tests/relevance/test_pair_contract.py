"""What scikit-learn's own checks would cover, if they did not skip estimators of text."""

import pickle

import numpy as np
import polars as pl
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skprior.relevance import _baseline, _knn_classifier, _language_model, _pairs
from tests.relevance.support import (
    COOKING,
    FEW,
    KNOWN,
    TRAVEL,
    X_TEST,
    Y_TEST,
    as_frame,
    every_class,
    fitted,
    quick,
    relevance,
)
from tests.test_persistence import modules_named, through_joblib, through_pickle, through_skops

pytestmark = every_class


def test_it_tells_responses_from_mismatches(cls):
    model = fitted(cls)
    proba = model.predict_proba(X_TEST)
    assert_array_equal(model.classes_, [0, 1])
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(model.predict(X_TEST), proba.argmax(axis=1))
    assert roc_auc_score(Y_TEST, proba[:, 1]) > 0.95
    assert model.score(X_TEST, Y_TEST) == np.mean(model.predict(X_TEST) == Y_TEST) > 0.88


def test_with_no_labels_the_score_is_the_auroc_against_seeded_mismatches(cls):
    model = fitted(cls)
    expected = roc_auc_score(Y_TEST, relevance(model, X_TEST))
    assert model.score(KNOWN) == model.score(KNOWN) == pytest.approx(expected, abs=1e-3)


def test_a_rows_answer_is_its_own(cls, monkeypatch):
    model = fitted(cls)
    X = [
        *X_TEST[::12].tolist(),
        [COOKING, "rice and soup " * 40],
        [TRAVEL, ""],
        [TRAVEL, "zzz bus"],
    ]
    X.insert(
        0, [COOKING.replace("cook", "\u24d2\u24de\u24de\u24da"), "Soup"]
    )  # one prompt, other words
    together = relevance(model, X)
    assert_array_equal(relevance(model, X), together)
    assert_allclose([relevance(model, [row])[0] for row in X], together, atol=1e-5)
    assert_allclose(relevance(model, X[::-1])[::-1], together, atol=1e-5)

    monkeypatch.setattr(_pairs, "_BLOCK_ROWS", 7)
    monkeypatch.setattr(_baseline, "_MOST_SCORES", 30)
    monkeypatch.setattr(_knn_classifier, "_MOST_COSINES", 400)
    monkeypatch.setattr(_language_model, "_MOST_CELLS", 1000)
    assert_allclose(relevance(model, X), together, atol=1e-5)


def test_a_clone_learns_the_same_from_any_container_and_leaves_global_state(cls):
    model, states = quick(cls), (torch.get_rng_state(), np.random.get_state()[1])  # noqa: NPY002
    expected = relevance(model.fit(FEW), FEW)
    frames = as_frame(FEW), pl.DataFrame(FEW.tolist(), ["a", "b"], orient="row")
    for X in (list(map(tuple, FEW)), *frames):
        assert_array_equal(relevance(clone(model).fit(X), X), expected)
    assert torch.equal(states[0], torch.get_rng_state())
    assert_array_equal(states[1], np.random.get_state()[1])  # noqa: NPY002


def test_rows_of_no_weight_and_labels_that_are_all_one_change_nothing(cls):
    expected = relevance(quick(cls).fit(FEW), FEW)
    X, weights = [("Why?", "Soup and trams."), *FEW], [0] + [3] * len(FEW)
    assert_array_equal(relevance(quick(cls).fit(X, [1] * len(X), weights), FEW), expected)


def test_weights_decide_between_prompts_that_share_a_response(cls):
    X = [*FEW, *[(prompt, f"Zinc {n}.") for n in range(12) for prompt in (COOKING, TRAVEL)]]
    weights = [1] * len(FEW) + [1, 0.02] * 12
    model = quick(cls, **({"max_epochs": 8} if hasattr(cls, "max_epochs") else {}))
    favoured, other = relevance(
        model.fit(X, None, weights), [(COOKING, "Zinc."), (TRAVEL, "Zinc.")]
    )
    assert favoured > other + 0.1


@pytest.mark.parametrize("round_trip", [through_pickle, through_joblib, through_skops])
def test_a_stored_model_gives_the_same_answers(cls, round_trip, tmp_path):
    loaded = round_trip(fitted(cls), tmp_path / "model")
    assert_array_equal(relevance(loaded, X_TEST), relevance(fitted(cls), X_TEST))
    assert loaded.get_params() == fitted(cls).get_params()


def test_the_state_names_only_public_classes_and_spells_out_no_response(cls):
    assert modules_named(fitted(cls)) == {"skprior"}
    assert b"sometimes" not in pickle.dumps(fitted(cls))


def test_a_search_over_a_pipeline_needs_no_labels(cls):
    pipeline = make_pipeline(FunctionTransformer(lambda X: X[["prompt", "response"]]), quick(cls))
    grid = {f"{cls.__name__.lower()}__ood_guard": [True, False]}
    X = as_frame(KNOWN[np.isin(KNOWN[:, 0], [COOKING, TRAVEL])]).assign(candidate=7)
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X)
    assert search.score(X) == search.best_estimator_[-1].score(X[["prompt", "response"]]) > 0.5


def test_columns_must_keep_their_names(cls):
    model = quick(cls).fit(as_frame(FEW))
    assert (model.n_features_in_, *model.feature_names_in_) == (2, "prompt", "response")
    with pytest.raises(ValueError, match="feature names"):
        model.predict(as_frame(FEW).rename(columns={"prompt": "question"}))


def test_a_failed_fit_leaves_the_last_one(cls):
    model = quick(cls).fit(FEW)
    before = relevance(model, FEW)
    with pytest.raises(ValueError, match="2 different prompts"):
        model.fit(as_frame(FEW).assign(prompt="Why?"))
    assert_array_equal(relevance(model, FEW), before)


@pytest.mark.parametrize(
    ("X", "arguments", "message"),
    [
        ([], {}, "at least one row"),
        (FEW[:, 1], {}, "two columns"),
        (np.hstack([FEW, FEW]), {}, "two columns"),
        ("Soup.", {}, "Expected a list"),
        (as_frame(FEW)[["response", "prompt"]], {}, "prompt first"),
        ([*FEW, (None, "Soup.")], {}, "row 60's is"),
        ([*FEW, (" ", "Soup.")], {}, "missing or blank"),
        ([*FEW, (7, "Soup.")], {}, "prompt must be text"),
        ([*FEW, (COOKING, b"Soup.")], {}, "response must be text"),
        (FEW, {"y": [2] * 60}, "1 for a relevant pair"),
        (FEW, {"y": ["yes", "no"] * 30}, "got 'no'"),
        (FEW, {"y": [0] * 60}, "needs some relevant pairs"),
        (FEW, {"y": [1, 0]}, "Invalid y"),
        (FEW, {"sample_weight": [-1] * 60}, "negative"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cls, X, arguments, message):
    model = quick(cls)
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, **arguments)
    with pytest.raises(NotFittedError):
        model.predict(FEW)


def test_every_parameter_is_checked(cls):
    for name in cls().get_params():
        with pytest.raises((TypeError, ValueError), match=name):
            quick(cls, **{name: -1.5}).fit(FEW)
