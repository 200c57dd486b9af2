"""MC dropout for regression."""

from dataclasses import dataclass

from skprior.estimators._budget import Recipe
from skprior.estimators._members import DropoutMasks, MixtureMembers


@dataclass(eq=False, repr=False, kw_only=True)
class MCDropoutRegressor(DropoutMasks, MixtureMembers):
    """One mixture density network under several dropout masks.

    Their disagreement is knowledge uncertainty. The masks are drawn once, in `fit`, so a row's
    answer is the same on every call and in any batch. `predict_distribution` returns a
    `~skprior.distributions.GaussianEnsemble`.

    Parameters
    ----------
    n_components : int, default=3
        Gaussians in the network's mixture. Several can follow skew, heavy tails and many modes.
    n_members : int, default=16
        Number of masks. Prediction takes longer with more of them, and training does not.
    backbone : {"mlp", "cnn"}, torch.nn.Module or callable, default="mlp"
        What reads X before the hidden layers: nothing, a small CNN for images, copies of your
        module, or what your function makes.
    augmentation : {"shift", "flip"}, list of them or None, default=None
        Random changes to each training image: by up to a twelfth of its side, or left to right.
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        Units in each hidden layer. "auto" is (96, 96, 96), or (128,) after a backbone.
    feature_embedding : {"auto", "periodic", None}, default="auto"
        Learned cosines of each numeric column. "auto" leaves them out above 256 of those.
    dropout : float, default=0.05
        Share of hidden units dropped, in each training step and by each mask. Above 0.
    learning_rate : float or "auto", default="auto"
        The optimiser's peak rate, which falls to zero. "auto" is 0.02, or 0.0035 with a backbone.
    weight_decay : float, default=0.0
        Decay of the layers' weights, as in AdamW.
    batch_size : int or "auto", default="auto"
        Rows in each step. "auto" grows slowly with the table.
    max_epochs : int or "auto", default="auto"
        "auto" spends a budget of steps that grows slowly with the table.
    early_stopping : bool, default=True
        Hold rows out, to pick the best epoch and calibrate. False calibrates only on ``X_val``.
    validation_fraction : float or "auto", default="auto"
        Share of the rows to hold out. "auto" is an eighth for most tables.
    ood_guard : bool, default=True
        Mix unfamiliar rows' predictions with a fixed prior. False gives the textbook method.
    ood_ignore : list of int or str, "auto" or None, default="auto"
        Columns that do not count toward familiarity. "auto" is dates and identifiers.
    ood_sampler : sampler or "auto", default="auto"
        Source of synthetic outliers. "auto" is both of `skprior.ood`'s, unless there is ``X_ood``.
    ood_weight : float or "auto", default="auto"
        Above 0, it also learns to be unsure of outliers. "auto" is 1 with ``X_ood``, else 0.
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
    >>> from skprior import MCDropoutRegressor
    >>> from skprior.datasets import make_heteroscedastic
    >>> X, y = make_heteroscedastic(random_state=0)
    >>> model = MCDropoutRegressor(random_state=0).fit(X, y)
    >>> quiet, noisy = model.predict_uncertainty([[0.0], [14.0]]).data
    >>> bool(noisy > 10 * quiet)
    True
    """

    dropout: float = 0.05

    _recipe = Recipe(
        (96, 96, 96), frequency_scale=1.0, n_steps=600, batch_size=128, learning_rate=0.02
    )
