"""Checks on a parameter's value, with errors that name it."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar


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
