"""Which rows must stay on the same side of every hold-out."""

import zlib
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skprior.preprocessing._cells import as_label
from skprior.preprocessing._scaler import FeatureScaler
from skprior.preprocessing._table import Table

_FEWEST_ORIGINALS = 5
_ROWS_BEYOND_A_LOOKUP_TABLE = 20
_MOST_CROWDING = 0.4
_MOST_MIXED = 0.25
# A key goes round this often as a feature moves by 1: enough to shuffle neighbours, and yet
# rounding a column, as a change of units does, hardly moves it.
_KEY_TURNS = (50.0, 100.0)
_SAME_KEY = 1e-9
_GOLDEN_RATIO = 0.6180339887498949


def hash_labels(labels: NDArray) -> NDArray[np.float64]:
    """A number in [0, 1) for each label, which is the same in every process."""
    number = cache(lambda label: zlib.crc32(as_label(label).encode(errors="replace")) / 2**32)
    hashes = np.fromiter(map(number, labels.ravel().tolist()), np.float64, labels.size)
    return hashes.reshape(labels.shape)


def group_rows(
    table: Table, y: NDArray, groups: NDArray | None, scaler: FeatureScaler, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each row's group, numbered from 0, and each group's key.

    Groups join the user's ``groups`` (as `hash_labels` gives them, or NaN) with copies of a row. A
    held-out row whose copy was trained on would make the model look better than it is.

    A key is a number in [0, 1) that looks random, but comes from the group's label or its cells.
    So a row that comes again, in a later chunk or another order, can be held out as before.
    """
    turns = np.random.default_rng(seed).uniform(*_KEY_TURNS, table.width + 1)
    hashes, keys = np.empty(len(table), np.uint64), np.empty(len(table))
    start = 0
    for block in table.blocks():
        rows, labels = slice(start, start := start + len(block)), hash_labels(block.labels)
        hashes[rows] = _hash_rows(np.hstack([block.numbers, labels]))
        scaled = np.nan_to_num(scaler.standardised(block.numbers).clip(-1e3, 1e3), copy=False)
        keys[rows] = np.hstack([scaled, labels]) @ turns[1:]

    inputs = np.unique(hashes, return_inverse=True)[1]
    originals = _find_originals(inputs, table, y)
    _, first, group = np.unique(_join(originals, groups), return_index=True, return_inverse=True)
    # Rows that merely happen to have the same cells, or all but the same, are spread out.
    keys = keys[first] + _GOLDEN_RATIO * _times_met_before(keys[first])
    if groups is not None:
        keys = np.where(np.isnan(groups[first]), keys, groups[first] * turns[0])
    return group, keys % 1


def _join(originals: NDArray[np.intp], groups: NDArray | None) -> NDArray:
    if groups is None:
        return originals
    n_rows = len(originals)
    labels = np.unique(groups, return_inverse=True, equal_nan=False)[1]
    # A graph of rows and then groups, linking each row to its original and to its group.
    ends = np.tile(np.arange(n_rows), 2), np.append(originals, n_rows + labels)
    graph = coo_array((np.ones(2 * n_rows), ends), shape=(2 * n_rows, 2 * n_rows))
    return connected_components(graph, directed=False)[1][:n_rows]


def _find_originals(inputs: NDArray[np.intp], table: Table, y: NDArray) -> NDArray[np.intp]:
    """For each row, the position of the first row that it is a copy of."""
    n_rows = len(inputs)
    if inputs.max() + 1 == n_rows:
        return np.arange(n_rows)
    y = y.reshape(n_rows, -1)
    targets = np.unique(_hash_rows(y.astype(np.float64)), return_inverse=True)[1]
    _, first, codes = np.unique(inputs * n_rows + targets, return_index=True, return_inverse=True)

    # Discrete columns repeat by chance, and new rows will repeat them too. Such repeats show
    # themselves by filling the space that the columns allow, or by having differing targets.
    crowding = len(first) * _chance_of_a_match(table.sampled_number_columns())
    crowding *= _chance_of_a_match(map(hash_labels, table.label_columns()))
    if len(first) >= _ROWS_BEYOND_A_LOOKUP_TABLE:
        crowding *= _chance_of_a_match(y.T)
    share_with_mixed_targets = np.mean(np.bincount(inputs[first]) > 1)
    are_copies = crowding < _MOST_CROWDING and share_with_mixed_targets < _MOST_MIXED
    return first[codes] if are_copies and len(first) >= _FEWEST_ORIGINALS else np.arange(n_rows)


def _chance_of_a_match(columns: Iterable[NDArray]) -> float:
    """Between two rows, if the columns are independent."""
    chance = 1.0
    for column in columns:
        chance *= float(np.square(np.unique(column, return_counts=True)[1] / len(column)).sum())
        if chance < 1e-20:
            break
    return chance


def _hash_rows(rows: NDArray[np.float64]) -> NDArray[np.uint64]:
    # Equal numbers must have equal bits: there are two zeros and many NaNs.
    bits = np.where(np.isnan(rows), np.inf, rows + 0.0).view(np.uint64)
    bits ^= bits >> 32
    bits *= np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64) | 1
    bits ^= bits >> 29
    return bits.sum(axis=1)


def _times_met_before(keys: NDArray[np.float64]) -> NDArray[np.intp]:
    order, runs, times = keys.argsort(), *np.empty((2, len(keys)), np.intp)
    runs[order] = np.cumsum(np.diff(keys[order], prepend=-np.inf) > _SAME_KEY)
    order = runs.argsort(kind="stable")
    times[order] = np.arange(len(keys)) - np.searchsorted(runs[order], runs[order])
    return times
