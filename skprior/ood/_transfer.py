"""Synthetic rows for a student to learn its teacher's answers on.

Unlike outliers, most should lie on the data, where new rows will. The rest show how the teacher's
doubt grows with distance.
"""

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors
from torch import Tensor

from skprior.nn import ImageShape
from skprior.ood._images import corrupted_images, usual_image_count
from skprior.ood._samplers import CorruptionSampler, FactorAnalysisSampler, Sampler
from skprior.ood._synthesis import draw
from skprior.preprocessing import RowFeatures

_DRAWS_PER_ROW = 128
_DRAW_BOUNDS = (2**13, 2**17)
_MOST_CELLS = 2**23
_N_NEIGHBOURS = 8
# Of a step toward a neighbour, as a share of the way there.
_STEP_STD = 0.6
_MOST_ROWS_TO_SEARCH = 2**14
_SAMPLERS: list[Sampler] = [
    CorruptionSampler(swap_rate=0.1, noise=0.0),
    CorruptionSampler(swap_rate=0.05, noise=0.15),
    CorruptionSampler(),
    FactorAnalysisSampler(inflation=1.5),
]


def usual_draws(features: RowFeatures, image_shape: ImageShape | None, answer_cells: int) -> int:
    """Fewer if a row has many features, or its answer takes many numbers."""
    if image_shape is not None:
        return usual_image_count(features)
    affordable = min(features.affordable(_MOST_CELLS), _MOST_CELLS // answer_cells)
    return min(int(np.clip(_DRAWS_PER_ROW * len(features), *_DRAW_BOUNDS)), affordable)


def transfer_rows(
    features: RowFeatures,
    image_shape: ImageShape | None,
    n_draws: int,
    sampler: Sampler | None,
    rng: np.random.Generator,
) -> RowFeatures:
    """About ``n_draws`` rows. Half lie among neighbouring rows, and half come from samplers."""
    if image_shape is not None and sampler is None:
        return RowFeatures.of(corrupted_images(features, image_shape, n_draws, rng))
    n_half, n_real = -(-n_draws // 2), min(features.affordable(_MOST_CELLS), _MOST_ROWS_TO_SEARCH)
    rows = features[rng.permutation(len(features))[:n_real]]
    samplers = _SAMPLERS if sampler is None else [sampler]
    drawn = [draw(own, rows, -(-n_half // len(samplers)), rng) for own in samplers]
    return RowFeatures.of(torch.cat([_among_neighbours(rows, n_half, rng), *drawn]))


def _among_neighbours(rows: Tensor, n_draws: int, rng: np.random.Generator) -> Tensor:
    """Real rows, each moved along the lines to two of its neighbours."""
    search = NearestNeighbors(n_neighbors=min(_N_NEIGHBOURS, len(rows) - 1), algorithm="brute")
    neighbours = search.fit(rows.numpy()).kneighbors(return_distance=False)
    starts = rng.integers(len(rows), size=n_draws)
    draws = rows[starts]
    for _ in range(2):
        ends = neighbours[starts, rng.integers(neighbours.shape[1], size=n_draws)]
        steps = torch.from_numpy(rng.normal(0, _STEP_STD, (n_draws, 1))).float()
        draws += steps * (rows[ends] - rows[starts])
    return draws
