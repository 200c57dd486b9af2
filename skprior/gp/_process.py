"""A Gaussian process for each target, on one set of points."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm.auto import tqdm

from skprior.distributions import GaussianEnsemble
from skprior.distributions.formulas import gaussian
from skprior.gp._hyperparameters import learn_covariance
from skprior.gp._kernels import check_kernel
from skprior.gp._observations import Observations
from skprior.gp._posterior import Posterior
from skprior.nn._tiles import in_blocks

# The kernel is learned from as many rows as there are points, within these bounds.
_LEARNING_ROW_BOUNDS = (2000, 3000)
_BLOCK_ROWS = 512


@dataclass(frozen=True)
class GaussianProcess:
    """The targets' processes are independent, and their errors share one correlation matrix.

    Attributes
    ----------
    points : Tensor of shape (n_points, n_features)
        The training rows, or the inducing points.
    posteriors : tuple of Posterior
    correlation : ndarray of shape (n_outputs, n_outputs)
    """

    points: Tensor
    posteriors: tuple[Posterior, ...]
    correlation: NDArray[np.float64]

    @classmethod
    def fit(
        cls,
        kernel: Any,
        observe: Callable[[NDArray], Observations],
        order: NDArray[np.intp],
        group_sizes: Tensor,
        n_points: int,
        n_means: int,
        scale_floor: NDArray,
        verbose: bool,
    ) -> GaussianProcess:
        """``observe`` gives the rows at some positions. ``order`` has them all, shuffled.

        It is exact unless there are more rows than ``n_points``. The last ``n_means`` features are
        mean targets.
        """
        n_learning = int(np.clip(n_points, *_LEARNING_ROW_BOUNDS))
        chosen = observe(order[: max(n_points, n_learning)])
        check_kernel(kernel, chosen.points[:2])
        posteriors, scores, is_exact = [], [], n_points >= len(order)
        for target, floor in enumerate(tqdm(scale_floor, unit="target", disable=not verbose)):
            rows = _of_target(chosen, target)
            covariance = learn_covariance(kernel, rows[:n_learning], n_means, floor**2)
            if is_exact or len(scale_floor) > 1:
                posterior = Posterior.exact(covariance, rows)
            if len(scale_floor) > 1:
                scores.append(posterior.left_out_scores())
            if not is_exact:
                blocks = (_of_target(observe(own), target) for own in in_blocks(order, _BLOCK_ROWS))
                sized = ((block, group_sizes[block.groups]) for block in blocks)
                posterior = Posterior.induced(covariance, rows.points[:n_points], sized)
            posteriors.append(posterior)
        correlation = np.eye(1)
        if scores:
            correlation = gaussian.correlation_of(torch.stack(scores, dim=1).clamp(-4, 4)).numpy()
        return cls(chosen.points[:n_points].clone(), tuple(posteriors), correlation)

    def distribution(
        self,
        new: Tensor,
        unknowns: Tensor,
        target_shape: tuple[int, ...],
        prior_weight: NDArray,
        only_means: bool,
    ) -> GaussianEnsemble:
        """One member of one component, whose knowledge is the latent variance."""
        moments = [self._moments(block, only_means) for block in in_blocks(new, _BLOCK_ROWS)]
        mean, latent = torch.cat(moments, 1).numpy()
        of_unknowns = torch.stack([own.covariance.of_unknowns for own in self.posteriors])
        latent = latent + (unknowns @ of_unknowns.T).numpy()
        total = latent + self.noise
        shape = (len(new), 1, 1, *target_shape)
        return GaussianEnsemble(
            mean.reshape(shape),
            np.sqrt(total).reshape(shape),
            correlation=self.correlation if len(self.posteriors) > 1 else None,
            prior_weight=prior_weight,
            knowledge_share=(latent / total).clip(max=1 - 1e-15).reshape(len(new), *target_shape),
        )

    def _moments(self, new: Tensor, only_means: bool) -> Tensor:
        """Latent means and then variances, of shape (2, n_rows, n_outputs)."""
        by_target = (own.mean_and_variance(self.points, new, only_means) for own in self.posteriors)
        return torch.stack(list(map(torch.stack, by_target)), dim=2)

    @property
    def noise(self) -> NDArray[np.float64]:
        """Each target's noise variance, for a row of a new group."""
        return np.array([p.covariance.noise + p.covariance.group_noise for p in self.posteriors])


def _of_target(rows: Observations, target: int) -> Observations:
    return replace(rows, y=rows.y[:, target])
