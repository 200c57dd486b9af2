"""Numbers that stand for words, and depend on nothing else."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from skprior._types import Positions

Keys = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)


def keys_of(terms: Iterable[str]) -> Keys:
    digests = (blake2b(term.encode(errors="replace"), digest_size=8).digest() for term in terms)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def paired(first: NDArray, second: NDArray) -> Keys:
    """One key for two."""
    return first.astype(np.uint64) * _ODD + second.astype(np.uint64)


def find(keys: Keys, among: Keys) -> Positions:
    """Each key's position in the sorted ``among``, or ``len(among)`` if it is not there."""
    positions = np.searchsorted(among, keys)
    is_there = among.take(positions, mode="clip") == keys if len(among) else False
    return np.where(is_there, positions, len(among))


def is_among(keys: Keys, among: Keys) -> NDArray[np.bool_]:
    return find(keys, among) < len(among)
