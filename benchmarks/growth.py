"""How the time of each metric, plot, reader, and estimator of text or speech grows."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

import skprior
from benchmarks.journal import Figures
from benchmarks.shapes import Shape
from benchmarks.timing import best_times, least_time
from skprior import confidence, metrics, plotting
from skprior.confidence import Lattice
from skprior.grading import GradeScale, SpeechFeatures, grading_report

SMALL = 100
Calls = Iterator[tuple[str, Callable]]


def growth_of(family: str, n_items: int) -> Figures:
    """Each call's time on a few items, on a tenth of ``n_items``, and on all of them."""
    figures: Figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for size, count in [("small", SMALL), ("tenth", n_items // 10), ("large", n_items)]:
            for name, call in _FAMILIES[family](count, Path(folder)):
                if size == "small":
                    call()  # it may import or compile something
                figures.setdefault(name, {})[size] = least_time(call)
    return figures


def importing(n_rounds: int) -> Figures:
    """Seconds to start Python and import skprior, or only what it stands on."""
    modules = {"skprior": "skprior", "torch, scikit-learn and skorch": "torch, sklearn, skorch"}
    run = partial(subprocess.run, check=True)
    calls = {k: partial(run, [sys.executable, "-c", f"import {v}"]) for k, v in modules.items()}
    return {label: {"s": seconds} for label, seconds in best_times(calls, n_rounds).items()}


def _metrics(n_rows: int, _: Path) -> Calls:
    rng = np.random.default_rng(0)
    chance, doubt, mean = rng.random((3, n_rows))
    labels, y = (rng.random(n_rows) < chance).astype(int), rng.normal(mean, 1 + doubt)
    guessed, ends = (labels, (chance > 0.5).astype(int), doubt), np.add.outer(mean, [-1, 1])
    arguments = {
        metrics.rejection_curve: guessed,
        metrics.rejection_ratio: guessed,
        metrics.misclassification_detection: guessed,
        metrics.outlier_detection: np.split(doubt, 2),
        metrics.equal_error_rate: (labels, chance),
        metrics.false_positive_rate_at_recall: (labels, chance),
        metrics.normalized_cross_entropy: (labels, chance),
        metrics.class_calibration_curve: (labels, chance),
        metrics.class_calibration_error: (labels, chance),
        metrics.interval_calibration_curve: (chance,),
        metrics.interval_calibration_error: (chance,),
        metrics.interval_coverage: (y, ends),
        metrics.interval_width: (ends,),
        metrics.interval_score: (y, ends),
        metrics.gaussian_nll: (y, mean, 1 + doubt),
        metrics.gaussian_crps: (y, mean, 1 + doubt),
        metrics.sample_crps: (y, rng.normal(size=(20, n_rows))),
    }
    yield from ((own.__name__, partial(own, *given)) for own, given in arguments.items())
    by_auroc = partial(metrics.rejection_ratio, labels, chance, doubt, metric="auroc")
    yield "rejection_ratio, by AUROC", by_auroc


def _judging(n_rows: int, _: Path) -> Calls:
    """What takes a fitted estimator, which is a Prior Network. Plots are rendered too."""
    plane, line = Shape(1000, n_columns=2, n_classes=3), Shape(1000, n_columns=1)
    classifier = skprior.DirichletPriorNetworkClassifier(random_state=0).fit(*plane.draw(True))
    regressor = skprior.NIWPriorNetworkRegressor(random_state=0).fit(*line.draw(False))
    classes = classifier, *plane.draw(True, n_rows, seed=1)
    values = regressor, *line.draw(False, n_rows, seed=1)
    for name in ("nll", "crps", "interval", "calibration", "rejection", "misclassification"):
        given = classes if name == "misclassification" else values
        yield f"{name}_scorer", partial(getattr(metrics, f"{name}_scorer"), *given)
    yield "uncertainty_report, classes", partial(metrics.uncertainty_report, *classes)
    yield "uncertainty_report, targets", partial(metrics.uncertainty_report, *values)
    scale = GradeScale({"low": -2, "middling": 0, "high": 2})
    yield "grading_report", partial(grading_report, *values, scale)
    for display, given in {
        plotting.RejectionCurveDisplay: values,
        plotting.CalibrationCurveDisplay: classes,
        plotting.UncertaintyBandDisplay: values,
        plotting.UncertaintyHistogramDisplay: (*classes[:2], 3 * classes[1]),
        plotting.UncertaintyMapDisplay: classes,
        plotting.SimplexDisplay: (classifier, classes[1][:3]),
    }.items():
        yield display.__name__, partial(_render, display, *given)


def _render(display: Any, *given: Any) -> None:
    has_panels = display in (plotting.UncertaintyMapDisplay, plotting.SimplexDisplay)
    ax = Figure().subplots(1, 3 if has_panels else 1)
    display.from_estimator(*given, ax=ax).figure_.savefig(BytesIO())


def _readers(n_words: int, folder: Path) -> Calls:
    """One recording of this many words, with three rivals for each in its lattice."""
    (lattice,), (reference,) = _recognised(1, n_words)
    best, paths = lattice.best_path(), [folder / name for name in ("a.ctm", "a.slf", "a.json")]
    nodes = (f"I={n} t={0.3 * n:.2f}\n" for n in range(n_words + 1))
    arcs = (
        f"J={n} S={lattice.source[n]} E={lattice.target[n]} W={word} a={lattice.language[n]:.3f}\n"
        for n, word in enumerate(lattice.words)
    )
    paths[1].write_text("".join([f"N={n_words + 1} L={len(lattice.words)}\n", *nodes, *arcs]))
    words = [
        {"word": word, "start": start, "end": end, "probability": 0.9}
        for word, start, end in zip(best.words, best.start, best.end, strict=True)
    ]
    paths[2].write_text(json.dumps({"segments": [{"words": words}]}))

    yield "write_ctm", partial(confidence.write_ctm, {"a": best}, paths[0])
    readers = confidence.read_ctm, confidence.read_slf, confidence.read_whisper
    yield from (
        (own.__name__, partial(own, path)) for own, path in zip(readers, paths, strict=True)
    )
    yield "to_confusion_network", lattice.to_confusion_network
    yield "label_words", partial(confidence.label_words, lattice, reference)
    yield "label_arcs", partial(confidence.label_arcs, lattice, reference)


def _speech(n_words: int, _: Path) -> Calls:
    """Utterances of 20 words and six seconds."""
    lattices, references = _recognised(max(n_words // 20, 5), 20)
    for kind in ("calibration", "rnn", "lattice"):
        model = skprior.WordConfidenceEstimator(model=kind, random_state=0)
        yield f"word confidence, {kind}: fit", partial(model.fit, lattices, references)
        yield f"word confidence, {kind}: predict_proba", partial(model.predict_proba, lattices)
    yield "word confidence, lattice: annotate", partial(model.annotate, lattices)
    seconds = np.arange(6 * 16_000) / 16_000
    audio = np.sin(900 * seconds) * (np.sin(9 * seconds) > 0), 16_000
    X = {"audio": [audio] * len(lattices), "words": lattices}
    yield "SpeechFeatures", partial(SpeechFeatures().transform, X)


def _text(n_pairs: int, _: Path) -> Calls:
    """Responses of 20 words, about 50 to a prompt, each of which has some words of its own."""
    rng, n_prompts = np.random.default_rng(0), max(n_pairs // 50, 4)
    asked, ranks = rng.integers(n_prompts, size=n_pairs), rng.zipf(1.3, (n_pairs, 20)) % 5000
    said = np.where(rng.random(ranks.shape) < 0.3, 5000 + 10 * asked[:, None] + ranks % 10, ranks)
    X = [
        (_spelt([1, 2, 5000 + 10 * prompt, 5001 + 10 * prompt, 3]), _spelt(words))
        for prompt, words in zip(asked, said, strict=True)
    ]
    yield "shuffle_prompts", partial(skprior.relevance.shuffle_prompts, X)
    for label, unfitted in {
        "KNN": skprior.PromptKNNClassifier(),
        "language model": skprior.PromptLanguageModelClassifier(),
        "attention": skprior.RelevanceAttentionClassifier(),
    }.items():
        model = clone(unfitted).set_params(random_state=0)
        yield f"{label}: fit", partial(model.fit, X)
        yield f"{label}: predict_proba", partial(model.predict_proba, X)
    yield "attention: attention", partial(model.attention, X)
    prompts = [prompt for prompt, _ in X]
    yield (
        "attention: predict_prompt_uncertainty",
        partial(model.predict_prompt_uncertainty, prompts),
    )
    yield "AttentionDisplay", partial(_render, plotting.AttentionDisplay, model, X[:10])


def _recognised(n_utterances: int, n_words: int) -> tuple[list[Lattice], list[str]]:
    """Confusion networks, and references that are drawn from them."""
    rng, lattices, references = np.random.default_rng(0), [], []
    for _ in range(n_utterances):
        rivals = rng.zipf(1.3, (n_words, 1)) % 5000 + np.arange(3)
        chances = rng.dirichlet([2, 0.5, 0.5], n_words)
        slots = [
            dict(zip(_spelt(words).split(), own, strict=True))
            for words, own in zip(rivals, chances, strict=True)
        ]
        lattices.append(Lattice.from_slots(slots, 0.3 * np.arange(n_words + 1)))
        references.append(_spelt(rivals[rng.multinomial(1, chances) == 1]))
    return lattices, references


def _spelt(numbers: Any) -> str:
    """A word for each number, whose first letters differ as real words' do."""
    letters = str.maketrans("0123456789", "aeiostnrlk")
    return " ".join(str(number * 7919 % 100_003).translate(letters) for number in numbers)


_FAMILIES = {
    "metrics": _metrics,
    "judging": _judging,
    "readers": _readers,
    "speech": _speech,
    "text": _text,
}
