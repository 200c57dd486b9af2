"""Device mix-ups and waits for the host, caught without a GPU.

A "meta" tensor has no values, so reading one on the host fails, as a wait for a GPU should.
"""

import pytest
import torch
from sklearn.frozen import FrozenEstimator
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from skprior import DeepEnsembleRegressor
from skprior.estimators import _training_parameters
from skprior.training._device import resolve_device
from skprior.training._net import MemberNet
from tests.support import TRAINING_VARIANTS, make_problem, quick

MOVES = (torch.ops.aten.copy_.default, torch.ops.aten._to_copy.default)


class OneDevice(TorchDispatchMode):
    """Stricter than meta tensors are by themselves, and as strict as CUDA."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [t for t in tree_leaves((args, kwargs)) if torch.is_tensor(t) and t.ndim]
        assert operation in MOVES or len({t.device for t in tensors}) <= 1, f"mixed in {operation}"
        return operation(*args, **(kwargs or {}))


class EpochEnded(Exception):
    pass


@pytest.fixture
def fit_an_epoch_on_meta(monkeypatch):
    def end(net, *args, **kwargs):
        raise EpochEnded(net.history[-1])

    def fit(model, X, y):
        generator = torch.Generator
        monkeypatch.setattr(torch, "Generator", lambda device=None: generator())
        monkeypatch.setattr(_training_parameters, "resolve_device", lambda _: torch.device("meta"))
        monkeypatch.setattr(MemberNet, "_read_losses", lambda *_: None)
        monkeypatch.setattr(MemberNet, "on_epoch_end", end)
        with OneDevice(), pytest.raises(EpochEnded) as ended:
            model.fit(X, y)
        return ended.value.args[0]

    return fit


@pytest.mark.parametrize(("model", "problem"), TRAINING_VARIANTS)
def test_every_step_stays_on_the_device(model, problem, fit_an_epoch_on_meta):
    model = model()
    if hasattr(model, "estimator"):
        model.set_params(estimator=FrozenEstimator(model.estimator.fit(*problem)))
    epoch = fit_an_epoch_on_meta(model, *problem)
    assert epoch["batches"][0]["train_loss"].is_meta
    assert epoch["batches"][-1]["valid_loss"].is_meta


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda loss: loss[None] * torch.ones(1), "mixed in"),
        (lambda loss: loss * loss.item(), "meta tensors"),
    ],
)
def test_that_check_catches_both_faults(fault, message, fit_an_epoch_on_meta, monkeypatch):
    get_loss = MemberNet.get_loss
    monkeypatch.setattr(MemberNet, "get_loss", lambda *args, **kw: fault(get_loss(*args, **kw)))
    with pytest.raises((AssertionError, RuntimeError), match=message):
        fit_an_epoch_on_meta(quick(DeepEnsembleRegressor), *make_problem(DeepEnsembleRegressor))


@pytest.mark.parametrize(("has_cuda", "expected"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_cuda_where_there_is_one(has_cuda, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    assert resolve_device("auto").type == expected


@pytest.mark.parametrize("device", ["cuda:99", "meta", "gpu"])
def test_a_named_device_that_cannot_train_is_an_error(device):
    with pytest.raises(ValueError, match=f"this machine has; got '{device}'"):
        resolve_device(device)
