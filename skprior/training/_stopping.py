"""Stopping each member at its own best epoch."""

from typing import Any

import torch
from skorch import NeuralNet
from skorch.callbacks import Callback
from torch import Tensor

from skprior.nn.heads import Widening
from skprior.training._batches import Inputs, MemberRows
from skprior.training._calibration import widening_penalty

# In nats over all the held-out rows. Without it, each resumed fit would chase their noise further.
_RESUMED_MARGIN = 3.0
_PROBE = 0.15
_LARGEST_MOVE = 2 * _PROBE


class StopEachMember(Callback):
    """Keeps each member's best weights, and ends training once none has gained for a while.

    A member is judged by its held-out log likelihood *after* calibration. Networks grow too sure
    well before they stop learning, and calibration will mend the first, so judging the raw loss
    would stop them early. The mean score goes in the history as ``valid_nll``.
    """

    def __init__(self, patience: int, n_rows: int) -> None:
        self.patience, self.n_rows = patience, n_rows

    def on_train_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        self.weights_ = net.module_.trained_state()
        self.best_weights_ = [[weight.clone() for weight in own] for own in self.weights_]
        self.widening_ = net.module_.member_widening[: len(self.weights_), 0, 0].clone()
        self.best_score_ = torch.full_like(self.widening_, torch.inf)
        self.best_of_run_ = self.best_score_.clone()
        self.probes_ = self.widening_.new_tensor([-_PROBE, 0, _PROBE]).unsqueeze(1)
        self.last_gain_ = 0

    def on_epoch_begin(self, net: NeuralNet, dataset_valid: MemberRows, **kwargs: Any) -> None:
        self.summed_nll_ = self.widening_.new_zeros(len(self.probes_), len(self.widening_))
        if len(net.history) == 1 and net.module_.is_resumed:  # its first weights may be its best
            for batch in net.get_iterator(dataset_valid):
                self.on_batch_end(net, batch, training=False, **net.validation_step(batch))
            self.best_score_ = (self._calibrated_nll() - _RESUMED_MARGIN) / self.n_rows
            self.summed_nll_.zero_()

    def on_batch_end(
        self, net: NeuralNet, batch: tuple[Inputs, Tensor], training: bool, **kwargs: Any
    ) -> None:
        if training:
            return
        (inputs, _), head = batch, net.module_.head
        outputs = kwargs["y_pred"][0].expand(len(self.probes_), -1, -1, -1)
        trial = (self.widening_ + self.probes_)[..., None, None].expand(-1, -1, 1, head.n_widths)
        parameters = head(outputs, Widening(member=trial))
        losses = head.held_out_loss(parameters, inputs.targets, self.n_rows)
        losses = losses + net.criterion_.held_out_charge(kwargs["y_pred"][0])
        self.summed_nll_ += (losses * inputs.weights).sum(-1)

    def on_epoch_end(self, net: NeuralNet, **kwargs: Any) -> None:
        score = self._calibrated_nll() / self.n_rows
        net.history.record("valid_nll", score.mean().item())

        # Patience looks at this run alone, which may pass resumed weights only near its end.
        if (score < self.best_of_run_).any():
            self.last_gain_, self.best_of_run_ = len(net.history), self.best_of_run_.fmin(score)
        _copy_members(self.best_weights_, self.weights_, score < self.best_score_)
        self.best_score_ = self.best_score_.fmin(score)
        net.is_finished = len(net.history) - self.last_gain_ >= self.patience

    def on_train_end(self, net: NeuralNet, **kwargs: Any) -> None:
        # A member that never had a finite score keeps what it has, to be reported as diverged.
        _copy_members(self.weights_, self.best_weights_, self.best_score_.isfinite())

    def _calibrated_nll(self) -> Tensor:
        """Follow each member's best widening with a Newton step, and give the loss there."""
        below, here, above = self.summed_nll_ + widening_penalty(self.widening_ + self.probes_)
        slope = (above - below) / (2 * _PROBE)
        curvature = ((above + below - 2 * here) / _PROBE**2).clamp(min=1e-6)
        move = (-slope / curvature).clamp(-_LARGEST_MOVE, _LARGEST_MOVE).nan_to_num()
        self.widening_ += move
        move = move.clamp(-_PROBE, _PROBE)  # the parabola is trusted only between the probes
        return here + slope * move + curvature * move.square() / 2


def _copy_members(into: list[list[Tensor]], source: list[list[Tensor]], chosen: Tensor) -> None:
    for member in chosen.nonzero().flatten().tolist():
        torch._foreach_copy_(into[member], source[member])
