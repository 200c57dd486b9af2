"""What ``partial_fit`` remembers of earlier chunks. It is never stored with the model."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from skprior.estimators._input import FitInput

_ROW_BOUNDS = (1024, 16_384)
_MOST_CELLS = 2**22


@dataclass(frozen=True)
class Stream:
    """A uniform sample of the rows so far.

    Each chunk is trained on together with it. That keeps the network from forgetting, and lets
    calibration and the guard speak for all the chunks.

    Attributes
    ----------
    sample : FitInput
    tickets : ndarray of shape (n_sampled,)
        Every row draws one, and the lowest stay.
    n_at_start : int or None
        How many rows the network last started afresh with. None if the stream continues a model
        whose rows it never saw, which must therefore never start afresh.
    """

    sample: FitInput
    tickets: NDArray[np.float64]
    n_at_start: int | None

    def followed_by(self, chunk: FitInput) -> FitInput:
        """The sample and then the chunk, with the chunk's validation rows and outliers."""
        parts, groups = (self.sample, chunk), None
        if any(part.groups is not None for part in parts):
            groups = np.concatenate(
                [np.full(len(p.y), np.nan) if p.groups is None else p.groups for p in parts]
            )
        return replace(
            chunk,
            X=self.sample.X.followed_by(chunk.X),
            y=np.concatenate([part.y for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            groups=groups,
        )

    def has_outgrown_its_start(self, n_seen: int, n_new: int) -> bool:
        """Whether it still has every row, and with the new ones has doubled since then.

        Starting afresh then costs little in all, and frees the model from its first chunk's scales.
        """
        is_whole = self.n_at_start is not None and len(self.tickets) == n_seen
        return is_whole and n_seen + n_new >= 2 * (self.n_at_start or 0)

    @classmethod
    def of(
        cls, rows: FitInput, tickets: NDArray, n_at_start: int | None, rng: np.random.Generator
    ) -> Stream:
        """Sample ``rows``, the first of which have ``tickets`` already."""
        tickets = np.append(tickets, rng.random(len(rows.y) - len(tickets)))
        kept = np.sort(tickets.argsort()[: np.clip(_MOST_CELLS // rows.X.width, *_ROW_BOUNDS)])
        groups = None if rows.groups is None else rows.groups[kept]
        X, y, weights = rows.X.only(kept).copied(), rows.y[kept], rows.weights[kept]
        sample = FitInput(rows.reader, X, y, weights, groups, None, None, None)
        return cls(sample, tickets[kept], n_at_start)
