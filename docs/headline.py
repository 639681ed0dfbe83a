"""Draw headline.png, the picture of the README and the manual's first page."""

from pathlib import Path

import matplotlib.pyplot as plt

from sksupclust import ABCClusterer, GraphClusterer
from sksupclust.datasets import make_circles_sets, make_page_sets
from sksupclust.plot import ClusterDisplay

figure, axes = plt.subplots(1, 4, figsize=(11, 3.1), layout="constrained")
for est, make_sets, n_sets, boxes, panels in (
    (GraphClusterer(max_epochs=40), make_page_sets, 100, [0, 1, 2, 3], axes[:2]),
    (ABCClusterer(max_epochs=8), make_circles_sets, 2000, None, axes[2:]),
):
    est.set_params(random_state=0).fit(*make_sets(n_sets, random_state=0))
    (X,), (y,) = make_sets(1, n_clusters=6 if boxes else 4, random_state=2)
    ClusterDisplay.from_estimator(est, X, y, boxes=boxes, ax=panels, show_labels=False)
for ax in axes:
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
