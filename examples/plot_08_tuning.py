"""
Tune a network, then its threshold
==================================

Which settings are best? Each setting of a network needs a fit, which ``GridSearchCV``
runs. The threshold for joining two clusters can be tuned with no further fits.
"""

# %%
# A set is one sample to scikit-learn. ``max_epochs`` gives every candidate the same
# training, however busy the machine is.
import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV

from sksupclust import ABCClusterer
from sksupclust.assign import Agglomerative
from sksupclust.datasets import load_receipts
from sksupclust.metrics import adjusted_rand_scorer, bcubed_scorer
from sksupclust.preprocessing import split_sets

receipts = load_receipts()
train, validation, test = (
    split_sets(
        receipts.frame[receipts.frame.split == part],
        by="receipt",
        features=receipts.feature_names,
        label="field",
    )
    for part in ("train", "val", "test")
)
search = GridSearchCV(
    ABCClusterer(max_epochs=5, random_state=0), {"n_layers": [1, 3]}, cv=2
).fit(*train)
print(search.best_params_, search.cv_results_["mean_test_score"].round(3))

# %%
# A low threshold merges fields, and a high one splits them. Choose it on sets that
# neither trained the model nor test it.
est, thresholds = search.best_estimator_, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
for name, scorer in (("B-cubed F1", bcubed_scorer), ("ARI", adjusted_rand_scorer)):
    scores = {
        threshold: scorer(
            est.set_params(assigner=Agglomerative(threshold=threshold)), *validation
        )
        for threshold in thresholds
    }
    ax.plot(thresholds, list(scores.values()), "o-", label=name)
ax.set(xlabel="threshold", ylabel="score on the validation receipts")
ax.legend()
plt.show()

# %%
est.set_params(assigner=Agglomerative(threshold=max(scores, key=scores.get)))
print(f"{est.assigner_}: test ARI {est.score(*test):.3f}")
