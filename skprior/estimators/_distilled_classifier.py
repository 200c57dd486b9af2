"""The distilled ensemble for classification."""

from dataclasses import dataclass

from skprior.estimators._budget import Recipe
from skprior.estimators._dropout_classifier import MCDropoutClassifier
from skprior.estimators._ensemble_classifier import DeepEnsembleClassifier
from skprior.estimators._student import Student
from skprior.estimators._targets import ClassTargets
from skprior.nn.heads import ClassStudentHead
from skprior.training import Rows


@dataclass(eq=False, repr=False, kw_only=True)
class DistilledEnsembleClassifier(ClassTargets, Student):
    """One network that learns an ensemble's class probabilities, and how much its members disagree.

    It predicts several times faster than its teacher, which no fitted attribute holds.
    `predict_distribution` returns a `~skprior.distributions.Dirichlet` with the teacher's mutual
    information, or with ``method="mean"`` a `~skprior.distributions.CategoricalEnsemble` of one.

    Parameters
    ----------
    estimator : DeepEnsembleClassifier, MCDropoutClassifier, FrozenEstimator or None, default=None
        The teacher. A clone of it is fitted, unless it is a frozen, fitted one. None is a default
        `DeepEnsembleClassifier` with the student's ``backbone``, ``augmentation``,
        ``ood_guard``, ``ood_ignore``, ``device`` and ``verbose``.
    method : {"distribution", "mean"}, default="distribution"
        ``"mean"`` learns only the teacher's prediction, so all its knowledge uncertainty comes from
        the guard.
    n_synthetic : int or "auto", default="auto"
        Synthetic rows to learn the teacher's answers on. "auto" is 128 for each real row, from
        about 8,000 to 130,000, and fewer for a wide table or many outputs.
    backbone : {"mlp", "cnn"}, torch.nn.Module or callable, default="mlp"
        What reads X before the hidden layers: nothing, a small CNN for images, copies of your
        module, or what your function makes.
    augmentation : {"shift", "flip"}, list of them or None, default=None
        Random changes to each training image: by up to a twelfth of its side, or left to right.
    hidden_layer_sizes : sequence of int or "auto", default="auto"
        Units in each hidden layer. "auto" is (128, 128), or (128,) after a backbone.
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
    classes_ : ndarray of shape (n_classes,)
    history_ : skorch.History
        Losses, and what callbacks recorded, for each of the student's epochs.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.frozen import FrozenEstimator
    >>> from skprior import DeepEnsembleClassifier, DistilledEnsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> teacher = DeepEnsembleClassifier(random_state=0).fit(X, y)
    >>> student = DistilledEnsembleClassifier(estimator=FrozenEstimator(teacher), random_state=0)
    >>> gap = student.fit(X, y).predict_proba(X) - teacher.predict_proba(X)
    >>> bool(abs(gap).mean() < 0.01)
    True
    """

    _teachers = (DeepEnsembleClassifier, MCDropoutClassifier)
    _recipe = Recipe(
        (128, 128), frequency_scale=0.05, n_steps=300, batch_size=80, learning_rate=0.02
    )

    def _make_head(self, rows: Rows) -> ClassStudentHead:
        return ClassStudentHead(self._class_frequencies(rows), self.method == "distribution")
