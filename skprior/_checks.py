"""Checks on a parameter or an argument, with errors that name it."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import assert_all_finite, check_scalar


def is_auto(value: object) -> bool:
    """Safe to ask of an array too."""
    return isinstance(value, str) and value == "auto"


def check_number(name: str, value: Any, *, zero: bool = False, below: float = math.inf) -> None:
    """Require a finite number above zero, or at it if ``zero``."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number; got {value!r}.")
    if not (0 < float(value) < below or (zero and value == 0)):
        lowest = "at least 0" if zero else "above 0"
        highest = "finite" if below == math.inf else f"below {below:g}"
        raise ValueError(f"{name} must be {lowest} and {highest}; got {value!r}.")


def check_count(name: str, value: Any) -> None:
    """Require a whole number above zero."""
    check_scalar(value, name, Integral, min_val=1)


def check_unless_auto(check: Callable[..., None], name: str, value: Any, **limits: Any) -> None:
    """One of the other checks, for a parameter that may also be "auto"."""
    if not is_auto(value):
        check(name, value, **limits)


def check_flag(name: str, value: Any) -> None:
    """Require True or False."""
    check_scalar(value, name, (bool, np.bool_))


def check_choice(name: str, value: Any, choices: Sequence[str | None]) -> None:
    """Require one of a few names."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {tuple(choices)}; got {value!r}.")


def check_callbacks(callbacks: Any) -> None:
    """Require None or a list of skorch callbacks, each alone or after a name."""
    check_scalar(callbacks, "callbacks", (list, tuple, type(None)))
    for item in callbacks or []:
        callback = item[-1] if isinstance(item, tuple) else item
        if not hasattr(callback, "on_epoch_end"):
            raise TypeError(f"callbacks must be skorch callbacks; got {item!r}.")


def check_seed(random_state: Any) -> None:
    """Require None, a whole number or one of NumPy's generators."""
    if not isinstance(random_state, np.random.RandomState | np.random.Generator | None):
        check_scalar(random_state, "random_state", Integral, min_val=0)


def check_spellings(name: str, labels: Iterable[Any]) -> None:
    """Refuse two classes that differ only in the spaces around them, and warn of letter case."""
    texts = sorted({str(own) for own in labels if isinstance(own, str)})
    if twins := _twins(texts, str.strip):
        raise ValueError(f"{twins} are both in {name}. Strip the spaces, to make them one class.")
    # "a" and "A", or the genotypes "Aa" and "AA", may well differ.
    if twins := _twins([own for own in texts if len(own) > 2], str.casefold):
        warnings.warn(f"{twins} are both in {name}, and are taken as two classes.", stacklevel=2)


def _twins(texts: list[str], form: Callable[[str], str]) -> str | None:
    first_of: dict[str, str] = {}
    pairs = ((first_of.setdefault(form(own), own), own) for own in texts)
    return next((f"{first!r} and {own!r}" for first, own in pairs if first != own), None)


def count_rows(X: Any) -> int:
    """Of anything that an estimator or a pipeline takes. A sparse matrix has no ``len``."""
    if getattr(X, "shape", None):
        return X.shape[0]
    if not isinstance(X, Sized) and not hasattr(X, "__array__"):
        raise TypeError(f"X must be an array, a list or a frame that is not lazy; got {type(X)}.")
    return len(X if isinstance(X, Sized) else np.asarray(X))


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64]:
    """A weight for each row, which by default is 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    with blaming("sample_weight"):
        weights = np.asarray(sample_weight, dtype=np.float64)
        assert_all_finite(weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},); got {weights.shape}.")
    if (weights < 0).any():
        raise ValueError(f"sample_weight must not be negative; row {weights.argmin()} is.")
    if not weights.any():
        raise ValueError("sample_weight must not be all zero.")
    return weights


@contextmanager
def blaming(argument: str) -> Iterator[None]:
    """scikit-learn's messages call every table X."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Invalid {argument}: {error}") from error
