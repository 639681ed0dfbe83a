"""
Find circles that cross
=======================

Distance cannot tell which of two crossing circles a point lies on. A model that has
seen grouped examples can, by reading each point in the context of its set. This is the
thesis's synthetic task; :ref:`the figures <circles-figures>` say what solves it.
"""

# %%
# Every set has 100 points on two to six circles of its own. The labels of one set say
# nothing about another: what carries over is the idea of a circle.
import matplotlib.pyplot as plt

from sksupclust import ABCClusterer
from sksupclust.datasets import make_circles_sets
from sksupclust.plot import AffinityDisplay, ClusterDisplay, HistoryDisplay

sets, labels = make_circles_sets(2000, random_state=0)
new_sets, new_labels = make_circles_sets(200, random_state=1)

est = ABCClusterer(max_epochs=6, random_state=0).fit(sets, labels)
print(f"Mean ARI on new sets: {est.score(new_sets, new_labels):.2f}")

# %%
# ``predict`` gives a label for each point. The number of circles is not given.
(points,), (truth,) = make_circles_sets(1, n_clusters=4, random_state=2)
found = est.predict(points)
for ax in ClusterDisplay.from_predictions(points, truth, found, show_labels=False).ax_:
    ax.set_aspect("equal")

# %%
# Behind the labels is a probability, for each pair, of lying on one circle. Beside
# it is the loss of each epoch.
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
AffinityDisplay.from_estimator(est, points, ax=left)
HistoryDisplay.from_estimator(est, ax=right)
plt.show()
