"""The other libraries' models, each behind the few methods that the benchmark calls."""

import time
import warnings
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from catboost import CatBoostClassifier, CatBoostRegressor
from ngboost import NGBRegressor
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from skprior.distributions import GaussianEnsemble

# Left to run on, both boosters drive their variances toward zero. So both stop early.
_MOST_TREES = 2000
_PATIENCE = 50
_HURRIED_SECONDS = 60


def _catboost_settings() -> dict[str, Any]:
    threads = torch.get_num_threads()
    return {"thread_count": threads, "random_seed": 0, "verbose": 0, "allow_writing_files": False}


def _hold_out(X: NDArray, y: NDArray) -> list[NDArray]:
    return train_test_split(X, y, test_size=0.1, random_state=0)


class NGBoost:
    """A Gaussian for each row, from the trees up to the best held-out likelihood."""

    def fit(self, X: NDArray, y: NDArray) -> Self:
        X, X_val, y, y_val = _hold_out(X, y)
        self.model = NGBRegressor(
            n_estimators=_MOST_TREES, learning_rate=0.05, verbose=False, random_state=0
        )
        self.model.fit(X, y, X_val, y_val, early_stopping_rounds=_PATIENCE)
        return self

    def predict_uncertainty(self, X: NDArray) -> Any:
        return self.model.pred_dist(X, max_iter=self.model.best_val_loss_itr + 1)

    def predict_distribution(self, X: NDArray) -> GaussianEnsemble:
        normal = self.predict_uncertainty(X)
        return GaussianEnsemble(normal.loc[:, None, None], normal.scale[:, None, None])


class VirtualEnsemble:
    """CatBoost's ``RMSEWithUncertainty`` or its classifier, as ten members from the later trees."""

    def __init__(self, has_classes: bool = False) -> None:
        regressor = partial(CatBoostRegressor, loss_function="RMSEWithUncertainty")
        self.make_model = CatBoostClassifier if has_classes else regressor

    def fit(self, X: NDArray, y: NDArray, **options: Any) -> Self:
        X, X_val, y, y_val = _hold_out(X, y)
        self.model = self.make_model(
            posterior_sampling=True,
            iterations=_MOST_TREES,
            early_stopping_rounds=_PATIENCE,
            use_best_model=False,  # the members are all shorter than the whole model already
            **_catboost_settings(),
        ).fit(X, y, eval_set=(X_val, y_val), **options)
        return self

    def predict_uncertainty(self, X: NDArray, kind: str = "TotalUncertainty") -> NDArray:
        return self.model.virtual_ensembles_predict(X, kind, thread_count=torch.get_num_threads())

    def predict_distribution(self, X: NDArray) -> GaussianEnsemble:
        mean, variance = np.split(self.predict_uncertainty(X, "VirtEnsembles"), 2, axis=2)
        return GaussianEnsemble(mean, np.sqrt(variance))


class HurriedEnsembles:
    """A `VirtualEnsemble` for each target, on any table.

    Together they are stopped after about a minute, which only flatters their times.
    """

    def __init__(self, has_classes: bool) -> None:
        self.has_classes = has_classes

    def fit(self, X: Any, y: NDArray) -> Self:
        frame, targets = pd.DataFrame(X), y.reshape(len(y), -1).T
        self.labels = frame.select_dtypes(exclude=["number", "datetime"]).columns.tolist()
        self.members = []
        for target in targets:
            self.deadline = time.perf_counter() + _HURRIED_SECONDS / len(targets)
            member = VirtualEnsemble(self.has_classes)
            if self.has_classes:  # or it would refuse a held-out class that it did not train on
                member.make_model = partial(CatBoostClassifier, class_names=np.unique(y).tolist())
            member.fit(self._filled(X), target, cat_features=self.labels, callbacks=[self])
            self.members.append(member)
        return self

    def after_iteration(self, progress: Any) -> bool:
        """CatBoost goes on while this is true. Ten virtual members need 21 trees."""
        return progress.iteration < 21 or time.perf_counter() < self.deadline

    def predict_uncertainty(self, X: Any) -> list[NDArray]:
        return [member.predict_uncertainty(self._filled(X)) for member in self.members]

    def _filled(self, X: Any) -> Any:
        if not self.labels:
            return X
        dates = X.select_dtypes("datetime").astype("int64")
        return _with_text_for_gaps(X, self.labels).assign(**dates)


