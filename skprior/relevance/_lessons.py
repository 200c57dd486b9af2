"""All the rows that the attention network is trained and judged on."""

from dataclasses import dataclass

import numpy as np
import torch

from skprior._types import Positions
from skprior.preprocessing import RowFeatures
from skprior.relevance._evidence import Evidence
from skprior.relevance._examples import balanced
from skprior.relevance._rehearsal import Rehearsal
from skprior.training import Rows


@dataclass(frozen=True)
class Lessons:
    """The rehearsed rows, then any of ``X_val``, then any of ``X_ood``.

    Attributes
    ----------
    validation, outliers : list of Evidence
        By blocks.
    """

    rehearsal: Rehearsal
    validation: list[Evidence]
    validation_labels: Positions
    outliers: list[Evidence]

    def draw(self, rng: np.random.Generator) -> Evidence:
        return Evidence.joined([self.rehearsal.draw(rng), *self.validation, *self.outliers])

    def rows(self) -> tuple[Rows, list[RowFeatures]]:
        """Those that have labels, and a pool of the outliers if there are any."""
        own, more = self.rehearsal.rows, self.validation_labels
        labels = np.append(own.labels, more)
        weights = np.append(own.weights, balanced(np.full(len(more), own.weights.mean()), more))
        groups = np.append(own.groups, len(own.groups) + np.arange(len(more)))
        numbers = torch.arange(len(labels) + sum(map(len, self.outliers))).unsqueeze(1)
        labelled, outliers = numbers.tensor_split([len(labels)])
        pools = [RowFeatures.of(outliers)] if self.outliers else []
        return Rows.of(labelled, labels, weights, groups), pools
