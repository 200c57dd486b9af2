"""Where classes are imported from, and the libraries that come with the extras."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def publish(names: dict[str, Any], module: str | None = None) -> None:
    """Make the classes in a package's ``__all__`` its own, or else ``module``'s.

    What is stored then names them by their public path, and private modules are free to move.
    """
    for name in names["__all__"]:
        if isinstance(names[name], type):
            names[name].__module__ = module or names["__name__"]


@contextmanager
def from_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the imports that a ``feature`` needs."""
    try:
        yield
    except ImportError as error:
        raise ImportError(f'{feature} needs an extra: pip install "skprior[{extra}]".') from error
