"""Training rows that look as rows will look in use, when their prompt may be new.

The evidence on a row never comes from a memory that holds that row. Often the memory lacks the
row's prompt as well, or its whole topic. So one network learns how far to trust earlier responses
where there are some, and what to do where there are none. This is eq. 8.29's leave-one-out,
applied to all that the model knows about a prompt.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward

from skprior.relevance._evidence import Evidence, Vocabulary, gather
from skprior.relevance._examples import Examples, balanced
from skprior.relevance._meanings import Meanings
from skprior.relevance._memory import Memory
from skprior.relevance._mismatches import draw_lenders
from skprior.relevance._pairs import Pairs
from skprior.relevance._ragged import Positions

_N_FOLDS = 5
# How often a row is rehearsed with its prompt known, new, and in a new topic.
_SHARES = np.array([0.5, 0.25, 0.25])
_NO_FOLD = -1


class Scene(NamedTuple):
    """One way to forget. ``folds`` gives each example's, and each fold has a memory without it."""

    folds: Positions
    memories: dict[int, Memory]


class Rehearsal:
    """Its rows are each matching pair, then a mismatch for each, then any labelled pairs.

    Labelled pairs take the place of drawn ones for known prompts.
    """

    def __init__(
        self,
        examples: Examples,
        meanings: Meanings | None,
        memory: Memory,
        vocabulary: Vocabulary,
        rng: np.random.Generator,
    ) -> None:
        self.examples, self.meanings, self.vocabulary = examples, meanings, vocabulary
        ways = (
            _group_folds(examples, rng),
            _prompt_folds(examples, rng),
            _topics(examples.pairs, memory),
        )
        self.scenes = [self._scene(ways[0]), *(self._scene(self._viable(own)) for own in ways[1:])]

        is_open = np.column_stack([self._can_rehearse(scene, rng) for scene in self.scenes])
        is_open[:, 0] = not examples.has_mismatches
        self.drawn = np.flatnonzero((examples.labels == 1) & is_open.any(axis=1))
        self.chances = (is_open * _SHARES)[self.drawn].cumsum(axis=1)
        self.labelled = np.arange(len(examples.labels) * examples.has_mismatches)

    @property
    def rows(self) -> Examples:
        """Weighted so that the classes count equally. The mismatches' prompts are not yet drawn."""
        rows = self.examples[np.concatenate([self.drawn, self.drawn, self.labelled])]
        n_drawn, labels, weights = len(self.drawn), rows.labels, rows.weights
        labels[n_drawn : 2 * n_drawn] = 0
        weights[2 * n_drawn :] = balanced(weights[2 * n_drawn :], labels[2 * n_drawn :])
        return rows

    def draw(self, rng: np.random.Generator) -> Evidence:
        """The evidence on every row, with new mismatches, and each pair in a random scene."""
        pairs, n_drawn = self.examples.pairs, len(self.drawn)
        draws = rng.random((n_drawn, 1)) * self.chances[:, -1:]
        scene_of = (draws >= self.chances).sum(axis=1)
        lenders = np.array([self._lenders(scene, rng) for scene in self.scenes])
        sources = np.concatenate([self.drawn, self.drawn, self.labelled])
        prompts = pairs.prompts[sources]
        prompts[n_drawn : 2 * n_drawn] = pairs.prompts[lenders[scene_of, np.arange(n_drawn)]]
        pairs = replace(pairs[sources], prompts=prompts)
        scene_of = np.concatenate([scene_of, scene_of, np.zeros_like(self.labelled)])

        parts, order = [], []
        for number, scene in enumerate(self.scenes):
            for fold, memory in scene.memories.items():
                rows = np.flatnonzero((scene_of == number) & (scene.folds[sources] == fold))
                blocks = pairs[rows].blocks()
                parts += [gather(own, self.meanings, memory, self.vocabulary) for own in blocks]
                order.append(rows)
        return Evidence.joined(parts)[np.concatenate(order).argsort()]

    def _lenders(self, scene: Scene, rng: np.random.Generator) -> Positions:
        """From the same fold, so that a mismatched prompt is as often new as a matching one."""
        lenders = np.full(len(self.drawn), -1)
        if not len(self.drawn):
            return lenders
        own, folds = self.examples[self.drawn], scene.folds[self.drawn] - _NO_FOLD
        for pools in (
            _pools(own.sections, scene.folds[self.drawn]),
            own.sections,
            folds,
            0 * folds,
        ):
            lenders = np.where(lenders < 0, draw_lenders(own.pairs.prompts, pools, rng), lenders)
        return self.drawn[lenders]

    def _can_rehearse(self, scene: Scene, rng: np.random.Generator) -> NDArray[np.bool_]:
        """A row needs a fold, with another prompt of its section if the section has any."""
        own, is_matching = self.examples.matching, self.examples.labels == 1
        in_section, in_fold = (
            draw_lenders(own.pairs.prompts, pools, rng) >= 0
            for pools in (own.sections, _pools(own.sections, scene.folds[is_matching]))
        )
        can_rehearse = scene.folds != _NO_FOLD
        can_rehearse[is_matching] &= in_fold | ~in_section
        return can_rehearse

    def _viable(self, folds: Positions) -> Positions:
        """Only the folds that have two prompts to mismatch, and leave one to remember."""
        prompts = self.examples.pairs.prompts
        is_matching, folds = self.examples.labels == 1, folds.copy()
        for fold in np.unique(folds):
            inside = folds == fold
            if len(np.unique(prompts[is_matching & inside])) < 2 or inside[is_matching].all():
                folds[inside] = _NO_FOLD
        return folds

    def _scene(self, folds: Positions) -> Scene:
        memories = {
            fold: Memory.fit(self.examples[folds != fold].documents, self.meanings)
            for fold in np.setdiff1d(folds, _NO_FOLD)
        }
        return Scene(folds, memories)


def _pools(sections: Positions, folds: Positions) -> Positions:
    return sections * (_N_FOLDS + 1) + folds - _NO_FOLD


def _group_folds(examples: Examples, rng: np.random.Generator) -> Positions:
    """Those with matching pairs are dealt first, so that every fold's memory has some."""
    has_matches = np.bincount(examples.groups, examples.labels) > 0
    turns = np.argsort(rng.random(len(has_matches)) - has_matches).argsort()
    return turns[examples.groups] % min(has_matches.sum(), _N_FOLDS)


def _prompt_folds(examples: Examples, rng: np.random.Generator) -> Positions:
    """Prompts are dealt in twos from one section, so that each has another to mismatch with."""
    _, firsts, prompt_of = np.unique(examples.pairs.prompts, return_index=True, return_inverse=True)
    lacks_matches = np.bincount(prompt_of, examples.labels) == 0
    order = np.lexsort([rng.random(len(firsts)), examples.sections[firsts], lacks_matches])
    n_folds = np.clip(np.sum(~lacks_matches) // 2, 1, _N_FOLDS)
    return order.argsort()[prompt_of] // 2 % n_folds


def _topics(pairs: Pairs, memory: Memory) -> Positions:
    """Each row's cluster of known prompts."""
    if len(memory.prompts) < 2:
        return np.full(len(pairs), _NO_FOLD)
    cosines = (memory.documents.T @ memory.documents).toarray()
    distances = np.sqrt(1 - cosines[np.triu_indices_from(cosines, 1)].clip(max=1))
    topics = fcluster(ward(distances), min(_N_FOLDS, len(cosines) // 2), "maxclust") - 1
    prompts, prompt_of = pairs.distinct[0]
    return np.append(topics, _NO_FOLD)[memory.place_of(pairs.texts, prompts)][prompt_of]
