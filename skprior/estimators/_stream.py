"""What ``partial_fit`` remembers of earlier chunks. It is never stored with the model."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from skprior.estimators._input import FitInput

_ROW_BOUNDS = (1024, 16_384)
_MOST_CELLS = 2**22


@dataclass(frozen=True)
class Stream:
    """A uniform sample of the rows so far.

    Each chunk is trained on together with it. That keeps the network from forgetting, and lets
    calibration and the guard see the earlier chunks too.

    Attributes
    ----------
    sample : FitInput or None
    tickets : ndarray of shape (n_sampled,)
        Every row draws one, and the lowest stay.
    n_rows : int
        How many rows it is a sample of.
    n_before : int
        How many the model had seen before those: in ``fit``, or before it was stored.
    n_at_start : int
        How many the network last started afresh with.
    """

    n_before: int
    sample: FitInput | None = None
    tickets: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    n_rows: int = 0
    n_at_start: int = 0

    def followed_by(self, chunk: FitInput) -> FitInput:
        """The sample and then the chunk, with the chunk's validation rows and outliers."""
        if self.sample is None:
            return chunk
        parts, groups = (self.sample, chunk), None
        if self.sample.groups is not None and chunk.groups is not None:
            groups = np.append(self.sample.groups, chunk.groups)
        return replace(
            chunk,
            X=self.sample.X.followed_by(chunk.X),
            y=np.concatenate([part.y for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            groups=groups,
        )

    def is_outgrown_by(self, n_new: int) -> bool:
        """Whether it still has every row, and the new ones double those that it started with.

        Starting afresh then costs little in all, and frees the model from its first chunk's scales.
        """
        is_whole = not self.n_before and len(self.tickets) == self.n_rows
        return is_whole and self.n_rows + n_new >= 2 * self.n_at_start

    def after(self, rows: FitInput, started_afresh: bool, rng: np.random.Generator) -> Stream:
        """A sample of ``rows``, which are what `followed_by` gave."""
        n_new = len(rows.y) - len(self.tickets)
        tickets = np.append(self.tickets, rng.random(n_new))
        kept = np.sort(tickets.argsort()[: np.clip(_MOST_CELLS // rows.X.width, *_ROW_BOUNDS)])
        groups = None if rows.groups is None else rows.groups[kept]
        X, y, weights = rows.X.only(kept).copied(), rows.y[kept], rows.weights[kept]
        sample = FitInput(rows.reader, X, y, weights, groups, None, None, None)
        n_rows = self.n_rows + n_new
        n_at_start = n_rows if started_afresh else self.n_at_start
        return Stream(self.n_before, sample, tickets[kept], n_rows, n_at_start)
