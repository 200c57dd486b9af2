"""Which trials each mode runs."""

from benchmarks.decisions import PROMISES
from benchmarks.journal import Trial
from benchmarks.shapes import SHAPES

# With how many of their published splits.
REGRESSION = {
    "yacht": 20,
    "energy": 20,
    "concrete": 20,
    "wine": 3,
    "power": 3,
    "kin8nm": 3,
    "naval": 3,
    "protein": 3,
}
JOINT_REGRESSION = {"energy2": 5, "jura": 5, "naval2": 1}
FRAMES = {"penguins": 5, "house_prices": 3, "adult": 1}
CLASSIFICATION = [
    "vehicle",
    "segment",
    "spambase",
    "phoneme",
    "satimage",
    "pendigits",
    "drybean",
    "letter",
]
# With the classes to withhold from training.
NOVELTY = [
    ("vehicle", 3),
    ("segment", 6),
    ("segment", 1),
    ("satimage", 2),
    ("pendigits", 8, 9),
    ("drybean", 2),
    ("letter", 23, 24, 25),
]
# With how many rows to sample.
GAUSSIAN_PROCESS = [
    *((name, 1000) for name in ("kin8nm", "power", "protein", "wine")),
    ("protein", 2000),
    ("power", 3000),
    ("kin8nm", 3000),
]
_FEW_SPLITS = {name: 3 if n_splits == 20 else 1 for name, n_splits in REGRESSION.items()}


def _by_split(kind: str, n_splits: dict[str, int]) -> list[Trial]:
    """Every table's first split comes first, so that a run cut short still covers them all."""
    trials = [Trial(kind, (name, number)) for name, n in n_splits.items() for number in range(n)]
    return sorted(trials, key=lambda trial: trial.arguments[1])


FULL = [
    Trial("same_work", (20,)),
    Trial("prediction", (100_000,)),
    *(Trial("classification", (name,)) for name in CLASSIFICATION),
    *(Trial("novelty", task) for task in NOVELTY),
    *_by_split("joint_regression", JOINT_REGRESSION),
    *_by_split("frame", FRAMES),
    Trial("growth", (4_000,)),
    Trial("memory", (10_000_000,)),
    *_by_split("regression", REGRESSION),
]

QUICK = [
    Trial("same_work", (5,)),
    Trial("prediction", (100_000,)),
    *(Trial("classification", (name,)) for name in CLASSIFICATION[:3]),
    *(Trial("novelty", task) for task in NOVELTY[:2]),
    *_by_split("joint_regression", {"energy2": 1}),
    *_by_split("frame", {"penguins": 1, "house_prices": 1}),
    *_by_split("regression", {"yacht": 2, "energy": 2, "concrete": 2, "wine": 1}),
]

METHODS = [
    Trial("images", ("mnist", "synthetic")),
    Trial("images", ("mnist", "omniglot_background")),
    Trial("images", ("mnist", "omniglot_background", "shift")),
    Trial("images", ("cifar10", "synthetic", "shift", "flip")),
    *(Trial("distilled_classifier", task) for task in NOVELTY),
    *_by_split("distilled_regressor", _FEW_SPLITS),
    *(Trial("classifiers", task) for task in NOVELTY),
    *_by_split("regressors", _FEW_SPLITS),
    *(Trial("gaussian_process", case) for case in GAUSSIAN_PROCESS),
    Trial("gaussian_process_memory", ("protein",)),
]

# With how many rows to calibrate on.
DECISIONS = [
    Trial("metric_times", (1_000_000,)),
    *(Trial("max_risk", (task, n_rows)) for task in PROMISES for n_rows in (300, 1500)),
    *(Trial("rate", (name, 300)) for name in ("adult", "letter", "protein")),
]

RELEVANCE = [
    Trial(kind, (name,))
    for name in ("semeval", "counsel_chat", "cefr_asag")
    for kind in ("relevance", "relevance_doubt", "relevance_speed")
]

SPEECH = [
    *(
        Trial("word_confidence", (own,))
        for own in ("pocketsphinx_lattices", "pocketsphinx", "whisper_tiny")
    ),
    Trial("lattice_speed", (16,)),
    Trial("grading", ("whisper_tiny",)),
    Trial("feature_speed", ("whisper_tiny",)),
]

SIZES = [
    Trial("importing", (7,)),
    Trial("interfaces", (10_000,)),
    *(Trial("growth_of", (family, 1_000_000)) for family in ("metrics", "judging")),
    Trial("growth_of", ("readers", 100_000)),
    Trial("growth_of", ("speech", 50_000)),
    Trial("growth_of", ("text", 10_000)),
    *(Trial(f"{task}_sizes", (name,)) for name in SHAPES for task in ("regressor", "classifier")),
]

MODES = {
    "quick": QUICK,
    "methods": METHODS,
    "decisions": DECISIONS,
    "relevance": RELEVANCE,
    "speech": SPEECH,
    "sizes": SIZES,
}
