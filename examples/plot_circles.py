"""
Separating circles that cross
=============================

Distance cannot tell which of two crossing circles a point lies on. A model that has
seen grouped examples can, by reading each point in the context of its set.
"""

# %%
# Every set has 100 points on two to six circles of its own. The labels of one set say
# nothing about another: what carries over is the idea of a circle.
import matplotlib.pyplot as plt

from sksupclust import ABCClusterer
from sksupclust.datasets import make_circles_sets

sets, labels = make_circles_sets(12_000, random_state=0)
new_sets, new_labels = make_circles_sets(200, random_state=1)

est = ABCClusterer(max_epochs=1, random_state=0).fit(sets, labels)
print(f"ARI on new sets: {est.score(new_sets, new_labels):.2f}, with {est.assigner_}")

# %%
# The number of circles is not given. Below each prediction are the pair probabilities
# behind it, with the points ordered by their true circle: the doubt lies where two
# circles cross or run together.
fig, axes = plt.subplots(2, 4, figsize=(11, 5.8), layout="constrained")
for (above, below), points, truth in zip(axes.T, new_sets, new_labels, strict=False):
    found = est.predict(points)
    above.scatter(*points.T, c=found % 10, cmap="tab10", vmin=0, vmax=9, s=14)
    above.set(title=f"{found.max() + 1} found, {truth.max() + 1} true")
    above.set(xlim=(-1, 1), ylim=(-1, 1), aspect="equal", xticks=[], yticks=[])
    image = below.imshow(est.predict_affinity(points[truth.argsort()]), vmin=0, vmax=1)
    below.set(xticks=[], yticks=[])
fig.colorbar(image, ax=axes[1], label="same-cluster probability")
plt.show()
