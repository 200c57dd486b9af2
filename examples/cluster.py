"""Tune a model and score a large table on a Dask cluster. Needs the ``dask`` extra.

For a real cluster, give `Client` its address, and read the table with ``dd.read_parquet``.
"""

import dask
import dask.dataframe as dd
import joblib
import pandas as pd
from dask.distributed import Client, LocalCluster
from sklearn.base import BaseEstimator
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV

from skprior import NIWPriorNetworkRegressor, predict_uncertainty
from skprior.metrics import crps_scorer


def uncertainty_by_partition(model: BaseEstimator, table: dd.DataFrame) -> dd.DataFrame:
    """A lazy frame of total, data and knowledge uncertainty, with the table's index."""
    meta = pd.DataFrame(columns=["total", "data", "knowledge"], dtype=float)

    def of_partition(rows: pd.DataFrame, model: BaseEstimator) -> pd.DataFrame:
        if rows.empty:  # a filter can leave a partition so, and estimators refuse no rows
            return meta.reindex(rows.index)
        return pd.DataFrame(predict_uncertainty(model, rows), index=rows.index)

    # Delayed, so that the model is sent to each worker once and not with every partition.
    return table.map_partitions(of_partition, dask.delayed(model), meta=meta)


def main() -> None:
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    model = NIWPriorNetworkRegressor(random_state=0)
    search = GridSearchCV(model, {"dropout": [0.0, 0.1]}, scoring=crps_scorer, cv=2, n_jobs=-1)

    with LocalCluster(n_workers=2, threads_per_worker=1) as cluster, Client(cluster):
        with joblib.parallel_config(backend="dask"):
            search.fit(X, y)
        print("best:", search.best_params_)

        table = dd.from_pandas(X, npartitions=4)
        print(uncertainty_by_partition(search, table).nlargest(3, "knowledge").compute())


if __name__ == "__main__":
    main()
