"""The estimator's parameters, and its way along the shared training path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import UNUSED
from skorch import History

from skprior._checks import check_choice, check_flag
from skprior.confidence._arcs import Arcs
from skprior.confidence._calibration import MonotoneMaps
from skprior.confidence._lexicon import Lexicon, counted_terms
from skprior.confidence._network import Design, TrainedNetwork
from skprior.confidence._pieces import Part, Pieces
from skprior.confidence._utterances import Utterances
from skprior.confidence._watch import Watch
from skprior.estimators._budget import Recipe
from skprior.estimators._parameters import Auto
from skprior.estimators._training_parameters import MemberParameters, layer_sizes
from skprior.nn._figures import FigureScale
from skprior.nn.losses import CrossEntropy
from skprior.persistence import Storable
from skprior.preprocessing._keys import keys_of
from skprior.training import Objective, Rows, torch_generator, train

_RECIPE = Recipe((32,), 0, n_steps=150, batch_size=80, learning_rate=0.01, most_epochs=20)
_N_FOLDS = 10
# A word whose posteriors sum to less has no vector of its own.
_LEAST_USES = 20


@dataclass(eq=False, repr=False, kw_only=True)
class ConfidenceFitting(MemberParameters, Storable):
    """Lattices, arcs, pieces, network."""

    model: Literal["auto", "calibration", "rnn", "lattice"] = "auto"
    graphemes: bool = False
    n_members: int = 5
    hidden_layer_sizes: Sequence[int] | int | Auto = "auto"
    dropout: float = 0.35
    weight_decay: float = 0.2

    _fitted_types: ClassVar[dict[str, Any]] = {
        "_maps": MonotoneMaps | None,
        "_lexicon": Lexicon | None,
        "_network": TrainedNetwork | None,
        "_watch": Watch | None,
        "history_": History,
    }
    __metadata_request__fit: ClassVar = {"lattices": UNUSED, "reference_texts": UNUSED}

    def fit(
        self,
        lattices: Any,
        reference_texts: Any,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train and calibrate. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        lattices : list or mapping of Lattice
            One for each utterance, all from one recogniser.
        reference_texts : list or mapping of str
            What was said. If ``lattices`` is a mapping, a mapping or a series is matched by name,
            here and in the next two.
        sample_weight : array-like of shape (n_utterances,), default=None
            For each of the utterance's words. Utterances of zero weight are left out entirely.
        groups : array-like of shape (n_utterances,), default=None
            Utterances with one label, such as a speaker's, stay together in every hold-out.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            data = Utterances.check(lattices, reference_texts, sample_weight, groups)
            labels = data.by_word()[0]
            if labels.all() or not labels.any():
                raise ValueError(
                    f"Fitting needs both right and wrong words; all {len(labels)} are "
                    f"{'right' if labels[0] else 'wrong'}. Do the references match the lattices?"
                )
            self.model_ = self.model
            if self.model == "auto":
                self.model_ = "rnn" if all(own.is_linear for own in data.lattices) else "lattice"
            self._maps: MonotoneMaps | None = None
            self._lexicon: Lexicon | None = None
            self._network: TrainedNetwork | None = None
            self._watch: Watch | None = None
            rng, self.history_ = np.random.default_rng(self._draw_seed()), History()
            if self.model_ == "calibration":
                given = np.concatenate([own.confidence[own.best_arcs()] for own in data.lattices])
                self._maps = MonotoneMaps.fit(given, data.by_word(), self._network_count(), rng)
            else:
                self._learn(data, rng)
        return self

    def _learn(self, data: Utterances, rng: np.random.Generator) -> None:
        if not data.groups.any():
            raise ValueError("A network needs words from at least 2 utterances, and 2 groups.")
        arcs = [Arcs.of(own, self.model_ == "lattice") for own in data.lattices]
        taught = list(map(counted_terms, arcs, data.references, data.labels))
        # No word's figures come from a lexicon that knows its own label.
        folds = (rng.permutation(data.groups.max() + 1) % _N_FOLDS)[data.groups]
        lexicons = {
            fold: Lexicon.fit([taught[own] for own in np.flatnonzero(folds != fold)])
            for fold in np.unique(folds)
        }
        pieces = Pieces.joined(list(map(part_of, arcs, map(lexicons.__getitem__, folds))))
        self._lexicon = Lexicon.fit(taught)

        labels, weights, groups = data.by_word()
        rows = Rows.of(torch.arange(len(labels)).unsqueeze(1), labels, weights, groups)
        rows = rows._replace(runs=pieces.piece_of[pieces.best])
        words, word_of = np.unique(pieces.words, return_inverse=True)
        design = Design(
            self._network_count(),
            layer_sizes(self.hidden_layer_sizes, _RECIPE),
            FigureScale.fit(pieces.figures, usual=pieces.best),
            words[np.bincount(word_of, np.exp(pieces.log_posteriors)) >= _LEAST_USES],
            bool(self.graphemes),
            float(np.average(labels, weights=weights)),
        )
        generator = torch_generator(rng)
        network, stem = design.build(generator, float(self.dropout))
        stem.pieces = pieces
        objective = Objective(network.head, CrossEntropy(classifies_outliers=False), 0, False)
        self.history_ = train(network, objective, rows, [], *self._plan(_RECIPE, rows, 0, rng), rng)
        self._network = TrainedNetwork(design, network.all_arrays())
        if self.ood_guard:
            self._watch = Watch.fit(pieces, data.lattices, self.model_ == "lattice", groups, rng)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("model", self.model, ["auto", "calibration", "rnn", "lattice"])
        check_flag("graphemes", self.graphemes)
        layer_sizes(self.hidden_layer_sizes, _RECIPE)
        if self.graphemes and self.model == "calibration":
            raise ValueError("graphemes=True needs a network, and model is 'calibration'.")


def part_of(arcs: Arcs, lexicon: Lexicon) -> Part:
    words = keys_of(arcs.spellings)
    return Part.of(arcs, words, lexicon.figures(arcs, words))
