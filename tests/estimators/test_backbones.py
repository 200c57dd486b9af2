"""Images, and users' own modules."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import pytest
import skops.io
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from torch import nn

from skprior import DeepEnsembleClassifier, DeepEnsembleRegressor, DirichletPriorNetworkClassifier
from skprior.metrics import nll_scorer
from skprior.ood import FactorAnalysisSampler
from skprior.preprocessing import as_images
from skprior.training import Augmentation
from tests.support import (
    CLASSIFIERS,
    NETWORKS,
    answers,
    assert_refused,
    detection_auroc,
    every,
    make_frame,
    make_problem,
    quick,
)

DIGITS, LABELS = load_digits().images.astype(np.uint8), load_digits().target
Dirichlet = DirichletPriorNetworkClassifier


def squares(cls, n_rows=200, seed=0):
    """Colour images of a square somewhere, whose redness is the target."""
    rng = np.random.default_rng(seed)
    X, redness = rng.uniform(0, 20, (n_rows, 6, 9, 3)), rng.integers(3, size=n_rows)
    for image, level, (top, left) in zip(
        X, redness, rng.integers(4, size=(n_rows, 2)), strict=True
    ):
        image[top : top + 3, left : left + 3] += [100 * level, 50, 50]
    return X.astype(np.uint8), redness if cls in CLASSIFIERS else redness + rng.normal(
        0, 0.1, n_rows
    )


def dense_module():
    return nn.Sequential(nn.LazyLinear(16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.1))


def seeded(make):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return make()


@cache
def on_digits():
    return Dirichlet(backbone="cnn", max_epochs=12, random_state=0).fit(DIGITS[::2], LABELS[::2])


class TestImages:
    @every(NETWORKS)
    def test_every_network_learns_from_them_and_is_stored_as_plain_arrays(self, cls):
        (X, y), (X_test, y_test) = squares(cls), squares(cls, seed=1)
        model = quick(cls, backbone="cnn", max_epochs=12, n_members=2).fit(X, y)
        assert model.score(X_test, y_test) > 0.85
        assert detection_auroc(model, X_test, 255 - X_test, "entropy") > 0.99

        trusted = [f"skprior.{own.__name__}" for own in NETWORKS]
        loaded = skops.io.loads(skops.io.dumps(model), trusted=trusted)
        assert_array_equal(answers(loaded, X_test), answers(model, X_test))

    def test_digits_are_read_and_other_pictures_are_unfamiliar(self):
        model, X = on_digits(), DIGITS[1::2]
        assert model.score(X, LABELS[1::2]) > 0.96
        stripes = np.tile(X[:, 3:4], (1, 8, 1))  # many of which pass for a 1
        assert detection_auroc(model, X, stripes) > 0.85
        for other in (X / 16, 16.0 * X, 1e30 * X.astype(np.float32), 0 * X):
            assert detection_auroc(model, X, other) > 0.95
        assert_allclose(model.predict_proba(100.0 * X), 0.1, atol=0.01)

    def test_real_outliers_become_unfamiliar(self):
        known, sevens = LABELS < 4, DIGITS[LABELS == 7]
        model = Dirichlet(backbone="cnn", max_epochs=8, random_state=0)
        model.fit(DIGITS[known][::2], LABELS[known][::2], X_ood=sevens[::2])
        assert detection_auroc(model, DIGITS[known][1::2], sevens[1::2]) > 0.99

    @pytest.mark.parametrize(("dtype", "tolerance"), [(float, 1e-7), ("f4", 1e-4), ("u1", 1e-4)])
    def test_an_images_answer_is_its_own(self, dtype, tolerance):
        X = DIGITS[:300].astype(dtype)
        alone = np.vstack([answers(on_digits(), X[[row]]) for row in range(0, 300, 30)])
        assert_allclose(alone, answers(on_digits(), X)[::30], rtol=tolerance, atol=tolerance)

    def test_type_units_and_layout_do_not_matter(self, tmp_path, monkeypatch):
        X, y = squares(Dirichlet, 60)
        model = quick(Dirichlet, backbone="cnn", max_epochs=1, learning_rate=1e-3)
        expected = answers(model.fit(X, y), X)
        np.save(tmp_path / "X.npy", X)
        mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
        monkeypatch.setattr("skprior.preprocessing._encoder._MOST_HELD_PIXELS", 0)
        for other in (X / 255, X.tolist(), list(X), np.moveaxis(X, 3, 1), mapped):
            assert_allclose(answers(model.fit(other, y), other), expected, atol=1e-3)

    def test_chunks_searches_and_named_samplers_work(self):
        X, y = squares(Dirichlet, 300)
        model = quick(Dirichlet, backbone="cnn", ood_sampler=FactorAnalysisSampler())
        stored = pickle.loads(pickle.dumps(model.partial_fit(X[:100], y[:100])))
        assert stored.partial_fit(X[100:], y[100:]).score(*squares(Dirichlet, seed=1)) > 0.9
        search = GridSearchCV(model, {"learning_rate": [1e-6, 0.03]}, scoring=nll_scorer, cv=2)
        assert search.fit(X[:100], y[:100]).best_params_ == {"learning_rate": 0.03}

    def test_a_no_data_marker_does_not_flatten_the_other_images(self):
        X, y = squares(Dirichlet)
        X = X.astype(float)
        X[5], X[::12, 0, 0] = -9999, -9999
        assert (
            quick(Dirichlet, backbone="cnn", max_epochs=12)
            .fit(X, y)
            .score(*squares(Dirichlet, seed=1))
            > 0.9
        )

    def test_tiny_chunks_of_one_class_do_not_undo_what_it_knew(self):
        model, test = (
            copy.deepcopy(on_digits()).set_params(max_epochs="auto"),
            (DIGITS[1::2], LABELS[1::2]),
        )
        for image in DIGITS[LABELS == 0][:12]:
            model.partial_fit(image[None], [0])
        assert nll_scorer(model, *test) > nll_scorer(on_digits(), *test) - 0.02

    @pytest.mark.parametrize(
        ("given", "read"),
        [
            ((6, 16, 16), (16, 16, 6)),
            ((9, 9, 200), (9, 9, 200)),
            ((3, 8, 3), (3, 8, 3)),
            ((3, 3, 8), (3, 8, 3)),
            ((20, 12, 7), (20, 12, 7)),
        ],
    )
    def test_the_channels_are_found(self, given, read):
        assert as_images(np.zeros((2, *given))).shape[1:] == read

    def test_what_cannot_be_read_is_refused(self):
        (X, y), cnn = squares(Dirichlet, 20), Dirichlet(backbone="cnn")
        assert_refused(Dirichlet(), X, y, 'set backbone="cnn"')
        assert_refused(cnn, X.reshape(20, -1), y, r"must hold images.*\(20, 162\)")
        assert_refused(cnn, np.where(X > 200, np.nan, X), y, "NaN")
        assert_refused(cnn, np.ma.masked_greater(X, 200), y, "NaN")
        assert_refused(cnn, [X[0, 1:], *X[1:]], y, "one size.*Resize")
        assert_refused(cnn, X, y, r"X_ood.*\(6, 9, 3\).*\(6, 9, 1\)", X_ood=X[..., 0])
        assert_refused(cnn, np.zeros((20, 600, 600), np.uint8), y, "262,144 values.*Resize")
        assert_refused(clone(cnn).set_params(ood_ignore=[0]), X, y, "ood_ignore is only for")
        assert_refused(Dirichlet(augmentation="flip"), X[:, 0, 0], y, "only for images")
        for other in (DIGITS.reshape(-1, 64)[:5].astype(float), DIGITS.reshape(-1, 4, 16)):
            with pytest.raises(ValueError, match="images"):
                on_digits().predict(other)


class TestAugmentation:
    def test_each_image_is_shifted_or_flipped_whole(self):
        image, rng = np.arange(24 * 12 * 2).reshape(24, 12, 2), np.random.default_rng(0)
        padded = np.pad(image, [(2, 2), (1, 1), (0, 0)], "edge")
        shifted = [
            padded[top : top + 24, left : left + 12] for top in range(5) for left in range(3)
        ]
        for name, expected in [("shift", shifted), ("flip", [image, image[:, ::-1]])]:
            batch = torch.tensor(image).flatten().expand(2, 150, -1)
            results = Augmentation.of([name], image.shape)(batch, rng).flatten(0, 1).tolist()
            assert set(map(tuple, results)) == {tuple(own.ravel()) for own in expected}

    def test_flips_teach_it_mirror_images(self):
        X, y = DIGITS[:500], LABELS[:500]
        plain, flipping = (
            quick(
                DeepEnsembleClassifier,
                backbone="cnn",
                augmentation=own,
                n_members=1,
                ood_guard=False,
            )
            .fit(X, y)
            .score(X[:, :, ::-1], y)
            for own in (None, ["flip"])
        )
        assert flipping > plain + 0.25


class TestUsersModules:
    @every(NETWORKS)
    def test_a_module_is_left_unchanged_and_a_refit_is_a_fresh_fit(self, cls):
        (X, y), module = (
            make_problem(cls),
            seeded(lambda: nn.Sequential(nn.Linear(4, 4), dense_module())),
        )
        before, state = copy.deepcopy(module[0].state_dict()), torch.get_rng_state()
        model = quick(cls, backbone=module, max_epochs=25, learning_rate=0.02)
        first = answers(model.fit(X, y), X)

        assert model.score(*make_problem(cls, seed=1)) > 0.65
        assert detection_auroc(model, X, 100 * X) > 0.99
        assert all(map(torch.equal, before.values(), module[0].state_dict().values()))
        assert module.training
        assert module[1][0].has_uninitialized_params()
        assert torch.equal(torch.get_rng_state(), state)
        assert_array_equal(answers(model.fit(X, y), X), first)
        assert_array_equal(answers(pickle.loads(pickle.dumps(model)), X), first)
        assert_allclose(answers(model, X[:1]), first[:1], rtol=1e-7, atol=1e-7)

    def test_members_differ_and_a_function_is_called_once_for_each(self):
        X, y = make_frame(DeepEnsembleRegressor)
        calls = []
        for backbone in (
            seeded(lambda: nn.LazyLinear(8)),
            lambda: calls.append(1) or dense_module(),
        ):
            model = quick(DeepEnsembleRegressor, backbone=backbone).fit(X, y)
            first, *others = (next(own.parameters()) for own in model._network.stem.members)
            assert not any(torch.allclose(first, own) for own in others)
        assert len(calls) == 3

    def test_one_seed_gives_one_model_even_in_threads(self):
        X, y = make_problem(Dirichlet)

        def fit(_):
            return answers(quick(Dirichlet, backbone=dense_module).fit(X, y), X)

        with ThreadPoolExecutor(2) as pool:
            assert_array_equal(*pool.map(fit, range(2)))

    def test_a_frozen_pretrained_module_keeps_its_weights_and_gets_channels_first(self):
        layers = seeded(lambda: [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.AdaptiveMaxPool2d(1)])
        module, (X, y) = nn.Sequential(*layers).requires_grad_(False), squares(Dirichlet)
        model = quick(Dirichlet, backbone=module, max_epochs=15, learning_rate=0.03).fit(X, y)
        kept = model._network.stem.members[0].state_dict()
        assert all(map(torch.equal, kept.values(), module.state_dict().values()))
        assert model.score(*squares(Dirichlet, seed=1)) > 0.9

    def test_a_module_may_have_float32_habits_and_constant_buffers(self):
        class Masked(nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = nn.Linear(4, 4)
                self.register_buffer("mask", torch.tensor([0, 0, 0, -torch.inf]).expand(1, 4))

            def forward(self, x):
                return (self.layer(x.float()) + self.mask).sigmoid()

        X, y = make_problem(Dirichlet)
        assert (
            quick(Dirichlet, backbone=Masked, max_epochs=30, learning_rate=0.03)
            .fit(X, y)
            .score(X, y)
            > 0.6
        )

    def test_training_resumes_only_with_the_same_backbone(self):
        (X, y), module = make_problem(Dirichlet), seeded(lambda: nn.Linear(4, 8))
        for same, other in [
            (partial(nn.Linear, 4, 8), partial(nn.Linear, 4, 9)),
            (module, copy.deepcopy(module).requires_grad_(False)),
        ]:
            model = pickle.loads(pickle.dumps(quick(Dirichlet, backbone=same).fit(X, y)))
            with pytest.raises(ValueError, match="backbone is not as it was"):
                copy.deepcopy(model).set_params(backbone=other).partial_fit(X, y)
            assert model.partial_fit(X, y).n_samples_seen_ == 600

    def test_a_module_that_does_not_suit_is_refused(self):
        X, y = make_problem(Dirichlet, 30)
        for backbone, message in [
            (seeded(lambda: nn.Linear(5, 8)), r"shape \('n_rows', 4\).*LazyLinear"),
            (seeded(lambda: nn.LSTM(4, 8)), "to one tensor"),
            (lambda: "module", "must make a torch.nn.Module"),
            (nn.Softmax(dim=0), "same finite features"),
        ]:
            assert_refused(Dirichlet(backbone=backbone), X, y, message)

    def test_a_chunk_that_needs_more_features_is_refused(self):
        X, y = make_problem(Dirichlet)
        model = quick(Dirichlet, backbone=dense_module).fit(X, y).partial_fit(X[:250], y[:250])
        with pytest.raises(ValueError, match="more features than your backbone takes"):
            model.partial_fit(X * [1, 1, 1, np.nan], y)
