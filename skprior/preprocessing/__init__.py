"""Tables and targets, of any type and in any units, to the tensors that networks learn from."""

from skprior.preprocessing._encoder import TableEncoder
from skprior.preprocessing._groups import find_originals, group_rows, join_groups
from skprior.preprocessing._hashes import hash_labels
from skprior.preprocessing._ignored import resolve_ignored_columns
from skprior.preprocessing._images import as_images, holds_images
from skprior.preprocessing._reader import TableReader, as_array, checked
from skprior.preprocessing._row_features import RowFeatures
from skprior.preprocessing._table import Table
from skprior.preprocessing._targets import TargetScaler

__all__ = [
    "RowFeatures",
    "Table",
    "TableEncoder",
    "TableReader",
    "TargetScaler",
    "as_array",
    "as_images",
    "checked",
    "find_originals",
    "group_rows",
    "hash_labels",
    "holds_images",
    "join_groups",
    "resolve_ignored_columns",
]
