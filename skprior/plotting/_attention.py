"""Responses, with each word shaded by the attention that it had."""

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skprior._checks import count_rows
from skprior.plotting._canvas import GREY, ORANGE, Display, as_text

_COLUMNS = 80
_POINTS = 10
# Of a monospaced character, and of a line, in inches.
_WIDTH, _HEIGHT = 0.61 * _POINTS / 72, 1.7 * _POINTS / 72
_MOST_ROWS, _MOST_WORDS = 50, 3000
_DARKEST = 0.75


@dataclass(eq=False, repr=False, kw_only=True)
class AttentionDisplay(Display):
    """Each prompt, and below it the response, whose most attended word is the darkest.

    It takes up to 50 rows and 3,000 words.

    Attributes
    ----------
    rows : list of sklearn.utils.Bunch
        As `~skprior.RelevanceAttentionClassifier.attention` gives them.
    relevance : ndarray of shape (n_rows,), or None
    ax_, figure_
        matplotlib's objects.
    """

    rows: Sequence[Any]
    relevance: np.ndarray | None

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, *, ax: Any = None) -> Self:
        """Draw it for a fitted `~skprior.RelevanceAttentionClassifier`, and some pairs."""
        if not hasattr(estimator, "attention"):
            raise TypeError(
                "AttentionDisplay is for a RelevanceAttentionClassifier; got "
                f"{type(estimator).__name__}."
            )
        _check_at_most(count_rows(X), _MOST_ROWS, "rows")
        return cls.from_predictions(estimator.attention(X), estimator.predict_proba(X)[:, 1], ax=ax)

    @classmethod
    def from_predictions(
        cls, attention: Sequence[Any], relevance: ArrayLike | None = None, *, ax: Any = None
    ) -> Self:
        """Draw what ``attention(X)`` gave, with each row's probability of relevance if given."""
        _check_at_most(len(attention), _MOST_ROWS, "rows")
        _check_at_most(sum(len(row.words) for row in attention), _MOST_WORDS, "words")
        chances = None if relevance is None else np.asarray(relevance, np.float64)
        if chances is not None and chances.shape != (len(attention),):
            raise ValueError(f"relevance must have shape ({len(attention)},); got {chances.shape}.")
        return cls(rows=attention, relevance=chances).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax`` or a new figure."""
        pieces = list(self._laid_out())
        n_lines = 1 + max((line for _, line, *_ in pieces), default=0)
        ax = self._axes(ax, (_WIDTH * _COLUMNS + 0.2, _HEIGHT * n_lines + 0.2))
        for column, line, text, style in pieces:
            font = {"family": "monospace", "size": _POINTS, "va": "baseline", "in_layout": False}
            ax.text(column, line, as_text(text).strip(), **font, **style)
        ax.set(xlim=(0, _COLUMNS), ylim=(n_lines - 0.6, -0.6))
        ax.set_axis_off()
        return self

    def _laid_out(self) -> Iterator[tuple[int, int, str, dict[str, Any]]]:
        """Each piece of text's column, line and style."""
        line = 0
        for number, row in enumerate(self.rows):
            verdict = "" if self.relevance is None else f" [relevant: {self.relevance[number]:.2f}]"
            for text in textwrap.wrap(row.prompt + verdict, _COLUMNS):
                yield 0, line, text, {"color": GREY}
                line += 1
            column, shades = 0, _DARKEST * row.weights / np.max(row.weights, initial=1e-300)
            for word, shade in zip(row.words, shades, strict=True):
                width = sum(1 + (unicodedata.east_asian_width(own) in "WF") for own in word)
                if column and column + width > _COLUMNS:
                    column, line = 0, line + 1
                box = {"facecolor": (ORANGE, shade), "linewidth": 0, "pad": 2}
                yield column, line, word, {"bbox": box}
                column += width + 1
            line += 2


def _check_at_most(count: int, most: int, unit: str) -> None:
    if count > most:
        raise ValueError(f"AttentionDisplay draws at most {most:,} {unit}; got {count:,}.")
