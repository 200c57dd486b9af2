"""The learning-rate schedule, weight averaging and the progress bar."""

from typing import Any

import torch
from skorch import NeuralNet
from skorch.callbacks import Callback
from tqdm.auto import tqdm

from skprior.nn._stem import running_statistics

_WARM_UP_SHARE = 0.03
_AVERAGED_SHARE = 0.07


class LinearDecay(Callback):
    """A short warm-up, and then a straight line down to zero at the last step."""

    def __init__(self, n_steps: int) -> None:
        self.n_steps = n_steps

    def on_train_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        self.steps_done_ = 0

    def on_batch_begin(self, net: NeuralNet, training: bool = False, **kwargs: Any) -> None:
        if not training:
            return
        warm_up = (self.steps_done_ + 1) / (_WARM_UP_SHARE * self.n_steps)
        for group in net.optimizer_.param_groups:
            group["lr"] = net.lr * min(warm_up, 1 - self.steps_done_ / self.n_steps)
        self.steps_done_ += 1


class AverageWeights(Callback):
    """From each validation until the next epoch, swaps in a running average of the weights.

    A member that stops early does so while the learning rate is high, and its weights are noisy.
    """

    def __init__(self, n_steps: int) -> None:
        self.n_steps = n_steps

    def on_train_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        learning = [weight for weight in net.module_.parameters() if weight.requires_grad]
        self.weights_ = [own.detach() for own in learning + running_statistics(net.module_)]
        self.others_ = [weight.clone() for weight in self.weights_]
        self.is_swapped_, self.steps_done_ = False, 0

    def on_batch_begin(self, net: NeuralNet, training: bool = False, **kwargs: Any) -> None:
        if training == self.is_swapped_:
            self.is_swapped_ = not training
            previous = [weight.clone() for weight in self.weights_]
            torch._foreach_copy_(self.weights_, self.others_)
            self.others_ = previous

    def on_batch_end(self, net: NeuralNet, training: bool = False, **kwargs: Any) -> None:
        if training:
            self.steps_done_ += 1
            memory = min(self.steps_done_ / 4, _AVERAGED_SHARE * self.n_steps)
            torch._foreach_lerp_(self.others_, self.weights_, 1 / (1 + memory))


class EpochBar(Callback):
    """One bar for the whole fit. skorch's own restarts every epoch, and epochs here are brief."""

    def on_train_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        self.bar_ = tqdm(total=net.max_epochs, unit="epoch")

    def on_epoch_end(self, net: NeuralNet, **kwargs: Any) -> None:
        epoch = net.history[-1]
        losses = {name: epoch[name] for name in ("train_loss", "valid_loss") if name in epoch}
        self.bar_.set_postfix(losses, refresh=False)
        self.bar_.update()

    def on_train_end(self, net: NeuralNet, **kwargs: Any) -> None:
        self.bar_.close()

    def __getstate__(self) -> dict[str, Any]:
        return {}  # a checkpoint pickles the net, and a bar cannot be pickled
