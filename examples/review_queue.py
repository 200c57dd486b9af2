"""A queue of rows for a person to review, with the reasons: ``python examples/review_queue.py``.

The table is scikit-learn's copy of the Wisconsin breast cancer measurements (Wolberg, Street and
Mangasarian). It only illustrates the calls, and is no basis for a medical decision.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from skprior import Deferrer, DirichletPriorNetworkClassifier

data = load_breast_cancer(as_frame=True)
X, y = data.data, data.target.map(dict(enumerate(data.target_names)))
X, X_new, y, y_new = train_test_split(X, y, train_size=0.7, random_state=0)

# Three of the new rows had a decimal point slip as they were typed.
mistyped = X_new.index[:3]
X_new.loc[mistyped, "mean radius"] *= 10

classifier = DirichletPriorNetworkClassifier(random_state=0)
model = Deferrer(classifier, rate=0.08, random_state=0).fit(X, y)

answers = X_new[["mean radius", "mean texture"]].assign(
    predicted=model.predict(X_new), doubt=model.defer_score(X_new), why=model.defer_reason(X_new)
)
in_queue = answers["why"] != ""
print(answers[in_queue].sort_values("doubt", ascending=False).round(2).to_string())

is_wrong = answers["predicted"] != y_new
print(f"\nIn the queue: {in_queue.sum()} of {len(answers)} rows")
print(f"Mistyped rows caught: {in_queue[mistyped].sum()} of {len(mistyped)}")
print(f"Wrong in the queue: {is_wrong[in_queue].mean():.1%}")
print(f"Wrong among the rest: {is_wrong[~in_queue].mean():.1%}")
