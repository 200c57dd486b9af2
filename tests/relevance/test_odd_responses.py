"""Responses that say nothing, cheat, or are written in unusual ways."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skprior import PromptKNNClassifier
from skprior.relevance._pairs import Pairs
from skprior.relevance._texts import WORD
from tests.relevance.support import (
    COOKING,
    FEW,
    TRAVEL,
    UNSEEN,
    every_class,
    fitted,
    quick,
    relevance,
    with_attention,
)

NO_USABLE_WORDS = ["", " \r\n", None, np.nan, pd.NA, "?!", "🙂", "\ud800", 42, "xqzt blorf"]
NO_USABLE_WORDS += ["Привет, мир", "你好世界", "مرحبا بالعالم", "and", "and sometimes xqzt"]
ECHOES = [
    str,
    str.upper,
    lambda prompt: (2 * prompt[:-1]).replace(" ", "") + "? Soup",
    lambda prompt: prompt.replace(" do ", " od "),
    lambda prompt: f"{prompt} asdf qwer zxcv hjkl uiop vbnm sdfg wert",
    lambda prompt: f"{prompt} {prompt}",
    lambda prompt: f"Well, {prompt}",
    lambda prompt: " ".join(prompt.split()[::-1]),
    lambda prompt: " ".join(prompt.split()[2:]),
]


@every_class
def test_a_response_with_no_usable_words_gets_even_odds(cls):
    X = [(COOKING, response) for response in NO_USABLE_WORDS]
    assert_array_equal(relevance(fitted(cls), X), 0.5)
    assert not fitted(cls).predict(X).any()


@every_class
def test_an_echo_of_the_prompt_gets_even_odds(cls):
    X = [(prompt, echo(prompt)) for prompt in (COOKING, TRAVEL) for echo in ECHOES]
    assert_array_equal(relevance(fitted(cls), X), 0.5)


@every_class
def test_an_answer_may_reuse_the_prompts_words(cls):
    assert relevance(fitted(cls), [(COOKING, "I like to cook soup and rice.")]) > 0.8


def test_the_words_of_an_exams_one_subject_are_not_fillers():
    X = [
        (f"Why {n % 5}?", f"the battery {'is flat' if n % 4 else f'is {n % 5}x'}")
        for n in range(200)
    ]
    guard = PromptKNNClassifier().fit(X)._guard
    assert not guard.weight(Pairs.of(np.array(X, object))).any()


@with_attention
def test_without_the_guard_an_echo_would_pass():
    X = [(prompt, prompt) for prompt in np.unique(UNSEEN[:, 0])]
    predicted = fitted().predict_distribution(X)
    assert np.mean([member.proba[:, 1] for member in predicted.members]) > 0.7
    assert_array_equal(predicted.prior_weight, 1)


@every_class
def test_one_word_is_enough_and_no_length_is_too_much(cls):
    padding = "xqzt " * 20_000
    responses = ["Soup", "Tram", padding + "soup rice curry", padding + "bus tram ticket"]
    model, X = fitted(cls), [(COOKING, response) for response in responses]
    assert model.predict(X[:2]).tolist() == [1, 0]
    late_soup, late_tram = model._relevance(X[2:])
    assert -np.inf < late_tram < late_soup < np.inf


@every_class
def test_case_spacing_and_the_forms_of_letters_do_not_matter(cls):
    plain = COOKING, "Mostly soup and rice."
    other = f" {COOKING[:-1].upper().replace(' ', '  ')}\r\n", "MOSTLY\tsoup\r\nand \uff52ice ."
    assert_allclose(*relevance(fitted(cls), [plain, other]), atol=1e-6)
    assert_allclose(relevance(fitted(cls), [other]), relevance(fitted(cls), [plain]), atol=1e-6)


@every_class
def test_training_takes_them_all_and_learns_other_scripts(cls):
    foods, rides = ["米饭", "面条", "饺子", "包子"], ["地铁", "火车", "飞机", "轮船"]
    chinese = [
        (prompt, f"{first}和{second}")
        for prompt, words in [("你吃什么", foods), ("你怎么上班", rides)]
        for first in words
        for second in words
    ]
    X = [*FEW[:20], *chinese, *((COOKING, own) for own in [*NO_USABLE_WORDS, "rice " * 500])]
    model = quick(cls, **({"max_epochs": 10} if hasattr(cls, "max_epochs") else {})).fit(X)
    assert np.isfinite(relevance(model, X)).all()
    eating, riding = relevance(model, [("你吃什么", "饺子"), ("你怎么上班", "饺子")])
    assert eating > 0.5 > riding


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's 1.5 V, isn\u2019t it.Yes", ["It's", "1.5", "V", "isn\u2019t", "it", "Yes"]),
        ("cafe\u0301 au_lait", ["cafe\u0301", "au", "lait"]),
        ("मुझे चाय पसंद है।", ["मुझे", "चाय", "पसंद", "है"]),
        ("我爱tea", ["我", "爱", "tea"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert WORD.findall(text) == words
