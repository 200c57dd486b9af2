"""The lines of a results table, how figures become them, and the targets that judge them."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import geometric_mean, mean

from benchmarks.journal import Figures, Trial

PRIOR_NETWORKS = ("NIW", "Dirichlet")
# These kinds of trial end their arguments with the number of a split.
_BY_SPLIT = ("regression", "joint_regression", "frame", "regressors", "distilled_regressor")

# For each table or task, its figures.
Cases = dict[str, Figures]


@dataclass(frozen=True)
class Target:
    """Where a figure should lie."""

    low: float = -math.inf
    high: float = math.inf

    def judge(self, value: float) -> str:
        limits = [(self.low, "≥"), (self.high, "≤")]
        text = ", ".join(f"{sign} {limit:.4g}" for limit, sign in limits if math.isfinite(limit))
        return f"{text}: {'met' if self.low <= value <= self.high else '**missed**'}"


@dataclass(frozen=True)
class Row:
    """``values`` and ``targets`` are by model."""

    measure: str
    data: str
    values: dict[str, float]
    targets: dict[str, Target] = field(default_factory=dict)
    digits: str = "#.3g"

    def cells(self) -> list[str]:
        """The ensemble's, the Prior Network's, and all the others' in one."""
        prior_network = next((name for name in PRIOR_NETWORKS if name in self.values), "")
        others = (model for model in self.values if model not in ("ensemble", prior_network))
        rest = ", ".join(f"{model} {self._number(self.values[model])}" for model in others)
        return [self.measure, self.data, self.cell("ensemble"), self.cell(prior_network), rest]

    def cell(self, model: str) -> str:
        """One model's value, and its verdict."""
        if model not in self.values:
            return ""
        value = self.values[model]
        verdict = f" ({self.targets[model].judge(value)})" if model in self.targets else ""
        return self._number(value) + verdict

    def _number(self, value: float) -> str:
        return format(value, self.digits if abs(value) < 100 else ".0f")


def average_splits(results: dict[Trial, Figures], kind: str) -> Cases:
    """The trials of one kind."""
    by_case = defaultdict(list)
    for trial in (trial for trial in results if trial.kind == kind):
        named_by = trial.arguments[:-1] if kind in _BY_SPLIT else trial.arguments
        by_case[" ".join(map(str, named_by))].append(results[trial])
    return {
        case: {
            model: {
                measure: (max if measure == "peak" else mean)(s[model][measure] for s in splits)
                for measure in measures
            }
            for model, measures in splits[0].items()
        }
        for case, splits in by_case.items()
    }


def pick(figures: Figures, measure: str) -> dict[str, float]:
    return {model: values[measure] for model, values in figures.items() if measure in values}


def each(cases: Cases, measure: str, title: str | None = None, digits: str = "#.3g") -> list[Row]:
    return [Row(title or measure, case, pick(f, measure), {}, digits) for case, f in cases.items()]


def over(rows: list[Row], summarise: Callable) -> dict[str, float]:
    return {model: summarise([row.values[model] for row in rows]) for model in rows[0].values}


def relative(rows: list[Row], *peers: str, offset: float = 0.0) -> dict[str, float]:
    """Each model's geometric mean ratio to the lowest of ``peers``."""
    best = geometric_mean(min(row.values[peer] for peer in peers) + offset for row in rows)
    own = over(rows, lambda values: geometric_mean(value + offset for value in values))
    return {model: value / best for model, value in own.items()}


def markdown(header: list[str], lines: list[list[str]]) -> str:
    """A table."""
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *lines]
    )
