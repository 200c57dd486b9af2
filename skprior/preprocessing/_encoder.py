"""A whole table to the features that a network reads."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from skprior.preprocessing import _gaps
from skprior.preprocessing._calendar import Calendar
from skprior.preprocessing._categories import Categories
from skprior.preprocessing._curves import Curve, find_curves
from skprior.preprocessing._gaps import GapFiller
from skprior.preprocessing._hashes import code_rows
from skprior.preprocessing._images import PixelScaler
from skprior.preprocessing._kinds import DATES, LABELS
from skprior.preprocessing._means import Evidence
from skprior.preprocessing._reader import TableReader
from skprior.preprocessing._row_features import RowFeatures
from skprior.preprocessing._scaler import Extremes, FeatureScaler
from skprior.preprocessing._table import Table

_ROWS_TO_FILL_FROM = 4096
_CELLS_TO_BLEND = 2**20
_ROWS_TO_FIND_SLOPES = 2**14
_N_FOLDS = 5
# Hold-outs are ranges of the keys, so the folds cycle within each.
_FOLD_TURNS = 400
# A sparse or mapped table with more features than this is encoded a few batches at a time.
_MOST_HELD_CELLS = 2**18
# And so are images, whose pixels as features take four times the bytes.
_MOST_HELD_PIXELS = 2**25


@dataclass(frozen=True)
class TableEncoder:
    """The features are the scaled numbers, and then whichever of the rest the table needs.

    Attributes
    ----------
    scaler : FeatureScaler or PixelScaler
    filler : GapFiller or None
        None for a wide table, whose missing cells get the median.
    departures : ndarray of shape (n_guesses, n_numbers), or None
        With no filler, other values that missing features might have had.
    flagged : ndarray of shape (n_flagged,)
        The numeric columns that had gaps, and so have a feature to say that a cell is missing.
    calendar : Calendar
    categories : tuple of Categories
    curves : tuple of Curve
    counted_numbers, counted_categories : ndarray of bool
        Which columns of each kind count toward familiarity.
    """

    scaler: FeatureScaler | PixelScaler
    filler: GapFiller | None
    departures: NDArray[np.float64] | None
    flagged: NDArray[np.intp]
    calendar: Calendar
    categories: tuple[Categories, ...]
    curves: tuple[Curve, ...]
    counted_numbers: NDArray[np.bool_]
    counted_categories: NDArray[np.bool_]

    @classmethod
    def fit(
        cls,
        reader: TableReader,
        table: Table,
        ignored: NDArray[np.bool_],
        targets: NDArray,
        has_curves: bool,
    ) -> TableEncoder:
        """Choose the features, and learn all but the means of the standardised ``targets``.

        Unless it ``has_curves``, a table of numbers with no gaps gets one feature for each.
        """
        if reader.image_shape is not None:
            return cls._for_images(table, reader.image_shape[2], ignored)
        is_number = ~reader.columns_of(*LABELS)
        extremes, is_original = Extremes.of(table), _originals(table)
        scaler = FeatureScaler.fit(table, extremes, held_in_range=ignored[is_number])
        has_filler = 1 < is_number.sum() <= _gaps.MOST_COLUMNS
        n_sampled = _ROWS_TO_FILL_FROM if has_filler else max(32, _CELLS_TO_BLEND // table.width)
        sample = scaler.transform(table[table.sample(n_sampled)].numbers)
        encoder = cls(
            scaler,
            GapFiller.fit(sample) if has_filler else None,
            None if has_filler else _gaps.typical_departures(sample),
            np.flatnonzero(extremes.has_gaps),
            Calendar.fit(table, np.flatnonzero(reader.columns_of(*DATES)[is_number])),
            _fit_categories(table, scaler, is_original, targets),
            find_curves(table, targets, ~ignored[is_number]) if has_curves else (),
            counted_numbers=~ignored[is_number],
            counted_categories=~ignored[~is_number],
        )
        if not encoder.n_features:
            raise ValueError("X has nothing to learn from: it has only labels, and few repeat.")
        return encoder

    @classmethod
    def _for_images(cls, table: Table, n_channels: int, ignored: NDArray[np.bool_]) -> TableEncoder:
        if ignored.any():
            raise ValueError("ood_ignore is only for a table's columns, and X holds images.")
        none, scaler = np.empty(0, np.intp), PixelScaler.fit(table, n_channels)
        return cls(scaler, None, None, none, Calendar.fit(table, none), (), (), ~ignored, none > 0)

    def extended(self, table: Table, n_targets: int) -> TableEncoder:
        """Also suited to more rows. Features may be added, and the others keep their meaning."""
        extremes, is_original = Extremes.of(table), _originals(table)
        pairs = zip(self.categories, table.label_columns(), strict=True)
        newly_flagged = np.setdiff1d(np.flatnonzero(extremes.has_gaps), self.flagged)
        return replace(
            self,
            scaler=self.scaler.extended(table, extremes, held_in_range=~self.counted_numbers),
            flagged=np.append(self.flagged, newly_flagged),
            categories=tuple(own.extended(column, is_original, n_targets) for own, column in pairs),
        )

    def positions_of(self, earlier: TableEncoder) -> NDArray[np.intp]:
        """Where the features of an encoder that this one `extended` now lie."""
        starts = np.cumsum([0, *self._widths])
        pairs = zip(starts, earlier._widths, strict=False)
        return np.concatenate([start + np.arange(width) for start, width in pairs])

    def learn(
        self,
        table: Table,
        targets: NDArray,
        weights: NDArray,
        keys: NDArray,
        rng: np.random.Generator,
        dtype: DTypeLike,
    ) -> tuple[TableEncoder, RowFeatures]:
        """With the means of ``targets``; and the features to train on.

        ``keys`` are those of the rows' groups, which are kept in one fold.
        """
        folds = (keys * _FOLD_TURNS).astype(np.intp) % _N_FOLDS
        evidence = Evidence(targets, weights * weights.sum() / (weights @ weights), folds)
        pairs = zip(self.categories, table.label_columns(), strict=True)
        categories = [own.learn(column, evidence, rng) for own, column in pairs]
        curves = [curve.learn(table, evidence) for curve in self.curves]
        encoder = replace(
            self,
            categories=tuple(learned for learned, _ in categories),
            curves=tuple(learned for learned, _ in curves),
        )
        own_means = [means for _, means in categories + curves]
        return encoder, encoder.row_features(table, dtype, own_means)

    def row_features(
        self, table: Table, dtype: DTypeLike = np.float32, means: list[NDArray] | None = None
    ) -> RowFeatures:
        """Features for training. ``means`` replaces those learned, row by row."""

        def make(rows: NDArray) -> Tensor:
            own = None if means is None else [of_column[rows] for of_column in means]
            return self.transform(table[rows], dtype, own)[0]

        features = RowFeatures(make, (len(table), self.n_features))
        n_cells = len(table) * self.n_features
        if isinstance(self.scaler, PixelScaler) and n_cells > _MOST_HELD_PIXELS:
            return features
        is_large = n_cells > _MOST_HELD_CELLS
        return features if table.is_compact and is_large else features.held()

    @property
    def n_numbers(self) -> int:
        return len(self.counted_numbers)

    @property
    def counted_features(self) -> NDArray[np.bool_]:
        """A mask of the features whose density tells how familiar a row is."""
        return np.pad(self.counted_numbers, (0, self.n_features - self.n_numbers))

    @property
    def n_features(self) -> int:
        return sum(self._widths)

    @cached_property
    def _widths(self) -> list[int]:
        """Of the parts that `transform` puts side by side."""
        return [
            self.n_numbers,
            len(self.flagged),
            2 * len(self.calendar.periods),
            *(own.n_indicators for own in self.categories),
            *(own.means.shape[1] for own in self.categories),
            *(curve.means.shape[1] - 1 for curve in self.curves),
        ]

    @property
    def n_means(self) -> int:
        """How many of the last features are mean targets, or their backing."""
        return sum(self._widths[3 + len(self.categories) :])

    def unknown_shares(self, features: Tensor) -> Tensor:
        """1 for each missing cell, and for a new label that has only mean targets to stand for it.

        A label's is near 0 after a few rows.
        """
        widths = [own.means.shape[1] for own in self.categories if own.means.size]
        last_means = self.n_features - self.n_means + np.cumsum(widths, dtype=np.intp) - 1
        gaps = features.narrow(1, self.n_numbers, len(self.flagged))
        return torch.cat([gaps, (1 - features[:, last_means]) ** 8], dim=1)

    @cached_property
    def never_missing(self) -> NDArray[np.bool_]:
        """Marks the numeric columns in which a gap is a surprise."""
        columns = np.arange(self.n_numbers)
        is_judged = self.counted_numbers | np.isin(columns, self.calendar.dates)
        return is_judged & ~np.isin(columns, self.flagged)

    @cached_property
    def closed_categories(self) -> set[int]:
        """Positions of the columns of labels in which a new one is a surprise."""
        counted = np.flatnonzero(self.counted_categories).tolist()
        return {position for position in counted if not self.categories[position].is_open}

    def transform(
        self, block: Table, dtype: DTypeLike, means: list[NDArray] | None = None
    ) -> tuple[Tensor, NDArray[np.intp]]:
        """The features of a dense block, column by column in memory; and each row's surprises.

        Those are the labels and gaps that training never met, and gave no reason to expect.
        """
        parts = [numbers := self.scaler.transform(block.numbers, dtype)]
        is_missing, n_surprises = np.isnan(numbers), np.zeros(len(numbers), np.intp)
        if is_missing.any():
            n_surprises += (is_missing & self.never_missing).sum(axis=1)
            if self.filler is None:
                numbers[is_missing] = 0
            else:
                self.filler.fill(numbers, is_missing)
        if len(self.flagged):
            parts.append(is_missing[:, self.flagged])
        if len(self.calendar.periods):
            parts.append(self.calendar.transform(block.numbers))
        learned_means = []
        for position, own in enumerate(self.categories):
            codes = own.codes(block.labels[:, position])
            parts.append(own.indicators(codes))
            learned_means.append(own.means[codes])
            if position in self.closed_categories:
                n_surprises += codes < 0
        learned_means += [curve.transform(block.numbers[:, curve.column]) for curve in self.curves]
        parts += means or learned_means
        if len(parts) > 1:
            numbers = np.concatenate([part.T for part in parts], dtype=dtype).T
        return torch.from_numpy(numbers), n_surprises


def _fit_categories(
    table: Table, scaler: FeatureScaler, is_original: NDArray[np.bool_], targets: NDArray
) -> tuple[Categories, ...]:
    fitted = [Categories.fit(own, is_original, targets.shape[1]) for own in table.label_columns()]
    if not any(own.means.size for own in fitted) or table.numbers.shape[1] > _gaps.MOST_COLUMNS:
        return tuple(fitted)
    rows = table.sample(_ROWS_TO_FIND_SLOPES)
    rows = rows[is_original[rows]]
    sample = table[rows]
    numbers = np.nan_to_num(scaler.transform(sample.numbers, np.float64))
    pairs = zip(fitted, sample.label_columns(), strict=True)
    return tuple(own.suited_to(column, numbers, targets[rows]) for own, column in pairs)


def _originals(table: Table) -> NDArray[np.bool_]:
    """Marks the first of each set of equal rows. Rows of labels alone are equal by chance."""
    is_original = np.full(len(table), not (table.labels.size and table.numbers.shape[1]))
    if not is_original.all():
        is_original[np.unique(code_rows(table), return_index=True)[1]] = True
    return is_original
