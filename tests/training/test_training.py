"""The skorch loop, as users meet it: callbacks, progress, stopping and Ctrl-C."""

import signal

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from skorch import callbacks

from skprior import DeepEnsembleClassifier, DeepEnsembleRegressor
from tests.support import (
    CLASSIFIERS,
    INCREMENTAL,
    NETWORKS,
    answers,
    each,
    make_problem,
    quick,
)


class CtrlC(callbacks.Callback):
    def on_epoch_end(self, net, **kwargs):
        signal.raise_signal(signal.SIGINT)


class RecordWeights(callbacks.Callback):
    def on_epoch_end(self, net, **kwargs):
        net.history.record("output_weights", net.module_.output.weight.detach().cpu().clone())


@each(NETWORKS)
def test_history_has_the_losses_of_each_epoch(cls):
    history = quick(cls).fit(*make_problem(cls)).history_
    assert history[:, "epoch"] == [1, 2, 3, 4, 5, 6]
    for name in ["train_loss", "valid_loss", "valid_nll"]:
        assert history[-1, name] < history[0, name]


@each(NETWORKS)
def test_skorchs_early_stopping_ends_the_fit_and_is_left_unchanged(cls):
    X, y = make_problem(cls)
    stopper = callbacks.EarlyStopping(patience=2, threshold=1e9, threshold_mode="abs")
    before = vars(stopper).copy()
    model = quick(cls, callbacks=[stopper]).fit(X, y)
    first = answers(model, X)

    assert len(model.history_) == 3
    assert vars(stopper) == before
    assert_array_equal(answers(model.fit(X, y), X), first)


@each(INCREMENTAL)
@pytest.mark.parametrize("on_train", [False, True])
def test_scoring_callbacks_score_the_members(cls, on_train):
    scoring = "accuracy" if cls in CLASSIFIERS else "r2"
    scorers = [
        callbacks.EpochScoring(scoring, name="epoch_score", on_train=on_train, use_caching=False),
        ("named", callbacks.BatchScoring(scoring, name="batch_score", on_train=on_train)),
    ]
    X, y = make_problem(cls, 800)
    model = quick(cls, callbacks=scorers, max_epochs=15).fit(X, y)
    for name in ["epoch_score", "batch_score"]:
        assert model.history_[-1, name] == pytest.approx(model.score(X, y), abs=0.08)


@each(NETWORKS)
def test_a_users_schedule_replaces_ours(cls):
    halving = callbacks.LRScheduler("StepLR", step_size=1, gamma=0.5)
    model = quick(cls, callbacks=[halving], learning_rate=0.08, max_epochs=3)
    assert_allclose(model.fit(*make_problem(cls)).history_[:, "event_lr"], [0.08, 0.04, 0.02])


@each(NETWORKS)
def test_checkpoints_and_gradient_clipping_work(cls, tmp_path):
    X, y = make_problem(cls)
    checkpoint = callbacks.Checkpoint(dirname=tmp_path, f_pickle="net.pkl")
    frozen = quick(cls, callbacks=[checkpoint, callbacks.GradientNormClipping(1e-12)], verbose=1)
    assert frozen.fit(X, y).score(X, y) < quick(cls).fit(X, y).score(X, y) - 0.1
    assert {"params.pt", "history.json", "net.pkl"} <= {path.name for path in tmp_path.iterdir()}


@each(NETWORKS)
def test_verbose_shows_a_bar_then_a_table(cls, capsys):
    X, y = make_problem(cls)
    quick(cls).fit(X, y)
    assert capsys.readouterr() == ("", "")
    quick(cls, verbose=1).fit(X, y)
    assert "6/6" in capsys.readouterr().err
    quick(cls, verbose=2).fit(X, y)
    assert "valid_loss" in capsys.readouterr().out


@each(NETWORKS)
def test_ctrl_c_reaches_the_caller_and_changes_nothing(cls):
    X, y = make_problem(cls)
    interrupting = [callbacks.EarlyStopping(), CtrlC()]
    model = quick(cls, callbacks=interrupting)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)

    expected = answers(model.set_params(callbacks=None).fit(X, y), X)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(callbacks=interrupting).fit(X[:, :2], y)
    assert_array_equal(answers(model, X), expected)


def test_members_keep_the_weights_of_their_own_best_epochs_and_training_ends_early():
    X, y = make_problem(DeepEnsembleRegressor, 200)
    model = DeepEnsembleRegressor(max_epochs=200, callbacks=[RecordWeights()], random_state=0)
    by_epoch = torch.stack(model.fit(X, y).history_[:, "output_weights"])
    is_kept = (by_epoch == model._network.output.weight).flatten(2).all(2)

    assert (is_kept.sum(0) == 1).all()
    assert len(is_kept.byte().argmax(0).unique()) > 2
    assert len(model.history_) < 200


def test_without_early_stopping_all_rows_train_for_all_epochs():
    X, y = make_problem(DeepEnsembleClassifier, 256)
    model = quick(DeepEnsembleClassifier, early_stopping=False, batch_size=32).fit(X, y)
    assert model.history_[:, "train_batch_count"] == [8] * 6
    assert "valid_loss" not in model.history_[-1]


@each(NETWORKS)
def test_rows_sorted_by_target_do_as_well_as_shuffled(cls):
    X, y = make_problem(cls, 800)
    order, test = np.argsort(y), make_problem(cls, 1000, seed=1)
    in_order = quick(cls, max_epochs=20).fit(X[order], y[order]).score(*test)
    assert in_order > quick(cls, max_epochs=20).fit(X, y).score(*test) - 0.03
