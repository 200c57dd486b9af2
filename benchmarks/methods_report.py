"""The figures of `benchmarks.methods`, as a table for each section with a column for each model."""

from collections.abc import Iterator
from statistics import geometric_mean, mean, median

from benchmarks import decisions_report, relevance_report, sizes_report, speech_report
from benchmarks.journal import Figures, Trial
from benchmarks.rows import Cases, Row, Target, average_splits, each, markdown, over, pick, relative


def markdown_tables(results: dict[Trial, Figures]) -> str:
    """A table for each kind of trial that has results."""
    tables, sections = [], _SECTIONS | decisions_report.SECTIONS | relevance_report.SECTIONS
    sections |= speech_report.SECTIONS | sizes_report.SECTIONS
    for kind, (title, make_rows) in sections.items():
        if cases := average_splits(results, kind):
            rows = list(make_rows(cases))
            models = list(rows[0].values)
            lines = [[row.measure, row.data, *map(row.cell, models)] for row in rows]
            tables.append(f"### {title}\n\n{markdown(['measure', 'data', *models], lines)}")
    return "\n\n".join(tables)


def _times(cases: Cases) -> Iterator[Row]:
    yield Row("fit (s)", "geometric mean", over(each(cases, "fit"), geometric_mean), {}, ".1f")
    predict = over(each(cases, "predict"), lambda seconds: 1000 * geometric_mean(seconds))
    yield Row("predict 20,000 rows (ms)", "geometric mean", predict, {}, ".0f")


def _regressors(cases: Cases) -> Iterator[Row]:
    yield from (nll := each(cases, "NLL", digits=".2f"))
    yield Row("NLL", "mean", over(nll, mean), {}, ".2f")
    crps = relative(each(cases, "CRPS"), "ensemble")
    yield Row("CRPS over the ensemble's", "geometric mean", crps)
    yield Row("90% coverage", "median", over(each(cases, "coverage"), median))
    yield Row("90% coverage", "lowest", over(each(cases, "coverage"), min))
    yield from _times(cases)


def _classifiers(cases: Cases) -> Iterator[Row]:
    yield from (losses := each(cases, "log loss", digits=".3f"))
    ratios = relative(losses, "ensemble", offset=0.01)
    yield Row("log loss + 0.01, over the ensemble's", "geometric mean", ratios)
    yield from (detection := each(cases, "AUROC"))
    yield Row("AUROC", "mean", over(detection, mean))
    yield from _times(cases)


def _near_the_teacher(cases: Cases, measure: str, slack: float, digits: str) -> Iterator[Row]:
    """A negative ``slack`` is for a measure that should be high."""
    for case, figures in cases.items():
        values = pick(figures, measure)
        limit = values["ensemble"] + slack
        target = Target(high=limit) if slack > 0 else Target(low=limit)
        yield Row(measure, case, values, {"distilled": target}, digits)


def _speed_over_the_teacher(cases: Cases) -> Iterator[Row]:
    speeds = [row.values["ensemble"] / row.values["distilled"] for row in each(cases, "predict")]
    for data, speed in [("geometric mean", geometric_mean(speeds)), ("lowest", min(speeds))]:
        yield Row("prediction speed", data, {"distilled": speed}, {"distilled": Target(low=4)})


def _distilled_regressor(cases: Cases) -> Iterator[Row]:
    yield from _near_the_teacher(cases, "NLL", 0.15, ".2f")
    yield from _speed_over_the_teacher(cases)


def _distilled_classifier(cases: Cases) -> Iterator[Row]:
    yield from _near_the_teacher(cases, "log loss", 0.03, ".3f")
    yield from _near_the_teacher(cases, "AUROC", -0.02, ".3f")
    yield from _speed_over_the_teacher(cases)


def _gaussian_process(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        nll, times = pick(figures, "NLL"), pick(figures, "fit")
        yield Row("NLL", case, nll, {"GP": Target(high=nll["scikit-learn"] + 0.02)}, ".3f")
        yield Row("fit (s)", case, times, {"GP": Target(high=times["scikit-learn"] / 2)}, ".1f")


def _gaussian_process_memory(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        yield Row("peak MB", case, pick(figures, "memory"), {"GP": Target(high=4000)})


_IMAGE_TARGETS = {
    ("mnist synthetic", "error"): Target(high=0.015),
    ("mnist synthetic", "fashion_mnist"): Target(low=0.99),
    ("mnist synthetic", "omniglot_evaluation"): Target(low=0.98),
    ("mnist omniglot_background", "omniglot_evaluation"): Target(low=0.999),
}


def _images(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        for measure in figures["Dirichlet"]:
            title = {"fit": "fit (s)", "error": "error"}.get(measure, f"AUROC for {measure}")
            target = _IMAGE_TARGETS.get((case, measure))
            targets, digits = (
                {"Dirichlet": target} if target else {},
                ".0f" if measure == "fit" else ".4f",
            )
            yield Row(title, case.replace(" ", ", "), pick(figures, measure), targets, digits)


_SECTIONS = {
    "regressors": ("Regressors", _regressors),
    "classifiers": ("Classifiers", _classifiers),
    "distilled_regressor": ("A regressor and its teacher, unguarded", _distilled_regressor),
    "distilled_classifier": ("A classifier and its teacher, unguarded", _distilled_classifier),
    "gaussian_process": ("The GP against scikit-learn's", _gaussian_process),
    "gaussian_process_memory": ("The GP's memory", _gaussian_process_memory),
    "images": ("Images", _images),
}
