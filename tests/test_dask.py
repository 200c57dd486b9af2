"""A real cluster of two worker processes gives the local results."""

import os
import runpy
from pathlib import Path

import dask.dataframe as dd
import joblib
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skprior import DirichletPriorNetworkClassifier, GPRegressor
from skprior.metrics import nll_scorer
from tests.support import ESTIMATORS, make_frame, quick

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "cluster.py"))


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **settings) as cluster, Client(cluster) as own:
        yield own


def test_a_search_under_joblibs_dask_back_end(client):
    scoring = {"nll": nll_scorer, "process": lambda *_: os.getpid()}
    for cls in (DirichletPriorNetworkClassifier, GPRegressor):
        X, y = make_frame(cls, 300)
        grid = {"ood_guard": [False, True]}
        local = GridSearchCV(quick(cls), grid, scoring=scoring, refit="nll", cv=2)
        with joblib.parallel_config(backend="dask"):
            remote = clone(local).set_params(n_jobs=-1).fit(X, y).cv_results_
        assert set(remote["split0_test_process"]) <= set(client.run(os.getpid).values())
        assert_allclose(remote["mean_test_nll"], local.fit(X, y).cv_results_["mean_test_nll"])


def test_uncertainty_over_the_partitions_of_a_frame(client):
    for cls in ESTIMATORS:
        X, y = make_frame(cls, 300)
        model, table = quick(cls).fit(X, y), dd.from_pandas(X.assign(row=X.index), npartitions=5)
        later_rows = table[table["row"] >= 100].drop(columns="row")  # the first partition is empty
        remote = EXAMPLE["uncertainty_by_partition"](model, later_rows).compute(scheduler=client)
        local = pd.DataFrame(model.predict_uncertainty(X), index=X.index)[100:]
        pd.testing.assert_frame_equal(remote, local, rtol=1e-7)
