"""Which recognised words are right, given what was really said."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from skprior._types import Positions
from skprior.confidence._lattice import Lattice
from skprior.confidence._words import parts, tokens

_CONTEXT = 20


def label_words(lattice: Lattice, reference_text: str) -> NDArray[np.bool_]:
    """Say whether each word of the best path is right.

    The words are aligned with the reference by least edit distance, ignoring case and punctuation.
    A hyphen counts as a space, and a word is right unless one of its parts is wrong. Marks such as
    ``<sil>`` have no parts.

    Parameters
    ----------
    lattice : Lattice
    reference_text : str
        What was said.

    Returns
    -------
    ndarray of bool, of shape (n_words,)

    Examples
    --------
    >>> from skprior.confidence import Lattice, label_words
    >>> heard = Lattice.from_words(["this", "are", "to", "the", "fimbles"])
    >>> label_words(heard, "These are the Fimbles.").tolist()
    [False, True, False, True, True]
    """
    reference = _checked(lattice, reference_text)
    return np.array(_align(lattice.words[lattice.best_arcs()], reference), bool)


def label_arcs(lattice: Lattice, reference_text: str) -> NDArray[np.bool_]:
    """Say whether each arc of a lattice or a confusion network holds a right word.

    An arc is judged as `label_words` would judge it on the best path that runs through it. Only
    the stretch where that leaves the very best path is aligned again, with 20 words on each side.

    Parameters
    ----------
    lattice : Lattice
    reference_text : str

    Returns
    -------
    ndarray of bool, of shape (n_arcs,)
        False for an arc with no word.
    """
    reference, graph, weights = _checked(lattice, reference_text), lattice.graph, lattice.weights()
    (before, into), (after, out_of) = (graph.best_arcs(weights, way) for way in (False, True))
    labels, is_done = np.zeros(len(weights), bool), lattice.words == ""

    spine = lattice._best_path
    is_word = ~is_done[spine]
    best = spine[is_word]
    nodes = [*graph.source[spine[:1]].tolist(), *graph.target[spine].tolist()]
    words_before = dict(zip(nodes, np.append(0, is_word.cumsum()).tolist(), strict=False))
    said_before = _places_in(reference, lattice.words[best])
    labels[best], is_done[best] = _align(lattice.words[best], reference), True
    for node in words_before:  # a detour is followed only until it meets the best path
        into[node] = out_of[node] = -1

    # The best paths come first, so an arc that is not yet done has none better than the present.
    for arc in np.argsort(-(before[graph.source] + weights + after[graph.target])).tolist():
        if is_done[arc]:
            continue
        head = graph.follow(into, graph.source[arc])[::-1]
        detour = [*head, arc, *graph.follow(out_of, graph.target[arc], backward=True)]
        leaves, rejoins = (
            words_before[graph.source[detour[0]]],
            words_before[graph.target[detour[-1]]],
        )
        start, stop = max(leaves - _CONTEXT, 0), min(rejoins + _CONTEXT, len(best))
        path = np.concatenate([best[start:leaves], detour, best[rejoins:stop]])
        said = reference[said_before[start] if start else 0 : said_before[stop]]
        labels[path] |= ~is_done[path] & np.array(_align(lattice.words[path], said), bool)
        is_done[path] = True
    return labels


def _places_in(reference: list[str], words: NDArray) -> Positions:
    """Where in the reference each of the words starts, and last its end."""
    heard = tokens(words)
    places = np.full(len(heard) + 1, len(reference))
    for edit in Levenshtein.opcodes(heard, reference):
        steps = np.arange(edit.src_end - edit.src_start) * (edit.tag != "delete")
        places[edit.src_start : edit.src_end] = edit.dest_start + steps
    return places[np.cumsum([0, *(len(parts(word)) for word in words)])]


def _checked(lattice: Lattice, reference_text: str) -> list[str]:
    if not isinstance(lattice, Lattice):
        raise TypeError(f"lattice must be a Lattice; got {type(lattice).__name__}.")
    if not isinstance(reference_text, str):
        raise TypeError(f"reference_text must be a string; got {reference_text!r}.")
    return tokens(reference_text.split())


def _align(words: Sequence[str] | NDArray, reference: list[str]) -> list[bool]:
    heard = tokens(words)
    is_right = [True] * len(heard)
    for edit in Levenshtein.editops(heard, reference):
        if edit.tag != "insert":
            is_right[edit.src_pos] = False
    verdicts = iter(is_right)
    return [False not in list(islice(verdicts, len(parts(word)))) for word in words]
