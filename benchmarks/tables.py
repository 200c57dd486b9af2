"""The public tables, and their splits into training and test rows."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import fetch_openml
from sklearn.model_selection import train_test_split

# The tables that OpenML is known to hold, with their ids and their numbers of rows.
OPENML = {
    "regression/concrete": (44959, 1030),
    "regression/energy": (44960, 768),
    "regression/kin8nm": (189, 8192),
    "regression/naval": (44969, 11934),
    "regression/protein": (44963, 45730),
    "regression/wine": (40691, 1599),
    "regression/yacht": (42370, 308),
    "classification/letter": (6, 20000),
    "classification/pendigits": (32, 10992),
    "classification/phoneme": (1489, 5404),
    "classification/satimage": (182, 6430),
    "classification/segment": (36, 2310),
    "classification/spambase": (44, 4601),
    "classification/vehicle": (54, 846),
}
# The data frames, with their target columns.
FRAMES = {"adult": "income", "house_prices": "SalePrice", "penguins": "species"}


class Split(NamedTuple):
    X_train: NDArray | pd.DataFrame
    X_test: NDArray | pd.DataFrame
    y_train: NDArray
    y_test: NDArray

    def joined(self) -> tuple[NDArray | pd.DataFrame, NDArray]:
        """X and y, of all the rows."""
        join = pd.concat if isinstance(self.X_train, pd.DataFrame) else np.concatenate
        return join([self.X_train, self.X_test]), np.concatenate([self.y_train, self.y_test])


class MissingTable(Exception):
    """The table is neither in the folder nor to be had from OpenML."""


class Tables:
    """The tables in a folder. One that it lacks is fetched from OpenML and saved there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def regression(self, name: str, number: int) -> Split:
        """One of the 90/10 splits of Hernández-Lobato and Adams (2015)."""
        table = self._load(f"regression/{name}")
        X, y = table["X"], table["y"]
        if "test_indices" in table:
            test = table["test_indices"][number]
        else:  # their recipe
            rng = np.random.RandomState(1)
            test = [rng.permutation(len(y)) for _ in range(number + 1)][-1][round(0.9 * len(y)) :]
        return Split(np.delete(X, test, axis=0), X[test], np.delete(y, test, axis=0), y[test])

    def classification(self, name: str, withheld: tuple[int, ...] = ()) -> tuple[Split, NDArray]:
        """A stratified 75/25 split of the classes not withheld, and the rows of those that are."""
        table = self._load(f"classification/{name}")
        X, y = table["X"], table["y"]
        known = ~np.isin(y, withheld)
        parts = train_test_split(X[known], y[known], stratify=y[known], random_state=0)
        return Split(*parts), X[~known]

    def frame(self, name: str, number: int) -> Split:
        """A 75/25 split of a table as pandas reads it, stratified if the target is text."""
        path = self.folder / "frames" / f"{name}.csv.gz"
        if not path.exists():
            raise MissingTable(f"frames/{path.name} is not in the data folder")
        X = pd.read_csv(path, na_values="?")
        y = X.pop(FRAMES[name]).to_numpy()
        strata = y if y.dtype == object else None
        return Split(*train_test_split(X, y, stratify=strata, random_state=number))

    def images(self, name: str) -> Split:
        """A set's own training and test images."""
        table = self._load(f"images/{name}")
        return Split(*(table[part] for part in Split._fields))

    def pictures(self, name: str) -> NDArray:
        """A set of images that has no split."""
        return self._load(f"images/{name}")["X"]

    def _load(self, name: str) -> dict[str, NDArray]:
        path = self.folder / f"{name}.npz"
        if not path.exists():
            arrays = _fetch(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez_compressed(path, **arrays)
        with np.load(path) as table:
            return dict(table)


def _fetch(name: str) -> dict[str, NDArray]:
    if name not in OPENML:
        raise MissingTable(f"{name}.npz is not in the data folder, and has no known OpenML id")
    data_id, n_rows = OPENML[name]
    try:
        X, y = fetch_openml(data_id=data_id, return_X_y=True, as_frame=False)
    except OSError as error:
        raise MissingTable(f"{name} could not be fetched from OpenML: {error}") from error
    if len(X) != n_rows:
        raise MissingTable(f"OpenML's table {data_id} has {len(X)} rows, and {name} has {n_rows}")
    if name.startswith("regression"):
        return {"X": X.astype(np.float64), "y": y.astype(np.float64)}
    class_names, codes = np.unique(y.astype(str), return_inverse=True)
    return {"X": X.astype(np.float64), "y": codes, "class_names": class_names}
