"""A report's figures, as a mapping, as text, as HTML and as a data frame."""

import html
import math
from collections.abc import Iterator, Mapping
from datetime import date
from numbers import Real
from types import NoneType
from typing import Any

import narwhals.stable.v2 as nw

_TERMINAL_WIDTH = 100


class UncertaintyReport(Mapping[str, float]):
    """What `uncertainty_report` returns: each figure over all the rows, by name.

    Print it, or leave it as a notebook cell's result. With several targets, a figure of one of
    them is named like ``"crps[0]"``, or by the column if ``y`` was a data frame.

    Attributes
    ----------
    groups : dict
        For each label of ``by``, in order, a dict of its figures. Empty without ``by``.
    """

    def __init__(
        self,
        overall: dict[str, float],
        groups: dict[Any, dict[str, float]],
        meanings: dict[str, str],
    ) -> None:
        self._overall, self.groups, self._meanings = overall, groups, meanings

    def __getitem__(self, name: str) -> float:
        return self._overall[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._overall)

    def __len__(self) -> int:
        return len(self._overall)

    def to_frame(self, backend: Any = "pandas") -> Any:
        """A data frame with a column for each figure.

        It has one row; or, with ``by``, one for each label, which is in the column ``"group"``.

        Parameters
        ----------
        backend : {"pandas", "polars"}, default="pandas"
        """
        rows = list(self.groups.values()) or [self._overall]
        groups = list(self.groups)
        kinds = {type(label) for label in groups} - {NoneType}
        if backend == "polars" and not (
            len(kinds) == 1 and issubclass(kinds.pop(), str | Real | date)
        ):
            groups = [None if label is None else str(label) for label in groups]  # it has no type
        labels = {"group": groups} if groups else {}
        figures = {name: [row[name] for row in rows] for name in self}
        return nw.from_dict(labels | figures, backend=backend).to_native()

    def __repr__(self) -> str:
        names, *columns = (_padded(column, n > 0) for n, column in enumerate(self._columns()))
        if not self.groups:
            columns.append(["", *(self._meanings.get(name, "") for name in self)])
        tables = [[names, columns[0]]]
        for column in columns[1:]:  # a table that grows too wide goes on below
            if sum(len(own[0]) + 2 for own in [*tables[-1], column]) > _TERMINAL_WIDTH:
                tables.append([names])
            tables[-1].append(column)
        lines = (["  ".join(row).rstrip() for row in zip(*own, strict=True)] for own in tables)
        return "\n\n".join(map("\n".join, lines))

    def _repr_html_(self) -> str:
        meanings = ["", *(self._meanings.get(name, "") for name in self)]
        heading, *rows = zip(*self._columns(), meanings, strict=True)
        body = "".join(_html_row(row, "td") for row in rows)
        # The classes stop a notebook from reading "$5 to $10" as mathematics.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead>{_html_row(heading, 'th')}</thead><tbody>{body}</tbody></table>"
        )

    def _columns(self) -> list[list[str]]:
        """The figures' names, and then each group's values, all under their headings."""
        headings = ("(missing)" if label is None else _as_text(label) for label in self.groups)
        columns = [("all", self._overall), *zip(headings, self.groups.values(), strict=True)]
        return [
            ["", *map(_as_text, self)],
            *([heading, *map(_rounded, values.values())] for heading, values in columns),
        ]


def _rounded(value: float) -> str:
    if math.isnan(value):
        return "-"
    return (
        f"{value:,.0f}" if isinstance(value, int) or 1000 <= abs(value) < 1e12 else f"{value:#.4g}"
    )


def _as_text(label: Any) -> str:
    """Line breaks and a terminal's control codes are spelt out."""
    return "".join(
        own if own.isprintable() else repr(own)[1:-1]
        for own in str(label).removesuffix(" 00:00:00")
    )


def _padded(cells: list[str], to_right: bool) -> list[str]:
    width = max(map(len, cells))
    return [cell.rjust(width) if to_right else cell.ljust(width) for cell in cells]


def _html_row(cells: tuple[str, ...], tag: str) -> str:
    sides = ["left", *["right"] * (len(cells) - 2), "left"]
    styled = (
        f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
        for side, cell in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(styled)}</tr>"
