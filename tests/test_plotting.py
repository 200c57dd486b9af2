"""The displays draw the numbers that the estimators and the metrics give."""

import sys
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.compose import TransformedTargetRegressor
from sklearn.utils import Bunch

from skprior import (
    DeepEnsembleClassifier,
    DirichletPriorNetworkClassifier,
    GPRegressor,
    NIWPriorNetworkRegressor,
    metrics,
    predict_distribution,
)
from skprior.datasets import make_heteroscedastic, make_three_classes
from skprior.distributions import Dirichlet
from skprior.plotting import (
    AttentionDisplay,
    CalibrationCurveDisplay,
    RejectionCurveDisplay,
    SimplexDisplay,
    UncertaintyBandDisplay,
    UncertaintyHistogramDisplay,
    UncertaintyMapDisplay,
)
from tests.relevance import support as relevance
from tests.support import quick

PLANE, CURVE = make_three_classes(300, random_state=0), make_heteroscedastic(200, random_state=0)
# As mathematics it would be an error, and a legend would leave it out.
AWKWARD = r"_from $\nonsense to $9"


@pytest.fixture(autouse=True)
def _without_a_screen():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@cache
def classifier(cls=DirichletPriorNetworkClassifier):
    return quick(cls).fit(*PLANE)


@cache
def regressor():
    return quick(NIWPriorNetworkRegressor).fit(*CURVE)


def legend(display):
    display.figure_.draw_without_rendering()
    return [text.get_text() for text in display.ax_.get_legend().get_texts()]


class TestRejection:
    def test_the_curve_lies_between_its_oracle_and_random(self):
        (X, y), model = CURVE, regressor()
        mean, std = model.predict(X, return_std=True)
        display = RejectionCurveDisplay.from_estimator(model, X, y)
        rejected, error, _ = metrics.rejection_curve(y, mean, std, metric="squared_error")
        own, oracle, random = (np.array(line.get_data()) for line in display.ax_.lines)
        assert_allclose(own, [rejected, error])
        areas = [np.trapezoid(*line[::-1]) for line in (own, oracle, random)]
        assert display.ratio == pytest.approx((areas[2] - areas[0]) / (areas[2] - areas[1]))
        assert legend(display) == [f"rejection ratio {display.ratio:.3f}", "oracle", "random"]

    def test_auroc_rises_to_one(self):
        X, y = PLANE[0], PLANE[1] == 0
        model = quick(DirichletPriorNetworkClassifier).fit(X, y)
        display = RejectionCurveDisplay.from_estimator(model, X, y, metric="auroc")
        start = metrics.uncertainty_report(model, X, y)["auroc"]
        for line in display.ax_.lines:
            assert_allclose(line.get_ydata()[[0, -1]], [start, 1])

    def test_constant_uncertainty_follows_the_random_parabola(self):
        display = RejectionCurveDisplay.from_predictions([0, 1], [1, 0], [1, 1], metric="auroc")
        rejected, auroc = display.line_.get_data()
        assert len(rejected) > 100
        assert_allclose(auroc, 1 - (1 - rejected) ** 2)

    def test_models_share_the_users_axes(self):
        ax = Figure().add_subplot()
        for name in ("first", AWKWARD):
            display = RejectionCurveDisplay.from_estimator(
                classifier(), *PLANE, name=name, ax=ax, c="red"
            )
        assert display.ax_ is ax
        assert display.line_.get_color() == "red"
        assert len(legend(display)) == 4
        assert not pyplot.get_fignums()


class TestCalibration:
    def test_of_classes(self):
        (X, y), model = PLANE, classifier()
        display = CalibrationCurveDisplay.from_estimator(model, X, y, n_bins=5, name=AWKWARD)
        observed, predicted, _ = metrics.class_calibration_curve(
            y, model.predict_proba(X), n_bins=5
        )
        assert_allclose(display.lines_[0].get_data(), [predicted, observed])
        assert len(legend(display)) == 2
        default = CalibrationCurveDisplay.from_estimator(model, X, y)
        assert default.error == pytest.approx(-metrics.calibration_scorer(model, X, y))

    def test_of_intervals(self):
        (X, y), model = CURVE, regressor()
        display = CalibrationCurveDisplay.from_estimator(model, X, y)
        for level, observed in display.lines_[0].get_xydata():
            assert observed == metrics.interval_coverage(y, model.predict_interval(X, level))


