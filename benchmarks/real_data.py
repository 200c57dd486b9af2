"""The four estimators, untuned, on public tables: ``python benchmarks/real_data.py FOLDER``.

docs/results.md describes the folder and the columns, and holds the latest output.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import skprior
from skprior.metrics import crps_scorer, nll_scorer

REGRESSORS = {"ensemble": skprior.DeepEnsembleRegressor, "NIW": skprior.NIWPriorNetworkRegressor}
CLASSIFIERS = {
    "ensemble": skprior.DeepEnsembleClassifier,
    "Dirichlet": skprior.DirichletPriorNetworkClassifier,
}


def load_split(path: Path) -> list[np.ndarray]:
    """X_train, X_test, y_train and y_test: the first published split, if there is one."""
    data = np.load(path)
    X, y = data["X"], data["y"]
    if "test_indices" in data:
        test = data["test_indices"][0]
        return [np.delete(X, test, axis=0), X[test], np.delete(y, test, axis=0), y[test]]
    return train_test_split(X, y, stratify=y if "class_names" in data else None, random_state=0)


def far_auroc(model: Any, X_train: np.ndarray, X_test: np.ndarray) -> float:
    """The worse of two detections: rows times 100, and one cell moved 100 standard deviations."""
    rng, moved = np.random.default_rng(0), X_test.astype(np.float64)
    columns = rng.choice(np.flatnonzero(np.ptp(X_train, axis=0)), len(moved))
    shift = 100 * X_train.std(axis=0)[columns] * rng.choice([-1, 1], len(moved))
    moved[np.arange(len(moved)), columns] += shift

    def auroc(far: np.ndarray) -> float:
        knowledge = model.predict_uncertainty(np.vstack([X_test, far])).knowledge
        first_target = knowledge.reshape(len(knowledge), -1)[:, 0]
        return roc_auc_score(np.repeat([0, 1], len(far)), first_target)

    return min(auroc(moved), auroc(100 * X_test))


def measure(model: Any, split: list[np.ndarray]) -> dict[str, float]:
    X_train, X_test, y_train, y_test = split
    start = time.perf_counter()
    model.fit(X_train, y_train)
    seconds = time.perf_counter() - start

    nll = -nll_scorer(model, X_test, y_test)
    if is_classifier(model):
        confidence = model.predict_distribution(X_test).confidence.mean()
        quality = {
            "log loss": nll,
            "accuracy": model.score(X_test, y_test),
            "confidence": confidence,
        }
    else:
        low, high = np.moveaxis(model.predict_interval(X_test), -1, 0)
        coverage = np.mean((low <= y_test) & (y_test <= high))
        quality = {"NLL": nll, "CRPS": -crps_scorer(model, X_test, y_test), "coverage": coverage}
    return quality | {"far AUROC": far_auroc(model, X_train, X_test), "fit (s)": seconds}


def print_table(folder: Path, estimators: dict[str, type]) -> None:
    has_header = False
    for path in sorted(folder.glob("*.npz")):
        for name, cls in estimators.items():
            figures = measure(cls(random_state=0), load_split(path))
            if not has_header:
                print("\n| data | model |", " | ".join(figures), "|")
                print("| --- " * (2 + len(figures)) + "|")
                has_header = True
            cells = (f"{value:#.3g}" for value in figures.values())
            print(f"| {path.stem} | {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not any(Path(sys.argv[1]).glob("*/*.npz")):
        sys.exit("Give one folder, which holds regression/*.npz or classification/*.npz.")
    print_table(Path(sys.argv[1]) / "regression", REGRESSORS)
    print_table(Path(sys.argv[1]) / "classification", CLASSIFIERS)
