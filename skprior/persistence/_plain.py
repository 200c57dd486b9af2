"""Fitted parts to dicts, lists, arrays and values, and back again by their type annotations."""

import inspect
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, cast, get_args, get_origin, get_type_hints

import numpy as np
import torch
from scipy.sparse import csr_array
from skorch import History
from torch import Tensor

from skprior.nn import MLP, ImageShape, MLPShape, Network, Stem, heads
from skprior.nn._network import load_into

_HEADS: dict[str, type[heads.Head]] = {
    "categorical": heads.CategoricalHead,
    "class_student": heads.ClassStudentHead,
    "dirichlet": heads.DirichletHead,
    "gaussian_mixture": heads.GaussianMixtureHead,
    "mixture_student": heads.MixtureStudentHead,
    "niw": heads.NIWHead,
}


def to_plain(value: Any) -> Any:
    """An object becomes a dict of the arguments that it was built from."""
    if isinstance(value, Network):
        return {
            "stem": value.stem and _plain_stem(cast(Stem, value.stem)),
            "shape": to_plain(value.backbone.shape),
            "head_kind": next(name for name, head in _HEADS.items() if type(value.head) is head),
            "head": to_plain(value.head),
            "arrays": value.arrays(),
        }
    if is_dataclass(value) or isinstance(value, heads.Head):
        kind: Any = type(value)
        return {name: to_plain(getattr(value, name)) for name in _arguments(kind)}
    if isinstance(value, History):  # what callbacks recorded is the user's, and is left alone
        return [dict(epoch) for epoch in value]
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, csr_array):
        return {"parts": [value.data, value.indices, value.indptr], "shape": list(value.shape)}
    if isinstance(value, Tensor):
        return value.numpy()
    return value.item() if isinstance(value, np.generic) else value


def from_plain(value: Any, hint: Any) -> Any:
    """The reverse of `to_plain`, for a value of type ``hint``."""
    if value is None:
        return None
    if get_origin(hint) is UnionType:
        options = [own for own in get_args(hint) if own is not NoneType]
        fitting = (own for own in options if len(options) == 1 or {*_arguments(own)} == {*value})
        return from_plain(value, next(fitting))
    if get_origin(hint) is tuple:
        return tuple(from_plain(item, get_args(hint)[0]) for item in value)
    if hint is Network:
        return _network(value)
    if is_dataclass(hint) or hint in _HEADS.values():
        arguments = _arguments(hint)
        return hint(**{name: from_plain(value[name], own) for name, own in arguments.items()})
    if hint is csr_array:
        return csr_array(tuple(value["parts"]), shape=tuple(value["shape"]), copy=True)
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
    head = from_plain(state["head"], _HEADS[state["head_kind"]])
    network = Network(backbone, head, generator, state["stem"] and _stem(state["stem"], generator))
    network.load_arrays(state["arrays"])
    return network.eval()


def _plain_stem(stem: Stem) -> dict[str, Any]:
    """The user's own modules are left as they are, since only their class can rebuild them."""
    state = {"image_shape": to_plain(stem.image_shape), "n_inputs": stem.n_inputs}
    if stem.is_users:
        return state | {"modules": list(stem.members)}
    learned = map(stem.learned, range(len(stem.members)))
    return state | {"arrays": [[own.detach().numpy() for own in member] for member in learned]}


def _stem(state: dict[str, Any], generator: torch.Generator) -> Stem:
    image_shape = from_plain(state["image_shape"], ImageShape)
    if "modules" in state:
        return Stem(state["modules"], image_shape, state["n_inputs"], is_users=True)
    stem = Stem.of_cnns(len(state["arrays"]), image_shape, generator)
    for member, arrays in enumerate(state["arrays"]):
        load_into(stem.learned(member), arrays)
    return stem
