"""Draw the manual's pictures into a folder: ``python examples/gallery.py docs/images``."""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from skprior import (
    DeepEnsembleClassifier,
    DeepEnsembleRegressor,
    DirichletPriorNetworkClassifier,
    plotting,
)
from skprior.datasets import make_heteroscedastic, make_three_classes

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
X, y = make_three_classes(1500, sigma=2, random_state=0)
X_test, y_test = make_three_classes(3000, sigma=2, random_state=1)
curve = make_heteroscedastic(600, random_state=0)
ensemble = DeepEnsembleClassifier(random_state=0).fit(X, y)
network = DirichletPriorNetworkClassifier(random_state=0).fit(X, y)
regressor = DeepEnsembleRegressor(random_state=0).fit(*curve)

figure = Figure(figsize=(11, 3.5), layout="constrained")
panels = figure.subplots(1, 3, subplot_kw={"xticks": [], "yticks": []})
plotting.UncertaintyMapDisplay.from_estimator(
    ensemble, X, y, grid_resolution=250, margin=0.4, ax=panels
)
figure.savefig(folder / "map.png", dpi=100)

figure = Figure(figsize=(11, 10.5), layout="constrained")
top, middle, bottom = figure.subfigures(3, height_ratios=[4, 4, 3])
rejection, calibration = top.subplots(1, 2)
for name, model in [("ensemble", ensemble), ("Dirichlet", network)]:
    plotting.RejectionCurveDisplay.from_estimator(model, X_test, y_test, name=name, ax=rejection)
    plotting.CalibrationCurveDisplay.from_estimator(
        model, X_test, y_test, name=name, ax=calibration
    )
bands, histogram = middle.subplots(1, 2)
plotting.UncertaintyBandDisplay.from_estimator(regressor, *curve, ax=bands)
plotting.UncertaintyHistogramDisplay.from_estimator(network, X_test, X_test + 14, ax=histogram)
places = {"inside a class": [0, 3], "between classes": [0, 0], "outside": [0, -9], "far": [80, 80]}
plotting.SimplexDisplay.from_estimator(
    network, list(places.values()), titles=list(places), ax=bottom.subplots(1, len(places))
)
figure.savefig(folder / "gallery.png", dpi=85)
