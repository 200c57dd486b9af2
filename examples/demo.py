"""skprior on two of scikit-learn's bundled data sets: ``python examples/demo.py [plot.png]``.

The classifier never sees one of the ten digits, and has to notice it. The regressor predicts the
progress of diabetes, with intervals.
"""

import sys

import numpy as np
from matplotlib.figure import Figure, SubFigure
from sklearn.datasets import load_diabetes, load_digits
from sklearn.model_selection import train_test_split

from skprior import DeepEnsembleClassifier, DeepEnsembleRegressor
from skprior.metrics import interval_coverage
from skprior.plotting import UncertaintyHistogramDisplay

WITHHELD = 4
N_SHOWN = 8


def digits(panel: SubFigure) -> None:
    X, y = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    model = DeepEnsembleClassifier(random_state=0)
    model.fit(X_train[y_train != WITHHELD], y_train[y_train != WITHHELD])

    is_new = y_test == WITHHELD
    predicted, u = model.predict(X_test), model.predict_uncertainty(X_test)
    least_familiar = np.argsort(-u.knowledge)[:N_SHOWN]
    histogram, gallery = panel.subplots(2, height_ratios=[4, 1])
    display = UncertaintyHistogramDisplay.from_predictions(
        u.knowledge[~is_new],
        u.knowledge[is_new],
        names=("digits seen in training", f"the withheld {WITHHELD}"),
        axis_label="knowledge uncertainty (nats)",
        ax=histogram,
    )
    histogram.set_title("Digits")

    print(f"Digits, trained without any {WITHHELD}")
    print(f"  accuracy on the other digits: {np.mean((predicted == y_test)[~is_new]):.1%}")
    print(f"  AUROC for detecting the {WITHHELD}s:   {display.auroc:.3f}")
    print("  least familiar test rows:\n     row  digit  predicted   data  knowledge")
    for row in least_familiar:
        print(
            f"  {row:6d} {y_test[row]:6d} {predicted[row]:10d} "
            f"{u.data[row]:6.2f} {u.knowledge[row]:10.2f}"
        )

    gallery.imshow(np.hstack(X_test[least_familiar].reshape(-1, 8, 8)), cmap="gray_r")
    gallery.set(title="Least familiar", xticks=[], yticks=[])


def diabetes(panel: SubFigure) -> None:
    X_train, X_test, y_train, y_test = train_test_split(
        *load_diabetes(return_X_y=True), random_state=0
    )
    model = DeepEnsembleRegressor(random_state=0).fit(X_train, y_train)

    mean, intervals = model.predict(X_test), model.predict_interval(X_test, 0.9)
    coverage = interval_coverage(y_test, intervals)
    print("\nDiabetes")
    print(f"  R squared:                    {model.score(X_test, y_test):.2f}")
    print(f"  coverage of the 90% interval: {coverage:.1%} of {len(y_test)} rows")

    order, axes = np.argsort(mean), panel.subplots()
    rank = np.arange(len(order))
    axes.vlines(rank, *intervals[order].T, color="lightsteelblue", label="90% interval")
    axes.plot(rank, mean[order], label="prediction")
    axes.plot(rank, y_test[order], ".", color="black", label="outcome")
    axes.set(title="Diabetes", xlabel="test rows, by prediction", ylabel="progress after a year")
    axes.legend()


if __name__ == "__main__":
    path = sys.argv[1] if len(sys.argv) > 1 else "demo.png"
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    left, right = figure.subfigures(1, 2)
    digits(left)
    diabetes(right)
    figure.savefig(path, dpi=110)
    print(f"\nSaved the plot as {path}")
