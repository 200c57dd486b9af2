"""The figures of `benchmarks.sizes` and `benchmarks.growth`, as tables."""

from collections.abc import Iterator

from benchmarks.growth import SMALL
from benchmarks.journal import Figures
from benchmarks.rows import Cases, Row, Target, each, pick
from benchmarks.sizes import USUAL

_LONG, _LONGEST = "100,000 rows", "1,000,000 rows"


def _estimators(cases: Cases) -> Iterator[Row]:
    yield from each(cases, "fit", "fit (s)", ".1f")
    if {_LONG, _LONGEST} <= cases.keys():
        long, longest = (pick(cases[name], "fit") for name in (_LONG, _LONGEST))
        growth = {model: longest[model] / long[model] for model in long if model != "CatBoost"}
        targets = dict.fromkeys(growth, Target(high=10))
        yield Row("growth in fit time", "ten times the rows", growth, targets, ".1f")
    for name, figures in cases.items():
        calls = [key.removesuffix(": 1") for key in figures["ensemble"] if key.endswith(": 1")]
        for call in calls if name == USUAL else [c for c in calls if c == "predict_uncertainty"]:
            yield Row(f"{call}, 1 row (ms)", name, _milliseconds(figures, f"{call}: 1"), {}, ".1f")
            yield Row(f"{call} (µs a row)", name, _pace(figures, [call]), {}, ".1f")
        if calls and name != USUAL:
            ours = {model: own for model, own in figures.items() if model != "CatBoost"}
            yield Row("the slowest call (µs a row)", name, _pace(ours, calls), {}, ".1f")


def _pace(figures: Figures, calls: list[str]) -> dict[str, float]:
    """Microseconds a row for the slowest of the calls, each on the most rows that it was given."""

    def of_call(times: dict[str, float], call: str) -> float:
        n_rows = max(int(key.split(": ")[1]) for key in times if key.startswith(f"{call}: "))
        return 1e6 * times[f"{call}: {n_rows}"] / n_rows

    timed = {model: own for model, own in figures.items() if f"{calls[0]}: 1" in own}
    return {model: max(of_call(own, call) for call in calls) for model, own in timed.items()}


def _milliseconds(figures: Figures, measure: str) -> dict[str, float]:
    return {model: 1000 * seconds for model, seconds in pick(figures, measure).items()}


def _interfaces(cases: Cases) -> Iterator[Row]:
    for n_rows, figures in cases.items():
        ways = [key.removesuffix(": fit") for key in figures["ensemble"] if key.endswith(": fit")]
        for way in ways:
            yield Row("fit (s)", way, pick(figures, f"{way}: fit"), {}, ".1f")
        for size, title in [(1, "1 row (ms)"), (n_rows, f"{int(n_rows):,} rows (ms)")]:
            for way in ways:
                yield Row(title, way, _milliseconds(figures, f"{way}: {size}"), {}, ".1f")


def _growth(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        family, n_items = case.split()
        for name, seconds in figures.items():
            values = {
                f"ms for {SMALL}": 1000 * seconds["small"],
                "ms for all": 1000 * seconds["large"],
                "over a tenth's": seconds["large"] / seconds["tenth"],
            }
            yield Row(name, f"{int(n_items):,} {_ITEMS[family]}", values, {}, ".1f")


def _importing(cases: Cases) -> Iterator[Row]:
    for figures in cases.values():
        ours, theirs = (seconds := pick(figures, "s")).values()
        values = seconds | {"ratio": ours / theirs}
        yield Row("import (s)", "a new process", values, {"ratio": Target(high=1.2)}, ".2f")


_ITEMS = {
    "metrics": "rows",
    "judging": "rows",
    "readers": "words",
    "speech": "words",
    "text": "pairs",
}

SECTIONS = {
    "importing": ("Importing", _importing),
    "regressor_sizes": ("Regressors, by the table's shape", _estimators),
    "classifier_sizes": ("Classifiers, by the table's shape", _estimators),
    "interfaces": ("Forms of input, and wrappers", _interfaces),
    "growth_of": ("Metrics, plots, readers, speech and text", _growth),
}
