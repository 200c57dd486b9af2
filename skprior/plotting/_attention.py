"""Responses, with each word shaded by the attention that it had."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skprior._checks import count_rows
from skprior.inspection import unwrap
from skprior.plotting._canvas import GREY, ORANGE, Display, as_text

_COLUMNS = 80
_POINTS = 10
# Of a monospaced character, and of a line, in inches.
_WIDTH, _HEIGHT = 0.61 * _POINTS / 72, 1.7 * _POINTS / 72
_MOST_ROWS, _MOST_WORDS = 50, 3000
_DARKEST, _TIMES_EVEN = 0.8, 4


@dataclass(eq=False, repr=False, kw_only=True)
class AttentionDisplay(Display):
    """Each prompt, and below it the response, with darker words for more attention.

    An even share is pale, and four times that is the darkest. It takes up to 50 rows and 3,000
    words. For a script that the monospaced font lacks, set matplotlib's ``font.family``.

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
        """Draw it for a fitted `~skprior.RelevanceAttentionClassifier`, even in a pipeline."""
        estimator, X = unwrap(estimator, X)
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
        families = ["monospace", *ax.title.get_fontfamily()]
        font = {"family": families, "size": _POINTS, "va": "baseline", "in_layout": False}
        for column, line, text, style in pieces:
            ax.text(column, line, as_text(text).strip(), **font, **style)
        ax.set(xlim=(0, _COLUMNS), ylim=(n_lines - 0.6, -0.6))
        ax.set_axis_off()
        return self

    def _laid_out(self) -> Iterator[tuple[int, int, str, dict[str, Any]]]:
        """Each piece of text's column, line and style."""
        top = 0
        for number, row in enumerate(self.rows):
            verdict = (
                [] if self.relevance is None else [f"[relevant: {self.relevance[number]:.2f}]"]
            )
            heading: dict[int, list[str]] = {}
            for _, line, piece, _ in _wrapped([*row.prompt.split(), *verdict]):
                heading.setdefault(line, []).append(piece)
            for line, pieces in heading.items():
                yield 0, top + line, " ".join(pieces), {"color": GREY}
            top, line = top + len(heading), 0

            shades = _DARKEST * np.minimum(row.weights * len(row.words) / _TIMES_EVEN, 1)
            directions = map(unicodedata.bidirectional, "".join(row.words))
            is_mirrored = next((own for own in directions if own in ("L", "R", "AL")), "L") != "L"
            for column, line, piece, word in _wrapped(row.words):
                box = {"facecolor": (ORANGE, shades[word]), "linewidth": 0, "pad": 2}
                style = {"bbox": box, "ha": "right" if is_mirrored else "left"}
                yield _COLUMNS - column if is_mirrored else column, top + line, piece, style
            top += line + 2


def _wrapped(words: Sequence[str]) -> Iterator[tuple[int, int, str, int]]:
    """Each piece's column, line, text and word. Only a word that could fill a line is broken."""
    column = line = 0
    for number, word in enumerate(words):
        for piece in textwrap.wrap(word, _COLUMNS // 2, break_on_hyphens=False):
            width = sum(1 + (unicodedata.east_asian_width(own) in "WF") for own in piece)
            if column + width > _COLUMNS:
                column, line = 0, line + 1
            yield column, line, piece, number
            column += width + 1


def _check_at_most(count: int, most: int, unit: str) -> None:
    if count > most:
        raise ValueError(f"AttentionDisplay draws at most {most:,} {unit}; got {count:,}.")
