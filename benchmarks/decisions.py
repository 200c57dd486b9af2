"""Whether the Deferrer keeps its promises on real rows, and how quick the metrics are."""

import warnings
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import scoringrules
from mapie.risk_control import BinaryClassificationController, FWERFixedSequenceTesting
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.utils import _safe_indexing

from benchmarks.journal import Figures
from benchmarks.quality import our_classifiers, our_regressors
from benchmarks.tables import FRAMES, Tables
from benchmarks.timing import best_times
from skprior import Deferrer, metrics

N_REPEATS = 1000
CONFIDENCE_LEVEL = 0.9
RATE = 0.1
# What each table's Deferrer promises. All but the miss rate's are half the model's errors or less.
PROMISES: dict[str, dict[str, Any]] = {
    "adult": {"max_risk": 0.05},
    "letter": {"max_risk": 0.03},
    "drybean": {"max_risk": 0.03},
    "protein": {"max_risk": 0.1, "tolerance": 4.0},
    "adult misses": {"max_risk": 0.1, "risk": "miss_rate", "pos_label": ">50K"},
}


@dataclass(frozen=True)
class Pool:
    """A fitted model, and the rows that it was not fitted on."""

    model: FrozenEstimator
    X: Any
    y: NDArray

    def draw(self, n_rows: int, seed: int) -> tuple[NDArray, NDArray]:
        """Rows to calibrate on, and all the others."""
        return tuple(np.split(np.random.default_rng(seed).permutation(len(self.y)), [n_rows]))

    def calibrate(self, rows: NDArray, **parameters: Any) -> Deferrer:
        return Deferrer(self.model, **parameters).fit(_safe_indexing(self.X, rows), self.y[rows])


def max_risk(tables: Tables, task: str, n_rows: int) -> Figures:
    """Over many calibrations: how often the other rows break the promise, and how many are kept."""
    pool, promise = _pool(tables, task.split()[0]), PROMISES[task]
    scores = pool.calibrate(np.arange(100), rate=RATE).defer_score(pool.X)
    predicted, limit = pool.model.predict(pool.X), promise["max_risk"]
    is_fault = predicted != pool.y
    if "tolerance" in promise:
        is_fault = np.abs(predicted - pool.y) > promise["tolerance"]
    is_positive = pool.y == promise["pos_label"] if "pos_label" in promise else None
    if is_positive is not None:
        is_fault &= is_positive
    # The peers' thresholds are spread evenly over the pool's scores, which a user could not do.
    places = rankdata(scores) / (len(scores) + 1)

    def ours(rows: NDArray, seed: int) -> NDArray:
        fitted = pool.calibrate(
            rows, confidence_level=CONFIDENCE_LEVEL, random_state=seed, **promise
        )
        return scores <= fitted.threshold_

    peer = partial(_mapie, places, is_fault, is_positive, limit)
    rules = {
        "Deferrer": ours,
        "MAPIE": partial(peer, "bonferroni_holm"),
        "MAPIE in sequence": partial(
            peer, FWERFixedSequenceTesting(5 if is_positive is None else 1)
        ),
        "no guarantee": partial(_just_meets, places, is_fault, is_positive, limit),
    }
    outcomes: dict[str, list] = {label: [] for label in rules}
    for seed in range(N_REPEATS):
        rows, others = pool.draw(n_rows, seed)
        for label, rule in rules.items():
            with warnings.catch_warnings(action="ignore"):  # that no threshold was found
                kept = rule(rows, seed)[others]
            n_judged = (kept if is_positive is None else is_positive[others]).sum()
            outcomes[label].append(
                [(is_fault[others] & kept).sum() > limit * n_judged, kept.mean()]
            )
    return {
        label: dict(zip(["broken", "kept"], np.mean(own, axis=0), strict=True))
        for label, own in outcomes.items()
    }


