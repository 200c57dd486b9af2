"""What users would do without the confidence estimator, and its network one arc at a time."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.isotonic import IsotonicRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from skprior.confidence import Lattice, label_words
from skprior.confidence._lattice_rnn import LatticeRNN
from skprior.confidence._pieces import Pieces

Lattices = Iterable[Lattice]


def isotonic(train: Lattices, references: Iterable[str], test: Lattices) -> NDArray:
    """Of the recogniser's confidence."""
    model = IsotonicRegression(y_min=0.01, y_max=0.99, out_of_bounds="clip")
    return model.fit(_table(train)[:, 0], _labels(train, references)).predict(_table(test)[:, 0])


def neighbours_network(train: Lattices, references: Iterable[str], test: Lattices) -> NDArray:
    """A small network on each word's confidence, duration and length, and its neighbours'."""
    network = MLPClassifier((32,), alpha=1, max_iter=1000, random_state=0)
    model = make_pipeline(StandardScaler(), network).fit(_table(train), _labels(train, references))
    return model.predict_proba(_table(test))[:, 1]


def arc_by_arc(network: LatticeRNN, x: Tensor, log_posteriors: Tensor, pieces: Pieces) -> Tensor:
    """What ``network`` gives for the best paths' words."""
    own, merged = [], []
    for way, inputs in enumerate(network.inputs(x).chunk(2, dim=1)):
        ends = pieces.nodes[:, :: 1 - 2 * way].tolist()
        states, sums, totals, nothing = {}, {}, {}, torch.zeros(1, network.n_state)
        for arc in pieces.steps[:, way].argsort().tolist():
            (tail, head), row = ends[arc], slice(arc, arc + 1)
            before = sums[tail] / totals[tail] if tail in sums else nothing
            states[arc], weight = network.step(inputs[row], log_posteriors[row, None], before)
            sums[head] = sums.get(head, 0) + weight * states[arc]
            totals[head] = totals.get(head, 0) + weight
        own.append(torch.cat([states[arc] for arc in pieces.best]))
        merged.append(torch.cat([sums[ends[arc][1]] / totals[ends[arc][1]] for arc in pieces.best]))
    return torch.cat([own[0], merged[0], own[1], merged[1]], dim=1)


def _labels(lattices: Lattices, references: Iterable[str]) -> NDArray:
    return np.concatenate(list(map(label_words, lattices, references)))


def _table(lattices: Lattices) -> NDArray:
    tables = []
    for best in (own.best_path() for own in lattices if own.text):
        odds, seconds = logit(best.confidence.clip(1e-4, 1 - 1e-4)), best.end - best.start
        own = np.column_stack(
            [odds, np.log(seconds + 0.02), list(map(len, best.words)), 1 + 0 * odds]
        )
        padded = np.pad(own, [(1, 1), (0, 0)])
        whole = np.tile([odds.mean(), np.log(len(odds))], (len(odds), 1))
        tables.append(np.hstack([own, padded[:-2], padded[2:], whole]))
    return np.vstack(tables)