def test_each_target_has_its_own_calibration_line():
    display = CalibrationCurveDisplay.from_predictions(y_cdf=[[0.5, 1]], confidence_levels=[0.5])
    assert [line.get_ydata()[0] for line in display.lines_] == [1, 0]


def test_a_regressors_map_keeps_the_noise_visible_beside_the_prior():
    X = PLANE[0]
    model = GPRegressor().fit(X, 5 * X[:, 0] + np.random.default_rng(0).normal(0, 3, len(X)))
    display = UncertaintyMapDisplay.from_estimator(model, X, grid_resolution=15, margin=2)
    assert display.surfaces_[1].norm(9.0) > 0.2


@pytest.mark.parametrize("library", [pd, pl])
def test_the_map_puts_each_value_at_its_place(library):
    X = library.DataFrame({"across": PLANE[0][:, 0], AWKWARD: 10 * PLANE[0][:, 1]})
    model = quick(DirichletPriorNetworkClassifier).fit(X, PLANE[1])
    display = UncertaintyMapDisplay.from_estimator(model, X, PLANE[1], grid_resolution=12)
    display.figure_.draw_without_rendering()
    place = library.DataFrame({"across": display.x[[4]], AWKWARD: display.y[[7]]})
    drawn = [surface.get_array()[7, 4] for surface in display.surfaces_]
    assert_allclose(drawn, np.ravel(list(model.predict_uncertainty(place).values())))
    assert len({surface.get_clim() for surface in display.surfaces_}) == 1
    assert display.ax_[0].get_xlabel() == "across"


class TestBands:
    def test_of_a_gaussian_are_the_intervals_for_outcomes_and_for_the_mean(self):
        model = GPRegressor(ood_guard=False).fit(*CURVE)
        display = UncertaintyBandDisplay.from_estimator(model, *CURVE, confidence_level=0.95)
        rows, u = display.x[:, None], model.predict_uncertainty(display.x[:, None])
        assert_allclose(display.total, model.predict_interval(rows, 0.95))
        assert_allclose(np.ptp(display.knowledge, axis=1), 3.92 * u.knowledge**0.5, rtol=1e-3)
        assert legend(display)[0] == "95% interval for outcomes"

    def test_of_one_target_behind_a_transform(self):
        X, y = CURVE[0], np.exp(np.column_stack([CURVE[1], -CURVE[1]]) / 3)
        model = TransformedTargetRegressor(regressor(), func=np.log, inverse_func=np.exp).fit(X, y)
        display = UncertaintyBandDisplay.from_estimator(model, X, y, target=1)
        rows = display.x[:, None]
        assert_allclose(display.line_.get_ydata(), model.predict(rows)[:, 1])
        assert_allclose(display.total, predict_distribution(model, rows).interval()[:, 1])


class TestSimplex:
    def test_members_are_drawn_at_their_probabilities(self):
        members = [[[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0]]]
        display = SimplexDisplay.from_predictions(members, titles=[AWKWARD])
        display.figure_.draw_without_rendering()
        dots = display.ax_[0].collections[0].get_offsets()
        assert_allclose(dots, [[0, 0], [1, 0], [0.5, 0.75**0.5], [0.5, 0]], atol=1e-12)

    def test_more_classes_are_summed_into_the_third_corner(self):
        display = SimplexDisplay.from_predictions(
            Dirichlet([[10, 400, 30, 300, 60]]), class_names="abcde"
        )
        panel = display.ax_[0]
        assert [text.get_text() for text in panel.texts[:3]] == ["b", "d", "the other 3"]
        mean = [3 / 8 + 1 / 16, 0.75**0.5 / 8]
        assert_allclose(panel.lines[0].get_xydata()[0], mean)
        densest = panel.collections[0].get_paths()[-1].vertices
        assert_allclose(densest.mean(axis=0), mean, atol=0.02)

    def test_a_flat_dirichlet_is_filled(self):
        surface = SimplexDisplay.from_predictions(Dirichlet([[1, 1, 1]])).ax_[0].collections[0]
        assert len(surface.get_paths()[-1].vertices)

    @pytest.mark.parametrize("cls", [DirichletPriorNetworkClassifier, DeepEnsembleClassifier])
    def test_each_row_gets_a_panel(self, cls):
        display = SimplexDisplay.from_estimator(classifier(cls), [[0, 0], [0, 5], [1e3, 1e3]])
        display.figure_.draw_without_rendering()
        assert len(display.ax_) == 3
        assert "knowledge 1.07" in display.ax_[2].texts[-1].get_text()


