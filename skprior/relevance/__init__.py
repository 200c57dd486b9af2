"""Is this response about this prompt? Thesis chapter 8, extended to prompts never seen.

X has two columns of text: a prompt, and then a response. Class 1 is relevant, and 0 is not.
"""

from skprior._imports import publish
from skprior.relevance._attention_classifier import RelevanceAttentionClassifier
from skprior.relevance._knn_classifier import PromptKNNClassifier
from skprior.relevance._language_model_classifier import PromptLanguageModelClassifier
from skprior.relevance._mismatches import shuffle_prompts

__all__ = [
    "PromptKNNClassifier",
    "PromptLanguageModelClassifier",
    "RelevanceAttentionClassifier",
    "shuffle_prompts",
]

publish(globals(), "skprior")
