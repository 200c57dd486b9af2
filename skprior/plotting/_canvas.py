"""What all the displays draw on. matplotlib is imported only when one of them does."""

import textwrap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skprior._imports import from_extra

# Told apart with any colour vision: Okabe and Ito's blue and vermilion.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "0.45"
_PANELS_IN_A_ROW = 4
_MOST_DOTS = 1000
_LEGEND_WIDTH = 44


class Display:
    """After ``plot``, ``ax_`` is the axes, or an array of them for several panels."""

    ax_: Any
    figure_: Any

    def _axes(self, ax: Any, size: tuple[float, float] = (5.6, 4.2)) -> Any:
        self.ax_ = self._panels(ax, 1, size)[0]
        return self.ax_

    def _panels(self, ax: Any, n_panels: int, size: tuple[float, float]) -> Any:
        """The user's axes, or those of a new figure whose panels each have this size."""
        panels = _new_panels(n_panels, size) if ax is None else np.ravel(ax)
        if len(panels) != n_panels:
            raise ValueError(f"ax must be {n_panels} axes, one a panel; got {len(panels)}.")
        self.ax_, self.figure_ = panels, panels[0].figure
        return panels


def as_text(label: Any) -> str:
    """matplotlib reads dollar signs as mathematics, and hides a label that begins with "_"."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def with_figure(name: Any, figure: str, value: float) -> str:
    """A legend's entry for a model."""
    result = f"{figure} undefined" if np.isnan(value) else f"{figure} {value:.3f}"
    return result if name is None else as_text(textwrap.fill(f"{name} ({result})", _LEGEND_WIDTH))


def draw_reference(ax: Any, x: Any, y: Any, label: str, **style: Any) -> None:
    """A line to compare with, which the legend lists once however many models share the axes."""
    is_listed = label in ax.get_legend_handles_labels()[1]
    ax.plot(x, y, label=None if is_listed else label, linewidth=1.1, **style)


def draw_legend(ax: Any, place: str = "best", **options: Any) -> None:
    """A long name may run over the edge, and must not squeeze the axes."""
    ax.legend(loc=place, fontsize="small", **options).set_in_layout(False)


def with_defaults(style: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """The user's style wins, also under a short name such as ``c`` for ``color``."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    return defaults | normalize_kwargs(style, Line2D)


def as_dots(points: ArrayLike) -> NDArray[np.float64]:
    """Two numbers for each row. A row with a gap is not drawn."""
    dots = np.asarray(points, np.float64)
    if dots.shape[1:] != (2,):
        raise ValueError(f"points must have shape (n_rows, 2); got {dots.shape}.")
    return dots


def sample_of_dots(n_rows: int) -> NDArray[np.intp]:
    """Few enough rows to leave the picture visible, in an order that favours no class."""
    return np.random.default_rng(0).permutation(n_rows)[:_MOST_DOTS]


def _new_panels(n_panels: int, size: tuple[float, float]) -> Any:
    with from_extra("plot", "Plotting"):
        from matplotlib import pyplot
    n_columns = min(n_panels, _PANELS_IN_A_ROW)
    n_rows = -(-n_panels // n_columns)
    figure = pyplot.figure(figsize=(n_columns * size[0], n_rows * size[1]), layout="constrained")
    return np.array([figure.add_subplot(n_rows, n_columns, n + 1) for n in range(n_panels)])
