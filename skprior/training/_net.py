"""skorch's training loop, taught about the member axis."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping
from torch import Tensor

from skprior.training._batches import Batches, Inputs, MemberRows
from skprior.training._replay import ReplayedPass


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
        self.replay_ = ReplayedPass()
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

    def run_single_epoch(
        self, iterator: Batches | None, training: bool, prefix: str, step_fn: Callable
    ) -> None:
        """As skorch's, but a GPU's losses are read after the last batch, so no step waits."""
        if iterator is None:
            return
        name, losses = f"{prefix}_loss", []
        for batch in iterator:
            self.notify("on_batch_begin", batch=batch, training=training)
            step = step_fn(batch)
            losses.append(loss := step["loss"].detach())
            self.history.record_batch(name, loss.item() if loss.is_cpu else loss)
            self.history.record_batch(f"{prefix}_batch_size", len(batch[0]))
            self.notify("on_batch_end", batch=batch, training=training, **step)
        self._read_losses(name, losses)
        self.history.record(f"{prefix}_batch_count", len(losses))

    def _read_losses(self, name: str, losses: list[Tensor]) -> None:
        records = self.history[-1]["batches"][-len(losses) :]
        for record, value in zip(records, torch.stack(losses).tolist(), strict=True):
            record[name] = value

    def train_step_single(self, batch: tuple[Inputs, Tensor]) -> dict[str, Any]:
        """Set the weights' gradients, by replaying a graph where that is possible."""
        inputs, y = batch
        # A stem may branch on its values or wait for the host, which a recording cannot.
        if not y.is_cuda or self.module_.stem is not None:
            return super().train_step_single(batch)
        self._set_training(True)
        tensors = inputs.features, inputs.weights, inputs.targets
        loss, outputs = self.replay_(self.module_, self._loss_and_outputs, tensors)
        return {"loss": loss, "y_pred": (outputs[:, : len(inputs)], outputs)}

    def _loss_and_outputs(self, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        inputs = Inputs(*tensors)
        y_pred = self.infer(inputs)
        return self.get_loss(y_pred, None, inputs, training=True), y_pred[1]

    def infer(self, x: Inputs, **fit_params: Any) -> tuple[Tensor, Tensor]:
        """Outputs for the labelled rows, which callbacks score, and for all rows."""
        outputs = self.module_(x.features)
        return outputs[:, : len(x)], outputs

    def get_loss(
        self, y_pred: tuple[Tensor, Tensor], y_true: Any, X: Inputs, training: bool = False
    ) -> Tensor:
        """The objective, averaged over the members."""
        return self.criterion_(y_pred[1], X.targets, X.weights)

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
