"""An imaginary survey, for trying the relevance models without real answers."""

import numpy as np
from numpy.typing import NDArray

from skprior._checks import check_count
from skprior._types import Seed

_TOPICS = {
    "What do you like to cook?": "soup rice pasta curry onions bread beans cook",
    "How do you travel to work?": "bus train bicycle tram traffic ticket station travel",
    "Which sport do you play?": "tennis football hockey rugby team coach racket sport",
    "Tell us about your family.": "sister brother mother father cousins uncle twins family",
    "What music do you listen to?": "jazz opera guitar piano concerts radio songs music",
    "Describe the weather where you live.": "rain snow wind sunshine fog storms frost weather",
    "What did you study at school?": "history physics algebra chemistry exams art latin school",
    "Do you keep any pets?": "dog cat rabbit parrot goldfish hamster kitten pets",
    "Where did you last go on holiday?": "beach mountains island hotel tent lake cruise holiday",
    "What grows in your garden?": "roses tulips apples grass herbs ivy tomatoes garden",
    "Which books do you read?": "novels poetry thrillers comics library essays fables books",
    "What is your home like?": "flat kitchen balcony attic stairs bedroom cottage home",
}
_SENTENCES = [
    "Mostly {} and {}.",
    "I would say {}, and sometimes {}.",
    "For me it is {} or {}, and also {}.",
    "Well, there is {}.",
    "Usually {}, but {} as well.",
]
_STRAY_SHARE = 0.1


def make_prompt_responses(
    n_samples: int = 600, *, random_state: Seed = None
) -> NDArray[np.object_]:
    """Short made-up responses to 12 everyday prompts, which are equally common.

    Each response names one to three things. A tenth of those belong to a random prompt.

    Parameters
    ----------
    n_samples : int, default=600
    random_state : int, Generator, RandomState or None, default=None

    Returns
    -------
    X : ndarray of str, of shape (n_samples, 2)
        A prompt, and a response to it.

    Examples
    --------
    >>> from skprior.datasets import make_prompt_responses
    >>> make_prompt_responses(24, random_state=0).shape
    (24, 2)
    """
    check_count("n_samples", n_samples)
    rng, prompts = np.random.default_rng(random_state), list(_TOPICS)
    words = np.array([own.split() for own in _TOPICS.values()])
    asked = rng.permutation(n_samples) % len(prompts)
    strays = rng.integers(len(prompts), size=(n_samples, 3))
    topics = np.where(rng.random(strays.shape) < _STRAY_SHARE, strays, asked[:, None])
    named = words[topics, rng.integers(words.shape[1], size=topics.shape)]
    rows = zip(asked, rng.choice(_SENTENCES, n_samples), named, strict=True)
    return np.array([(prompts[own], form.format(*things)) for own, form, things in rows], object)
