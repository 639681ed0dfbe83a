"""
Tuning with GridSearchCV
========================

A set is one sample to scikit-learn, so its searches work on lists of sets of any
sizes. Here one tunes a network's width and its assigner's threshold together.
"""

# %%
# ``assigner__threshold`` needs an assigner instance. ``max_epochs`` gives every
# candidate the same training, however busy the machine is.
import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV

from sksupclust import ABCClusterer
from sksupclust.assign import Agglomerative
from sksupclust.datasets import make_mog_sets
from sksupclust.metrics import adjusted_rand_scorer, bcubed_scorer

sets, labels = make_mog_sets(300, n_elements=(15, 40), random_state=0)
widths, thresholds = [8, 32], [0.05, 0.3, 0.6, 0.9]

search = GridSearchCV(
    ABCClusterer(assigner=Agglomerative(), n_layers=2, max_epochs=8, random_state=0),
    {"hidden_size": widths, "assigner__threshold": thresholds},
    scoring={"ARI": adjusted_rand_scorer, "B-cubed F1": bcubed_scorer},
    refit="ARI",
    cv=3,
).fit(sets, labels)
print(search.best_params_)

# %%
# A low threshold merges clusters, and a high one splits them.
results = search.cv_results_
fig, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for ax, metric in zip(axes, search.scoring, strict=True):
    for width in widths:
        scores = results[f"mean_test_{metric}"][results["param_hidden_size"] == width]
        ax.plot(thresholds, scores, marker="o", label=f"hidden_size={width}")
    ax.set(xlabel="threshold", ylabel=f"cross-validated {metric}")
axes[0].legend()
plt.show()
