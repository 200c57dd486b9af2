"""Telling a response that repeats its prompt from one that answers it in the prompt's words."""

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._ragged import Ragged
from skprior.relevance._texts import SAME_PHRASE, SAME_STEM

# The least that a word counts toward a share. The rarest count 1.
_LEAST_RARITY = 0.1


def echo(
    asked: Ragged, asked_rarity: NDArray, said: Ragged, said_rarity: NDArray, is_known: NDArray
) -> NDArray[np.float64]:
    """From 0 to 1 for each row, given `Pairs.matches` and which of the responses' words are known.

    The more of the prompt a response repeats, the more it must add of its own.
    """
    is_borrowed = said.values[:, SAME_STEM]
    borrowed = _matched(said, said_rarity.clip(_LEAST_RARITY))
    # Slips of the keyboard and gibberish add nothing. But so would a true answer's new words, so
    # this judges only responses that repeat several words.
    adds_nothing_known = _matched(
        said, said_rarity.clip(_LEAST_RARITY) * (is_known | (is_borrowed > 0))
    )
    covered = _matched(asked, asked_rarity.clip(_LEAST_RARITY))
    n_repeated = asked.sums(asked.values[:, SAME_STEM])

    repeats_much = np.maximum(rise(covered, 0.5, 0.7), rise(_in_order(said, least=5), 0.6, 0.8))
    repeats_several = rise(covered, 0.3, 0.45) * rise(n_repeated, 3, 5)
    quotes_it_all = rise(_in_order(asked, least=2), 0.7, 0.9)
    return np.maximum.reduce(
        [
            rise(borrowed, 0.95, 1),
            rise(borrowed, 0.75, 0.9) * repeats_much,
            rise(adds_nothing_known, 0.88, 0.96) * repeats_several,
            rise(adds_nothing_known, 0.25, 0.45) * quotes_it_all,
        ]
    )


def rise(values: NDArray, foot: float, top: float) -> NDArray[np.float64]:
    """A ramp from 0 to 1."""
    return np.interp(values, (foot, top), (0.0, 1.0))


def _matched(matches: Ragged, weights: NDArray) -> NDArray:
    """The share of each row's words whose stem the other text has."""
    return matches.sums(weights * matches.values[:, SAME_STEM]) / matches.sums(weights).clip(1e-9)


def _in_order(matches: Ragged, least: int) -> NDArray:
    """The share of each row's neighbouring words that are so in the other text too.

    It is a share of at least ``least`` pairs, since a few could match by chance.
    """
    phrases = matches.values[:, SAME_PHRASE]
    n_in_order = matches.sums(phrases) - phrases[matches.starts]
    return n_in_order / np.maximum(matches.lengths - 1, least)
