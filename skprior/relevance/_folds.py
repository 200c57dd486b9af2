"""Three ways to deal the training rows into folds, each of which a memory will then lack."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from skprior._types import Positions
from skprior.relevance._examples import Examples
from skprior.relevance._memory import Memory

N_FOLDS = 5
NO_FOLD = -1


def by_response(examples: Examples, rng: np.random.Generator) -> Positions:
    """Each prompt's groups go round the folds, so that every memory knows it if that can be.

    A prompt that has only one group is dealt response by response.
    """
    pairs, is_matching = examples.pairs, examples.labels == 1
    prompt_of, answered = pairs.distinct[0][1], pairs.distinct[0][1][is_matching]
    with_groups = np.unique([answered, examples.groups[is_matching]], axis=1)
    is_lone = np.bincount(with_groups[0], minlength=prompt_of.max() + 1)[prompt_of] == 1
    is_lone = np.isin(pairs.responses, pairs.responses[is_lone & is_matching])
    units = np.unique(np.where(is_lone, ~pairs.responses, examples.groups), return_inverse=True)[1]

    # Each unit is dealt as a response to the first prompt that it answers.
    rows = np.lexsort([rng.random(len(units)), prompt_of, ~is_matching])
    rows = rows[np.sort(np.unique(units[rows], return_index=True)[1])]
    rows = rows[prompt_of[rows].argsort(kind="stable")]
    ranks = np.arange(len(rows)) - np.searchsorted(prompt_of[rows], prompt_of[rows])
    turns = np.empty_like(rows)
    turns[units[rows]] = ranks + _couples(examples, rng)[rows]
    return turns[units] % N_FOLDS


def by_prompt(examples: Examples, rng: np.random.Generator) -> Positions:
    n_answered = len(np.unique(examples.matching.pairs.prompts))
    return _couples(examples, rng) % np.clip(n_answered // 2, 1, N_FOLDS)


def by_topic(examples: Examples, memory: Memory) -> Positions:
    """Clusters of the known prompts."""
    if len(memory.prompts) < 2:
        return np.full(len(examples.labels), NO_FOLD)
    cosines = (memory.documents.T @ memory.documents).toarray()
    distances = np.sqrt(1 - cosines[np.triu_indices_from(cosines, 1)].clip(max=1))
    topics = fcluster(ward(distances), min(N_FOLDS, len(cosines) // 2), "maxclust") - 1
    prompts, prompt_of = examples.pairs.distinct[0]
    return np.append(topics, NO_FOLD)[memory.place_of(examples.pairs.texts, prompts)][prompt_of]


def _couples(examples: Examples, rng: np.random.Generator) -> Positions:
    """Prompts go in twos from one section, so that each has another's responses to borrow."""
    _, firsts, prompt_of = np.unique(examples.pairs.prompts, return_index=True, return_inverse=True)
    lacks_matches = np.bincount(prompt_of, examples.labels) == 0
    order = np.lexsort([rng.random(len(firsts)), examples.sections[firsts], lacks_matches])
    return order.argsort()[prompt_of] // 2
