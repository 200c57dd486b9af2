"""skorch's training loop, taught about the member axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping
from torch import Tensor

from skprior.training._batches import Inputs, MemberRows


class _Finished(Exception):
    """Leaves skorch's loop, which has no other exit."""


class MemberNet(NeuralNet):
    """The ``net`` that callbacks receive.

    Its predictions have one row for each member's each row, in the order of the batch's targets,
    so scoring callbacks judge every member on its own rows.
    """

    # Set by a callback. Every other callback still sees the end of that epoch.
    is_finished = False

    def run(self, rows: MemberRows) -> None:
        """Like ``fit``, except that Ctrl-C reaches the caller."""
        self.initialize()
        self.notify("on_train_begin", X=rows, y=None)
        try:
            self.fit_loop(rows)
        except _Finished:
            pass
        except KeyboardInterrupt:
            # skorch's own EarlyStopping ends training by posing as Ctrl-C.
            if not any(
                isinstance(callback, EarlyStopping) and callback.misses_ == callback.patience
                for _, callback in self.callbacks_
            ):
                raise
        self.notify("on_train_end", X=rows, y=None)

    def on_epoch_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        if self.is_finished:
            raise _Finished
        super().on_epoch_begin(net, **kwargs)

    def infer(self, x: Inputs, **fit_params: Any) -> tuple[Tensor, Tensor]:
        """Outputs for the labelled rows, which callbacks score, and for all rows."""
        outputs = self.module_(x.features)
        return outputs[:, : len(x)], outputs

    def get_loss(
        self, y_pred: tuple[Tensor, Tensor], y_true: Tensor, X: Inputs, training: bool = False
    ) -> Tensor:
        """The objective, averaged over the members."""
        return self.criterion_(y_pred[1], y_true.unflatten(0, X.weights.shape), X.weights)

    def _expected_targets(self, X: MemberRows) -> NDArray:
        head = self.module_.head
        batches = (head.expected_target(head(outputs)) for outputs, _ in self.forward_iter(X))
        return np.concatenate([batch.detach().flatten(0, 1).cpu().numpy() for batch in batches])

    def _set_training(self, training: bool = True) -> None:
        # skorch walks every submodule on every step, which costs as much as a small layer.
        if self.module_.training != training:
            super()._set_training(training)


class ClassifierNet(ClassifierMixin, MemberNet):
    """Predicts class codes."""

    @property
    def classes_(self) -> NDArray:
        return np.arange(len(self.module_.head.class_frequencies))

    def predict_proba(self, X: MemberRows) -> NDArray:
        return self._expected_targets(X)

    def predict(self, X: MemberRows) -> NDArray:
        return self._expected_targets(X).argmax(axis=1)


class RegressorNet(RegressorMixin, MemberNet):
    """Predicts standardised targets."""

    def predict(self, X: MemberRows) -> NDArray:
        return self._expected_targets(X)
