"""Fitted parts to dicts, lists, arrays and values, and back again by their type annotations."""

import inspect
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import torch
from skorch import History
from torch import Tensor

from skprior.nn import MLP, MLPShape, Network, heads

_HEADS: dict[str, type[heads.Head]] = {
    "categorical": heads.CategoricalHead,
    "dirichlet": heads.DirichletHead,
    "gaussian_mixture": heads.GaussianMixtureHead,
    "niw": heads.NIWHead,
}


def to_plain(value: Any) -> Any:
    """An object becomes a dict of the arguments that it was built from."""
    if isinstance(value, Network):
        kind = next(name for name, head in _HEADS.items() if isinstance(value.head, head))
        shape, head = to_plain(value.backbone.shape), to_plain(value.head)
        return {"shape": shape, "head_kind": kind, "head": head, "arrays": value.arrays()}
    if is_dataclass(value) or isinstance(value, heads.Head):
        return {
            name: to_plain(getattr(value, name))
            for name in inspect.signature(type(value)).parameters
        }
    if isinstance(value, History):  # what callbacks recorded is the user's, and is left alone
        return [dict(epoch) for epoch in value]
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, Tensor):
        return value.numpy()
    return value.item() if isinstance(value, np.generic) else value


def from_plain(value: Any, hint: Any) -> Any:
    """The reverse of `to_plain`, for a value of type ``hint``."""
    if value is None:
        return None
    if get_origin(hint) is UnionType:
        return from_plain(value, get_args(hint)[0])
    if get_origin(hint) is tuple:
        return tuple(from_plain(item, get_args(hint)[0]) for item in value)
    if hint is Network:
        return _network(value)
    if is_dataclass(hint) or hint in _HEADS.values():
        arguments = _arguments(hint)
        return hint(**{name: from_plain(value[name], own) for name, own in arguments.items()})
    if hint is History:
        return History(value)
    if isinstance(value, np.ndarray):
        array = np.array(value)  # joblib can give a read-only map of the file
        return torch.from_numpy(array) if hint is Tensor else array
    return value


@cache
def _arguments(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls if is_dataclass(cls) else cls.__init__)
    return {name: hints[name] for name in inspect.signature(cls).parameters}


@torch.inference_mode(False)
def _network(state: dict[str, Any]) -> Network:
    generator = torch.Generator()  # its draws are overwritten
    backbone = MLP(from_plain(state["shape"], MLPShape), generator)
    network = Network(backbone, from_plain(state["head"], _HEADS[state["head_kind"]]), generator)
    network.load_arrays(state["arrays"])
    return network.eval()
