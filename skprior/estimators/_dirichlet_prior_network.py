"""The Prior Network for classification."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from skprior._checks import check_choice, check_count, check_number, check_unless_auto
from skprior.estimators._budget import Recipe
from skprior.estimators._parameters import Auto
from skprior.estimators._tasks import NetworkClassifier
from skprior.nn import losses
from skprior.nn.heads import DirichletHead
from skprior.training import Rows

_LOSSES: dict[str, type[losses.DirichletLoss]] = {
    "reverse_kl": losses.ReverseKL,
    "forward_kl": losses.ForwardKL,
    "nll_bound": losses.LikelihoodBound,
    "cross_entropy": losses.DirichletCrossEntropy,
}


@dataclass(eq=False, repr=False, kw_only=True)
class DirichletPriorNetworkClassifier(NetworkClassifier):
    """One network that predicts a Dirichlet distribution over the class probabilities.

    It learns a sharp Dirichlet for rows like the training data, wherever on the simplex the classes
    overlap, and a flat one for outliers. So one forward pass tells noise from unfamiliarity.
    `predict_distribution` returns a `~skprior.distributions.Dirichlet`.

    Parameters
    ----------
    loss : {"reverse_kl", "forward_kl", "nll_bound", "cross_entropy"}, default="reverse_kl"
        ``"reverse_kl"`` and ``"forward_kl"`` are divergences from a target Dirichlet; the second
        mistakes class overlap for lack of knowledge. ``"nll_bound"`` is an upper bound on log loss.
        ``"cross_entropy"`` trains a softmax and a separate in-domain probability.
    target_concentration : float or "auto", default="auto"
        The evidence that a familiar row carries. "auto" is 50 for each class, and more for a large
        or tiny table or a rare class.
    n_branches : int or "auto", default="auto"
        Narrow branches side by side, whose concentrations are averaged. Each holds out different
        rows, so the network learns from all of them. 1 gives the thesis's plain network. "auto" is
        4, or 1 with another ``backbone``.
    backbone : {"mlp", "cnn"}, torch.nn.Module or callable, default="mlp"
        What reads X before the hidden layers: nothing, a small CNN for images, copies of your
        module, or what your function makes.
    augmentation : {"shift", "flip"}, list of them or None, default=None
        Random changes to each training image: by up to a twelfth of its side, or left to right.
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        Units in each layer of a branch. "auto" is (64, 64), or (128,) after a backbone.
    feature_embedding : {"auto", "periodic", None}, default="auto"
        Learned cosines of each numeric column. "auto" leaves them out above 256 of those.
    dropout : float, default=0.05
        Share of hidden units dropped in each training step.
    learning_rate : float or "auto", default="auto"
        The optimiser's peak rate, which falls to zero. "auto" is 0.035, or 0.0035 with a backbone.
    weight_decay : float, default=0.2
        Decay of the layers' weights, as in AdamW.
    batch_size : int or "auto", default="auto"
        Rows in each step. "auto" grows slowly with the table.
    max_epochs : int or "auto", default="auto"
        "auto" spends a budget of steps that grows slowly with the table.
    early_stopping : bool, default=True
        Hold rows out, to pick the best epoch and calibrate. False calibrates only on ``X_val``.
    validation_fraction : float or "auto", default="auto"
        Share of the rows that each branch holds out. "auto" is an eighth for most tables.
    ood_guard : bool, default=True
        Mix unfamiliar rows' predictions with a fixed prior. False gives the textbook method.
    ood_ignore : list of int or str, "auto" or None, default="auto"
        Columns that do not count toward familiarity. "auto" is dates and identifiers.
    ood_sampler : sampler or "auto", default="auto"
        Source of synthetic outliers. "auto" is both of `skprior.ood`'s, unless there is ``X_ood``.
    ood_weight : float or "auto", default="auto"
        Weight of the loss on outliers. "auto" is 10 for reverse KL and the bound, and else 1.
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
    classes_ : ndarray of shape (n_classes,)
    history_ : skorch.History
        Losses, and what callbacks recorded, by epoch.
    n_samples_seen_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    References
    ----------
    A. Malinin, *Uncertainty Estimation in Deep Learning with application to Spoken Language
    Assessment*, PhD thesis, Cambridge, 2019, section 4.2.

    Examples
    --------
    >>> from skprior import DirichletPriorNetworkClassifier
    >>> from skprior.datasets import make_three_classes
    >>> X, y = make_three_classes(random_state=0)
    >>> model = DirichletPriorNetworkClassifier(random_state=0).fit(X, y)
    >>> u = model.predict_uncertainty([[0, 0], [90, 90]])  # where the classes meet, and far away
    >>> u.data.round(1), u.knowledge.round(1)
    (array([1.1, 0. ]), array([0. , 1.1]))
    """

    loss: Literal["reverse_kl", "forward_kl", "nll_bound", "cross_entropy"] = "reverse_kl"
    target_concentration: float | Auto = "auto"
    n_branches: int | Auto = "auto"
    dropout: float = 0.05
    weight_decay: float = 0.2

    _recipe = Recipe(
        (64, 64), frequency_scale=0.25, n_steps=500, batch_size=96, learning_rate=0.035
    )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("loss", self.loss, list(_LOSSES))
        check_unless_auto(check_count, "n_branches", self.n_branches)
        check_unless_auto(check_number, "target_concentration", self.target_concentration)

    def _network_count(self) -> int:
        if self.n_branches == "auto":
            return 4 if self.backbone == "mlp" else 1
        return int(self.n_branches)

    def _usual_outlier_weight(self) -> float:
        # In reverse KL a label counts beta times, which drowns an outlier (section 4.2.3).
        return 10.0 if self.loss in ("reverse_kl", "nll_bound") else 1.0

    def _make_head_and_loss(self, rows: Rows) -> tuple[DirichletHead, losses.Loss]:
        frequencies, beta = self._class_frequencies(rows), self.target_concentration
        if beta == "auto":
            beta = _usual_concentration(len(rows.targets), frequencies)
        head = DirichletHead(frequencies, beta, bounded=self.loss != "forward_kl")
        return head, _LOSSES[self.loss](float(beta))


def _usual_concentration(n_rows: int, class_frequencies: Tensor) -> float:
    """The least beta whose floor on probabilities in training, about 1 / beta, does little harm.

    A larger one would weaken what the network learns from outliers.
    """
    for_many_classes = 50.0 * len(class_frequencies)
    for_a_rare_class = min(30 / float(class_frequencies.min()), n_rows)
    for_a_large_table = n_rows / 10
    # A tiny table has too few held-out rows for calibration to lift that floor.
    for_a_tiny_table = min(1e5 / n_rows, 500)
    return max(
        for_many_classes, for_a_tiny_table, min(max(for_a_rare_class, for_a_large_table), 1e5)
    )
