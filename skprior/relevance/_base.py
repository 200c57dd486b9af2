"""What the three classifiers of pairs share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skprior._checks import check_weights, count_rows
from skprior.estimators._parameters import Parameters
from skprior.persistence import Storable
from skprior.relevance._examples import Examples, check_labels
from skprior.relevance._guard import PairGuard
from skprior.relevance._mismatches import shuffle_prompts
from skprior.relevance._pairs import read_pairs


class PairClassifier(Parameters, Storable, ClassifierMixin, BaseEstimator, ABC):
    """X is a prompt and a response, and y is optional."""

    _fitted_types: ClassVar[dict[str, Any]] = {"_guard": PairGuard | None}
    _guard: PairGuard | None
    classes_: NDArray

    @abstractmethod
    def _relevance(self, X: Any) -> NDArray[np.float64]:
        """A number for each row, which is larger if it is likelier to be relevant."""

    def _start(self, X: Any, *arguments: ArrayLike | None) -> Examples:
        """Record X's columns, and check the ``arguments`` of `Examples.check` that follow it."""
        cells = read_pairs(X)
        validate_data(self, X, skip_check_array=True)
        self.classes_, examples = np.arange(2), Examples.check(self, cells, *arguments)
        self._guard = PairGuard.fit(examples) if self.ood_guard else None
        return examples

    def _read(self, X: Any) -> NDArray[np.object_]:
        """The cells of more rows. If both they and training's have names, those must agree."""
        check_is_fitted(self)
        cells = read_pairs(X)
        if nw.dependencies.is_into_dataframe(X) and hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        return cells

    def score(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        sections: ArrayLike | None = None,
    ) -> float:
        """Accuracy; or with no labels, the AUROC of X against mismatches that are made from it.

        Parameters
        ----------
        X : data frame or list of pairs, of shape (n_rows, 2)
        y : array-like of shape (n_rows,), default=None
            None means that every pair matches. The mismatches are then those that
            `~skprior.relevance.shuffle_prompts` makes with ``random_state=0``.
        sample_weight : array-like of shape (n_rows,), default=None
        sections : array-like of shape (n_rows,), default=None
            Draw the mismatches within these. Only without ``y``.

        Returns
        -------
        float
        """
        n_rows = count_rows(X)
        weights = check_weights(sample_weight, n_rows)
        if y is None:
            X, y = shuffle_prompts(X, sections=sections, random_state=0)
            return float(roc_auc_score(y, self._relevance(X), sample_weight=np.tile(weights, 2)))
        if sections is not None:
            raise ValueError("sections is for drawing mismatches, and with y none are drawn.")
        return super().score(X, check_labels(self, y, n_rows), weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        tags.target_tags.required = tags.classifier_tags.multi_class = False
        return tags
