"""Pairing responses with prompts that they were not given to."""

from __future__ import annotations

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior._checks import check_count, check_seed
from skprior._types import Positions, Seed
from skprior.estimators._input import check_groups
from skprior.preprocessing._distinct import numbered
from skprior.preprocessing._keys import is_among, paired
from skprior.relevance._pairs import as_cells, distinct_prompts, read_pairs

_MOST_REDRAWS = 12


def shuffle_prompts(
    X: Any, *, sections: ArrayLike | None = None, n_shuffles: int = 1, random_state: Seed = None
) -> tuple[Any, NDArray[np.intp]]:
    """Make labelled pairs to evaluate on, from matching pairs alone.

    Each response is also paired with the prompt of a random row. That is never its own prompt's
    text, whatever the case or the spacing. Other prompts that were given the very same response are
    avoided too.

    Parameters
    ----------
    X : data frame or list of pairs, of shape (n_rows, 2)
        A prompt, and a response that was given to it.
    sections : array-like of shape (n_rows,), default=None
        Draw from the row's own section, which makes harder mismatches. Each needs two prompts.
    n_shuffles : int, default=1
        Mismatches for each response.
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    X : data frame or ndarray, of shape ((1 + n_shuffles) * n_rows, 2)
        The given pairs, and then each round of mismatches, with the responses in the same order.
    y : ndarray of shape ((1 + n_shuffles) * n_rows,)
        1 for a given pair, and 0 for a mismatch.

    Examples
    --------
    >>> from skprior.relevance import shuffle_prompts
    >>> X, y = shuffle_prompts([("Any pets?", "A cat."), ("Your job?", "I teach.")])
    >>> X[y == 0].tolist()
    [['Your job?', 'A cat.'], ['Any pets?', 'I teach.']]
    """
    check_count("n_shuffles", n_shuffles)
    check_seed(random_state)
    asked, said = read_pairs(X).T.tolist()
    prompts, responses = distinct_prompts(asked)[1], numbered(said)[1]
    check_can_mismatch(prompts)
    pools, rng = section_codes(sections, len(prompts)), np.random.default_rng(random_state)
    lenders = np.concatenate(
        [_true_mismatches(prompts, responses, pools, rng) for _ in range(n_shuffles)]
    )
    if (lenders < 0).any():
        lone = as_cells(sections).flat[lenders.argmin()]
        raise ValueError(f"Each section needs at least 2 prompts to shuffle; {lone!r} has 1.")

    own = np.arange(len(prompts))
    rows = np.append(own, lenders), np.tile(own, 1 + n_shuffles)
    y = (np.arange(len(rows[0])) < len(own)).astype(np.intp)
    if not nw.dependencies.is_into_dataframe(X):
        return as_cells(X)[np.column_stack(rows), [0, 1]], y
    frame = nw.from_native(X, eager_only=True)
    columns = [nw.maybe_reset_index(frame[at, [side]]) for side, at in enumerate(rows)]
    return nw.concat(columns, how="horizontal").to_native(), y


def _true_mismatches(
    prompts: Positions, responses: Positions, pools: Positions, rng: np.random.Generator
) -> Positions:
    """`draw_lenders`, and again for a row while it would make a copy of a given pair."""
    given, lenders = np.unique(paired(prompts, responses)), draw_lenders(prompts, pools, rng)
    for _ in range(_MOST_REDRAWS):
        if not (is_copy := is_among(paired(prompts[lenders], responses), given)).any():
            break
        lenders = np.where(is_copy, draw_lenders(prompts, pools, rng), lenders)
    return lenders


def draw_lenders(prompts: Positions, pools: Positions, rng: np.random.Generator) -> Positions:
    """For each row, a random row of its pool that has another prompt, or -1 if there is none."""
    kinds = pools * (prompts.max() + 1) + prompts
    order = kinds.argsort(kind="stable")
    (pool_start, pool_stop), (own_start, own_stop) = (
        [np.searchsorted(labels[order], labels, side) for side in ("left", "right")]
        for labels in (pools, kinds)
    )
    n_others = (pool_stop - pool_start) - (own_stop - own_start)
    places = pool_start + rng.integers(np.maximum(n_others, 1))
    places += (places >= own_start) * (own_stop - own_start)
    return np.where(n_others > 0, order.take(places, mode="clip"), -1)


def section_codes(sections: ArrayLike | None, n_rows: int) -> Positions:
    """A number for each row's section."""
    if sections is None:
        return np.zeros(n_rows, np.intp)
    return np.unique(check_groups(sections, n_rows, "sections"), return_inverse=True)[1]


def check_can_mismatch(prompts: Positions) -> None:
    """Require two prompts."""
    if (prompts == prompts[0]).all():
        raise ValueError(
            "Mismatches need at least 2 different prompts in X, or in a fold of it; got 1."
        )
