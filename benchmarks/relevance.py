"""How well the relevance models tell matching pairs from mismatches, and how quickly."""

import re
import time
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

import skprior
from benchmarks import pairs
from benchmarks.journal import Figures
from benchmarks.relevance_peers import encoder_cosine, naive_bayes, pair_by_pair, tfidf_cosine
from benchmarks.tables import Tables
from benchmarks.timing import best_times
from skprior.distributions import CategoricalEnsemble
from skprior.metrics import outlier_detection, rejection_ratio

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CONFIDENT = 0.8
# Responses that are made from the prompt alone.
ECHOES = {
    "the prompt": lambda prompt: prompt,
    "after 'I think that'": lambda prompt: f"I think that {prompt}",
    "its first half": lambda prompt: " ".join(prompt.split()[: (len(prompt.split()) + 1) // 2]),
    "its last sentence": lambda prompt: re.split(r"(?<=[.?!]) ", prompt)[-1],
    "every third word mistyped": lambda prompt: " ".join(
        word[1::-1] + word[2:] if n % 3 == 2 else word for n, word in enumerate(prompt.split())
    ),
    "with gibberish after it": lambda prompt: f"{prompt} asdf qwer zxcv hjkl uiop vbnm",
    "its words, sorted": lambda prompt: " ".join(sorted(prompt.split())),
}
_PADDED_BATCHES = (64, 256, 1024)


def relevance(tables: Tables, name: str) -> Figures:
    """Each model's AUROC on each test set that it can answer, and its time to fit."""
    corpus, figures = _corpus(tables, name), {}
    scorers = {"TF-IDF cosine": tfidf_cosine(corpus.rows), "MiniLM cosine": encoder_cosine(ENCODER)}
    for label in ("attention", "with MiniLM"):
        scorers[label] = partial(_probability, _fitted(tables, name, label)[0])
    for_known = {}
    if pairs.KNOWN in corpus.exams:
        for label in ("KNN", "language model"):
            for_known[label] = _fitted(tables, name, label)[0].decision_function
        for_known["naive Bayes"] = naive_bayes(corpus.train)

    for label, scorer in (scorers | for_known).items():
        figures[label] = {
            title: roc_auc_score(exam.y, scorer(exam.X))
            for title, exam in corpus.exams.items()
            if label in scorers or title.startswith("known")
        }
        if label in _models():
            figures[label]["fit (s)"] = _fitted(tables, name, label)[1]
    return figures


def relevance_doubt(tables: Tables, name: str) -> Figures:
    """Whether the attention models know when they cannot tell."""
    exams = {t: exam for t, exam in _corpus(tables, name).exams.items() if t != pairs.IN_GROUP}
    models = {label: _fitted(tables, name, label)[0] for label in ("attention", "with MiniLM")}
    prompts = pd.concat([exam.X.prompt for exam in exams.values()]).unique()
    return {label: _doubts(own, exams) | _echoes(own, prompts) for label, own in models.items()}


def relevance_speed(tables: Tables, name: str) -> Figures:
    """Seconds to answer every test pair once, in a random order. The peer has its best batch."""
    model, exams = _fitted(tables, name, "attention")[0], _corpus(tables, name).exams
    matching = [exam.X[exam.y == 1] for title, exam in exams.items() if title != pairs.IN_GROUP]
    X = pd.concat(matching).sample(frac=1, random_state=0)
    padded = {size: partial(pair_by_pair, model, X, size) for size in _PADDED_BATCHES}
    np.testing.assert_allclose(padded[64](), model.predict_proba(X), atol=1e-4)
    times = best_times({"ours": partial(model.predict_proba, X)} | padded, rounds=3)
    ours = times.pop("ours")
    return {"attention": {"s": ours, "rows": len(X)}, "pair by pair": {"s": min(times.values())}}


def _doubts(model: Any, exams: dict[str, pairs.Exam]) -> dict[str, float]:
    figures, knowledge = {}, {}
    for title, exam in exams.items():
        predicted, weights = model.predict_distribution(exam.X), exam.weights
        doubt, guesses = predicted.uncertainty(), predicted.proba.argmax(axis=1)
        knowledge[title] = {
            "pairs": doubt.knowledge,
            "pairs, unguarded": _unguarded(predicted).uncertainty().knowledge,
            "prompts alone": model.predict_prompt_uncertainty(exam.X.prompt.unique()).knowledge,
        }
        own = {
            "log loss": log_loss(exam.y, predicted.proba, sample_weight=weights),
            "rejection ratio": rejection_ratio(exam.y, guesses, doubt.total, sample_weight=weights),
            "median knowledge": np.median(doubt.knowledge),
        }
        if title != pairs.KNOWN and pairs.KNOWN in exams:
            for measure, values in knowledge[title].items():
                detection = outlier_detection(knowledge[pairs.KNOWN][measure], values)
                own[f"AUROC for new {measure}"] = detection.auroc
        figures |= {f"{measure}: {title}": value for measure, value in own.items()}
    return figures


def _echoes(model: Any, prompts: Any) -> dict[str, float]:
    figures = {}
    for title, echo in ECHOES.items():
        X = pd.DataFrame({"prompt": prompts, "response": list(map(echo, prompts))})
        predicted = model.predict_distribution(X)
        for measure, own in [
            ("echoes passed", predicted),
            ("with no guard", _unguarded(predicted)),
        ]:
            figures[f"{measure}: {title}"] = np.mean(own.proba[:, 1] > CONFIDENT)
    return figures


def _unguarded(predicted: CategoricalEnsemble) -> CategoricalEnsemble:
    return CategoricalEnsemble(predicted.logits)


def _probability(model: Any, X: pd.DataFrame) -> Any:
    return model.predict_proba(X)[:, 1]


def _models() -> dict[str, Any]:
    return {
        "attention": skprior.RelevanceAttentionClassifier(random_state=0),
        "with MiniLM": skprior.RelevanceAttentionClassifier(encoder=ENCODER, random_state=0),
        "KNN": skprior.PromptKNNClassifier(random_state=0),
        "language model": skprior.PromptLanguageModelClassifier(random_state=0),
    }


@cache
def _corpus(tables: Tables, name: str) -> pairs.Corpus:
    return pairs.load(tables.folder, name)


@cache
def _fitted(tables: Tables, name: str, label: str) -> tuple[Any, float]:
    """With the seconds that it took."""
    train, start = _corpus(tables, name).train, time.perf_counter()
    return _models()[label].fit(train), time.perf_counter() - start
