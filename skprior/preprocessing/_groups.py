"""Which rows must stay on the same side of every hold-out."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from skprior.preprocessing._hashes import code_rows, hash_labels
from skprior.preprocessing._images import PixelScaler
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


def group_rows(
    table: Table, y: NDArray, groups: NDArray | None, scaler: FeatureScaler | PixelScaler, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each row's group, numbered from 0, and each group's key.

    Groups join the user's ``groups`` (as `hash_labels` gives them) with copies of a row. A
    held-out row whose copy was trained on would make the model look better than it is.

    A key is a number in [0, 1) that looks random, but comes from the group's label or its cells.
    So a row that comes again, in a later chunk or another order, can be held out as before.
    """
    originals = find_originals(table, y)
    _, first, group = np.unique(
        join_groups(originals, groups), return_index=True, return_inverse=True
    )
    turns = np.random.default_rng(seed).uniform(*_KEY_TURNS, table.width)
    if groups is not None:
        return group, groups[first] * turns[0] % 1

    def project(block: Table) -> NDArray[np.float64]:
        scaled = np.nan_to_num(scaler.standardised(block.numbers).clip(-1e3, 1e3), copy=False)
        return np.hstack([scaled, hash_labels(block.labels)]) @ turns

    keys = np.concatenate([project(block) for block in table.blocks()])[first]
    # Rows that merely happen to have the same cells, or all but the same, are spread out.
    return group, (keys + _GOLDEN_RATIO * _times_met_before(keys)) % 1


def join_groups(originals: NDArray[np.intp], groups: NDArray | None) -> NDArray:
    """A number for each row, which it shares with its copies and with the rest of its group."""
    if groups is None:
        return originals
    n_rows = len(originals)
    labels = np.unique(groups, return_inverse=True)[1]
    # A graph of rows and then groups, linking each row to its original and to its group.
    ends = np.tile(np.arange(n_rows), 2), np.append(originals, n_rows + labels)
    graph = coo_array((np.ones(2 * n_rows), ends), shape=(2 * n_rows, 2 * n_rows))
    return connected_components(graph, directed=False)[1][:n_rows]


def find_originals(table: Table, y: NDArray) -> NDArray[np.intp]:
    """For each row, the position of the first row that it is a copy of."""
    inputs, n_rows = code_rows(table), len(table)
    if inputs.max() + 1 == n_rows:
        return np.arange(n_rows)
    y = y.reshape(n_rows, -1)
    targets = code_rows(Table.of_numbers(y))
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


def _times_met_before(keys: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each key, how many earlier ones are all but equal to it."""
    order = keys.argsort()
    run = np.cumsum(np.diff(keys[order], prepend=-np.inf) > _SAME_KEY)
    times = np.empty_like(order)
    times[order[np.lexsort([order, run])]] = np.arange(len(keys)) - np.searchsorted(run, run)
    return times
