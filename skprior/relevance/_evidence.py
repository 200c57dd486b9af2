"""All that the network is told about a pair. Little of it depends on which words they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skprior._types import Positions
from skprior.preprocessing._keys import Keys, find, is_among
from skprior.preprocessing._ragged import Ragged
from skprior.relevance._examples import Examples
from skprior.relevance._meanings import Meanings, Singles
from skprior.relevance._memory import Memory, Recall
from skprior.relevance._pairs import Pairs
from skprior.relevance._terms import unit_rows
from skprior.relevance._texts import SAME_STEM

N_NEIGHBOURS = 32
_LEAST_USES = 5


@dataclass(frozen=True)
class Vocabulary:
    """The words and the prompts that have a learned vector. All others share one more.

    Attributes
    ----------
    taught : ndarray
        The words that labelled off-topic responses often have. No memory can lack them.
    """

    words: Keys
    taught: Keys
    prompts: Keys

    @classmethod
    def of(cls, memory: Memory, examples: Examples) -> Vocabulary:
        """A word that few prompts' responses have would only be learned by heart."""
        common = memory.words.keys[memory.words.n_having >= _LEAST_USES]
        responses, bag = examples.pairs.responses, examples.pairs.texts.word_bag
        never_relevant = responses[~np.isin(responses, examples.matching.pairs.responses)]
        taught = bag.keys[bag.counts[never_relevant].sign().sum(axis=0) >= _LEAST_USES]
        return cls(np.union1d(common, taught), taught, memory.prompts)

    def places(self, words: Keys, memory: Memory) -> Positions:
        """A word that ``memory`` lacks is taken as new."""
        is_known = is_among(words, memory.words.keys) | is_among(words, self.taught)
        return np.where(is_known, find(words, self.words), len(self.words))


@dataclass(frozen=True)
class Evidence:
    """For some rows. ``words`` and ``rarity`` have a row for each distinct text.

    Attributes
    ----------
    words, rarity : Ragged
        Each word's place in the vocabulary, and how few documents have it.
    texts : ndarray of shape (n_rows, 2)
        Which text is each row's prompt, and which its response.
    prompt_matches, response_matches : Ragged
        For each word of the row's text, how well it suits the pair, in several ways.
    figures : ndarray of shape (n_rows, n_figures)
        Of the pair as a whole.
    neighbours : ndarray of shape (n_rows, n_neighbours)
        The known prompts most like the row's, as places in the vocabulary. -1 is padding.
    likeness, support : ndarray of shape (n_rows, n_neighbours, n_measures)
        Of each neighbour with the prompt, and from the response.
    """

    words: Ragged
    rarity: Ragged
    texts: Positions
    prompt_matches: Ragged
    response_matches: Ragged
    figures: Singles
    neighbours: Positions
    likeness: Singles
    support: Singles

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Positions) -> Evidence:
        texts, renumbered = np.unique(self.texts[rows], return_inverse=True)
        parts = {
            name: own[texts if name in ("words", "rarity") else rows]
            for name, own in vars(self).items()
        }
        return replace(Evidence(**parts), texts=renumbered)

    @classmethod
    def joined(cls, parts: Sequence[Evidence]) -> Evidence:
        def join(values: list[Any]) -> Any:
            return (
                Ragged.joined(values) if isinstance(values[0], Ragged) else np.concatenate(values)
            )

        starts = np.cumsum([0, *(len(part.words) for part in parts[:-1])])
        parts = [
            replace(part, texts=part.texts + start)
            for part, start in zip(parts, starts, strict=True)
        ]
        return cls(*(join([getattr(part, own.name) for part in parts]) for own in fields(cls)))


