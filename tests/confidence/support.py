"""Random lattices, and an imaginary recogniser."""

from functools import cache

import numpy as np

from skprior import WordConfidenceEstimator
from skprior.confidence import Lattice

WORDS = ["the", "cat", "sat", "on", "a", "mat", "dog", "ran"]


def random_lattice(seed, n_nodes=7):
    """With its nodes and its arcs in no order, and some arcs that have no word."""
    rng = np.random.default_rng(seed)
    extra = np.sort([rng.choice(n_nodes, 2, replace=False) for _ in range(2 * n_nodes)])
    ends = rng.permutation([*extra, *((node, node + 1) for node in range(n_nodes - 1))])
    source, target = rng.permutation(n_nodes)[ends.T]
    acoustic, language = rng.normal(size=(2, len(ends)))
    words = rng.choice(["", *WORDS[:3]], len(ends))
    values = {"start": ends[:, 0] / 4, "end": ends[:, 1] / 4, "acoustic_scale": 0.5}
    return Lattice(source, target, words, acoustic=3 * acoustic, language=language, **values)


def all_paths(lattice):
    """Each as a list of arcs, by enumeration."""
    (first,) = {*lattice.source} - {*lattice.target}

    def onward(node):
        arcs = np.flatnonzero(lattice.source == node)
        return [[arc, *rest] for arc in arcs for rest in onward(lattice.target[arc])] or [[]]

    return onward(first)


def recognise(n_utterances, seed, n_words=6):
    """Confusion networks and their references.

    The recogniser is too sure. It is usually wrong if the word is "uh", or has the rival "hmm".
    """
    rng, lattices, references = np.random.default_rng(seed), [], []
    for _ in range(n_utterances):
        heard = rng.choice([*WORDS, "uh"], n_words)
        sure, rivals = rng.uniform(0.55, 0.95, n_words), rng.choice(["hmm", "but", "and"], n_words)
        chance = np.where((heard == "uh") | (rivals == "hmm"), 0.05, 2 * sure - 0.9)
        slots = [
            {word: p, rival: 1 - p} for word, p, rival in zip(heard, sure, rivals, strict=True)
        ]
        times = np.append(0, rng.uniform(0.2, 0.5, n_words).cumsum())
        lattices.append(Lattice.from_slots(slots, times))
        references.append(" ".join(np.where(rng.random(n_words) < chance, heard, "other")))
    return lattices, references


TRAIN, TEST = recognise(200, 0), recognise(150, 1)
FEW = TRAIN[0][:15], TRAIN[1][:15]


def quick(**parameters):
    return WordConfidenceEstimator(
        **{"n_members": 2, "max_epochs": 1, "random_state": 0} | parameters
    )


@cache
def fitted(model):
    """Shared between tests, which must not change it."""
    return quick(model=model, max_epochs=16, dropout=0).fit(*TRAIN)
