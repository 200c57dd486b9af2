"""How far a row is from the training rows, as a trained classifier sees them.

A new class often lies among the old ones in the table's columns. In the features that were learned
to tell the old ones apart, it stands out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import block_diag
from torch import Tensor

from skprior.distributions import CategoricalEnsemble
from skprior.nn import Network
from skprior.ood._clusters import cluster, representative_rows
from skprior.preprocessing import RowFeatures

_MOST_JUDGES = 4
_PROTOTYPES_PER_CLASS = 16
_PROTOTYPE_COUNT_BOUNDS = (128, 320)
_ROWS_PER_PROTOTYPE = 6
_FEWEST_HELD_OUT = 10
_MOST_HELD_OUT = 2000
_MOST_LOGITS = 2**18
# Added to every variance before whitening, as a share of the mean one.
_WHITENING_RIDGE = 0.01
# Each prototype's radius is drawn toward the mean radius, as if by this many rows.
_RADIUS_PRIOR_ROWS = 20
# Floors for tables whose rows repeat, where radii and the spread of distances would be zero.
_LEAST_VARIANCE = 0.01
_LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class Prototypes:
    """Cluster centres of the training rows, in the view of each of a few members: the judges.

    Attributes
    ----------
    mean : Tensor of shape (n_judges, n_dimensions, 1)
    whitener : Tensor of shape (n_judges, n_dimensions, n_dimensions)
        With ``mean``, it takes a row's view to a point p.
    quadratics : Tensor of shape (n_judges, n_prototypes, n_dimensions + 2)
        Times ``(p, |p|^2, 1)``, it gives p's squared distance from each centre, in its radii.
    median, spread : ndarray of shape (n_judges, 1)
        The median log distance of held-out rows, and the way from there to their ninth decile.
    disagreement : float
        The mean mutual information of all the members on ordinary rows, in nats.
    """

    mean: Tensor
    whitener: Tensor
    quadratics: Tensor
    median: NDArray
    spread: NDArray
    disagreement: float

    @classmethod
    @torch.no_grad()
    def fit(
        cls,
        network: Network,
        features: RowFeatures,
        labels: NDArray,
        trained_on: list[NDArray[np.intp]],
        held_out: list[NDArray[np.intp]],
        rng: np.random.Generator,
    ) -> Prototypes | None:
        """None if too few rows were held out to show how far ordinary new rows lie."""
        if min(map(len, held_out), default=0) < _FEWEST_HELD_OUT:
            return None
        n_judges = min(max(network.n_members // 2, 1), _MOST_JUDGES)
        held_out = [rng.permutation(own)[:_MOST_HELD_OUT] for own in held_out[:n_judges]]

        def view(judge: int, rows: NDArray[np.intp]) -> Tensor:
            blocks = map(network.activations, features.blocks(rows, network.block_rows))
            return network.join([_view(*block).mT for block in blocks])[judge].T

        n_classes = network.head.row_cells - 1
        judges, deciles = [], []
        for judge, unseen in enumerate(held_out):
            seen = trained_on[judge][representative_rows(labels[trained_on[judge]], rng)]
            judges.append(_fit_judge(view(judge, seen), labels[seen], n_classes, rng))
            distances = _log_distance(view(judge, unseen), *judges[-1])
            deciles.append(np.quantile(distances, [[0.5], [0.9]]))
        mean, whitener, quadratics = zip(*judges, strict=True)
        median, high = np.stack(deciles, axis=1)
        # Repeating a prototype changes no distance, and lets the judges be stacked.
        most = torch.arange(max(map(len, quadratics)))
        padded = torch.stack([own[most % len(own)] for own in quadratics])

        unseen = np.unique(np.concatenate(held_out))
        unseen = unseen[:: math.ceil(len(unseen) * n_classes / _MOST_LOGITS)]
        logits = network.outputs_for(features.blocks(unseen, network.block_rows))[..., :-1]
        knowledge = CategoricalEnsemble(logits.transpose(0, 1).numpy()).uncertainty().knowledge
        spread = np.maximum(high - median, _LEAST_SPREAD)
        return cls(
            torch.stack(mean),
            torch.stack(whitener),
            padded,
            median,
            spread,
            float(knowledge.mean()),
        )

    def novelty(self, n_members: int, hidden: Tensor, outputs: Tensor) -> NDArray:
        """0 for the median ordinary row and 1 for the ninth decile, given `Network.activations`."""
        n_judges = len(self.median)
        if n_members > 1:
            hidden, outputs = hidden[:n_judges], outputs[:n_judges]
        distances = _log_distance(_view(hidden, outputs), self.mean, self.whitener, self.quadratics)
        return ((distances.reshape(n_judges, -1) - self.median) / self.spread).mean(0)


def _view(hidden: Tensor, outputs: Tensor) -> Tensor:
    """The direction of the last hidden layer and then the logits, with the rows last."""
    hidden, logits = hidden.mT, outputs.mT[:, :-1]
    return torch.cat([hidden * (hidden.square().sum(1, keepdim=True) + 1e-24).rsqrt(), logits], 1)


def _log_distance(view: Tensor, mean: Tensor, whitener: Tensor, quadratics: Tensor) -> NDArray:
    """From each row to its nearest prototype."""
    points = whitener.to(view.dtype) @ (view - mean.to(view.dtype))
    square = points.square().sum(-2, keepdim=True)
    terms = torch.cat([points, square, torch.ones_like(square)], dim=-2)
    return np.log1p(np.maximum((quadratics.to(view.dtype) @ terms).amin(-2).numpy(), 0))


def _fit_judge(
    view: Tensor, labels: NDArray, n_classes: int, rng: np.random.Generator
) -> tuple[Tensor, ...]:
    """One judge's mean, whitener and quadratics."""
    mean = view.double().mean(1, keepdim=True)
    centred = (view - mean).T.numpy()
    direction, logits = centred[:, :-n_classes], centred[:, -n_classes:]
    whitener = block_diag(
        _unit_within_classes(direction, _whitening(direction), labels),
        _unit_within_classes(logits, np.eye(n_classes) - 1 / n_classes, labels),
    )
    most = np.clip(_PROTOTYPES_PER_CLASS * n_classes, *_PROTOTYPE_COUNT_BOUNDS)
    clusters = cluster(centred @ whitener, labels, most, _ROWS_PER_PROTOTYPE, rng)

    centres = np.array([part.mean(0) for part in clusters])
    sizes = np.array([len(part) for part in clusters])
    scatter = sizes * np.array([part.var(0).sum() for part in clusters])
    usual = scatter.sum() / sizes.sum() + _LEAST_VARIANCE
    radius_squared = (scatter + _RADIUS_PRIOR_ROWS * usual) / (sizes + _RADIUS_PRIOR_ROWS)
    quadratics = np.column_stack([-2 * centres, np.ones(len(centres)), np.square(centres).sum(1)])
    return mean, torch.tensor(whitener.T), torch.tensor(quadratics / radius_squared[:, None])


def _whitening(centred: NDArray) -> NDArray:
    variance, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return axes / np.sqrt(variance.clip(0) + _WHITENING_RIDGE * variance.mean() + 1e-12)


def _unit_within_classes(centred: NDArray, matrix: NDArray, labels: NDArray) -> NDArray:
    """``matrix``, scaled so that it leaves a row about 1 from the mean of its class."""
    points = centred @ matrix
    within = sum(points[labels == k].var(0).sum() * np.mean(labels == k) for k in np.unique(labels))
    return matrix / np.sqrt(within + _LEAST_VARIANCE * points.var(0).sum() + 1e-6)
