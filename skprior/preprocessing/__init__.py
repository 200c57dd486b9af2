"""Tables and targets, in any units, to the tensors that networks learn from."""

from skprior.preprocessing._columns import resolve_ignored_columns
from skprior.preprocessing._features import FeatureScaler
from skprior.preprocessing._groups import encode_groups
from skprior.preprocessing._row_features import RowFeatures
from skprior.preprocessing._targets import TargetScaler

__all__ = [
    "FeatureScaler",
    "RowFeatures",
    "TargetScaler",
    "encode_groups",
    "resolve_ignored_columns",
]
