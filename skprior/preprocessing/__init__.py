"""Tables and targets, of any type and in any units, to the tensors that networks learn from."""

from skprior.preprocessing._encoder import TableEncoder
from skprior.preprocessing._groups import group_rows, hash_labels
from skprior.preprocessing._ignored import resolve_ignored_columns
from skprior.preprocessing._reader import TableReader, checked
from skprior.preprocessing._row_features import RowFeatures
from skprior.preprocessing._table import Table
from skprior.preprocessing._targets import TargetScaler

__all__ = [
    "RowFeatures",
    "Table",
    "TableEncoder",
    "TableReader",
    "TargetScaler",
    "checked",
    "group_rows",
    "hash_labels",
    "resolve_ignored_columns",
]
