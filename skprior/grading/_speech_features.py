"""The transformer from recordings and recognised words to a grader's features."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from skprior._checks import check_number
from skprior.confidence import Lattice
from skprior.grading._response import Response
from skprior.grading._statistics import features_of
from skprior.preprocessing._cells import is_missing

_COLUMNS = ("audio", "words", "time_allowed")


@dataclass(eq=False, repr=False, kw_only=True)
class SpeechFeatures(TransformerMixin, BaseEstimator):
    """The 33 features of thesis table 6.3, and six statistics of the words' confidences.

    X is a data frame, with a row for each candidate:

    - ``audio``: a path, or ``(samples, rate)``, of up to an hour. It may be missing.
    - ``words``: a `~skprior.confidence.Lattice`, timed from the start of that audio.
    - ``time_allowed``, which is optional: seconds.

    For several responses, ``audio`` and ``words`` hold lists, and ``time_allowed`` a list or the
    total. Other columns are ignored. A feature that the input cannot support is NaN, which
    skprior's regressors accept. It learns nothing from ``fit``.

    Parameters
    ----------
    n_jobs : int, default=None
        Threads. None means 1, and -1 one for each core.
    verbose : int, default=0
        1 shows a progress bar.

    Examples
    --------
    >>> from skprior.confidence import Lattice
    >>> from skprior.grading import SpeechFeatures
    >>> words = Lattice.from_words(["good", "um", "day"], start=[0, 1, 1.5], end=[0.4, 1.5, 2])
    >>> features = SpeechFeatures().set_output(transform="pandas")
    >>> table = features.fit_transform({"audio": [None], "words": [words]})
    >>> table[["word_frequency", "hesitation_count", "silence_duration_mean"]]
       word_frequency  hesitation_count  silence_duration_mean
    0             1.0               1.0                    0.6
    """

    n_jobs: int | None = None
    verbose: int = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check X's columns, and note whether ``time_allowed`` must be among them."""
        self._needed = list(_columns(X, _COLUMNS[:2]))
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The features of each row of X, of shape (n_rows, 39)."""
        columns = _columns(X, getattr(self, "_needed", _COLUMNS[:2]))
        absent = [None] * len(columns["words"])
        rows = list(zip(*(columns.get(name, absent) for name in _COLUMNS), strict=True))
        pool = Parallel(self.n_jobs, prefer="threads", return_as="generator")
        done = pool(delayed(_features)(number, *row) for number, row in enumerate(rows))
        return np.array(list(tqdm(done, total=len(rows), unit="row", disable=not self.verbose)))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Of shape (39,). The first 33 are in the order of table 6.3."""
        return np.array(list(features_of([Response.of(None, Lattice.from_words([]), 1)])), object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        return tags


def _columns(X: Any, needed: Sequence[str]) -> dict[str, list]:
    """Those that are used, from a frame or a dict."""
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        X = {name: frame[name].to_list() if name in _COLUMNS else () for name in frame.columns}
    if not isinstance(X, Mapping) or not {*needed} <= X.keys():
        got = f"columns {list(X)}" if isinstance(X, Mapping) else type(X).__name__
        raise ValueError(f"X must be a frame with the columns {list(needed)}; got {got}.")
    columns = {name: list(X[name]) for name in _COLUMNS if name in X}
    if len(lengths := {*map(len, columns.values())}) > 1 or 0 in lengths:
        raise ValueError(f"X's columns must have one length, of at least 1; got {sorted(lengths)}.")
    return columns


def _features(row: int, audio: Any, words: Any, time_allowed: Any) -> list[float]:
    try:
        responses = [Response.of(*own) for own in _responses(audio, words, time_allowed)]
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Row {row}: {error}") from error
    return list(map(float, features_of(responses).values()))


def _responses(audio: Any, words: Any, allowed: Any) -> list[tuple[Any, Lattice, float]]:
    """One row's, each with its audio, its words and its time."""
    if not _is_list(words):
        audio, words = [audio], [words]
    if not len(words) or not all(isinstance(own, Lattice) for own in words):
        raise TypeError(
            "words must be a Lattice, or a list of them. For a response with no words, use "
            "Lattice.from_words([])."
        )
    if _is_absent(audio):
        audio = [None] * len(words)
    if not _is_list(allowed):
        allowed = [allowed / len(words) if isinstance(allowed, Real) else allowed] * len(words)
    for name, values in [("audio", audio), ("time_allowed", allowed)]:
        if not _is_list(values) or len(values) != len(words):
            raise ValueError(f"{name} must be a list of {len(words)}, as words is.")
    for seconds in allowed:
        if not _is_absent(seconds):
            check_number("time_allowed", seconds)
    return [
        (None if _is_absent(sound) else sound, own, np.nan if _is_absent(seconds) else seconds)
        for sound, own, seconds in zip(audio, words, allowed, strict=True)
    ]


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def _is_absent(cell: Any) -> bool:
    return not _is_list(cell) and not isinstance(cell, str | os.PathLike) and is_missing(cell)
