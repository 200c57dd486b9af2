"""What users would do without the relevance models, and the same network with plain batching."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from skprior import RelevanceAttentionClassifier
from skprior.nn._recurrent import LengthBatches
from skprior.relevance._pairs import Pairs
from skprior.relevance._reader import Batch
from skprior.relevance._texts import Texts

# From a frame of pairs, a number for each that is larger if it is relevant.
Scorer = Callable[[pd.DataFrame], NDArray]


def tfidf_cosine(rows: pd.DataFrame) -> Scorer:
    """It is fitted on all the rows, the test rows too, which favours it."""
    tfidf = TfidfVectorizer(stop_words="english", sublinear_tf=True)
    vectors = tfidf.fit([*rows.prompt.unique(), *rows.response]).transform
    return lambda X: np.ravel(vectors(X.prompt).multiply(vectors(X.response)).sum(axis=1))


def naive_bayes(train: pd.DataFrame) -> Scorer:
    """The log probability of the row's prompt, given its response."""
    model = make_pipeline(CountVectorizer(), MultinomialNB(alpha=0.1, fit_prior=False))
    model.fit(train.response, train.prompt)
    return lambda X: model.predict_log_proba(X.response)[
        np.arange(len(X)), pd.Index(model.classes_).get_indexer(X.prompt)
    ]


def encoder_cosine(name: str) -> Scorer:
    """Of the means of the first 256 tokens' vectors."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    most = min(256, model.config.max_position_embeddings)

    @cache
    @torch.inference_mode()
    def vector(text: str) -> NDArray:
        tokens = tokenizer(text, truncation=True, max_length=most, return_tensors="pt")
        mean = model(**tokens).last_hidden_state[0].mean(0)
        return (mean / mean.norm()).numpy()

    return lambda X: np.array([vector(prompt) @ vector(response) for prompt, response in X.values])


@torch.inference_mode()
def pair_by_pair(model: RelevanceAttentionClassifier, X: pd.DataFrame, batch_size: int) -> NDArray:
    """``predict_proba``, with each row's two texts read anew and padded to the batch's longest."""
    answers = []
    for start in range(0, len(X), batch_size):
        cells = X.iloc[start : start + batch_size].to_numpy()
        pairs = Pairs(Texts(cells.T.ravel()), *np.arange(cells.size).reshape(2, -1))
        evidence, meanings = model._evidence(pairs)
        batch, sides = Batch(evidence), np.repeat([0, 1], len(cells))
        batch.by_length = LengthBatches.in_bands(evidence.words.lengths, sides, "cpu")
        answers.append(model._judge(pairs, meanings, model._network.outputs(batch)).proba)
    return np.concatenate(answers)
