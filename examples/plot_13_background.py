"""
Points among background, beside DBSCAN
======================================

Half of these points belong to no cluster, and the fields differ in their density. One
radius cannot suit them all. Does learning from labelled fields do better?
"""

# %%
# Each generated field has some spots of points, among strays that have the label -1.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from sksupclust import GraphClusterer, SetwiseClusterer
from sksupclust.metrics import make_set_scorer
from sksupclust.plot import ClusterDisplay

rng = np.random.default_rng(0)


def make_field() -> tuple[np.ndarray, np.ndarray]:
    """Draw six spots of one size, and as many strays as they have points."""
    spot = np.arange(6).repeat(rng.integers(6, 40))
    points = rng.random((6, 2))[spot] + rng.normal(0, 0.025, (len(spot), 2))
    strays = rng.random((len(spot), 2))
    return np.vstack([points, strays]), np.r_[spot, [-1] * len(spot)]


fields, spots = zip(*(make_field() for _ in range(80)), strict=True)
train, test = (fields[:50], spots[:50]), (fields[50:], spots[50:])

# %%
# DBSCAN is tuned on the same training fields. The score counts the background as one
# class, so it sees whether strays were given -1.
ari = make_set_scorer(adjusted_rand_score, noise="class")
grid = {
    "clusterer__eps": [0.03, 0.04, 0.05, 0.06],
    "clusterer__min_samples": [4, 6, 9, 13],
}
methods = {
    "DBSCAN": GridSearchCV(SetwiseClusterer(DBSCAN()), grid, scoring=ari, cv=2),
    "GraphClusterer": GraphClusterer(max_time=40, random_state=0),
}
scores = {name: ari(est.fit(*train), *test) for name, est in methods.items()}

# %%
# Here is the densest of the new fields. The background is grey.
densest = np.argmax([len(field) for field in test[0]])
field, truth = test[0][densest], test[1][densest]
found = {
    f"{name}, mean ARI {scores[name]:.2f}": est.predict(field)
    for name, est in methods.items()
}

_, axes = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
for ax, (title, labels) in zip(
    axes, ({"The truth": truth} | found).items(), strict=True
):
    ClusterDisplay.from_predictions(field, labels, ax=ax, show_labels=False)
    ax.set_title(title)
plt.show()
