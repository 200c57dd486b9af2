"""Training on a CUDA device: ``pytest -m gpu``."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from skorch import NeuralNet, callbacks

from skprior import (
    DeepEnsembleRegressor,
    PromptLanguageModelClassifier,
    RelevanceAttentionClassifier,
)
from skprior.metrics import nll_scorer
from skprior.training._net import MemberNet
from tests.confidence import support as recogniser
from tests.relevance import support as survey
from tests.support import (
    CLASSIFIERS,
    INCREMENTAL,
    NETWORKS,
    TRAINING_VARIANTS,
    answers,
    every,
    make_problem,
    quick,
)

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]


class RecordDevice(callbacks.Callback):
    def on_batch_end(self, net, batch, **kwargs):
        net.history.record("devices", {batch[0].features.device.type, batch[1].device.type})


class RefuseWaiting(callbacks.Callback):
    """From the end of each epoch's first step to the end of its 20th."""

    def on_batch_end(self, net, training, **kwargs):
        is_watched = training and len(net.history[-1]["batches"]) < 20
        torch.cuda.set_sync_debug_mode("error" if is_watched else "default")


@every(NETWORKS)
def test_auto_trains_on_cuda_as_well_as_on_the_cpu(cls):
    (X, y), test = make_problem(cls, 2000), make_problem(cls, 3000, seed=1)
    on_gpu = cls(callbacks=[RecordDevice()], random_state=0).fit(X, y)
    on_cpu = cls(device="cpu", random_state=0).fit(X, y)
    assert on_gpu.history_[-1, "devices"] == {"cuda"}
    assert nll_scorer(on_gpu, *test) == pytest.approx(nll_scorer(on_cpu, *test), abs=0.03)


@pytest.mark.parametrize(("model", "problem"), TRAINING_VARIANTS)
def test_a_replayed_step_is_the_ordinary_step(model, problem, monkeypatch):
    model = model().set_params(dropout=1e-9, device="cuda")
    replayed = answers(model.fit(*problem), problem[0])
    monkeypatch.setattr(MemberNet, "train_step_single", NeuralNet.train_step_single)
    assert_allclose(replayed, answers(model.fit(*problem), problem[0]), rtol=1e-4, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Synchronization debug mode is a prototype")
@pytest.mark.parametrize(("model", "problem"), TRAINING_VARIANTS)
def test_no_step_waits_for_the_device(model, problem):
    model = model().set_params(callbacks=[RefuseWaiting()], batch_size=8, max_epochs=2)
    try:
        assert model.fit(*problem).history_[-1, "train_batch_count"] > 20
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_each_replay_drops_different_units():
    X, y = make_problem(DeepEnsembleRegressor)
    settings = {"learning_rate": 1e-12, "early_stopping": False, "batch_size": len(X)}
    still, dropping = (
        np.diff(
            quick(DeepEnsembleRegressor, dropout=p, **settings).fit(X, y).history_[:, "train_loss"]
        )
        for p in (0.0, 0.5)
    )
    assert np.abs(dropping).min() > 10 * np.abs(still).max()


@every(NETWORKS)
def test_one_seed_gives_one_model_even_in_threads_and_global_state_is_kept(cls):
    X, y = make_problem(cls)
    before = torch.cuda.get_rng_state()

    def fit(seed):
        return answers(quick(cls, dropout=0.2, device="cuda", random_state=seed).fit(X, y), X)

    with ThreadPoolExecutor(3) as pool:
        first, second, _ = pool.map(fit, [0, 0, 1])
    assert_array_equal(first, fit(0))
    assert_array_equal(second, first)
    assert torch.equal(torch.cuda.get_rng_state(), before)


@every(INCREMENTAL)
def test_callbacks_act_on_replayed_steps(cls, tmp_path):
    X, y = make_problem(cls, 800)
    scoring = "accuracy" if cls in CLASSIFIERS else "r2"
    watchers = [
        callbacks.EpochScoring(scoring, name="score", on_train=True),
        callbacks.Checkpoint(dirname=tmp_path, f_pickle="net.pkl"),
    ]
    model = quick(cls, callbacks=watchers, max_epochs=15).fit(X, y)
    assert model.history_[-1, "score"] == pytest.approx(model.score(X, y), abs=0.08)

    for brake in [callbacks.GradientNormClipping(1e-12), callbacks.Freezer("*.weight", at=2)]:
        braked = quick(cls, callbacks=[brake], max_epochs=15).fit(X, y)
        assert braked.history_[-1, "train_loss"] > model.history_[-1, "train_loss"] + 0.02


def test_repeated_fits_do_not_pile_up_memory():
    problem, reserved = make_problem(DeepEnsembleRegressor), []
    for _ in range(30):
        quick(DeepEnsembleRegressor, max_epochs=1).fit(*problem)
        reserved.append(torch.cuda.memory_reserved())
    assert max(reserved[20:]) <= max(reserved[:10]) + 2**23


@every(NETWORKS)
def test_a_model_from_a_gpu_predicts_alike_on_a_machine_without_one(cls):
    X, y = make_problem(cls)
    model = quick(cls, device="cuda", dropout=0.1).fit(X, y)
    program = (
        "import pickle, sys, torch; assert not torch.cuda.is_available();"
        "model, X = pickle.load(sys.stdin.buffer);"
        "pickle.dump(model.predict_uncertainty(X).total, sys.stdout.buffer)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        input=pickle.dumps((model, X)),
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    assert_allclose(pickle.loads(output), model.predict_uncertainty(X).total, rtol=1e-9)


@pytest.mark.parametrize("cls", [RelevanceAttentionClassifier, PromptLanguageModelClassifier])
def test_models_of_text_train_on_cuda(cls):
    model = cls(callbacks=[RecordDevice()], random_state=0).fit(survey.TRAIN)
    assert model.history_[-1, "devices"] == {"cuda"}
    assert pickle.loads(pickle.dumps(model)).score(survey.KNOWN) > 0.95


def test_the_lattice_network_trains_on_cuda():
    model = recogniser.quick(max_epochs=8, graphemes=True, callbacks=[RecordDevice()])
    assert model.fit(*recogniser.TRAIN).history_[-1, "devices"] == {"cuda"}
    assert model.score(*recogniser.TEST) > 0.08