def rate(tables: Tables, name: str, n_rows: int) -> Figures:
    """The share of the other rows that is deferred, over many calibrations."""
    pool, figures = _pool(tables, name), {}
    for ranking in ("auto", "knowledge"):
        calibrate, shares = partial(pool.calibrate, rate=RATE, uncertainty=ranking), []
        scores = calibrate(np.arange(100)).defer_score(pool.X)
        for seed in range(N_REPEATS // 5):
            rows, others = pool.draw(n_rows, seed)
            shares.append(np.mean(scores[others] > calibrate(rows).threshold_))
        figures[ranking] = {"mean": np.mean(shares), "standard deviation": np.std(shares)}
    return figures


def metric_times(_: Tables, n_rows: int) -> Figures:
    """Each metric's least time, and that of its nearest peer; for the rest, that is one AUROC."""
    rng = np.random.default_rng(0)
    proba, doubt, mean = rng.random((3, n_rows))
    labels, guesses, y = rng.random(n_rows) < proba, proba > 0.5, rng.normal(mean, 1 + doubt)
    ends, draws = np.column_stack([mean - 1, mean + 1]), rng.normal(size=(20, n_rows))
    ratio, gaussians = metrics.rejection_ratio, (y, mean, 1 + doubt)
    auroc = partial(roc_auc_score, labels, proba)
    pairs = {
        "rejection ratio, error rate": (partial(ratio, labels, guesses, doubt), auroc),
        "rejection ratio, squared error": (
            partial(ratio, y, mean, doubt, metric="squared_error"),
            auroc,
        ),
        "rejection ratio, AUROC": (partial(ratio, labels, proba, doubt, metric="auroc"), auroc),
        "misclassification detection": (
            partial(metrics.misclassification_detection, labels, guesses, doubt),
            auroc,
        ),
        "equal error rate": (partial(metrics.equal_error_rate, labels, proba), auroc),
        "class calibration error": (partial(metrics.class_calibration_error, labels, proba), auroc),
        "interval calibration error": (partial(metrics.interval_calibration_error, proba), auroc),
        "interval score": (
            partial(metrics.interval_score, y, ends),
            partial(scoringrules.interval_score, y, *ends.T, 0.1),
        ),
        "Gaussian CRPS": (
            partial(metrics.gaussian_crps, *gaussians),
            partial(scoringrules.crps_normal, *gaussians),
        ),
        "CRPS of 20 draws": (
            partial(metrics.sample_crps, y, draws),
            partial(scoringrules.crps_ensemble, y, draws, 0),
        ),
    }
    return {
        name: best_times({"skprior": own, "peer": peer}, rounds=3)
        for name, (own, peer) in pairs.items()
    }


@cache
def _pool(tables: Tables, name: str) -> Pool:
    """A Prior Network, fitted on a fifth of the rows."""
    if is_real := "tolerance" in PROMISES[name]:
        split = tables.regression(name, 0)
    else:
        split = tables.frame(name, 0) if name in FRAMES else tables.classification(name)[0]
    X, X_pool, y, y_pool = train_test_split(*split.joined(), train_size=0.2, random_state=0)
    model = our_regressors()["NIW"] if is_real else our_classifiers()["Dirichlet"]
    return Pool(FrozenEstimator(model.fit(X, y)), X_pool, y_pool)


def _mapie(
    places: NDArray,
    is_fault: NDArray,
    is_positive: NDArray | None,
    limit: float,
    search: Any,
    rows: NDArray,
    _: int,
) -> NDArray:
    """Which rows Learn then Test keeps, trying 100 thresholds.

    A kept row's being right is precision. A positive's being deferred or right is recall.
    """
    if is_positive is None:
        risk, signal, truth = "precision", 1 - places, ~is_fault
    else:
        risk, signal, truth = "recall", np.where(is_fault, places, 1.0), is_positive
    controller = BinaryClassificationController(
        lambda own: np.column_stack([1 - signal[own], signal[own]]),
        risk,
        1 - limit,
        CONFIDENCE_LEVEL,
        fwer_method=search,
    )
    valid = controller.calibrate(rows, truth[rows].astype(int)).valid_predict_params
    if is_positive is None:
        return signal >= np.min(valid, initial=np.inf)
    return places < np.max(valid, initial=-np.inf)


def _just_meets(
    places: NDArray,
    is_fault: NDArray,
    is_positive: NDArray | None,
    limit: float,
    rows: NDArray,
    _: int,
) -> NDArray:
    """Keep as many as leaves the calibration rows' own risk within the limit."""
    rows = rows[places[rows].argsort()]
    n_judged = np.arange(1, len(rows) + 1) if is_positive is None else is_positive[rows].sum()
    return places <= places[rows][is_fault[rows].cumsum() <= limit * n_judged].max(initial=0)
