"""The figures against other libraries as one table, with each target marked as met or missed."""

from collections.abc import Iterator
from statistics import geometric_mean, mean, median

from benchmarks.journal import Figures, Trial
from benchmarks.rows import (
    PRIOR_NETWORKS,
    Cases,
    Row,
    Target,
    average_splits,
    each,
    markdown,
    over,
    pick,
    relative,
)

# The best published test NLL. docs/results.md has the sources.
RECORDS = {
    "yacht": 0.16,
    "energy": 0.53,
    "concrete": 2.83,
    "power": 2.60,
    "kin8nm": -1.24,
    "naval": -5.87,
    "protein": 2.63,
}


def markdown_table(results: dict[Trial, Figures]) -> str:
    """A section for each kind of trial that has results."""
    lines = []
    for kind, (title, make_rows) in _SECTIONS.items():
        if cases := average_splits(results, kind):
            lines += [[f"**{title}**", "", "", "", ""], *(row.cells() for row in make_rows(cases))]
    return markdown(["measure", "data", "ensemble", "Prior Network", "others"], lines)


def _for_ours(target: Target) -> dict[str, Target]:
    return dict.fromkeys(["ensemble", *PRIOR_NETWORKS], target)


def _regression(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        record = {"ensemble": Target(high=RECORDS[case])} if case in RECORDS else {}
        yield Row("NLL", case, pick(figures, "NLL"), record, ".2f")
    peak = over(each(cases, "peak"), max)
    yield Row("highest density times grid step", "all", peak, _for_ours(Target(high=1)))

    yield from (crps := each(cases, "CRPS"))
    targets = {"ensemble": Target(high=0.65), "NIW": Target(high=0.75)}
    ratios = relative(crps, "NGBoost", "CatBoost")
    yield Row("CRPS over the better booster's", "geometric mean", ratios, targets)

    yield from (coverage := each(cases, "coverage", "90% coverage"))
    yield Row("90% coverage", "median", over(coverage, median), _for_ours(Target(0.875, 0.925)))
    yield Row("90% coverage", "lowest", over(coverage, min), _for_ours(Target(low=0.85)))

    yield from (errors := each(cases, "RMSE"))
    yield Row("RMSE over plain CatBoost's", "geometric mean", relative(errors, "plain CatBoost"))

    yield from (times := each(cases, "fit", "fit (s)", ".1f"))
    speed = {model: 1 / ratio for model, ratio in relative(times, "NGBoost").items()}
    yield Row("fit speed over NGBoost's", "geometric mean", speed, {"ensemble": Target(low=2)})


def _joint_regression(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        nll = pick(figures, "NLL")
        yield Row("joint NLL", case, nll, {"NIW": Target(high=nll["NIW for each"])}, ".2f")


def _classification(cases: Cases) -> Iterator[Row]:
    yield from (losses := each(cases, "log loss", digits=".3f"))
    targets = {"ensemble": Target(high=0.88), "Dirichlet": Target(high=1)}
    ratios = relative(losses, "CatBoost", offset=0.01)
    yield Row("log loss + 0.01, over CatBoost's", "geometric mean", ratios, targets)
    yield Row("accuracy", "mean", over(each(cases, "accuracy"), mean))
    yield Row("fit (s)", "geometric mean", over(each(cases, "fit"), geometric_mean), {}, ".1f")


def _frame(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        measure = "CRPS" if "CRPS" in figures["CatBoost"] else "log loss"
        yield (row := Row(measure, case, pick(figures, measure)))
        ratios = {model: value / row.values["CatBoost"] for model, value in row.values.items()}
        del ratios["CatBoost"]
        yield Row(f"{measure} over CatBoost's", case, ratios, _for_ours(Target(high=1.05)))
    yield from each(cases, "fit", "fit (s)", ".1f")


def _novelty(cases: Cases) -> Iterator[Row]:
    yield from (rows := each(cases, "AUROC"))
    yield Row("AUROC", "mean", over(rows, mean), _for_ours(Target(low=0.92)))


def _same_work(cases: Cases) -> Iterator[Row]:
    for n_epochs, figures in cases.items():
        times, data = pick(figures, "fit"), f"{n_epochs} epochs"
        yield Row("fit (s)", data, times)
        for peer, least in [("skorch loop", 8), ("MLPRegressor loop", 2)]:
            speed = {"ensemble": times[peer] / times["ensemble"]}
            yield Row(f"speed over the {peer}'s", data, speed, _for_ours(Target(low=least)))


def _prediction(cases: Cases) -> Iterator[Row]:
    for n_rows, figures in cases.items():
        for measure, data, most in [("many", f"{int(n_rows):,} rows", 2), ("one", "1 row", 3)]:
            times = {model: 1000 * seconds for model, seconds in pick(figures, measure).items()}
            yield Row("time (ms)", data, times)
            for name, peer in [("NIW", "CatBoost"), ("Dirichlet", "CatBoost classifier")]:
                speed, lag = times["NGBoost"] / times[name], times[name] / times[peer]
                yield Row(f"{name}: speed over NGBoost's", data, {name: speed}, {name: Target(10)})
                limit = {name: Target(high=most)}
                yield Row(f"{name}: time over {peer}'s", data, {name: lag}, limit)


def _growth(cases: Cases) -> Iterator[Row]:
    for n_rows, figures in cases.items():
        for call, n in [("fit", int(n_rows)), ("predict", 10 * int(n_rows))]:
            data, ratios = f"{n:,} to {10 * n:,} rows", pick(figures, call)
            yield Row(f"growth in {call} time", data, ratios, _for_ours(Target(high=10)))


def _memory(cases: Cases) -> Iterator[Row]:
    for n_rows, figures in cases.items():
        data, limit = f"{int(n_rows):,} rows", _for_ours(Target(high=1000))
        yield Row("MB beyond input and output", data, pick(figures, "memory"), limit, ".0f")


_SECTIONS = {
    "regression": ("Regression", _regression),
    "joint_regression": ("Several targets", _joint_regression),
    "classification": ("Classification", _classification),
    "frame": ("Raw data frames", _frame),
    "novelty": ("Withheld classes", _novelty),
    "same_work": ("The same training work", _same_work),
    "prediction": ("Predicting uncertainty", _prediction),
    "growth": ("Growth", _growth),
    "memory": ("Memory", _memory),
}
