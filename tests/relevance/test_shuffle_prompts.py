"""Making pairs to evaluate on."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skprior.relevance import shuffle_prompts
from tests.relevance.support import FEW, as_frame


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.sampled_from(["Why?", " WHY? ", "How so?", "how\tso?", "Who?"]), min_size=2))
def test_no_response_gets_its_own_prompts_text(prompts):
    def plain(texts):
        return np.array([" ".join(text.lower().split()) for text in texts])

    assume(len({*plain(prompts)}) > 1)
    pairs = [(prompt, str(row)) for row, prompt in enumerate(prompts)]
    X, y = shuffle_prompts(pairs, n_shuffles=3, random_state=0)
    assert_array_equal(X[y == 1], pairs)
    assert_array_equal(X[:, 1].astype(int), np.tile(range(len(pairs)), 4))
    assert (plain(X[y == 0, 0]) != np.tile(plain(prompts), 3)).all()


def test_other_prompts_are_drawn_as_often_as_they_occur():
    pairs = [(prompt, prompt) for prompt in "abbbc"]
    X, _ = shuffle_prompts(pairs, n_shuffles=2000, random_state=0)
    assert_allclose(np.mean(X[5::5, 0] == "b"), 0.75, atol=0.03)


def test_a_response_that_two_prompts_share_is_a_mismatch_for_neither():
    X, y = shuffle_prompts(
        [("a", "No."), ("b", "No."), *[("c", "Yes.")] * 2], n_shuffles=20, random_state=0
    )
    assert {*X[(y == 0) & (X[:, 1] == "No."), 0]} == {"c"}


def test_mismatches_stay_in_their_section_and_follow_the_seed():
    sections = np.where([len(prompt) % 2 for prompt in FEW[:, 0]], "odd", "even")
    first, same, other = (
        shuffle_prompts(FEW, sections=sections, random_state=seed)[0] for seed in (0, 0, 1)
    )
    assert_array_equal(*np.reshape([len(prompt) % 2 for prompt in first[:, 0]], (2, -1)))
    assert_array_equal(first, same)
    assert (first != other).any()


@pytest.mark.parametrize("convert", [lambda X: X.set_axis([5] * len(X)), pl.from_pandas])
def test_a_frame_comes_back_as_a_frame(convert):
    frame = convert(as_frame(FEW))
    X, _ = shuffle_prompts(frame, random_state=0)
    assert (type(X), list(X.columns)) == (type(frame), ["prompt", "response"])
    assert_array_equal(X.to_numpy(), shuffle_prompts(FEW, random_state=0)[0])


def test_a_missing_response_stays_missing():
    X, _ = shuffle_prompts(pd.DataFrame([("a", None), ("b", "c")]))
    assert X[1].isna().tolist() == [True, False] * 2


def test_a_prompt_with_no_other_to_swap_with_is_refused():
    with pytest.raises(ValueError, match="2 different prompts"):
        shuffle_prompts([("Why?", "a"), ("why?", "b")])
    with pytest.raises(ValueError, match="'maths' has 1"):
        shuffle_prompts([("a", ""), ("b", ""), ("c", "")], sections=["art", "art", "maths"])
