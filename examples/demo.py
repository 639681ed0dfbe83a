"""Train on Circles for a minute, and compare with an unsupervised baseline."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from sksupclust import ABCClusterer
from sksupclust.datasets import make_circles_sets
from sksupclust.plot import ClusterDisplay

PICTURE = "demo.png"


def average_linkage(sets, cut):
    model = AgglomerativeClustering(None, linkage="average", distance_threshold=cut)
    return [model.fit_predict(points) for points in sets]


def mean_ari(labels, predicted):
    return np.mean(list(map(adjusted_rand_score, labels, predicted)))


sets, labels = make_circles_sets(20_000, random_state=0)
test_sets, test_labels = make_circles_sets(300, random_state=1)

est = ABCClusterer(max_time=60, random_state=0, verbose=True).fit(sets, labels)
best_cut = max(
    np.linspace(0.1, 1, 10),
    key=lambda cut: mean_ari(labels[:100], average_linkage(sets[:100], cut)),
)
partitions = {
    "ABCClusterer": est.predict(test_sets),
    "Average linkage, cut tuned": average_linkage(test_sets, best_cut),
}
for name, predicted in partitions.items():
    print(f"{name:<28} test ARI {mean_ari(test_labels, predicted):.3f}")

fig, axes = plt.subplots(3, 5, figsize=(12, 7.5), layout="constrained")
for row, (name, shown) in zip(
    axes, {"Truth": test_labels, **partitions}.items(), strict=True
):
    for ax, points, clusters in zip(row, test_sets, shown, strict=False):
        ClusterDisplay.from_predictions(points, clusters, ax=ax, show_labels=False)
        ax.set(title="", xticks=[], yticks=[], xlim=(-1, 1), ylim=(-1, 1), aspect=1)
    row[0].set_ylabel(name)
fig.savefig(PICTURE)
print(f"Saved {PICTURE}")
