"""Stored models."""

import copy
import io
import pickle

import joblib
import numpy as np
import pytest
import sklearn
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from skorch.callbacks import EarlyStopping

from skprior import DeepEnsembleRegressor, Deferrer, predict_distribution
from skprior.metrics import crps_scorer, uncertainty_report
from skprior.ood import CorruptionSampler
from skprior.persistence import FORMAT_VERSION
from tests.stored_models import write
from tests.support import (
    INCREMENTAL,
    NETWORKS,
    OTHERS,
    answers,
    each,
    each_estimator,
    every_estimator,
    fitted_on_a_frame,
    make_frame,
    make_problem,
    quick,
)

PUBLIC_NAMES = [f"skprior.{cls.__name__}" for cls in write.CLASSES]


def through_pickle(model, path):
    return pickle.loads(pickle.dumps(model))


def through_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def through_skops(model, path):
    skops.io.dump(model, path)
    return skops.io.load(path, trusted=PUBLIC_NAMES)


def modules_named(model):
    found = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(model))).load()
    return {module for module in found if not module.startswith(("numpy", "builtins"))}


def layout(value):
    """A state with its numbers left out."""
    if isinstance(value, dict):
        return {name: layout(own) for name, own in value.items()}
    if isinstance(value, list):
        return [layout(own) for own in value]
    return (value.dtype.kind, value.ndim) if isinstance(value, np.ndarray) else type(value)


@each_estimator
@pytest.mark.parametrize("round_trip", [through_pickle, through_joblib, through_skops])
class TestRoundTrip:
    def test_of_a_model_of_a_frame(self, cls, round_trip, tmp_path):
        fit = fitted_on_a_frame(cls)
        X = fit.X_test.mask(np.random.default_rng(0).random(fit.X_test.shape) < 0.05)
        loaded = round_trip(fit.model, tmp_path / "model")
        assert_array_equal(answers(loaded, X), answers(fit.model, X))
        assert loaded.get_params() == fit.model.get_params()
        assert getattr(loaded, "history_", None) == getattr(fit.model, "history_", None)
        assert_array_equal(loaded.feature_names_in_, fit.X.columns)

    def test_of_a_wide_model_whose_parameters_changed_after_fitting(
        self, cls, round_trip, tmp_path
    ):
        X, y = make_problem(cls)
        X = np.column_stack([X, np.random.default_rng(0).normal(size=(len(X), 140))])
        later = (
            {"hidden_layer_sizes": (5, 5), "device": "cuda"}
            if cls in NETWORKS
            else {"kernel": "rbf"}
        )
        model = quick(cls, dropout=0.1).fit(X, y).set_params(**later)
        loaded = round_trip(model, tmp_path / "model")
        for rows in (X, 2 * X.astype(np.float32)):
            assert_array_equal(answers(loaded, rows), answers(model, rows))

    def test_of_an_unfitted_model_and_its_routing(self, cls, round_trip, tmp_path):
        with sklearn.config_context(enable_metadata_routing=True):
            model = quick(cls).set_fit_request(groups="site", sample_weight=True)
        loaded = round_trip(model, tmp_path / "model")
        assert str(clone(loaded).get_metadata_routing()) == str(model.get_metadata_routing())
        with pytest.raises(NotFittedError):
            loaded.predict([[0.0]])


@every_estimator
def test_the_state_names_only_public_classes(cls):
    model = write.fit(cls)
    assert modules_named(model) == {"skprior"}
    assert skops.io.get_untrusted_types(data=skops.io.dumps(model)) == [f"skprior.{cls.__name__}"]


@pytest.mark.parametrize("round_trip", [through_pickle, through_joblib, through_skops])
@pytest.mark.parametrize("threshold", [0.25, -np.inf])
def test_a_deferrer_keeps_its_threshold(round_trip, threshold, tmp_path):
    model, X = copy.deepcopy(write.fit(Deferrer)), write.questions()
    model.threshold_ = threshold
    assert_array_equal(answers(round_trip(model, tmp_path / "model"), X), answers(model, X))
    assert modules_named(model) == {"skprior"}


def test_parameters_add_only_their_own_classes():
    model = quick(DeepEnsembleRegressor).fit(*make_problem(DeepEnsembleRegressor))
    model.set_params(ood_sampler=CorruptionSampler(noise=2), callbacks=[EarlyStopping()])
    assert modules_named(model) == {"skprior", "skprior.ood", "skorch.callbacks.training"}


@each(INCREMENTAL)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_the_state_has_no_training_rows_or_optimiser(cls, method):
    def stored(n_rows):
        X, y = make_frame(cls, n_rows)
        X["reference"] = [f"secret-{n}" for n in range(n_rows)]
        model = getattr(
            quick(cls, hidden_layer_sizes=(256, 256), max_epochs=1, ood_guard=False), method
        )(X, y)
        weights = [*model._network.parameters(), model._network.backbone.masks]
        return pickle.dumps(model), sum(4 * own.numel() for own in weights)

    (small, weight_bytes), (large, _) = stored(600), stored(6000)
    assert b"secret" not in large
    assert len(large) < len(small) + 1000
    assert len(large) < weight_bytes + 10_000


def test_ids_are_not_stored_when_rows_come_again_or_a_few_at_a_time():
    X, y = make_frame(DeepEnsembleRegressor, 604)
    X["reference"] = [f"secret-{n}" for n in range(len(X))]
    model = quick(DeepEnsembleRegressor).partial_fit(X[:600], y[:600]).partial_fit(X[:600], y[:600])
    model = through_pickle(model, None).partial_fit(X[600:], y[600:])
    assert b"secret" not in pickle.dumps(model)


@every_estimator
def test_a_newer_format_is_refused(cls, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("skprior.persistence._storable.FORMAT_VERSION", FORMAT_VERSION + 1)
        stored = pickle.dumps(cls())
    with pytest.raises(ValueError, match=f"newer skprior, in format {FORMAT_VERSION + 1}.*Upgrade"):
        pickle.loads(stored)


@pytest.mark.parametrize("path", sorted(write.FOLDER.glob("*.skops")), ids=lambda path: path.stem)
def test_models_of_every_format_still_give_their_answers(path):
    stored = skops.io.load(path, trusted=PUBLIC_NAMES)
    atol = 1e-5 if type(stored["model"]) in OTHERS else 0  # they work in float32
    assert_allclose(write.all_answers(stored["model"]), stored["answers"], rtol=1e-7, atol=atol)


@pytest.mark.parametrize("cls", write.CLASSES)
def test_the_state_has_not_changed_without_a_new_format_version(cls, monkeypatch):
    states, path = [], write.FOLDER / f"{cls.__name__}-{FORMAT_VERSION}.skops"
    monkeypatch.setattr(cls, "__setstate__", lambda _, state: states.append(state))
    skops.io.load(path, trusted=PUBLIC_NAMES)
    assert layout(write.fit(cls).__getstate__()["fitted"]) == layout(states[0]["fitted"])


def test_a_search_and_its_answers_name_only_public_modules():
    X, y = make_problem(DeepEnsembleRegressor, 60)
    search = GridSearchCV(quick(DeepEnsembleRegressor), {}, scoring=crps_scorer, cv=2).fit(X, y)
    stored = search, predict_distribution(search, X), uncertainty_report(search, X, y)
    ours = {name for name in modules_named(stored) if name.startswith("skprior")}
    assert ours == {"skprior", "skprior.distributions", "skprior.metrics"}
