"""The Prior Network for regression."""

from dataclasses import dataclass

from skprior._checks import check_number
from skprior.estimators._budget import Recipe
from skprior.estimators._tasks import NetworkRegressor
from skprior.nn.heads import NIWHead
from skprior.nn.losses import NIWReverseKL
from skprior.training import Rows


@dataclass(eq=False, repr=False, kw_only=True)
class NIWPriorNetworkRegressor(NetworkRegressor):
    """One network that predicts a Normal-inverse-Wishart distribution over Gaussians.

    The targets follow a multivariate Student t, with a full covariance that varies by row.
    `predict_distribution` returns a `~skprior.distributions.NormalInverseWishart`.

    Its knowledge *variance* is the data variance over ``kappa``, so it follows the noise too. To
    rank rows by familiarity alone, use ``measure="entropy"``.

    Parameters
    ----------
    target_concentration : float, default=100.0
        The evidence that a familiar row carries, in observations: ``kappa`` for such a row.
    backbone : {"mlp", "cnn"}, torch.nn.Module or callable, default="mlp"
        What reads X before the hidden layers: nothing, a small CNN for images, copies of your
        module, or what your function makes.
    augmentation : {"shift", "flip"}, list of them or None, default=None
        Random changes to each training image: by up to a twelfth of its side, or left to right.
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        Units in each hidden layer. "auto" is (64, 64, 64), or (128,) after a backbone.
    feature_embedding : {"auto", "periodic", None}, default="auto"
        Learned cosines of each numeric column. "auto" leaves them out above 256 of those.
    dropout : float, default=0.0
        Share of hidden units dropped in each training step.
    learning_rate : float or "auto", default="auto"
        The optimiser's peak rate, which falls to zero. "auto" is 0.02, or 0.0035 with a backbone.
    weight_decay : float, default=0.03
        Decay of the layers' weights, as in AdamW.
    batch_size : int or "auto", default="auto"
        Rows in each step. "auto" grows slowly with the table.
    max_epochs : int or "auto", default="auto"
        "auto" spends a budget of steps that grows slowly with the table.
    early_stopping : bool, default=True
        Hold rows out, to pick the best epoch and calibrate. False calibrates only on ``X_val``.
    validation_fraction : float or "auto", default="auto"
        Share of the rows that each network holds out. "auto" is an eighth for most tables.
    ood_guard : bool, default=True
        Mix unfamiliar rows' predictions with a fixed prior. False gives the textbook method.
    ood_ignore : list of int or str, "auto" or None, default="auto"
        Columns that do not count toward familiarity. "auto" is dates and identifiers.
    ood_sampler : sampler or "auto", default="auto"
        Source of synthetic outliers. "auto" is both of `skprior.ood`'s, unless there is ``X_ood``.
    ood_weight : float or "auto", default="auto"
        Weight of the loss on outliers. "auto" is 5.
    warm_start : bool, default=False
        Start `fit` from the weights of the last fit, on a table with the same columns.
    callbacks : list of skorch callbacks, default=None
        Each fit uses copies of them.
    device : str or torch.device, default="auto"
        Where to train. "auto" is CUDA if there is one. Prediction runs on the CPU.
    random_state : int, Generator, RandomState or None, default=None
        An int gives the same model on every fit.
    verbose : int, default=0
        1 shows a progress bar, and 2 a line for each epoch.

    Attributes
    ----------
    n_outputs_ : int
    history_ : skorch.History
        Losses, and what callbacks recorded, by epoch.
    n_samples_seen_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    A. Malinin, *Uncertainty Estimation in Deep Learning with application to Spoken Language
    Assessment*, PhD thesis, Cambridge, 2019, section 4.3.

    Examples
    --------
    >>> from skprior import NIWPriorNetworkRegressor
    >>> from skprior.datasets import make_heteroscedastic
    >>> X, y = make_heteroscedastic(random_state=0)
    >>> model = NIWPriorNetworkRegressor(random_state=0).fit(X, y)
    >>> quiet_noisy_and_far = [[0], [14], [90]]
    >>> model.predict_uncertainty(quiet_noisy_and_far, "entropy").knowledge.round()
    array([0., 0., 2.])
    """

    target_concentration: float = 100.0
    weight_decay: float = 0.03

    _most_targets = 100  # each row has a matrix of their covariances
    _instead_of_many_targets = "DeepEnsembleRegressor, which takes 1,000"
    _recipe = Recipe(
        (64, 64, 64), frequency_scale=1.0, n_steps=600, batch_size=128, learning_rate=0.02
    )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("target_concentration", self.target_concentration)

    def _usual_outlier_weight(self) -> float:
        return 5.0

    def _make_head_and_loss(self, rows: Rows) -> tuple[NIWHead, NIWReverseKL]:
        beta = float(self.target_concentration)
        return NIWHead(beta, self._scale_floor(), self._target_shape), NIWReverseKL(beta)
