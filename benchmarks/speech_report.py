"""The figures of `benchmarks.speech`, as tables."""

from collections.abc import Iterator

from benchmarks.rows import Cases, Row, Target, pick

# For each recogniser, the default model and its least normalised cross entropy.
_LEAST_NCE = {"pocketsphinx_lattices": ("lattice", 0.28), "whisper_tiny": ("RNN", 0.42)}


def _word_confidence(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        model, least = _LEAST_NCE.get(case, ("", 0))
        yield Row("NCE", case, pick(figures, "NCE"), {model: Target(low=least)}, ".3f")
        above_raw = {model: Target(low=round(figures["raw"]["AUROC"], 3))}
        yield Row("AUROC", case, pick(figures, "AUROC"), above_raw, ".3f")
        yield Row("fit (s)", case, pick(figures, "fit"), {}, ".1f")


def _lattice_speed(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        times = {name: 1000 * seconds for name, seconds in pick(figures, "s").items()}
        values = times | {"speed": times["arc by arc"] / times["by levels"]}
        yield Row("time (ms)", f"{case} lattices", values, {"speed": Target(low=10)}, ".0f")


def _grading(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        for measure in figures["ensemble"]:
            targets = {"ensemble": Target(low=0.79)} if measure == "correlation" else {}
            yield Row(measure.replace("_", " "), case, pick(figures, measure), targets, ".3f")


def _feature_speed(cases: Cases) -> Iterator[Row]:
    for case, figures in cases.items():
        yield Row(
            "times real time", case, pick(figures, "speed"), {"SpeechFeatures": Target(low=200)}
        )


SECTIONS = {
    "word_confidence": ("Word confidence", _word_confidence),
    "lattice_speed": ("The lattice network's batching", _lattice_speed),
    "grading": ("Grading fluency", _grading),
    "feature_speed": ("The features' speed", _feature_speed),
}
