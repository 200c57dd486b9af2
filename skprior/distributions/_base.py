"""What every predicted distribution is: an immutable batch of rows that splits its uncertainty."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import Field, fields, replace
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils import Bunch
from torch import Tensor

from skprior._types import Floats

Measure = Literal["entropy", "variance", "epkl"]


def as_tensor(values: ArrayLike) -> Tensor:
    """A float64 copy, because torch cannot share a read-only array."""
    return torch.from_numpy(np.array(values, dtype=np.float64, order="C"))


class Distribution(ABC):
    """One distribution over distributions for each row.

    Supports ``len`` and indexing by integer, slice, mask or list. Indexing keeps the row axis,
    so ``distribution[0]`` has length 1.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    _default_measure: ClassVar[Measure]
    # The fields whose first axis is the rows. All rows share any others.
    _row_fields: ClassVar[tuple[str, ...]]

    def uncertainty(self, measure: Measure | None = None) -> Bunch:
        """Split each row's uncertainty into noise in the data and lack of knowledge.

        Parameters
        ----------
        measure : {"entropy", "variance", "epkl"}, default=None
            None means ``"entropy"`` for classes and ``"variance"`` for real targets.

            - ``"entropy"``: mean entropy and mutual information, in nats.
            - ``"variance"``: mean variance and variance of the means.
            - ``"epkl"``: mean entropy and expected pairwise KL divergence.

        Returns
        -------
        sklearn.utils.Bunch
            Arrays ``total``, ``data`` and ``knowledge``, where ``total == data + knowledge``.
            Each has shape (n_rows,), except that variances of real targets are shaped like y.
        """
        if measure is None:
            measure = self._default_measure
        if measure not in get_args(Measure):
            raise ValueError(f"measure must be one of {get_args(Measure)}; got {measure!r}.")
        data, knowledge = self._split_uncertainty(measure)
        knowledge = np.maximum(knowledge, 0.0)  # rounding can leave it just below zero
        return Bunch(total=data + knowledge, data=data, knowledge=knowledge)

    @abstractmethod
    def _split_uncertainty(self, measure: Measure) -> tuple[Floats, Floats]:
        """Data uncertainty and knowledge uncertainty."""

    def _doubted(self, doubt: Floats) -> Distribution:
        """With more knowledge uncertainty, for the families that estimators predict.

        ``doubt`` is a variance for each row and target, or for classes one share of the greatest.
        """
        raise NotImplementedError

    def _freeze(self, name: str, shape: tuple[int, ...] | None = None) -> Floats:
        """Replace a field by a read-only float64 copy, broadcast to ``shape``."""
        values = np.array(getattr(self, name), dtype=np.float64, order="C")
        if not np.isfinite(values).all():
            raise ValueError(f"{name} must be finite; it holds NaN or infinity.")
        values.flags.writeable = False
        if shape not in (None, values.shape):
            try:
                values = np.broadcast_to(values, shape)
            except ValueError:
                raise ValueError(f"{name} must have shape {shape}; got {values.shape}.") from None
        object.__setattr__(self, name, values)
        return values

    def _freeze_prior_weight(self) -> None:
        weight = self._freeze("prior_weight", (len(self),))
        if ((weight < 0) | (weight > 1)).any():
            raise ValueError("prior_weight must lie between 0 and 1.")

    def __len__(self) -> int:
        return len(getattr(self, self._row_fields[0]))

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple):
            raise IndexError(f"A distribution is indexed by row only; got {rows!r}.")
        if isinstance(rows, int | np.integer):
            rows = [rows]
        return replace(self, **{name: getattr(self, name)[rows] for name in self._row_fields})

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        # Through the constructor, so that the arrays come back read-only.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {len(self)} rows>"
