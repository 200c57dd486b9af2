"""A queue of rows for a person to review, with the reasons: ``python examples/review_queue.py``.

The table is scikit-learn's copy of the Wisconsin breast cancer measurements (Wolberg, Street and
Mangasarian). It only illustrates the calls, and is no basis for a medical decision.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split

from skprior import Deferrer, DirichletPriorNetworkClassifier

data = load_breast_cancer(as_frame=True)
X, y = data.data, data.target.map(dict(enumerate(data.target_names)))
X, X_later, y, y_later = train_test_split(X, y, train_size=0.45, random_state=0)
X_held, X_new, _, y_new = train_test_split(X_later, y_later, train_size=0.5, random_state=0)

# Three of the new rows had a decimal point slip as they were typed.
mistyped = X_new.index[:3]
X_new.loc[mistyped, "mean radius"] *= 10

# One model, and two lines drawn on rows that it has not seen.
model = FrozenEstimator(DirichletPriorNetworkClassifier(random_state=0).fit(X, y))
least_sure = Deferrer(model, rate=0.08).fit(X_held)
novel = Deferrer(model, rate=0.01, uncertainty="knowledge").fit(X_held)

u = model.predict_uncertainty(X_new)
answers = X_new[["mean radius", "mean texture"]].assign(
    predicted=model.predict(X_new),
    confidence=model.predict_proba(X_new).max(axis=1),
    ambiguity=u.data,
    novelty=u.knowledge,
    why=np.select(
        [novel.defer(X_new), least_sure.defer(X_new)],
        ["unfamiliar: check the record", "rows like it go either way"],
        default="",
    ),
)
in_queue = answers["why"] != ""
queue = answers[in_queue].sort_values(["novelty", "ambiguity"], ascending=False)
print(queue.round(2).to_string())

is_wrong = answers["predicted"] != y_new
print(f"\nIn the queue: {in_queue.sum()} of {len(answers)} rows")
print(f"Mistyped rows caught: {in_queue[mistyped].sum()} of {len(mistyped)}")
print(f"Wrong in the queue: {is_wrong[in_queue].mean():.1%}")
print(f"Wrong among the rest: {is_wrong[~in_queue].mean():.1%}")
