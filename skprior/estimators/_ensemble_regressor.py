"""The deep ensemble for regression."""

from dataclasses import dataclass

from skprior.estimators._budget import Recipe
from skprior.estimators._members import MixtureMembers, SeparateNetworks


@dataclass(eq=False, repr=False, kw_only=True)
class DeepEnsembleRegressor(SeparateNetworks, MixtureMembers):
    """Several mixture density networks, whose disagreement is knowledge uncertainty.

    The members train as one batched module, and each stops on its own held-out rows.
    `predict_distribution` returns a `~skprior.distributions.GaussianEnsemble`.

    With several targets, each component's spread varies by row, and the correlation within
    components is one matrix, estimated on held-out rows.

    Parameters
    ----------
    n_components : int, default=3
        Gaussians in each member's mixture. Several can follow skew, heavy tails and many modes.
    n_members : int, default=8
        Number of networks. One, with ``ood_guard=False``, is a plain density network.
    bootstrap : bool, default=False
        Train each member on its own resample of the rows.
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
        The optimiser's peak rate, which falls to zero. "auto" is 0.025, or 0.0035 with a backbone.
    weight_decay : float, default=0.0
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
        Above 0, members also learn to be unsure of outliers. "auto" is 1 with ``X_ood``, else 0.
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

    Examples
    --------
    >>> from skprior import DeepEnsembleRegressor
    >>> from skprior.datasets import make_heteroscedastic
    >>> X, y = make_heteroscedastic(random_state=0)
    >>> model = DeepEnsembleRegressor(random_state=0).fit(X, y)
    >>> mean, std = model.predict([[0.0]], return_std=True)  # the true noise there is 0.1
    >>> std.round(1)
    array([0.1])
    """

    _recipe = Recipe(
        (64, 64, 64), frequency_scale=1.2, n_steps=400, batch_size=128, learning_rate=0.025
    )
