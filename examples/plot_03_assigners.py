"""
Comparing the assigners
=======================

An estimator scores pairs, and an assigner turns the scores into clusters. Assigners can
be swapped with no refit. They agree on a few clear clusters, and part ways on many.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np

from sksupclust import ABCClusterer
from sksupclust.assign import Agglomerative, Filtering, Spectral
from sksupclust.datasets import make_mog_sets
from sksupclust.plot import AffinityDisplay, EigengapDisplay

est = ABCClusterer(n_layers=2, max_epochs=5, random_state=0)
est.fit(*make_mog_sets(1000, n_elements=50, random_state=0))
new_sets, new_labels = make_mog_sets(200, n_elements=50, random_state=1)

assigners = [Agglomerative(), Filtering(), Spectral()]
for assigner in assigners:
    score = est.set_params(assigner=assigner).score(new_sets, new_labels)
    print(f"{assigner}: ARI {score:.3f}")

# %%
# ``Spectral`` counts the eigenvalues above the widest gap.
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
AffinityDisplay.from_estimator(est, new_sets[0], ax=left)
EigengapDisplay.from_estimator(est, new_sets[0], ax=right)

# %%
# An assigner also works on a matrix of your own. This one has 50 clusters, with a
# probability of only 0.05 between them. That is enough to make the first gap widest,
# so ``Spectral`` finds one cluster unless it is told that there are more.
truth = np.arange(50).repeat(4)
P = np.where(truth[:, None] == truth, 0.95, 0.05)
for assigner in [*assigners, Spectral(min_clusters=2)]:
    print(f"{assigner}: {assigner.assign(P).max() + 1} found")

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
AffinityDisplay.from_predictions(P, truth, ax=left)
EigengapDisplay.from_predictions(P, ax=right)
plt.show()
