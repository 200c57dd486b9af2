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

from skprior._types import Positions
from skprior.relevance._evidence import Evidence, Vocabulary, gather
from skprior.relevance._examples import Examples, balanced
from skprior.relevance._folds import N_FOLDS, NO_FOLD, by_prompt, by_response, by_topic
from skprior.relevance._meanings import Meanings
from skprior.relevance._memory import Memory
from skprior.relevance._mismatches import draw_lenders

# How often a row is rehearsed with its prompt known, new, and in a new topic.
_SHARES = np.array([0.5, 0.25, 0.25])


class Scene(NamedTuple):
    """One way to forget. ``folds`` gives each example's, and each fold has a memory without it."""

    folds: Positions
    memories: dict[int, Memory]


class Rehearsal:
    """Its rows are matching pairs, then a mismatch for each, then any labelled pairs.

    A mismatch keeps the prompt and borrows a response from the same fold. So every prompt is as
    often off topic as not, and what is remembered of it says nothing about the label. Labelled
    pairs take the place of drawn ones for known prompts.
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
        self.matching, self.matches = examples.matching, np.flatnonzero(examples.labels)
        ways = by_response(examples, rng), by_prompt(examples, rng), by_topic(examples, memory)
        self.scenes = known, *new = list(map(self._scene, ways))

        is_open = np.column_stack(
            [
                (self._lenders(known, rng) >= 0) & (not examples.has_mismatches),
                *(self._keeps_to_sections(scene, rng) for scene in new),
            ]
        )
        self.has_new_prompts = bool(is_open[:, 1:].any())
        self.drawn = np.flatnonzero(is_open.any(axis=1))
        self.chances = (is_open * _SHARES)[self.drawn].cumsum(axis=1)
        self.labelled = np.flatnonzero((known.folds != NO_FOLD) & examples.has_mismatches)
        if len(np.unique((rows := self.rows).groups)) < 2 or len(np.unique(rows.labels)) < 2:
            raise ValueError(
                "There are too few relevant pairs to learn from. Give at least 2 prompts with 2 "
                "different responses each, from at least 2 groups if there are groups."
            )

    @property
    def rows(self) -> Examples:
        """Weighted so that the classes count equally. The mismatches are not yet drawn."""
        rows, n_drawn = self.examples[self._sources], len(self.drawn)
        labels, weights = rows.labels, rows.weights
        labels[n_drawn : 2 * n_drawn] = 0
        weights[2 * n_drawn :] = balanced(weights[2 * n_drawn :], labels[2 * n_drawn :])
        return rows

    @property
    def _sources(self) -> Positions:
        return np.concatenate([np.tile(self.matches[self.drawn], 2), self.labelled])

    def draw(self, rng: np.random.Generator) -> Evidence:
        """The evidence on every row, with new mismatches, and each pair in a random scene."""
        sources, n_drawn = self._sources, len(self.drawn)
        draws = rng.random((n_drawn, 1)) * self.chances[:, -1:]
        scene_of = (draws >= self.chances).sum(axis=1)
        lenders = np.array([self._lenders(own, rng) for own in self.scenes])[scene_of, self.drawn]
        responses = self.examples.pairs.responses[sources]
        responses[n_drawn : 2 * n_drawn] = self.matching.pairs.responses[lenders]
        pairs = replace(self.examples.pairs[sources], responses=responses)
        scene_of = np.concatenate([scene_of, scene_of, np.zeros_like(self.labelled)])

        parts, order = [], []
        for number, scene in enumerate(self.scenes):
            for fold, memory in scene.memories.items():
                rows = np.flatnonzero((scene_of == number) & (scene.folds[sources] == fold))
                blocks = pairs[rows].blocks()
                parts += [gather(own, self.meanings, memory, self.vocabulary) for own in blocks]
                order.append(rows)
        return Evidence.joined(parts)[np.concatenate(order).argsort()]

    def _scene(self, folds: Positions) -> Scene:
        """A fold that has all the matching pairs leaves none to remember, and is dropped."""
        if len(with_matches := np.unique(folds[self.matches])) == 1:
            folds = np.where(folds == with_matches, NO_FOLD, folds)
        memories = {
            fold: Memory.fit(self.examples[folds != fold].documents, self.meanings)
            for fold in np.setdiff1d(folds, NO_FOLD)
        }
        return Scene(folds, memories)

    def _lenders(self, scene: Scene, rng: np.random.Generator) -> Positions:
        """For each matching pair another in its fold, from its section if possible; or -1."""
        prompts, folds = self.matching.pairs.prompts, scene.folds[self.matches]
        pools = self.matching.sections * (N_FOLDS + 1) + folds - NO_FOLD, folds - NO_FOLD
        near, far = (draw_lenders(prompts, own, rng) for own in pools)
        return np.select([folds == NO_FOLD, near < 0], [-1, far], near)

    def _keeps_to_sections(self, scene: Scene, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Which pairs have a lender, and one of their own section unless that has one prompt."""
        lenders, sections = self._lenders(scene, rng), self.matching.sections
        is_lone = draw_lenders(self.matching.pairs.prompts, sections, rng) < 0
        return (lenders >= 0) & (is_lone | (sections[lenders] == sections))
