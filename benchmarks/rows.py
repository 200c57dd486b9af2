"""One line of the results table, and the targets that its figures are judged by."""

import math
from dataclasses import dataclass, field

PRIOR_NETWORKS = ("NIW", "Dirichlet")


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
        others = dict(self.values)
        ours = [self._ours(others, names) for names in (("ensemble",), PRIOR_NETWORKS)]
        rest = ", ".join(f"{model} {self._number(value)}" for model, value in others.items())
        return [self.measure, self.data, *ours, rest]

    def _ours(self, values: dict[str, float], names: tuple[str, ...]) -> str:
        """Take the first of ``names`` that has a value out of ``values``, and judge it."""
        name = next((name for name in names if name in values), None)
        if name is None:
            return ""
        value = values.pop(name)
        verdict = f" ({self.targets[name].judge(value)})" if name in self.targets else ""
        return self._number(value) + verdict

    def _number(self, value: float) -> str:
        return format(value, self.digits if abs(value) < 100 else ".0f")
