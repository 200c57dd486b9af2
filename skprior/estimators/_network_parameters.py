"""The parameters that all network estimators share, their checks, and what they build."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import nn

from skprior._checks import (
    check_callbacks,
    check_choice,
    check_count,
    check_flag,
    check_number,
    is_auto,
)
from skprior.estimators._budget import (
    IMAGE_RECIPE,
    Progress,
    Recipe,
    plan_epochs,
    share_of_learning_rate,
)
from skprior.estimators._parameters import Auto, CommonParameters
from skprior.nn import MLP, ImageShape, MLPShape, Stem
from skprior.ood import CorruptionSampler, FactorAnalysisSampler
from skprior.ood._samplers import Sampler
from skprior.preprocessing import TableEncoder, holds_images
from skprior.training import AUGMENTATIONS, Augmentation, Rows, Schedule, resolve_device

_ENOUGH_HELD_OUT_GROUPS = 80
_MOST_HELD_OUT_ROWS = 4000
_MOST_COSINES = 256
_HIGHEST_FREQUENCY = 32.0


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkParameters(CommonParameters):
    """The network's shape, and how it is optimised."""

    _recipe: ClassVar[Recipe]

    backbone: Literal["mlp", "cnn"] | nn.Module | Callable[[], nn.Module] = "mlp"
    augmentation: Sequence[str] | str | None = None
    hidden_layer_sizes: Sequence[int] | int | Auto = "auto"
    feature_embedding: Literal["auto", "periodic"] | None = "auto"
    dropout: float = 0.0
    learning_rate: float | Auto = "auto"
    weight_decay: float = 0.0
    batch_size: int | Auto = "auto"
    max_epochs: int | Auto = "auto"
    early_stopping: bool = True
    validation_fraction: float | Auto = "auto"
    ood_sampler: Sampler | Auto = "auto"
    callbacks: Sequence[Any] | None = None
    device: str | torch.device = "auto"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not callable(self.backbone):
            check_choice("backbone, if it is not a torch module,", self.backbone, ["mlp", "cnn"])
        for name in self._augmentations():
            check_choice("Each augmentation", name, AUGMENTATIONS)
        for size in self._layer_sizes():
            check_count("Each of hidden_layer_sizes", size)
        check_choice("feature_embedding", self.feature_embedding, ["auto", "periodic", None])
        check_number("dropout", self.dropout, zero=True, below=1)
        if not is_auto(self.learning_rate):
            check_number("learning_rate", self.learning_rate)
        check_number("weight_decay", self.weight_decay, zero=True)
        check_flag("early_stopping", self.early_stopping)
        check_callbacks(self.callbacks)
        resolve_device(self.device)
        for name in ("batch_size", "max_epochs"):
            if not is_auto(getattr(self, name)):
                check_count(name, getattr(self, name))
        if not is_auto(self.validation_fraction):
            check_number("validation_fraction", self.validation_fraction, below=0.5)
        if not is_auto(self.ood_sampler) and not all(
            hasattr(self.ood_sampler, method) for method in ("fit", "sample")
        ):
            raise TypeError(
                "ood_sampler must be 'auto' or a sampler such as those in skprior.ood; "
                f"got {self.ood_sampler!r}."
            )

    def _network_count(self) -> int:
        return 1

    def _mask_count(self) -> int:
        return 0

    def _has_users_model(self) -> bool:
        return callable(self.backbone)

    def _expects_images(self, X: Any) -> bool:
        if self.backbone == "cnn" or (holds_images(X) and self.backbone != "mlp"):
            return True
        if holds_images(X):
            raise ValueError('X has over two axes. If it holds images, set backbone="cnn".')
        if self._augmentations():
            raise ValueError("augmentation is only for images, and X is a table.")
        return False

    def _augmentations(self) -> list[Any]:
        return [] if self.augmentation is None else np.ravel(self.augmentation).tolist()

    def _recipe_of_backbone(self) -> Recipe:
        return self._recipe if self.backbone == "mlp" else IMAGE_RECIPE

    def _layer_sizes(self) -> list[Any]:
        if is_auto(self.hidden_layer_sizes):
            return list(self._recipe_of_backbone().hidden_layer_sizes)
        return np.ravel(self.hidden_layer_sizes).tolist()

    def _make_stem(
        self, rows: Rows, image_shape: ImageShape | None, generator: torch.Generator
    ) -> Stem | None:
        if self.backbone == "mlp":
            return None
        n_networks = self._network_count()
        if not callable(self.backbone):
            return Stem.of_cnns(n_networks, image_shape or (), generator)
        return Stem.of_users(
            self.backbone,
            n_networks,
            image_shape,
            rows.features[np.arange(8) * len(rows.targets) // 8],
        )

    def _make_backbone(
        self, n_rows: int, encoder: TableEncoder, stem: Stem | None, generator: torch.Generator
    ) -> MLP:
        n_features = encoder.n_features if stem is None else stem.n_outputs
        n_numbers, n_cosines = encoder.n_numbers if stem is None else 0, 0
        if self.feature_embedding is not None and n_numbers:
            fewest = int(self.feature_embedding == "periodic")
            n_cosines = max(fewest, min(4, _MOST_COSINES // n_numbers))
        sizes, n_masks = tuple(self._layer_sizes()), self._mask_count()
        shape = MLPShape(self._network_count(), n_features, sizes, n_numbers, n_cosines, n_masks)
        # The more rows there are for each column, the finer the detail that they can support.
        n_columns = encoder.n_numbers + len(encoder.categories)
        top_frequency = self._recipe.frequency_scale * math.sqrt(n_rows / n_columns)
        return MLP(shape, generator, min(top_frequency, _HIGHEST_FREQUENCY), float(self.dropout))

    def _make_schedule(
        self,
        n_rows: int,
        image_shape: ImageShape | None,
        progress: Progress | None = None,
        is_blind: bool = False,
    ) -> Schedule:
        recipe = self._recipe if image_shape is None else IMAGE_RECIPE
        batch_size, max_epochs = plan_epochs(
            recipe, self.batch_size, self.max_epochs, n_rows, progress, is_blind
        )
        learning_rate = self.learning_rate
        if learning_rate == "auto":
            learning_rate = self._recipe_of_backbone().learning_rate
        return Schedule(
            learning_rate=float(learning_rate) * share_of_learning_rate(progress, is_blind),
            weight_decay=float(self.weight_decay),
            batch_size=batch_size,
            max_epochs=max_epochs,
            early_stopping=self.early_stopping,
            augmentation=Augmentation.of(self._augmentations(), image_shape),
            callbacks=list(self.callbacks or []),
            device=resolve_device(self.device),
            verbose=self.verbose,
        )

    def _held_out_fraction(self, n_rows: int, n_groups: int) -> float:
        if self.validation_fraction == "auto":
            enough = _ENOUGH_HELD_OUT_GROUPS / n_groups / self._network_count()
            return min(max(enough, 1 / 8), 1 / 4, _MOST_HELD_OUT_ROWS / n_rows)
        return self.validation_fraction


@dataclass(eq=False, repr=False, kw_only=True)
class SupervisedParameters(NetworkParameters):
    """What a network that learns from labels has, and a student does not."""

    ood_weight: float | Auto = "auto"
    warm_start: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_flag("warm_start", self.warm_start)
        if not is_auto(self.ood_weight):
            check_number("ood_weight", self.ood_weight, zero=True)

    def _usual_outlier_weight(self) -> float:
        return 0.0

    def _outlier_weight(self, has_real_outliers: bool) -> float:
        if self.ood_weight == "auto":
            return self._usual_outlier_weight() or float(has_real_outliers)
        if has_real_outliers and self.ood_weight == 0:
            raise ValueError("X_ood would have no effect, because ood_weight is 0.")
        return float(self.ood_weight)

    def _synthesises(self, has_real_outliers: bool) -> bool:
        are_replaced = has_real_outliers and self.ood_sampler == "auto"
        return bool(self._outlier_weight(has_real_outliers)) and not are_replaced

    def _outlier_samplers(self) -> list[Sampler]:
        if self.ood_sampler == "auto":
            return [FactorAnalysisSampler(), CorruptionSampler()]
        return [self.ood_sampler]
