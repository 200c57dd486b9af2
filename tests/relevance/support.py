"""Small models of the imaginary survey, and an encoder that needs no download."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

from skprior import PromptKNNClassifier, PromptLanguageModelClassifier, RelevanceAttentionClassifier
from skprior.datasets import make_prompt_responses
from skprior.relevance import shuffle_prompts
from skprior.relevance._texts import WORD

Attention = RelevanceAttentionClassifier
BASELINES = [PromptKNNClassifier, PromptLanguageModelClassifier]
CLASSES = [Attention, *BASELINES]
every_class = pytest.mark.parametrize("cls", CLASSES)
every_baseline = pytest.mark.parametrize("cls", BASELINES)
# Keeps a module's tests in the process that has the shared attention model.
with_attention = pytest.mark.xdist_group(Attention.__name__)

COOKING, TRAVEL = "What do you like to cook?", "How do you travel to work?"
NEW_PROMPTS = ["Which books do you read?", "What grows in your garden?", "Do you keep any pets?"]
_ALL, _MORE = (make_prompt_responses(n, random_state=n) for n in (480, 240))
TRAIN = _ALL[~np.isin(_ALL[:, 0], NEW_PROMPTS)]
KNOWN, UNSEEN = (_MORE[np.isin(_MORE[:, 0], NEW_PROMPTS) == new] for new in (False, True))
X_TEST, Y_TEST = shuffle_prompts(KNOWN, random_state=0)
FEW = TRAIN[:60]


def quick(cls=Attention, **parameters):
    """Too briefly trained to be any good."""
    small = {"n_members": 2, "max_epochs": 1, "batch_size": 64, "random_state": 0}
    return cls(**{name: small[name] for name in small if hasattr(cls, name)} | parameters)


@cache
def fitted(cls=Attention):
    """Shared between tests, which must not change it."""
    sizes = {"n_members": 3, "max_epochs": 5} if cls is Attention else {}
    return cls(random_state=0, **sizes).fit(TRAIN)


def relevance(model, X):
    return model.predict_proba(X)[:, 1]


def as_frame(pairs):
    return pd.DataFrame(pairs, columns=["prompt", "response"])


def save_tiny_encoder(folder):
    """An untrained BERT that has only 16 positions, and knows the survey's words."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({*WORD.findall(" ".join(_ALL.flat).lower()), "noodles"})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    BertTokenizer(vocabulary).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 8, "max_position_embeddings": 16}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, num_attention_heads=1, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
    return folder
