"""Numbering Python objects."""

from collections.abc import Hashable, Sequence
from typing import TypeVar

import numpy as np

from skprior._types import Positions

Item = TypeVar("Item", bound=Hashable)


def numbered(items: Sequence[Item]) -> tuple[list[Item], Positions]:
    """The different items in the order that they come, and which of them each is.

    Unlike ``np.unique``, it does not sort them all, which for text takes many times as long.
    """
    number_of = {item: number for number, item in enumerate(dict.fromkeys(items))}
    return list(number_of), np.fromiter(map(number_of.__getitem__, items), np.intp, len(items))