class TestHistogram:
    def test_one_wild_value_does_not_squeeze_the_rest(self):
        familiar = np.linspace(1, 2, 200)
        display = UncertaintyHistogramDisplay.from_predictions(familiar, [*familiar + 2, 1e9])
        assert not (display.shares[0] * display.shares[1]).any()

    def test_of_an_estimator(self):
        X, model = PLANE[0], classifier()
        display = UncertaintyHistogramDisplay.from_estimator(model, X, 3 * X, names=("a", AWKWARD))
        assert display.auroc == metrics.uncertainty_report(model, X, X_ood=3 * X)["outlier_auroc"]
        assert display.ax_.get_xscale() == "log"
        assert len(legend(display)) == 2

    @pytest.mark.parametrize(
        "sets", [([0, 1e-30, 1e-3], [0.3, 7.1]), ([-2, 0], [1]), ([0], [0]), ([3, 4], [5])]
    )
    def test_no_row_is_left_out(self, sets):
        display = UncertaintyHistogramDisplay.from_predictions(*sets)
        assert_allclose([patch.get_data().values.sum() for patch in display.ax_.patches], 1)


class TestAttention:
    @relevance.with_attention
    def test_each_word_is_shaded_by_its_weight(self):
        model, X = relevance.fitted(), [(relevance.COOKING, "I cook soup."), ("Why?", "")]
        prompt, *words, last = AttentionDisplay.from_estimator(model, X).ax_.texts
        assert prompt.get_text().endswith(f"[relevant: {model.predict_proba(X)[0, 1]:.2f}]")
        assert last.get_text() == "Why? [relevant: 0.50]"
        assert [word.get_text() for word in words] == ["I", "cook", "soup"]
        shades = np.array([word.get_bbox_patch().get_facecolor()[3] for word in words])
        assert_allclose(shades / shades.sum(), model.attention(X)[0].weights, atol=1e-6)

    def test_text_stays_text_and_words_wrap_without_overlapping(self):
        row = Bunch(
            prompt=AWKWARD, words=["$x$", "long" * 30, *["wide"] * 39], weights=np.full(41, 1 / 41)
        )
        display = AttentionDisplay.from_predictions([row])
        display.figure_.canvas.draw()
        boxes = [text.get_window_extent() for text in display.ax_.texts]
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
        assert max(box.x1 for box in boxes) <= display.figure_.bbox.x1

    def test_hebrew_runs_from_the_right(self):
        row = Bunch(prompt="?", words=["שלום", "עולם"], weights=np.full(2, 0.5))
        _, first, second = AttentionDisplay.from_predictions([row]).ax_.texts
        assert first.get_position() > second.get_position()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: UncertaintyMapDisplay.from_estimator(regressor(), CURVE[0]), r"\(n_rows, 2\)"),
        (
            lambda: UncertaintyMapDisplay.from_estimator(
                classifier(), PLANE[0], grid_resolution=3, ax=Figure().add_subplot()
            ),
            "ax must be 3 axes",
        ),
        (lambda: UncertaintyBandDisplay.from_estimator(regressor(), *CURVE, target=1), "target"),
        (
            lambda: UncertaintyMapDisplay.from_predictions(
                [0, 1], [0, 1, 2], {"total": np.ones((2, 3))}
            ),
            r"must have shape \(3, 2\)",
        ),
        (lambda: SimplexDisplay.from_estimator(classifier(), PLANE[0]), "1 to 12 rows"),
        (lambda: SimplexDisplay.from_estimator(regressor(), [[0]]), "for classifiers"),
        (lambda: SimplexDisplay.from_predictions(Dirichlet([[1, 1]])), "at least 3 classes"),
        (lambda: AttentionDisplay.from_estimator(classifier(), PLANE[0]), "is for a Relevance"),
        (lambda: AttentionDisplay.from_predictions([Bunch(words=["a"] * 3001)]), "3,000 words"),
        (lambda: CalibrationCurveDisplay.from_predictions([0, 1]), "y_true and y_proba"),
        (
            lambda: RejectionCurveDisplay.from_estimator(classifier(), *PLANE, metric="auroc"),
            "metric must be among",
        ),
    ],
)
def test_what_cannot_be_drawn_is_refused_and_leaves_no_figure(draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw()
    assert not pyplot.get_fignums()


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"skprior\[plot\]"):
        UncertaintyHistogramDisplay.from_predictions([0], [1])
