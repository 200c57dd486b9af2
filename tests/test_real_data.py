"""The defaults on public tables that the repository does not ship (see docs/results.md)."""

import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks import decisions, pairs, quality, speech
from benchmarks.relevance_peers import tfidf_cosine
from benchmarks.tables import Tables
from skprior import DeepEnsembleClassifier, RelevanceAttentionClassifier, WordConfidenceEstimator
from skprior.metrics import nll_scorer
from tests.support import (
    CLASSIFIERS,
    REGRESSORS,
    STUDENTS,
    coverage,
    detection_auroc,
    every,
    move_one_cell,
)

FOLDER = Path(os.environ.get("SKPRIOR_DATA", Path(__file__).parents[2] / "shared" / "data"))
pytestmark = [
    pytest.mark.shared_data,
    pytest.mark.skipif(not FOLDER.is_dir(), reason="set SKPRIOR_DATA to the public tables"),
]


def load(name):
    data = np.load(FOLDER / f"{name}.npz")
    return train_test_split(data["X"], data["y"], random_state=0)


def assert_guard_is_sharp_and_cheap(model, X, X_test, y, y_test):
    assert detection_auroc(model, X_test, 100 * X_test) >= 0.99
    assert detection_auroc(model, X_test, move_one_cell(X_test, 100, X)) >= 0.99
    unguarded = clone(model).set_params(ood_guard=False).fit(X, y)
    assert nll_scorer(model, X_test, y_test) > nll_scorer(unguarded, X_test, y_test) - 0.01


@every(REGRESSORS, slow=STUDENTS)
def test_regressors_on_concrete(cls):
    X, X_test, y, y_test = data = load("regression/concrete")
    model = cls(random_state=0).fit(X, y)
    trees = HistGradientBoostingRegressor(random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > trees.score(X_test, y_test) - 0.05
    assert 0.85 <= coverage(model, X_test, y_test) <= 0.95
    assert_guard_is_sharp_and_cheap(model, *data)


@every(CLASSIFIERS, slow=[*STUDENTS, DeepEnsembleClassifier])
def test_classifiers_on_spambases_heavy_tailed_columns(cls):
    X, X_test, y, y_test = data = load("classification/spambase")
    model = cls(random_state=0).fit(X, y)
    trees = HistGradientBoostingClassifier(random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > trees.score(X_test, y_test) - 0.03
    assert_guard_is_sharp_and_cheap(model, *data)

    ratio = -nll_scorer(model, X_test, y_test) / log_loss(y_test, trees.predict_proba(X_test))
    assert ratio < 1.25


@pytest.mark.parametrize(("name", "measure"), [("house_prices", "CRPS"), ("penguins", "log loss")])
def test_raw_frames_are_within_a_twentieth_of_catboost(name, measure):
    figures = quality.frame(Tables(FOLDER), name, 0)
    limit = 1.05 * figures.pop("CatBoost")[measure]
    assert max(own[measure] for own in figures.values()) <= limit


def test_the_deferrers_promise_holds_over_repeated_calibrations(monkeypatch):
    monkeypatch.setattr(decisions, "N_REPEATS", 100)
    figures = decisions.max_risk(Tables(FOLDER), "drybean", 1500)
    assert figures["Deferrer"]["broken"] <= 0.1 < 0.3 < figures["no guarantee"]["broken"]
    assert figures["Deferrer"]["kept"] > 0.8


def test_relevance_on_a_fifth_of_semeval_beats_the_cosine_on_new_prompts():
    corpus = pairs.load(FOLDER, "semeval")
    model = RelevanceAttentionClassifier(n_members=1, max_epochs=4, random_state=0)
    model.fit(corpus.train.sample(frac=0.2, random_state=0))
    cosine, auroc = tfidf_cosine(corpus.rows), {}
    for title in (pairs.KNOWN, "unseen questions", "unseen domains"):
        X, y = (own[::7] for own in corpus.exams[title])
        auroc[title] = roc_auc_score(y, model.predict_proba(X)[:, 1])
        assert auroc[title] > roc_auc_score(y, cosine(X))
    assert auroc[pairs.KNOWN] > 0.96


def test_confidence_in_whispers_words_beats_calibration_by_far():
    rows = speech._utterances(Tables(FOLDER), "whisper_tiny")
    train, test = ((own.words, own.transcript) for own in speech._split(rows))
    calibrated, network = (
        WordConfidenceEstimator(model=model, n_members=1, random_state=0).fit(*train).score(*test)
        for model in ("calibration", "auto")
    )
    assert 0.25 < calibrated < 0.4 < network