def gather(
    pairs: Pairs, meanings: Meanings | None, memory: Memory, vocabulary: Vocabulary
) -> Evidence:
    """The evidence on one block of pairs, for a model that has this ``memory``."""
    texts, ((prompts, prompt_of), (responses, response_of)) = pairs.texts, pairs.distinct
    used = np.append(prompts, responses)
    places, lengths = texts.codes.places(used), texts.codes.lengths[used]
    rarity = Ragged(memory.stems.rarity_of(texts.stems[places]), lengths)
    own_texts = np.column_stack([prompt_of, len(prompts) + response_of])

    place = memory.place_of(texts, prompts)
    matches = _matches(pairs, place[prompt_of], meanings, memory)
    figures = [*_overlap(pairs, memory)]
    for side, own in enumerate(matches):
        figures += _pooled(own, rarity[own_texts[:, side]].values)
    if meanings and memory.meanings:
        figures += memory.meanings.figures(pairs, meanings)

    asked = memory.recall_prompts(texts, prompts, meanings)
    said = memory.recall_responses(texts, responses, meanings)
    figures += _recalled(asked, said, place[prompt_of], prompt_of, response_of, memory)
    nearest, likeness = _nearest(asked, place, memory)
    neighbours = np.where(nearest < 0, -1, find(memory.prompts, vocabulary.prompts)[nearest])
    return Evidence(
        Ragged(vocabulary.places(texts.words[places], memory), lengths),
        rarity,
        own_texts,
        matches[0],
        matches[1],
        np.column_stack(figures).astype(np.float32),
        neighbours[prompt_of],
        likeness[prompt_of],
        said.scores[response_of[:, None], nearest[prompt_of]],
    )


def _matches(
    pairs: Pairs, place: Positions, meanings: Meanings | None, memory: Memory
) -> list[Ragged]:
    """`Pairs.matches`, how typical each word is of the row's prompt, and any encoder's matches."""
    texts, matches = pairs.texts, []
    by_meaning = meanings.word_matches(pairs) if meanings else None
    for side, which in enumerate((pairs.prompts, pairs.responses)):
        own, stems = pairs.matches[side], texts.stems[texts.codes.places(which)]
        columns = [own.values, memory.typicality(stems, place[own.owners])]
        columns += [by_meaning[side]] if by_meaning else []
        matches.append(Ragged(np.column_stack(columns), own.lengths))
    return matches


def _overlap(pairs: Pairs, memory: Memory) -> list[Singles]:
    """Roots of TF-IDF cosines."""
    texts, figures = pairs.texts, []
    spaces = (
        (memory.words, texts.word_bag),
        (memory.stems, texts.stem_bag),
        (memory.grams, texts.gram_bag),
    )
    for terms, bag in spaces:
        asked, said = (terms.weigh(bag.counts[own], bag.keys)[of] for own, of in pairs.distinct)
        figures.append(np.sqrt((asked * said).sum(axis=1)))
    return figures


def _pooled(matches: Ragged, rarity: Singles) -> list[Singles]:
    """A text's length, and its words' mean matches, in which rare words count most."""
    total, matched = matches.sums(rarity), matches.sums(matches.values * rarity[:, None])
    sizes = np.log1p([matches.lengths, total, matched[:, SAME_STEM]])
    return [*sizes, *(matched.T / (total + 0.5))]


def _recalled(
    asked: Recall,
    said: Recall,
    place: Positions,
    prompt_of: Positions,
    response_of: Positions,
    memory: Memory,
) -> list[NDArray]:
    """What the prompt's own earlier responses say, and whether both texts recall the same ones."""
    is_known = place < len(memory.prompts)
    place = np.where(is_known, place, 0)
    first, second = (
        unit_rows(own.profile - own.profile.mean(axis=1, keepdims=True) + 1e-4)
        for own in (asked, said)
    )
    return [
        is_known,
        is_known * np.log1p(memory.n_answers[place]),
        is_known * said.profile[response_of, place],
        *(is_known * said.scores[response_of, place].T),
        np.vecdot(first[prompt_of], second[response_of]),
        *asked.scores.max(axis=1)[prompt_of].T,
        said.profile.max(axis=1)[response_of],
    ]


def _nearest(asked: Recall, place: Positions, memory: Memory) -> tuple[Positions, Singles]:
    """Each prompt's neighbours, and how like it they are.

    They are chosen by words alone, because an encoder's rounding varies with the batch.
    """
    is_same = place[:, None] == np.arange(len(memory.prompts))
    order = np.argsort(-asked.scores[..., :2].sum(axis=-1) - 2 * is_same, axis=1, kind="stable")
    nearest = order[:, :N_NEIGHBOURS]
    nearest = np.pad(nearest, [(0, 0), (0, N_NEIGHBOURS - nearest.shape[1])], constant_values=-1)
    rows = np.arange(len(place))[:, None]
    return nearest, np.dstack([asked.scores[rows, nearest], is_same[rows, nearest]])
