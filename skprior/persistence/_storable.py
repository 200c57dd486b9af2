"""What an estimator hands to pickle, and how it is rebuilt from that."""

import copy
from collections import ChainMap
from typing import Any, ClassVar

from sklearn import config_context
from sklearn.base import BaseEstimator

from skprior.persistence._plain import from_plain, to_plain

FORMAT_VERSION = 1
_REQUESTS = "_metadata_request"


class Storable:
    """A stored model names no class of skprior's but the estimator's own."""

    # Attributes that are not plain values already, and their types. Each class lists its own.
    _fitted_types: ClassVar[dict[str, Any]]
    _never_stored: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def _stored_types(cls) -> dict[str, Any]:
        return dict(ChainMap(*(vars(base).get("_fitted_types", {}) for base in cls.__mro__)))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """A copy in memory keeps what is never stored, too."""
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __getstate__(self: Any) -> dict[str, Any]:
        parameters, types = self.get_params(deep=False), self._stored_types()
        apart = {*parameters, *self._never_stored, _REQUESTS}
        fitted = {
            name: to_plain(value) if name in types else value
            for name, value in vars(self).items()
            if name not in apart
        }
        return {
            "format_version": FORMAT_VERSION,
            "parameters": parameters,
            "metadata_requests": _metadata_requests(self),
            "fitted": fitted,
        }

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        if (version := state["format_version"]) > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored by a newer skprior, in format {version}. "
                f"This one reads formats up to {FORMAT_VERSION}. Upgrade skprior to load it."
            )
        self.__init__(**state["parameters"])  # a parameter that is newer takes its default
        types = self._stored_types()
        for name, value in state["fitted"].items():
            hint = types.get(name)
            setattr(self, name, value if hint is None else from_plain(value, hint))
        with config_context(enable_metadata_routing=True):
            for setter, requests in state["metadata_requests"].items():
                getattr(self, setter)(**requests)


def _metadata_requests(estimator: Any) -> dict[str, dict[str, Any]]:
    """What ``set_fit_request`` and its like were told."""
    if _REQUESTS not in vars(estimator):
        return {}
    routing = BaseEstimator.get_metadata_routing(estimator)  # its own, even if it is a router
    methods = ("fit", "partial_fit", "predict", "score")
    requests = {f"set_{method}_request": getattr(routing, method).requests for method in methods}
    return {setter: dict(own) for setter, own in requests.items() if own}
