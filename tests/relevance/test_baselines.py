"""The two classifiers that rank the known prompts."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from skprior import PromptKNNClassifier, PromptLanguageModelClassifier
from skprior.preprocessing._ragged import Ragged
from skprior.relevance._language_model import contexts
from tests.relevance.support import COOKING, KNOWN, TRAIN, UNSEEN, every_baseline, fitted, relevance


@every_baseline
def test_it_names_the_prompt_of_a_response(cls):
    model = fitted(cls)
    assert np.mean(model.predict_prompt(pd.Series(KNOWN[:, 1])) == KNOWN[:, 0]) > 0.82
    assert model.predict_prompt(["", None, "xqzt", "Soup"]).tolist() == [None] * 3 + [COOKING]
    assert {*model.prompts_} == {*TRAIN[:, 0]}
    assert not hasattr(model, "predict_uncertainty")


@every_baseline
@pytest.mark.parametrize("top_k", [1, 2, 4])
def test_a_response_is_relevant_to_its_top_k_prompts(cls, top_k):
    model, response = copy.copy(fitted(cls)).set_params(top_k=top_k), "Soup, rice, jazz and snow."
    accepted = model.prompts_[model.predict([(own, response) for own in model.prompts_]) == 1]
    assert len(accepted) == top_k
    assert model.predict_prompt([response])[0] in accepted


@every_baseline
def test_top_k_must_leave_a_prompt_out(cls):
    with pytest.raises(ValueError, match=r"top_k must be below.* 9; got 9"):
        cls(top_k=9).fit(TRAIN)


@every_baseline
def test_it_says_that_it_cannot_judge_a_new_prompt(cls):
    with pytest.warns(UserWarning, match="row 1's, and gives 2 rows a probability of 0.5"):
        proba = relevance(fitted(cls), [(COOKING, "Soup and rice."), *UNSEEN[:2]])
    assert proba[0] > proba[1] == proba[2] == 0.5


def test_pairs_labelled_irrelevant_are_left_out():
    X = [*TRAIN, *[(COOKING, "A bus or a tram.")] * 50]
    model = PromptKNNClassifier(random_state=0).fit(X, np.arange(len(X)) < len(TRAIN))
    assert_allclose(
        relevance(model, KNOWN), relevance(fitted(PromptKNNClassifier), KNOWN), atol=1e-5
    )


def test_the_order_of_the_rows_does_not_settle_ties_between_neighbours():
    model = PromptKNNClassifier(random_state=0).fit(TRAIN[::-1])
    assert_allclose(
        relevance(model, KNOWN), relevance(fitted(PromptKNNClassifier), KNOWN), atol=1e-3
    )


def test_all_prompts_at_once_give_the_networks_own_likelihoods():
    model = fitted(PromptLanguageModelClassifier)._model
    words, network = Ragged(np.array([3, 1, 4, 1, 5, 9, 2, 6]), np.array([6, 2])), model._built[0]
    before = contexts(words, start=len(model.frequencies))
    assert_array_equal(before[5:, 2:], [[1, 5], [before[0, 0]] * 2, [before[0, 0], 2]])
    for prompt, quick in enumerate(model.log_likelihoods(words).T):
        outputs = network.outputs_for([torch.tensor(np.column_stack([before, [prompt] * 8]))])
        log_proba = network.distribution(outputs).log_proba
        assert_allclose(quick, words.sums(log_proba[np.arange(8), words.values]), atol=1e-4)
