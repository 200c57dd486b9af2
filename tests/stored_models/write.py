"""Store a tiny model of each estimator that the current format has none of yet.

Run ``python -m tests.stored_models.write``. Files of a released format must never change.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import skops.io

from skprior import DeepEnsembleClassifier, Deferrer, WordConfidenceEstimator
from skprior.confidence import Lattice
from skprior.persistence import FORMAT_VERSION
from tests.relevance import support as relevance
from tests.support import (
    ESTIMATORS,
    NETWORKS,
    OTHERS,
    REGRESSORS,
    STUDENTS,
    answers,
    as_target,
    quick,
)

FOLDER = Path(__file__).parent
CLASSES = [*ESTIMATORS, *OTHERS, Deferrer]


def table(n_rows):
    """It uses every part of the fitted state. No random generator is in it, as those may change."""
    row = np.arange(n_rows)
    return pd.DataFrame(
        {
            "size": np.where(row % 11, np.sin(row), np.nan),
            "amount": row % 20,
            "colour": np.array(["red", "green", "blue"])[row % 3],
            "shop": [f"shop {n}" for n in row % 19],
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(row, "D"),
        }
    )


def questions():
    """Ordinary rows, and some that call on the guard."""
    X = table(8)
    return pd.concat([X, X.assign(size=3.0), X.assign(colour="mauve"), X.assign(amount=None)])


def pairs(rows):
    """Responses that mostly name their prompt's own things."""
    return [(f"Name thing {n % 6}.", f"the {n % 6}x{n % 5} and {n % 7}x{n % 4}") for n in rows]


def utterances(rows):
    """Confusion networks, and references that favour their surer words."""
    lattices = [
        Lattice.from_slots(
            [{f"w{(n + k) % 4}": 0.5 + n * k % 5 / 10, "uh": 0.1} for k in range(3)],
            times=np.arange(4) * (1 + n % 3) / 10,
        )
        for n in rows
    ]
    return lattices, [" ".join(own.words[own.confidence > 0.65]) for own in lattices]


def all_answers(model):
    if isinstance(model, WordConfidenceEstimator):
        return model.predict_proba([*utterances(range(7))[0], Lattice.from_words(["w1", "new"])])
    if type(model) not in OTHERS:
        return answers(model, questions())
    prompt = "Name thing 1."
    X = [*((prompt, own) for _, own in pairs(range(100, 112))), (prompt, ""), (prompt, "thing 1x")]
    if not hasattr(model, "predict_uncertainty"):
        return model.predict_proba(X)
    return answers(model, [*X, ("Is 1x2 a thing?", "1x2 and 1x3")])


@cache
def fit(cls):
    if cls is WordConfidenceEstimator:
        return relevance.quick(cls, graphemes=True).fit(*utterances(range(40)))
    if cls in OTHERS:
        return relevance.quick(cls).fit(pairs(range(100)))
    X = table(2000)
    if cls is Deferrer:
        inner = quick(DeepEnsembleClassifier, hidden_layer_sizes=(4,), max_epochs=3)
        return Deferrer(inner, max_risk=0.05, random_state=0).fit(X, X["size"] > 0.2)
    y = 3 * np.cos(X.index.to_numpy()) + np.where(X["amount"] % 2, 5, -5)
    y = np.column_stack([y, y**2]) if cls in REGRESSORS else as_target(cls, y)
    if cls not in NETWORKS:
        return quick(cls, n_inducing=20).fit(X[:200], y[:200])
    model = quick(cls, hidden_layer_sizes=(4,), max_epochs=3, ood_weight=1.0).fit(X, y)
    return model.set_params(estimator=None) if cls in STUDENTS else model


if __name__ == "__main__":
    for cls in CLASSES:
        path = FOLDER / f"{cls.__name__}-{FORMAT_VERSION}.skops"
        if not path.exists():
            model = fit(cls)
            stored = {"model": model, "answers": all_answers(model)}
            skops.io.dump(stored, path, compression=8)
