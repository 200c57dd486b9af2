"""The figures of `benchmarks.relevance`, as tables."""

from collections.abc import Iterator

from benchmarks.pairs import IN_GROUP, KNOWN
from benchmarks.rows import Cases, Row, Target, pick

_LEAST_AUROC = {KNOWN: 0.985, IN_GROUP: 0.95}


def _detection(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        for title in figures["TF-IDF cosine"]:
            auroc = pick(figures, title)
            ours = {model: auroc.pop(model) for model in ("attention", "with MiniLM")}
            targets = {"attention": Target(low=_LEAST_AUROC.get(title, auroc["TF-IDF cosine"]))}
            yield Row("AUROC", f"{case}, {title}", ours | auroc, targets, ".3f")
            if title not in _LEAST_AUROC:
                ratio = {"with MiniLM": (1 - ours["with MiniLM"]) / (1 - auroc["MiniLM cosine"])}
                target = {} if case == "cefr_asag" else {"with MiniLM": Target(high=0.75)}
                yield Row("1 - AUROC, over the cosine's", f"{case}, {title}", ratio, target, ".2f")
        yield Row("fit (s)", case, pick(figures, "fit (s)"), {}, ".1f")


def _doubt(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        measures = list(dict.fromkeys(name.split(": ")[0] for name in figures["attention"]))
        for name in sorted(figures["attention"], key=lambda n: measures.index(n.split(": ")[0])):
            measure, data = name.split(": ")
            digits = ".4f" if measure == "median knowledge" else ".2f"
            yield Row(measure, f"{case}, {data}", pick(figures, name), {}, digits)


def _speed(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        seconds = pick(figures, "s")
        values = seconds | {"speed": seconds["pair by pair"] / seconds["attention"]}
        data = f"{case}, {figures['attention']['rows']:,.0f} pairs"
        yield Row("predict (s)", data, values, {"speed": Target(low=2)}, ".2f")


SECTIONS = {
    "relevance": ("Matching pairs against mismatches", _detection),
    "relevance_doubt": ("Knowing when it cannot tell", _doubt),
    "relevance_speed": ("Prediction against plain batching", _speed),
}
