"""The distilled ensemble for regression."""

from dataclasses import dataclass

from skprior._checks import check_count
from skprior.estimators._budget import Recipe
from skprior.estimators._dropout_regressor import MCDropoutRegressor
from skprior.estimators._ensemble_regressor import DeepEnsembleRegressor
from skprior.estimators._student import Student
from skprior.estimators._targets import RealTargets
from skprior.nn.heads import MixtureStudentHead
from skprior.training import Rows


@dataclass(eq=False, repr=False, kw_only=True)
class DistilledEnsembleRegressor(RealTargets, Student):
    """One network that learns an ensemble's predicted density, and how much its members disagree.

    It predicts several times faster than its teacher, which no fitted attribute holds.
    `predict_distribution` returns a `~skprior.distributions.GaussianEnsemble` of one member, whose
    ``knowledge_share`` gives it the teacher's variance of the means.

    Parameters
    ----------
    estimator : DeepEnsembleRegressor, MCDropoutRegressor, FrozenEstimator or None, default=None
        The teacher. A clone of it is fitted, unless it is a frozen, fitted one. None is a default
        `DeepEnsembleRegressor` with the student's ``backbone``, ``augmentation``,
        ``ood_guard``, ``ood_ignore``, ``device`` and ``verbose``.
    method : {"distribution", "mean"}, default="distribution"
        ``"mean"`` learns only the teacher's prediction, so all its knowledge uncertainty comes from
        the guard.
    n_synthetic : int or "auto", default="auto"
        Synthetic rows to learn the teacher's answers on. "auto" is 128 for each real row, from
        about 8,000 to 130,000, and fewer for a wide table or many outputs.
    n_components : int, default=5
        Gaussians in the student's mixture. Several can follow skew, heavy tails and many modes.
    backbone : {"mlp", "cnn"}, torch.nn.Module or callable, default="mlp"
        What reads X before the hidden layers: nothing, a small CNN for images, copies of your
        module, or what your function makes.
    augmentation : {"shift", "flip"}, list of them or None, default=None
        Random changes to each training image: by up to a twelfth of its side, or left to right.
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        Units in each hidden layer. "auto" is (88, 88, 88), or (128,) after a backbone.
    feature_embedding : {"auto", "periodic", None}, default="auto"
        Learned cosines of each numeric column. "auto" leaves them out above 256 of those.
    dropout : float, default=0.0
        Share of hidden units dropped in each training step.
    learning_rate : float or "auto", default="auto"
        The optimiser's peak rate, which falls to zero. "auto" is 0.02, or 0.0035 with a backbone.
    weight_decay : float, default=0.0
        Decay of the layers' weights, as in AdamW.
    batch_size : int or "auto", default="auto"
        Rows in each step. "auto" grows slowly with the table.
    max_epochs : int or "auto", default="auto"
        "auto" spends a budget of steps that grows slowly with the table.
    early_stopping : bool, default=True
        Hold some of the teacher's answers out, to pick the best epoch and calibrate.
    validation_fraction : float or "auto", default="auto"
        Share of those to hold out. "auto" is an eighth, and at most 4,000.
    ood_guard : bool, default=True
        Mix unfamiliar rows' predictions with a fixed prior. False gives the textbook method.
    ood_ignore : list of int or str, "auto" or None, default="auto"
        Columns that do not count toward familiarity. A teacher that you give has its own.
    ood_sampler : sampler or "auto", default="auto"
        Source of half the synthetic rows. "auto" is a mix of `skprior.ood`'s.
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
        Losses, and what callbacks recorded, for each of the student's epochs.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from skprior import DistilledEnsembleRegressor
    >>> from skprior.datasets import make_heteroscedastic
    >>> X, y = make_heteroscedastic(300, random_state=0)
    >>> model = DistilledEnsembleRegressor(n_synthetic=2000, random_state=0).fit(X, y)
    >>> model.predict_interval([[0.0], [14.0]]).shape
    (2, 2)
    """

    n_components: int = 5

    _teachers = (DeepEnsembleRegressor, MCDropoutRegressor)
    _recipe = Recipe(
        (88, 88, 88), frequency_scale=0.3, n_steps=400, batch_size=80, learning_rate=0.02
    )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_components", self.n_components)

    def _rows_per_distribution(self) -> int:
        return super()._rows_per_distribution() // 2  # its mixture is large for so small a network

    def _make_head(self, rows: Rows) -> MixtureStudentHead:
        floor, keeps_knowledge = self._scale_floor(), self.method == "distribution"
        return MixtureStudentHead(
            int(self.n_components), floor, self._target_shape, keeps_knowledge
        )
