"""The estimator of confidence in recognised words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from skprior.confidence._arcs import Arcs
from skprior.confidence._fitting import ConfidenceFitting, part_of
from skprior.confidence._lattice import Lattice
from skprior.confidence._pieces import Pieces
from skprior.confidence._utterances import Utterances, read_lattices
from skprior.distributions import CategoricalEnsemble, Measure
from skprior.distributions._blocks import Blocks
from skprior.estimators._contract import UncertaintyEstimator
from skprior.metrics import normalized_cross_entropy

_BLOCK_ARCS = 50_000


@dataclass(eq=False, repr=False, kw_only=True)
class WordConfidenceEstimator(ConfidenceFitting, UncertaintyEstimator):
    """The chance that each recognised word is right, learned from reference transcripts.

    Its samples are utterances and its answers are words: every prediction has a row for each word
    of each best path, in order. So it is not a scikit-learn classifier.

    Parameters
    ----------
    model : {"auto", "calibration", "rnn", "lattice"}, default="auto"
        - ``"calibration"``: a monotone map of the recogniser's confidence.
        - ``"rnn"``: a bidirectional network over the best path. It reads confidences, times, and
          how often training found each word right.
        - ``"lattice"``: that network over all the likely arcs, with attention where they merge.
        - ``"auto"``: ``"rnn"`` if every lattice has one path, and otherwise ``"lattice"``.
    graphemes : bool, default=False
        Add attention over each word's first 24 letters, with their durations where known.
    n_members : int, default=5
        Number of networks, or of maps.
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        Units in each hidden layer after the recurrent one. "auto" is (32,).
    dropout : float, default=0.35
        Share of learned features dropped in each training step.
    learning_rate : float or "auto", default="auto"
        The optimiser's peak rate, which falls to zero. "auto" is 0.01.
    weight_decay : float, default=0.2
        Decay of the hidden layers' weights, as in AdamW.
    batch_size : int or "auto", default="auto"
        Words in each step. "auto" grows slowly with their number.
    max_epochs : int or "auto", default="auto"
        "auto" spends a budget of steps that grows slowly with the number of words.
    early_stopping : bool, default=True
        Hold utterances out, to pick the best epoch and calibrate.
    validation_fraction : float or "auto", default="auto"
        Share of the utterances that each network holds out. "auto" is an eighth for most data.
    ood_guard : bool, default=True
        Give a network's prior to a word whose duration, length or confidence is unlike any in
        training, or is missing where training always had it; and under ``"lattice"``, to input of
        another kind, such as a 1-best list. With under 100 training words it is mixed in for all.
    callbacks : list of skorch callbacks, default=None
        Each fit uses copies of them.
    device : str or torch.device, default="auto"
        Where to train. "auto" is CUDA if there is one. Prediction runs on the CPU.
    random_state : int, Generator, RandomState or None, default=None
        An int gives the same model on every fit.
    verbose : int, default=0
        1 shows a progress bar, and 2 a line for each epoch.

    Attributes
    ----------
    model_ : str
        ``model``, with no "auto".
    history_ : skorch.History
        Losses by epoch. It is empty for ``"calibration"``.

    Examples
    --------
    >>> from skprior import WordConfidenceEstimator
    >>> from skprior.confidence import Lattice
    >>> heard = [Lattice.from_words(["a", "cat"], confidence=[0.9, 0.8])] * 20
    >>> model = WordConfidenceEstimator(model="calibration", random_state=0)
    >>> model = model.fit(heard, ["a cat", "a hat", "a bat", "a mat"] * 5)
    >>> model.annotate(heard)[0].confidence.round(2)
    array([0.97, 0.22])
    """

    __metadata_request__score: ClassVar = {"lattices": UNUSED, "reference_texts": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"lattices": UNUSED}

    def predict_distribution(self, lattices: Any) -> CategoricalEnsemble:
        """Predict a distribution over distributions for each word. Class 1 is right.

        Parameters
        ----------
        lattices : list or mapping of Lattice

        Returns
        -------
        skprior.distributions.CategoricalEnsemble
        """
        return super().predict_distribution(lattices)

    def predict_uncertainty(self, lattices: Any, measure: Measure | None = None) -> Bunch:
        """Each word's ``total``, ``data`` and ``knowledge`` uncertainty, as for a classifier."""
        return super().predict_uncertainty(lattices, measure)

    def predict_proba(self, lattices: Any) -> NDArray[np.float64]:
        """Each word's chances of being wrong and right, of shape (n_words, 2)."""
        return self._blocks(lattices).answer(lambda rows: rows.proba)

    def annotate(self, lattices: Any) -> list[Lattice] | dict[Any, Lattice]:
        """Copies of the lattices, with new confidences in the words of their best paths.

        Paths, scores and the other arcs stay as they were. A mapping comes back as a dict.
        """
        listed, annotated, start = read_lattices(lattices), [], 0
        chances = self.predict_proba(listed)[:, 1]
        for lattice in listed:
            confidence, best = lattice.confidence.copy(), lattice.best_arcs()
            confidence[best], start = chances[start : start + len(best)], start + len(best)
            annotated.append(replace(lattice, confidence=confidence, annotated=True))
        return (
            dict(zip(lattices, annotated, strict=True))
            if isinstance(lattices, Mapping)
            else annotated
        )

    def score(
        self, lattices: Any, reference_texts: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        """Normalised cross entropy: 1 is perfect, and 0 is no better than the share of right words.

        The parameters are those of `fit`.
        """
        data = Utterances.check(lattices, reference_texts, sample_weight)
        (labels, weights, _), chances = data.by_word(), self.predict_proba(data.lattices)[:, 1]
        return normalized_cross_entropy(labels, chances, pos_label=1, sample_weight=weights)

    def _blocks(self, X: Any) -> Blocks:
        check_is_fitted(self)
        spoken = [own for own in read_lattices(X) if len(own.best_arcs())]
        if not spoken:
            return Blocks(0, iter([CategoricalEnsemble(np.empty((0, 1, 2)))]))
        block_of = np.cumsum([len(own.words) for own in spoken]) // _BLOCK_ARCS
        blocks = np.split(np.array(spoken, object), 1 + np.flatnonzero(np.diff(block_of)))
        return Blocks(sum(len(own.best_arcs()) for own in spoken), map(self._predict, blocks))

    def _predict(self, lattices: NDArray[np.object_]) -> CategoricalEnsemble:
        if self._maps:
            given = [own.confidence[own.best_arcs()] for own in lattices]
            return self._maps.predict(np.concatenate(given))
        assert self._lexicon is not None
        assert self._network is not None
        arcs = (Arcs.of(own, self.model_ == "lattice") for own in lattices)
        pieces = Pieces.joined([part_of(own, self._lexicon) for own in arcs])
        logits = self._network.logits(pieces)
        if self._watch is None:
            return CategoricalEnsemble(logits)
        return CategoricalEnsemble(logits, self._watch.prior_weight(pieces, lattices))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array = False, True
        tags.target_tags.required = True
        return tags
