"""Choose which rows to label by what the model lacks: ``python examples/active_learning.py``.

An ensemble starts from a few labelled digits. Each round it labels a batch more, either those with
the most knowledge uncertainty or some at random, and is scored on test rows.
"""

import argparse
from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from skprior import DeepEnsembleClassifier

N_FIRST, BATCH = 40, 20
Priority = Callable[[DeepEnsembleClassifier, NDArray], NDArray]
PRIORITIES: dict[str, Priority] = {
    "knowledge uncertainty": lambda model, X: model.predict_uncertainty(X).knowledge,
    "1 - confidence": lambda model, X: -model.predict_distribution(X).confidence,
    "random": lambda model, X: np.random.default_rng(model.random_state).random(len(X)),
}


def learning_curve(priority: Priority, n_rounds: int, seed: int) -> list[float]:
    """The test error after each round."""
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=seed)
    labelled, _ = train_test_split(range(len(y)), train_size=N_FIRST, stratify=y, random_state=seed)
    errors = []
    for _ in range(n_rounds):
        model = DeepEnsembleClassifier(random_state=seed).fit(X[labelled], y[labelled])
        errors.append(1 - model.score(X_test, y_test))
        pool = np.delete(np.arange(len(y)), labelled)
        labelled = np.append(labelled, pool[np.argsort(-priority(model, X[pool]))[:BATCH]])
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="active_learning.png")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--repeats", type=int, default=3, help="each on another split")
    options = parser.parse_args()

    n_labels = N_FIRST + BATCH * np.arange(options.rounds)
    figure = Figure(figsize=(6, 4), layout="constrained")
    ax = figure.subplots()
    print(f"{'labels':22}", *(f"{n:6d}" for n in n_labels))
    for name, priority in PRIORITIES.items():
        curves = [learning_curve(priority, options.rounds, seed) for seed in range(options.repeats)]
        errors = 100 * np.array(curves)
        print(f"{name:22}", *(f"{error:5.1f}%" for error in errors.mean(axis=0)))
        ax.plot(n_labels, errors.mean(axis=0), marker="o", label=name)
        ax.fill_between(n_labels, errors.min(axis=0), errors.max(axis=0), alpha=0.15)
    ax.set(xlabel="labelled digits", ylabel="test error (%)", ylim=(0, None))
    ax.legend(title="picked by")
    figure.savefig(options.picture, dpi=100)


if __name__ == "__main__":
    main()
