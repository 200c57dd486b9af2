"""Tune by CRPS, which judges the whole predicted distribution: ``python examples/tuning.py``.

The search asks whether to model the progress of diabetes on a log scale, and how many principal
components to keep. CRPS is in the target's own units, so it compares all of these fairly.
"""

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline

from skprior import GPRegressor
from skprior.metrics import crps_scorer, interval_scorer, uncertainty_report

X, X_test, y, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)

plain = GPRegressor(random_state=0)
on_logs = TransformedTargetRegressor(plain, func=np.log, inverse_func=np.exp)
search = GridSearchCV(
    Pipeline([("pca", PCA()), ("model", plain)]),
    {"pca__n_components": [2, 6], "model": [plain, on_logs]},
    scoring={"crps": crps_scorer, "interval_score": interval_scorer},
    refit="crps",
    cv=3,
).fit(X, y)

results = search.cv_results_
table = {
    "components": results["param_pca__n_components"],
    "target": ["plain" if model is plain else "log" for model in results["param_model"]],
    "CRPS": -results["mean_test_crps"],
    "interval score": -results["mean_test_interval_score"],
}
print(pd.DataFrame(table).sort_values("CRPS").round(1).to_string(index=False))
print("\nThe best, on the test rows:")
print(uncertainty_report(search, X_test, y_test))
