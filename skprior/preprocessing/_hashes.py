"""Numbers that stand for labels and rows, and are the same in every process."""

import zlib

import numpy as np
from numpy.typing import NDArray

from skprior.preprocessing._cells import as_label
from skprior.preprocessing._distinct import numbered
from skprior.preprocessing._table import Table


def hash_labels(labels: NDArray) -> NDArray[np.float64]:
    """A number in [0, 1) for each label."""
    distinct, codes = numbered(labels.ravel().tolist())
    hashes = [zlib.crc32(as_label(label).encode(errors="replace")) / 2**32 for label in distinct]
    return np.array(hashes, np.float64)[codes].reshape(labels.shape)


def code_rows(table: Table) -> NDArray[np.intp]:
    """Number the different rows from 0."""
    rows = (np.hstack([block.numbers, hash_labels(block.labels)]) for block in table.blocks())
    return np.unique(np.concatenate(list(map(_hash_rows, rows))), return_inverse=True)[1]


def _hash_rows(rows: NDArray[np.float64]) -> NDArray[np.uint64]:
    # Equal numbers must have equal bits: there are two zeros and many NaNs.
    bits = np.where(np.isnan(rows), np.inf, rows + 0.0).view(np.uint64)
    bits ^= bits >> 32
    bits *= np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64) | 1
    bits ^= bits >> 29
    return bits.sum(axis=1)
