"""Pairs that give no grounds for a verdict, whatever a model makes of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skprior.ood._guard import joined_weight
from skprior.preprocessing._keys import Keys, is_among, keys_of
from skprior.relevance._echo import echo, rise
from skprior.relevance._examples import Examples
from skprior.relevance._meanings import Meanings
from skprior.relevance._pairs import Pairs
from skprior.relevance._terms import Documents, Terms
from skprior.relevance._texts import SAME_STEM

# A filler is used about equally under at least this share of the prompts.
_FILLER_SPREAD = 0.35
# If all the prompts are on one subject, so are its words. So the share is raised until at most
# this many of the training responses have nothing but fillers.
_ONLY_FILLERS = 0.005
# In an unknown language, shared words may be mere grammar. As this share of a pair's words become
# new, the prior's weight rises to one that leaves a ranking and no confidence.
_FOREIGN_SHARES, _FOREIGN_WEIGHT = (0.5, 0.8), 0.7
# Any longer, and it is words run together. A response that is mostly those cannot be read.
_LONGEST_WORD = 24


@dataclass(frozen=True)
class PairGuard:
    """For responses with no usable word, echoes of the prompt, and unknown languages.

    A word is usable if training, the prompt or a pretrained encoder has it or its stem, unless it
    is one of the ``fillers``, such as "the".

    Attributes
    ----------
    words : ndarray
        All that training had, in pairs of either class.
    """

    words: Keys
    stems: Terms
    fillers: Keys

    @classmethod
    def fit(cls, examples: Examples) -> Self:
        documents, texts = examples.documents, examples.pairs.texts
        stems = Terms.fit(documents, texts.stem_bag)
        return cls(texts.word_bag.keys, stems, np.union1d(_fillers(documents), keys_of([""])))

    def weight(self, pairs: Pairs, meanings: Meanings | None = None) -> NDArray[np.float64]:
        """The prior's, for each row."""
        texts, (asked, said) = pairs.texts, pairs.matches
        of_asked, of_said = map(texts.codes.places, (pairs.prompts, pairs.responses))
        is_known, rarity = is_among(texts.words, self.words), self.stems.rarity_of(texts.stems)
        # An encoder has a piece for many a slip of the keyboard, so echoes are judged without it.
        is_familiar = is_known | (rarity < 1) | (meanings.knows_word if meanings else False)

        is_usable = is_familiar[of_said] | (said.values[:, SAME_STEM] > 0)
        is_usable &= ~is_among(texts.words[of_said], self.fillers)
        letters = np.fromiter(map(len, texts.spellings), np.intp)[texts.codes.values[of_said]]
        is_run_together = 2 * said.sums(letters * (letters > _LONGEST_WORD)) > said.sums(letters)
        says_nothing = is_run_together | (said.sums(is_usable) == 0)

        ramp = echo(asked, rarity[of_asked], said, rarity[of_said], is_known[of_said])
        new_share = 1 - np.maximum(
            asked.sums(is_familiar[of_asked]) / asked.lengths,
            said.sums(is_familiar[of_said]) / said.lengths,
        )
        foreignness = _FOREIGN_WEIGHT * rise(new_share, *_FOREIGN_SHARES)
        return joined_weight(foreignness, np.maximum(ramp, says_nothing))


def _fillers(documents: Documents) -> Keys:
    texts, answers = documents.texts, documents.answers
    rates = (answers @ texts.word_bag.counts.sign()) / answers.sum(axis=1)[:, None]
    rates = rates.astype(np.float64)
    # How many prompts a word is used under, if it were used equally under each.
    spread = rates.sum(axis=0) ** 2 / np.maximum((rates * rates).sum(axis=0), 1e-300)
    spread[texts.word_bag.keys == keys_of([""])] = 0

    of_words = spread[np.searchsorted(texts.word_bag.keys, texts.words)]
    least_of_each = np.minimum.reduceat(of_words, texts.codes.starts)[answers.indices]
    usual = 1 + _FILLER_SPREAD * max(len(documents.prompts) - 1, 2)
    return texts.word_bag.keys[spread > max(usual, np.quantile(least_of_each, 1 - _ONLY_FILLERS))]
