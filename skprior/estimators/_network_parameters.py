"""The parameters that all networks on tables share, their checks, and what they build."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import nn

from skprior._checks import (
    check_choice,
    check_flag,
    check_number,
    check_unless_auto,
    is_auto,
)
from skprior.estimators._budget import (
    IMAGE_RECIPE,
    Progress,
    Recipe,
)
from skprior.estimators._parameters import Auto, TableParameters
from skprior.estimators._training_parameters import TrainingParameters, layer_sizes, outlier_weight
from skprior.nn import MLP, ImageShape, MLPShape, Stem
from skprior.nn._stem import BaseStem
from skprior.ood import CorruptionSampler, FactorAnalysisSampler
from skprior.ood._samplers import Sampler
from skprior.preprocessing import TableEncoder, holds_images
from skprior.training import AUGMENTATIONS, Augmentation, Rows, Schedule

_MOST_COSINES = 256
_HIGHEST_FREQUENCY = 32.0


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkParameters(TrainingParameters, TableParameters):
    """The network's shape, and its outliers."""

    _recipe: ClassVar[Recipe]

    backbone: Literal["mlp", "cnn"] | nn.Module | Callable[[], nn.Module] = "mlp"
    augmentation: Sequence[str] | str | None = None
    hidden_layer_sizes: Sequence[int] | int | Auto = "auto"
    feature_embedding: Literal["auto", "periodic"] | None = "auto"
    ood_sampler: Sampler | Auto = "auto"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not callable(self.backbone):
            check_choice("backbone, if it is not a torch module,", self.backbone, ["mlp", "cnn"])
        for name in self._augmentations():
            check_choice("Each augmentation", name, AUGMENTATIONS)
        self._layer_sizes()
        check_choice("feature_embedding", self.feature_embedding, ["auto", "periodic", None])
        if not is_auto(self.ood_sampler) and not all(
            hasattr(self.ood_sampler, method) for method in ("fit", "sample")
        ):
            raise TypeError(
                "ood_sampler must be 'auto' or a sampler such as those in skprior.ood; "
                f"got {self.ood_sampler!r}."
            )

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

    def _layer_sizes(self) -> tuple[int, ...]:
        return layer_sizes(self.hidden_layer_sizes, self._recipe_of_backbone())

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
        self, n_rows: int, encoder: TableEncoder, stem: BaseStem | None, generator: torch.Generator
    ) -> MLP:
        n_features = encoder.n_features if stem is None else stem.n_outputs
        n_numbers, n_cosines = encoder.n_numbers if stem is None else 0, 0
        if self.feature_embedding is not None and n_numbers:
            fewest = int(self.feature_embedding == "periodic")
            n_cosines = max(fewest, min(4, _MOST_COSINES // n_numbers))
        sizes, n_masks = self._layer_sizes(), self._mask_count()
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
        recipe = recipe._replace(learning_rate=self._recipe_of_backbone().learning_rate)
        augmentation = Augmentation.of(self._augmentations(), image_shape)
        return self._schedule(recipe, n_rows, augmentation, progress, is_blind)


@dataclass(eq=False, repr=False, kw_only=True)
class SupervisedParameters(NetworkParameters):
    """What a network that learns from labels has, and a student does not."""

    ood_weight: float | Auto = "auto"
    warm_start: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_flag("warm_start", self.warm_start)
        check_unless_auto(check_number, "ood_weight", self.ood_weight, zero=True)

    def _usual_outlier_weight(self) -> float:
        return 0.0

    def _outlier_weight(self, has_real_outliers: bool) -> float:
        return outlier_weight(self.ood_weight, has_real_outliers, self._usual_outlier_weight())

    def _synthesises(self, has_real_outliers: bool) -> bool:
        are_replaced = has_real_outliers and self.ood_sampler == "auto"
        return bool(self._outlier_weight(has_real_outliers)) and not are_replaced

    def _outlier_samplers(self) -> list[Sampler]:
        if self.ood_sampler == "auto":
            return [FactorAnalysisSampler(), CorruptionSampler()]
        return [self.ood_sampler]
