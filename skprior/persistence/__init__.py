"""The stored form of an estimator: one versioned state of plain arrays and values.

pickle, joblib and skops all write it. docs/architecture.md says how to change the format.
"""

from skprior.persistence._storable import FORMAT_VERSION, Storable

__all__ = ["FORMAT_VERSION", "Storable"]