def _with_text_for_gaps(X: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """CatBoost takes missing numbers, but a missing label must be text."""
    return X.fillna(dict.fromkeys(labels, "missing"))


class GaussianProcess:
    """scikit-learn's, with our default kernel: Matérn 5/2, and a length scale for each column."""

    def fit(self, X: NDArray, y: NDArray) -> Self:
        self.scaler = StandardScaler().fit(X := X.astype(np.float64))
        matern = kernels.Matern(np.ones(X.shape[1]), nu=2.5)
        kernel = kernels.ConstantKernel() * matern + kernels.WhiteKernel(0.1)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model = GaussianProcessRegressor(kernel, normalize_y=True)
            self.model.fit(self.scaler.transform(X), y)
        return self

    def predict_distribution(self, X: NDArray) -> GaussianEnsemble:
        mean, std = self.model.predict(self.scaler.transform(X.astype(np.float64)), True)
        return GaussianEnsemble(mean[:, None, None], std[:, None, None])


def plain_regressors() -> dict[str, Any]:
    """Models of the mean alone, with default settings."""
    return {
        "plain CatBoost": CatBoostRegressor(**_catboost_settings()),
        "HistGradientBoosting": HistGradientBoostingRegressor(random_state=0),
    }


def classifiers() -> dict[str, Any]:
    """Default settings, but for early stopping, without which scikit-learn's is overconfident."""
    return {
        "CatBoost": CatBoostClassifier(**_catboost_settings()),
        "HistGradientBoosting": HistGradientBoostingClassifier(
            max_iter=_MOST_TREES, early_stopping=True, random_state=0
        ),
    }


class NativeCategories:
    """CatBoost on a data frame."""

    def __init__(self, has_classes: bool) -> None:
        self.has_classes = has_classes

    def fit(self, X: pd.DataFrame, y: NDArray) -> Self:
        self.labels = X.select_dtypes(exclude="number").columns.tolist()
        default = CatBoostClassifier(**_catboost_settings())
        self.model = default if self.has_classes else VirtualEnsemble()
        self.model.fit(self._filled(X), y, cat_features=self.labels)
        return self

    def predict_proba(self, X: pd.DataFrame) -> NDArray:
        return self.model.predict_proba(self._filled(X))

    def predict_distribution(self, X: pd.DataFrame) -> GaussianEnsemble:
        return self.model.predict_distribution(self._filled(X))

    def _filled(self, X: pd.DataFrame) -> pd.DataFrame:
        return _with_text_for_gaps(X, self.labels)


class NeighbourDistance:
    """Mean distance to the five nearest training rows, in standardised columns."""

    def fit(self, X: NDArray, y: NDArray) -> Self:
        self.scaler = StandardScaler().fit(X)
        self.neighbours = NearestNeighbors(n_neighbors=5).fit(self.scaler.transform(X))
        return self

    def novelty(self, X: NDArray) -> NDArray:
        return self.neighbours.kneighbors(self.scaler.transform(X))[0].mean(axis=1)


class MixtureDensity:
    """A Gaussian mixture for each class, of one to four components as BIC prefers."""

    def fit(self, X: NDArray, y: NDArray) -> Self:
        self.scaler = StandardScaler().fit(X)
        rows = self.scaler.transform(X.astype(np.float64))
        self.mixtures = [self._best_mixture(rows[y == label]) for label in np.unique(y)]
        return self

    def novelty(self, X: NDArray) -> NDArray:
        rows = self.scaler.transform(X.astype(np.float64))
        return -np.max([mixture.score_samples(rows) for mixture in self.mixtures], axis=0)

    @staticmethod
    def _best_mixture(rows: NDArray) -> GaussianMixture:
        mixtures = (GaussianMixture(n, reg_covar=1e-3, random_state=0) for n in range(1, 5))
        return min((mixture.fit(rows) for mixture in mixtures), key=lambda fit: fit.bic(rows))
