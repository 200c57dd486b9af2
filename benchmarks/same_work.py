"""Three ways to train ten members of 2 x 64 units, on batches of 128 rows."""

import warnings

import torch
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from skorch import NeuralNetRegressor
from torch import nn

from skprior import DeepEnsembleRegressor

N_ROWS = 4096
_N_MEMBERS = 10
_WIDTH = 64
_BATCH_SIZE = 128


def ensemble(X: NDArray, y: NDArray, n_epochs: int, device: str = "cpu") -> DeepEnsembleRegressor:
    """Ours, without the parts that the loops lack."""
    return DeepEnsembleRegressor(
        n_members=_N_MEMBERS,
        hidden_layer_sizes=(_WIDTH, _WIDTH),
        batch_size=_BATCH_SIZE,
        max_epochs=n_epochs,
        feature_embedding=None,
        n_components=1,
        ood_guard=False,
        early_stopping=False,
        device=device,
        random_state=0,
    ).fit(X, y)


def skorch_loop(
    X: NDArray, y: NDArray, n_epochs: int, device: str = "cpu"
) -> list[NeuralNetRegressor]:
    """One member after another, with skorch."""

    def member() -> NeuralNetRegressor:
        layers = nn.Linear(X.shape[1], _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU()
        return NeuralNetRegressor(
            nn.Sequential(*layers, nn.Linear(_WIDTH, 1)),
            optimizer=torch.optim.Adam,
            max_epochs=n_epochs,
            batch_size=_BATCH_SIZE,
            iterator_train__shuffle=True,
            train_split=None,
            device=device,
            verbose=0,
        )

    return [member().fit(X, y[:, None]) for _ in range(_N_MEMBERS)]


def mlp_loop(X: NDArray, y: NDArray, n_epochs: int) -> list[MLPRegressor]:
    """The same, with scikit-learn."""
    settings = {"batch_size": _BATCH_SIZE, "max_iter": n_epochs, "n_iter_no_change": n_epochs}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return [
            MLPRegressor(hidden_layer_sizes=(_WIDTH, _WIDTH), random_state=seed, **settings).fit(
                X, y
            )
            for seed in range(_N_MEMBERS)
        ]
