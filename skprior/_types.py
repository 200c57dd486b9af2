"""Short names for the types that every layer uses."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]
Seed = int | np.random.Generator | np.random.RandomState | None
