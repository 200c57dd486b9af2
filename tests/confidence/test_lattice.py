"""Lattices, against enumerating their paths."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from skprior.confidence import Lattice, label_arcs, label_words
from tests.confidence.support import all_paths, random_lattice

seeds = pytest.mark.parametrize("seed", range(8))


def weight(lattice, path, scale=0.5):
    return scale * lattice.acoustic[path].sum() + lattice.language[path].sum()


def spoken(lattice, path):
    return [word for word in lattice.words[path] if word]


@seeds
@pytest.mark.parametrize("scale", [None, 0, 2.0])
def test_posteriors_are_those_of_all_the_paths(seed, scale):
    lattice, expected = (own := random_lattice(seed)), np.zeros(len(own.words))
    paths = all_paths(lattice)
    chances = softmax([weight(lattice, path, 0.5 if scale is None else scale) for path in paths])
    for path, chance in zip(paths, chances, strict=True):
        expected[path] += chance
    assert_allclose(lattice.posteriors(scale), expected)


@seeds
def test_the_best_path_is_the_heaviest_and_its_confidences_sum_the_words_arcs(seed):
    lattice = random_lattice(seed)
    best = lattice.best_path()
    assert list(best.words) == spoken(
        lattice, max(all_paths(lattice), key=lambda own: weight(lattice, own))
    )
    assert best.is_linear
    for word, middle, confidence in zip(
        best.words, (best.start + best.end) / 2, best.confidence, strict=True
    ):
        is_there = (lattice.words == word) & (lattice.start <= middle) & (middle < lattice.end)
        assert confidence == pytest.approx(lattice.posteriors()[is_there].sum())


@seeds
@pytest.mark.parametrize("least", [0.1, 0.99])
def test_pruning_keeps_the_best_path_and_every_path_of_likely_arcs(seed, least):
    lattice = random_lattice(seed)
    paths = all_paths(lattice)
    is_kept = lattice.posteriors() >= least
    is_kept[max(paths, key=lambda own: weight(lattice, own))] = True
    pruned = lattice.prune(least)
    expected = sorted(weight(lattice, path) for path in paths if is_kept[path].all())
    assert_allclose(sorted(weight(pruned, path) for path in all_paths(pruned)), expected)
    assert_array_equal(pruned.best_path().confidence, lattice.best_path().confidence)


@seeds
def test_a_confusion_network_keeps_every_path_and_every_words_mass(seed):
    lattice = random_lattice(seed)
    network = lattice.to_confusion_network()
    assert_array_equal(network.target, network.source + 1)
    assert_allclose(np.bincount(network.source, network.confidence), 1)
    for word in {*lattice.words} - {""}:
        mass = lattice.posteriors()[lattice.words == word].sum()
        assert network.posteriors()[network.words == word].sum() == pytest.approx(mass)
    for path in all_paths(lattice):
        slots = (network.words[network.source == slot] for slot in range(network.graph.n_nodes))
        assert all(any(word in slot for slot in slots) for word in spoken(lattice, path))


def test_one_word_with_several_timings_wins_its_slot():
    lattice = Lattice(
        [0, 0, 0, 1, 2, 3], [1, 2, 3, 4, 4, 4], ["cat", "cat", "hat", "sat", "sat", "sat"],
        start=[0, 0, 0, 0.4, 0.5, 0.6], end=[0.4, 0.5, 0.6, 1, 1, 1],
        language=np.log([0.3, 0.3, 0.4, 1, 1, 1]),
    )  # fmt: skip
    best = lattice.to_confusion_network().best_path()
    assert (lattice.text, best.text) == ("hat sat", "cat sat")
    assert_allclose(best.confidence, [0.6, 1])


def test_a_1_best_list_is_its_own_confusion_network():
    words = Lattice.from_words(["a", "b"], confidence=[0.2, 0.3])
    assert_array_equal(words.to_confusion_network().confidence, [0.2, 0.3])


def test_a_long_lattice_needs_no_recursion():
    lattice = Lattice.from_slots([{"a": 0.7, "b": 0.3}] * 5000)
    assert_allclose(lattice.prune(0.1).to_confusion_network().best_path().confidence, [0.7] * 5000)


def test_no_words_is_a_lattice_too():
    empty = Lattice.from_words([])
    for lattice in (empty, Lattice.from_slots([]), Lattice.from_slots([{}, {"a": 0.1}])):
        assert lattice.prune(0.5).to_confusion_network().text == ""
        assert len(label_words(lattice, "a")) == 0
    assert len(empty.posteriors()) == len(label_arcs(empty, "a")) == 0


def test_it_cannot_be_changed_even_after_pickling():
    times = np.array([0.0, 1.0])
    lattice = pickle.loads(pickle.dumps(Lattice.from_words(["a", "b"], start=times)))
    with pytest.raises(ValueError, match="read-only"):
        lattice.start[0] = 5
    assert times.flags.writeable


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Lattice([0, 1, 2, 2], [1, 2, 1, 3], list("abcd")), "no cycle; arc 2"),
        (lambda: Lattice([0, 1, 0], [1, 2, 3], list("abc")), "Node 3 dangles: no arc leaves"),
        (lambda: Lattice([0, 0, 2], [1, 1, 1], list("abc")), "Node 2 dangles: no arc enters"),
        (lambda: Lattice([0], [10**9], ["a"]), "number the nodes from 0"),
        (lambda: Lattice.from_words("a cat"), "a string for each arc"),
        (lambda: Lattice.from_words(["a"], start=[2], end=[1]), "not be before start"),
        (lambda: Lattice.from_words(["a"], confidence=[90]), "be 0 to 1"),
        (lambda: Lattice.from_words(["a"], confidence=[1, 1]), r"shape \(1,\)"),
        (lambda: Lattice.from_words(["a"], acoustic=[np.nan]), "acoustic must be finite"),
        (lambda: Lattice.from_slots([{"a": 0.9, "b": 0.9}]), "sum to 1 at most"),
    ],
)
def test_what_is_no_lattice_is_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(
    ("heard", "said", "labels"),
    [
        ("this are to the fimbles", "And these are the Fimbles!", [0, 1, 0, 1, 1]),
        ("It's, WELL-known -", "its well known", [1, 1, 1]),
        ("<s> the(2) 猫猫 a", "the 猫猫,b", [1, 1, 1, 0]),
        ("well-made café", "well known cafe\u0301", [0, 1]),
        ("the the cat", "the cat", [1, 0, 1]),
        ("a b", "", [0, 0]),
    ],
)
def test_words_are_labelled_by_alignment(heard, said, labels):
    assert_array_equal(label_words(Lattice.from_words(heard.split()), said), labels)


@seeds
def test_an_arc_is_labelled_as_on_the_best_path_through_it(seed):
    lattice, reference = random_lattice(seed), "the cat sat the"
    paths = sorted(all_paths(lattice), key=lambda own: -weight(lattice, own))
    for arc, label in enumerate(label_arcs(lattice, reference)):
        path = [own for own in next(own for own in paths if arc in own) if lattice.words[own]]
        labels = label_words(Lattice.from_words(lattice.words[path]), reference)
        assert label == (arc in path and labels[path.index(arc)])


def test_arcs_far_into_a_long_lattice_are_labelled_by_their_own_place():
    slots = [{f"w{n}": 0.6, f"r{n}": 0.3} for n in range(200)]
    said = [f"r{n}" if n % 7 == 0 else f"w{n}" for n in range(200) if n % 31]
    lattice = Lattice.from_slots(slots)
    labels = label_arcs(lattice, " ".join(["extra", "words", *said]))
    assert set(lattice.words[labels]) == set(said)
