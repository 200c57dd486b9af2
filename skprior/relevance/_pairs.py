"""Reading X, whose rows are a prompt and a response."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from skprior._types import Positions
from skprior.preprocessing._cells import as_label, is_missing
from skprior.preprocessing._distinct import numbered
from skprior.preprocessing._ragged import Ragged
from skprior.relevance._texts import Texts, prompt_form

# A block has at most this many rows and, beyond its first row, this many characters.
_BLOCK_ROWS = 4096
_BLOCK_CHARACTERS = 2**20


@dataclass(frozen=True)
class Pairs:
    """Each row's prompt and response, as positions in ``texts``."""

    texts: Texts
    prompts: Positions
    responses: Positions

    def __len__(self) -> int:
        return len(self.prompts)

    def __getitem__(self, rows: NDArray) -> Self:
        return type(self)(self.texts, self.prompts[rows], self.responses[rows])

    @classmethod
    def of(cls, cells: NDArray, merges_prompts: bool = False) -> Self:
        """From what `read_pairs` gives. Merging makes a row's prompt depend on the other rows."""
        asked, said = (list(map(str, column)) for column in cells.T)
        prompts, prompt_of = (distinct_prompts if merges_prompts else numbered)(asked)
        responses, response_of = numbered(said)
        return cls(Texts([*prompts, *responses]), prompt_of, len(prompts) + response_of)

    @cached_property
    def distinct(self) -> tuple[tuple[Positions, Positions], ...]:
        """For prompts and then responses: the texts that occur, and which of them each row has."""
        return tuple(np.unique(own, return_inverse=True) for own in (self.prompts, self.responses))

    @cached_property
    def matches(self) -> list[Ragged]:
        """`Texts.matches` for the prompts' words, and then the responses'."""
        sides = self.prompts, self.responses
        return [self.texts.matches(*sides), self.texts.matches(*sides[::-1])]

    def blocks(self) -> Iterator[Self]:
        """Consecutive rows, few enough to work on at once."""
        sizes = np.fromiter(map(len, self.texts.strings), np.intp)
        return map(self.__getitem__, _block_rows(sizes[self.prompts] + sizes[self.responses]))


def pairs_by_block(cells: NDArray) -> Iterator[Pairs]:
    """As `Pairs.blocks`, except that each block holds only its own texts."""
    sizes = np.fromiter(map(len, cells.flat), np.intp).reshape(-1, 2).sum(axis=1)
    return (Pairs.of(cells[rows]) for rows in _block_rows(sizes))


def read_pairs(X: Any) -> NDArray[np.object_]:
    """X's cells as strings, of shape (n_rows, 2). A missing response is empty."""
    cells = as_cells(X)
    if not len(cells):
        raise ValueError("X must have at least one row; got n_samples=0.")
    if cells.ndim != 2 or cells.shape[1] != 2:
        raise ValueError(
            f"X must have two columns, a prompt and then a response; got shape {cells.shape}."
        )
    names = [str(name).casefold() for name in getattr(X, "columns", ())]
    if [bool(re.search("prompt|question", name)) for name in names] == [False, True] and re.search(
        "response|answer", names[0]
    ):
        raise ValueError(f"X must have the prompt first and then the response; got {names}.")
    return np.column_stack([read_prompts(cells[:, 0]), read_responses(cells[:, 1])])


def read_prompts(prompts: Any) -> NDArray[np.object_]:
    """One column of strings, none of them blank."""
    cells = _as_column(prompts, "prompts")
    for row, cell in enumerate(cells):
        if not isinstance(cell, str) and not is_missing(cell):
            raise TypeError(f"A prompt must be text; row {row} has {cell!r}.")
        if not isinstance(cell, str) or not cell.strip():
            raise ValueError(f"A prompt must not be missing or blank; row {row}'s is.")
    return cells


def read_responses(responses: Any) -> NDArray[np.object_]:
    """One column of strings. A number is written out, since readers of files make them."""
    cells = _as_column(responses, "responses").copy()
    for row, cell in enumerate(cells):
        if isinstance(cell, str):
            continue
        if not is_missing(cell) and not isinstance(cell, Real | np.bool_):
            raise TypeError(f"A response must be text or missing; row {row} has {cell!r}.")
        cells[row] = "" if is_missing(cell) else as_label(cell)
    return cells


def as_cells(values: Any) -> NDArray[np.object_]:
    """Of a frame, a series, an array or a list, as they are."""
    own = nw.from_native(values, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(own, nw.DataFrame):
        return np.array(own.rows(), object)
    cells = np.array(own.to_list() if isinstance(own, nw.Series) else values, object)
    if cells.ndim == 0:
        raise TypeError(
            f"Expected a list, an array or a frame that is not lazy; got {type(values).__name__}."
        )
    return cells


def distinct_prompts(prompts: Sequence[str]) -> tuple[list[str], Positions]:
    """Each prompt in the form that it first has, and which of them each row has."""
    forms, form_of = numbered(prompts)
    _, prompt_of = numbered(list(map(prompt_form, forms)))
    firsts = np.unique(prompt_of, return_index=True)[1]
    return [forms[first] for first in firsts], prompt_of[form_of]


def _as_column(values: Any, name: str) -> NDArray[np.object_]:
    cells = as_cells(values)
    if not len(cells) or cells.shape[1:] not in [(), (1,)]:
        raise ValueError(f"{name} must be one column, with a row or more; got shape {cells.shape}.")
    return cells.ravel()


def _block_rows(sizes: Positions) -> Iterator[Positions]:
    start, ends = 0, np.cumsum(sizes)
    while start < len(sizes):
        reach = int(np.searchsorted(ends, ends[start] + _BLOCK_CHARACTERS, side="right"))
        stop = min(reach, start + _BLOCK_ROWS)
        yield np.arange(start, stop)
        start = stop
