"""The figures of `benchmarks.decisions`, as tables."""

from collections.abc import Iterator

from benchmarks.decisions import CONFIDENCE_LEVEL, RATE
from benchmarks.rows import Cases, Row, Target, each, pick


def _max_risk(cases: Cases) -> Iterator[Row]:
    target = {"Deferrer": Target(high=1 - CONFIDENCE_LEVEL)}
    for case, figures in cases.items():
        yield Row("promises broken", case, pick(figures, "broken"), target, ".3f")
    yield from each(cases, "kept", "share of rows kept", ".3f")


def _rate(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        targets = dict.fromkeys(figures, Target(RATE - 0.01, RATE + 0.01))
        yield Row("mean share deferred", case, pick(figures, "mean"), targets, ".3f")
    yield from each(cases, "standard deviation", digits=".3f")


def _metric_times(cases: Cases) -> Iterator[Row]:
    for n_rows, figures in cases.items():
        for name, seconds in figures.items():
            values = seconds | {"skprior over peer": seconds["skprior"] / seconds["peer"]}
            yield Row(name, f"{int(n_rows):,} rows", values, {}, ".2f")


SECTIONS = {
    "max_risk": ("A bounded risk", _max_risk),
    "rate": ("A set rate", _rate),
    "metric_times": ("Seconds for each metric", _metric_times),
}
