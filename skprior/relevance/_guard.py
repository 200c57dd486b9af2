"""Responses that give no grounds for a verdict, whatever a model makes of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skprior.relevance._meanings import Meanings
from skprior.relevance._pairs import Pairs
from skprior.relevance._ragged import Ragged
from skprior.relevance._terms import Documents, Terms
from skprior.relevance._texts import Keys, find, keys_of

# A filler is used about equally under at least this share of the prompts.
_FILLER_SPREAD = 0.35
# The least that a word counts toward a share. The rarest count 1.
_LEAST_RARITY = 0.1


@dataclass(frozen=True)
class PairGuard:
    """Finds responses that have no usable word, or that only echo their prompt.

    A word is usable if training, the prompt or a pretrained encoder has it, unless it is one of
    the ``fillers``, such as "the".
    """

    stems: Terms
    fillers: Keys

    @classmethod
    def fit(cls, documents: Documents) -> Self:
        bag, answers = documents.texts.word_bag, documents.answers
        rates = (answers @ bag.counts.sign()).astype(np.float64) / answers.sum(axis=1)[:, None]
        spread = rates.sum(axis=0) ** 2 / np.maximum((rates * rates).sum(axis=0), 1e-300)
        is_filler = spread > 1 + _FILLER_SPREAD * max(len(documents.prompts) - 1, 2)
        stems = Terms.fit(documents, documents.texts.stem_bag)
        return cls(stems, np.union1d(bag.keys[is_filler], keys_of([""])))

    def ramp(self, pairs: Pairs, meanings: Meanings | None = None) -> NDArray[np.float64]:
        """For each row: 0 for an ordinary response, and 1 for one that gives no grounds."""
        texts, (asked, said) = pairs.texts, pairs.matches
        rarity = self.stems.rarity_of(texts.stems)
        of_asked, of_said = map(texts.codes.places, (pairs.prompts, pairs.responses))

        is_usable = (rarity[of_said] < 1) | (said.values[:, 0] > 0)
        if meanings:
            is_usable |= meanings.knows_word[of_said]
        is_usable &= find(texts.words[of_said], self.fillers) == len(self.fillers)
        echo = _echo(
            asked, _matched(asked, rarity[of_asked]), said, _matched(said, rarity[of_said])
        )
        return np.maximum(echo, said.sums(is_usable) == 0)


def _echo(asked: Ragged, covered: NDArray, said: Ragged, borrowed: NDArray) -> NDArray:
    """True answers often take most of their words from the prompt, so that alone is no echo."""
    repeats_much = np.maximum(_rise(covered, 0.5, 0.7), _rise(_in_order(said, least=5), 0.6, 0.8))
    quotes_it_all = _rise(_in_order(asked, least=3), 0.7, 0.9)
    return np.maximum.reduce(
        [
            _rise(borrowed, 0.95, 1),
            _rise(borrowed, 0.75, 0.9) * repeats_much,
            _rise(borrowed, 0.25, 0.45) * quotes_it_all,
        ]
    )


def _matched(matches: Ragged, rarity: NDArray) -> NDArray:
    """The share of each row's words whose stem the other text has. Rare words count most."""
    weights = np.maximum(rarity, _LEAST_RARITY)
    return matches.sums(weights * matches.values[:, 0]) / matches.sums(weights)


def _in_order(matches: Ragged, least: int) -> NDArray:
    """The share of each row's neighbouring words that are so in the other text too.

    It is a share of at least ``least`` pairs, since a few could match by chance.
    """
    phrases = matches.values[:, 2]
    return (matches.sums(phrases) - phrases[matches.starts]) / np.maximum(
        matches.lengths - 1, least
    )


def _rise(values: NDArray, foot: float, top: float) -> NDArray:
    return np.interp(values, (foot, top), (0.0, 1.0))
