"""Answers for many rows, from their distributions a few rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from skprior.distributions._base import Measure

_PARTS = ("total", "data", "knowledge")


class Blocks(NamedTuple):
    """The distributions of consecutive rows. They are made as they are read, which can be once."""

    n_rows: int
    distributions: Iterator[Any]

    def answers(self, question: Callable[[Any], Sequence[NDArray]]) -> list[NDArray]:
        """Filled in block by block, so that little memory is needed beyond the answers."""
        answers: list[NDArray] = []
        start = 0
        for block in self.distributions:
            parts = question(block)
            answers = answers or [np.empty((self.n_rows, *p.shape[1:]), p.dtype) for p in parts]
            for answer, part in zip(answers, parts, strict=True):
                answer[start : start + len(block)] = part
            start += len(block)
        return answers

    def answer(self, question: Callable[[Any], NDArray]) -> NDArray:
        return self.answers(lambda rows: [question(rows)])[0]

    def uncertainty(self, measure: Measure | None) -> Bunch:
        answers = self.answers(lambda rows: itemgetter(*_PARTS)(rows.uncertainty(measure)))
        return Bunch(**dict(zip(_PARTS, answers, strict=True)))

    def peek(self) -> tuple[Any, "Blocks"]:
        """The first distribution, and blocks that still have it."""
        first = next(self.distributions)
        return first, Blocks(self.n_rows, chain([first], self.distributions))

    def joined(self) -> Any:
        """One distribution for all the rows."""
        first, blocks = self.peek()
        if len(first) == self.n_rows:
            return first
        names = first._row_fields
        fields = blocks.answers(lambda rows: [getattr(rows, name) for name in names])
        return replace(first, **dict(zip(names, fields, strict=True)))
