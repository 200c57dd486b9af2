"""The Gaussian process regressor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from skprior._checks import check_choice, check_count, check_unless_auto
from skprior.estimators._gp_fitting import ProcessFitting
from skprior.estimators._input import FitArguments, check_fit_input, check_predict_input
from skprior.estimators._parameters import Auto
from skprior.gp import KERNEL_NAMES, is_kernel


@dataclass(eq=False, repr=False, kw_only=True)
class GPRegressor(ProcessFitting):
    """A Gaussian process: exact on a small table, and through inducing points on a large one.

    Its knowledge uncertainty is the latent variance, and its data uncertainty is the noise, which
    is the same for all rows. Each target has its own kernel and noise, learned by the marginal
    likelihood. `predict_distribution` returns a `~skprior.distributions.GaussianEnsemble` of one
    member. Unlike a network, the fitted model holds training rows.

    Parameters
    ----------
    kernel : {"matern", "rbf"} or gpytorch.kernels.Kernel, default="matern"
        Matérn 5/2 or the squared exponential, with a length scale for each feature. A kernel of
        your own is copied, given an amplitude, and learned, except for parameters that are
        frozen. It reads `kernel_input`.
    n_inducing : int or "auto", default="auto"
        The most rows that the model holds. With no more rows than this, it is exact. "auto" is
        exact up to 4,000 rows, and takes 2,048 beyond; fewer for over eight targets.
    ood_guard : bool, default=True
        Mix unfamiliar rows' predictions with a fixed prior. False gives the textbook method.
    ood_ignore : list of int or str, "auto" or None, default="auto"
        Columns that do not count toward familiarity. "auto" is dates and identifiers.
    random_state : int, Generator, RandomState or None, default=None
        An int gives the same model on every fit.
    verbose : int, default=0
        1 shows a progress bar over the targets.

    Attributes
    ----------
    kernels_ : list of gpytorch.kernels.ScaleKernel
        For each target, its prior covariance about its mean, in its own units.
    noise_ : ndarray of shape (n_outputs,)
        Each target's noise variance, in its own units.
    n_inducing_ : int or None
        None if the model is exact.
    n_outputs_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> import numpy as np
    >>> from skprior import GPRegressor
    >>> X = np.linspace(0, 6, 200)[:, None]
    >>> y = np.sin(X[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> model = GPRegressor(random_state=0).fit(X, y)
    >>> np.sqrt(model.noise_).round(1)
    array([0.1])
    """

    kernel: Any = "matern"
    n_inducing: int | Auto = "auto"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the kernel and the noise. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
            Numbers in any units, categories, text labels and dates. Cells may be missing. Exact
            copies of a row and its target count once.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), default=None
            Relative weights in the likelihood. Rows of zero weight are left out entirely.
        groups : array-like of shape (n_rows,), default=None
            Rows with one label share part of their noise. Predictions are for new groups.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            data = check_fit_input(self, FitArguments(X, y, sample_weight, groups), None)
            self._fit(data, self.kernel, self.n_inducing)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The expected targets, shaped like y; and their total standard deviation, if asked."""
        if return_std:
            return super().predict(X, return_std=True)
        return self._by_block(X, self._predict_means).answer(lambda rows: rows.mean)

    def kernel_input(self, X: ArrayLike) -> NDArray[np.float64]:
        """What the kernels read for the rows of X.

        First come the numeric columns in their order, each shifted to a median of 0 and scaled to
        a spread of about 1. Any features for gaps, dates and labels follow.
        """
        table = check_predict_input(self, X)
        features, _ = self._encoder.transform(self._reader.read(table)[:], np.float64)
        return self._points(features).numpy()

    @property
    def kernels_(self) -> list[Any]:
        check_is_fitted(self)
        pairs = zip(self._process.posteriors, self._target_scaler.std, strict=True)
        return [posterior.covariance.scaled_kernel(std**2) for posterior, std in pairs]

    @property
    def noise_(self) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self._process.noise * self._target_scaler.std**2

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not is_kernel(self.kernel):
            check_choice("kernel, if it is not GPyTorch's,", self.kernel, KERNEL_NAMES)
        check_unless_auto(check_count, "n_inducing", self.n_inducing)

    def _has_users_model(self) -> bool:
        return not isinstance(self.kernel, str)
