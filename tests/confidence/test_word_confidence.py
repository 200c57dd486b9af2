"""The estimator, on an imaginary recogniser whose faults are known."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

from skprior.confidence import Lattice, _estimator, _pieces, label_words
from skprior.metrics import normalized_cross_entropy
from skprior.training._batches import MemberRows, Rows
from tests.confidence.support import FEW, TEST, TRAIN, fitted, quick, random_lattice, recognise
from tests.test_persistence import modules_named, through_joblib, through_pickle, through_skops

pytestmark = pytest.mark.xdist_group("WordConfidenceEstimator")
every_model = pytest.mark.parametrize("model", ["calibration", "rnn", "lattice"])
LABELS = np.concatenate(list(map(label_words, *TEST)))
RAW = np.concatenate([own.best_path().confidence for own in TEST[0]])
EMPTY = Lattice.from_words([])


def chances(model, lattices):
    return fitted(model).predict_proba(lattices)[:, 1]


def test_each_model_gains_from_what_only_it_can_see():
    calibration, rnn, lattice = (
        fitted(own).score(*TEST) for own in ("calibration", "rnn", "lattice")
    )
    assert normalized_cross_entropy(LABELS, RAW) < 0 < calibration < rnn - 0.03 < lattice - 0.15


@every_model
def test_it_is_calibrated_and_its_score_is_normalised_cross_entropy(model):
    proba = chances(model, TEST[0])
    assert proba.mean() == pytest.approx(LABELS.mean(), abs=0.04)
    assert fitted(model).score(*TEST) == pytest.approx(normalized_cross_entropy(LABELS, proba))


def test_calibration_keeps_the_recognisers_order():
    proba = chances("calibration", TEST[0])
    assert (np.diff(proba[RAW.argsort()]) > 0).all()
    assert roc_auc_score(LABELS, proba) == roc_auc_score(LABELS, RAW)


@every_model
def test_there_is_a_row_for_each_word_and_it_is_the_same_in_any_batch(model, monkeypatch):
    lattices = [
        *TEST[0][:3],
        EMPTY,
        random_lattice(1),
        TEST[0][3].best_path(),
        *recognise(1, 2, 150)[0],
    ]
    alone = [chances(model, [own]) for own in lattices]
    assert list(map(len, alone)) == [len(own.best_path().words) for own in lattices]
    assert_allclose(chances(model, lattices), np.concatenate(alone), atol=1e-5)
    monkeypatch.setattr(_estimator, "_BLOCK_ARCS", 20)
    assert_allclose(chances(model, lattices), np.concatenate(alone), atol=1e-5)


@every_model
def test_annotating_changes_only_the_confidences_of_the_best_paths(model):
    given = {"b": TEST[0][0], "none": EMPTY, "a": random_lattice(0)}
    annotated = fitted(model).annotate(given)
    assert [(name, own.text) for name, own in annotated.items()] == [
        (n, own.text) for n, own in given.items()
    ]
    new = np.concatenate([own.best_path().confidence for own in annotated.values()])
    assert_array_equal(new, chances(model, given))
    assert_array_equal(annotated["a"].posteriors(), given["a"].posteriors())
    assert (annotated["b"].confidence != given["b"].confidence).sum() == 6
    with pytest.raises(ValueError, match="corrected twice"):
        fitted(model).annotate(annotated)


@every_model
def test_a_word_with_no_confidence_or_a_wild_length_is_met_with_doubt(model):
    usual = TEST[0][0]
    odd = [replace(usual, confidence=np.nan)]
    odd += [replace(usual, end=usual.end + 1e4)] * (model != "calibration")
    u, ordinary = (fitted(model).predict_uncertainty(own) for own in (odd, TEST[0]))
    assert_allclose(chances(model, odd), 0.5)
    assert_allclose(ordinary.total, ordinary.data + ordinary.knowledge)
    assert u.knowledge.min() > 0.6 > 0.05 > ordinary.knowledge.mean() > 0


def test_a_lattice_model_cannot_judge_a_1_best_list_nor_any_model_after_a_few_words():
    assert_array_equal(chances("lattice", [TEST[0][0].best_path()]), 0.5)
    few = quick(max_epochs=20).fit(FEW[0][:3], FEW[1][:3])
    assert few.predict_distribution(TEST[0]).confidence.max() < 0.6


def test_auto_picks_by_the_input():
    lists = [own.best_path() for own in FEW[0]]
    assert (quick().fit(*FEW).model_, quick().fit(lists, FEW[1]).model_) == ("lattice", "rnn")
    assert not is_classifier(quick())


def test_it_learns_from_words_that_have_neither_times_nor_confidences():
    bare = [Lattice.from_words(own.best_path().words) for own in TRAIN[0]]
    uh, cat = (
        quick(max_epochs=4).fit(bare, TRAIN[1]).predict_proba([Lattice.from_words(["uh", "cat"])])
    )
    assert uh[1] < 0.2 < cat[1]


def test_graphemes_read_the_letters_durations():
    def spoken(is_right):
        units = [[("a", 0.1), ("b", 0.3)] if own else [("a", 0.3), ("b", 0.1)] for own in is_right]
        lattice = Lattice.from_words(["ab"] * 5, units=units, confidence=0.5)
        return lattice, " ".join(np.where(is_right, "ab", "other"))

    lattices, texts = zip(
        *map(spoken, np.random.default_rng(0).random((100, 5)) < 0.5), strict=True
    )
    scores = [
        quick(max_epochs=10, graphemes=own).fit(lattices, texts).score(lattices, texts)
        for own in (False, True)
    ]
    assert scores[0] < 0.1 < 0.3 < scores[1]


def test_a_words_own_label_does_not_leak_through_the_lexicon():
    def noise(seed):
        rng = np.random.default_rng(seed)
        words = [[f"w{seed}x{n}x{place}" for place in range(5)] for n in range(100)]
        texts = [" ".join(np.where(rng.random(5) < 0.5, own, "other")) for own in words]
        return [Lattice.from_words(own, confidence=0.5) for own in words], texts

    assert quick(max_epochs=5).fit(*noise(0)).score(*noise(1)) > -0.05


def test_long_utterances_are_cut_into_pieces_to_train(monkeypatch):
    monkeypatch.setattr(_pieces, "PIECE_LEVELS", 8)
    assert quick(max_epochs=6).fit(*recognise(4, 0, n_words=250)).score(*TEST) > 0


def test_an_utterances_words_are_shuffled_as_one():
    runs = np.arange(60) // 5
    rows = Rows.of(torch.zeros(60, 1), runs, np.ones(60), runs)._replace(runs=runs)
    dealt = MemberRows(rows, [np.arange(60)], 10).deal(np.random.default_rng(0)).ravel()
    assert np.count_nonzero(np.diff(runs[dealt])) == 11
    assert sorted(dealt) == list(range(60)) != list(dealt)


@every_model
@pytest.mark.parametrize("round_trip", [through_pickle, through_joblib, through_skops])
def test_a_stored_model_gives_the_same_answers(model, round_trip, tmp_path):
    loaded = round_trip(fitted(model), tmp_path / "model")
    assert_array_equal(loaded.predict_proba(FEW[0]), fitted(model).predict_proba(FEW[0]))
    assert modules_named(fitted(model)) == {"skprior"}
    assert b"other" not in pickle.dumps(fitted(model))


def test_a_clone_learns_the_same_from_names_or_with_weightless_utterances():
    model, state = quick(), torch.get_rng_state()
    expected = model.fit(*FEW).predict_proba(FEW[0])
    by_name = dict(zip("abcdefghijklmno", FEW[0], strict=True))
    shuffled = pd.Series(FEW[1], list(by_name))[::-1]
    assert_array_equal(clone(model).fit(by_name, shuffled).predict_proba(by_name), expected)
    weights = pd.Series(np.arange(15), list(by_name))
    assert model.score(by_name, shuffled, weights[::-1]) == model.score(*FEW, np.arange(15))
    more = [TEST[0][0], EMPTY, *FEW[0]], ["a", "b", *FEW[1]], [0] + [1] * 16
    assert_array_equal(clone(model).fit(*more).predict_proba(FEW[0]), expected)
    assert torch.equal(state, torch.get_rng_state())


def test_a_grid_search_prefers_the_better_model():
    search = GridSearchCV(quick(max_epochs=4), {"model": ["calibration", "rnn"]}, cv=2)
    assert search.fit(pd.Series(TRAIN[0]), TRAIN[1]).best_params_ == {"model": "rnn"}


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, (FEW[0][0], "a"), "list or a mapping"),
        ({}, ([], []), "at least one lattice"),
        ({}, ([None], ["a"]), "row 0 is a NoneType"),
        ({}, (FEW[0], FEW[1][1:]), "15 lattices and 14"),
        ({}, (FEW[0], [np.nan] * 15), "row 0 is nan"),
        ({}, ({"a": FEW[0][0]}, {"b": "c"}), "nothing under 'a'"),
        ({}, (FEW[0], ["x"] * 15), "all 90 are wrong"),
        ({}, ([EMPTY], ["a"]), "has a word"),
        ({}, (FEW[0][:1], [FEW[0][0].text[2:]]), "at least 2 utterances"),
        ({"model": "calibration"}, ([Lattice.from_words(["a", "b"])], ["a"]), "in every word"),
        ({"model": "calibration", "graphemes": True}, FEW, "needs a network"),
        *(({name: -1.5}, FEW, name) for name in quick().get_params()),
    ],
)
def test_bad_input_is_refused_with_its_cause(parameters, arguments, message):
    model = quick(**parameters)
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(*arguments)
    with pytest.raises(NotFittedError):
        model.predict_proba(FEW[0])
