"""The attention model's parameters, and its way along the shared training path."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar
from skorch import History

from skprior._checks import (
    blaming,
    check_flag,
    check_number,
    check_unless_auto,
)
from skprior._types import Positions
from skprior.estimators._budget import Recipe
from skprior.estimators._parameters import Auto
from skprior.estimators._training_parameters import MemberParameters, layer_sizes, outlier_weight
from skprior.nn._figures import FigureScale
from skprior.nn.losses import CrossEntropy
from skprior.relevance._base import PairClassifier
from skprior.relevance._evidence import Evidence, Vocabulary, gather
from skprior.relevance._examples import check_labels
from skprior.relevance._lessons import Lessons
from skprior.relevance._meanings import Meanings
from skprior.relevance._memory import Memory
from skprior.relevance._mismatches import shuffle_prompts
from skprior.relevance._network import Design, FreshMismatches, TrainedNetwork
from skprior.relevance._pairs import Pairs, pairs_by_block
from skprior.relevance._pretrained import Pretrained
from skprior.relevance._reader import ReaderShape
from skprior.relevance._rehearsal import Rehearsal
from skprior.training import Objective, resolve_device, torch_generator, train

# Each epoch gathers its evidence again, which on a few pairs costs more than its steps.
_RECIPE = Recipe((64,), 0, n_steps=150, batch_size=80, learning_rate=0.01, most_epochs=12)


@dataclass(eq=False, repr=False, kw_only=True)
class AttentionFitting(MemberParameters, PairClassifier):
    """Pairs, memory, rehearsal, network."""

    encoder: str | os.PathLike = "lstm"
    hierarchical: bool = True
    off_topic_rate: float = 0.5
    n_members: int = 5
    hidden_layer_sizes: Sequence[int] | int | Auto = "auto"
    dropout: float = 0.2
    weight_decay: float = 0.2
    ood_weight: float | Auto = "auto"

    _fitted_types: ClassVar[dict[str, Any]] = {
        "_pretrained": Pretrained | None,
        "_memory": Memory,
        "_vocabulary": Vocabulary,
        "_network": TrainedNetwork,
        "history_": History,
    }

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        sections: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        X_ood: ArrayLike | None = None,
    ) -> Self:
        """Train and calibrate. If that fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : data frame or list of pairs, of shape (n_rows, 2)
            A prompt, and then a response. A response may be missing, and of any length.
        y : array-like of shape (n_rows,), default=None
            1 for a relevant pair, and 0 for any other. None means that all are relevant, and
            mismatches are then drawn afresh in each epoch.
        sample_weight : array-like of shape (n_rows,), default=None
            Relative weights in the loss. Rows of zero weight are left out entirely.
        sections : array-like of shape (n_rows,), default=None
            Draw each row's mismatch from the other prompts of its own section, where that can be.
        groups : array-like of shape (n_rows,), default=None
            Rows with one label, such as a candidate's, stay together in every internal hold-out.
        X_val, y_val : array-like, default=None
            Pairs to stop and calibrate on, in place of a hold-out. Without ``y_val`` they all
            match, and mismatches are drawn for them.
        X_ood : array-like of shape (n_outliers, 2), default=None
            Pairs to be unsure about.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            examples = self._start(X, y, sample_weight, groups, sections)
            validation, labels = self._check_validation(X_val, y_val)
            with blaming("X_ood"):
                outliers = [] if X_ood is None else list(pairs_by_block(self._read(X_ood)))
            weight = outlier_weight(self.ood_weight, has_real_outliers=bool(outliers))
            self._saw_outliers = bool(outliers)

            self._pretrained = None if self.encoder == "lstm" else Pretrained.load(self.encoder)
            texts, device = examples.pairs.texts, resolve_device(self.device)
            meanings = self._pretrained.encode(texts, device) if self._pretrained else None
            self._memory = Memory.fit(examples.documents, meanings)
            self._vocabulary = Vocabulary.of(self._memory, examples)
            rng = np.random.default_rng(self._draw_seed())
            lessons = Lessons(
                Rehearsal(examples, meanings, self._memory, self._vocabulary, rng),
                [self._evidence(pairs)[0] for pairs in validation],
                labels,
                [self._evidence(pairs)[0] for pairs in outliers],
            )
            self._met_new_prompts = lessons.rehearsal.has_new_prompts
            self._learn(lessons, weight, rng)
        return self

    def _learn(self, lessons: Lessons, ood_weight: float, rng: np.random.Generator) -> None:
        (rows, outlier_pools), fixed = lessons.rows(), lessons.draw(rng)
        n_validation = len(lessons.validation_labels)
        design = Design(
            self._network_count(),
            layer_sizes(self.hidden_layer_sizes, _RECIPE),
            ReaderShape.of(self._vocabulary, fixed, self.hierarchical),
            FigureScale.fit(fixed.figures),
        )
        generator = torch_generator(rng)
        network, stem = design.build(generator, float(self.dropout))
        stem.fixed, stem.draw = fixed, partial(lessons.draw, rng)

        split, schedule = self._plan(_RECIPE, rows, n_validation, rng)
        schedule = replace(schedule, callbacks=[FreshMismatches(), *schedule.callbacks])
        loss = CrossEntropy(classifies_outliers=self.ood_guard)
        objective = Objective(network.head, loss, ood_weight, self._saw_outliers)
        self.history_ = train(network, objective, rows, outlier_pools, split, schedule, rng)
        self._network = TrainedNetwork(design, network.all_arrays())

    def _evidence(self, pairs: Pairs) -> tuple[Evidence, Meanings | None]:
        meanings = self._pretrained.encode(pairs.texts) if self._pretrained else None
        return gather(pairs, meanings, self._memory, self._vocabulary), meanings

    def _check_validation(self, X_val: Any, y_val: Any) -> tuple[list[Pairs], Positions]:
        if X_val is None:
            if y_val is not None:
                raise ValueError("y_val needs X_val.")
            return [], np.empty(0, np.intp)
        with blaming("X_val or y_val"):
            cells = self._read(X_val)
            labels = np.ones(1, np.intp) if y_val is None else check_labels(self, y_val, len(cells))
            if labels.all():
                cells, labels = shuffle_prompts(cells, random_state=0)
            elif not labels.any():
                raise ValueError("Calibration needs some relevant pairs; every y_val is 0.")
        return list(pairs_by_block(cells)), labels

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_scalar(self.encoder, "encoder", (str, os.PathLike))
        check_flag("hierarchical", self.hierarchical)
        layer_sizes(self.hidden_layer_sizes, _RECIPE)
        check_unless_auto(check_number, "ood_weight", self.ood_weight, zero=True)
        self._check_off_topic_rate()

    def _check_off_topic_rate(self) -> None:
        check_number("off_topic_rate", self.off_topic_rate, below=1)
