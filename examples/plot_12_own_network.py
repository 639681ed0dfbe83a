"""
A network of your own
=====================

Subclass ``SupervisedClusterer`` and write ``build_module``. Batching, early stopping,
the assigners, steering and pickling come with it.
"""

# %%
# In these sets, a cluster is a line through the origin.
import matplotlib.pyplot as plt
import numpy as np
import torch
from torch import nn

from sksupclust import SupervisedClusterer
from sksupclust.plot import ClusterDisplay


def make_line_sets(n_sets, rng):
    sets, labels = [], []
    for k in rng.integers(2, 7, n_sets):
        angles = np.pi * (rng.random() + (np.arange(k) + rng.uniform(0, 0.5, k)) / k)
        y = rng.integers(k, size=80)
        lengths = rng.uniform(0.2, 1, (80, 1)) * rng.choice([-1, 1], (80, 1))
        points = lengths * np.c_[np.cos(angles[y]), np.sin(angles[y])]
        sets.append(rng.normal(points, 0.01))
        labels.append(y)
    return sets, labels


rng = np.random.default_rng(0)
sets, labels = make_line_sets(300, rng)
new_sets, new_labels = make_line_sets(100, rng)


# %%
# The module maps a padded batch ``X`` of shape ``(B, n, d)`` to a logit for each pair.
# This one knows that only directions matter. It reads each pair alone, so it has no use
# for ``mask``; one that pools over a set must leave out the rows where that is false.
class Directions(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.judge = nn.Sequential(nn.Linear(1, width), nn.Tanh(), nn.Linear(width, 1))

    def forward(self, X, mask):
        unit = nn.functional.normalize(X, dim=2)
        squared_sine = 1 - (unit @ unit.mT) ** 2
        return self.judge(torch.log(squared_sine[..., None] + 1e-4))[..., 0]


class DirectionClusterer(SupervisedClusterer):
    def build_module(self, element_shape):
        return Directions(self.hidden_size)


# %%
# Standardising would move the origin, so it is turned off.
est = DirectionClusterer(
    hidden_size=8, standardize=False, max_epochs=10, random_state=0
)
est.fit(sets, labels)
print(f"Mean ARI on new sets: {est.score(new_sets, new_labels):.2f}")

ClusterDisplay.from_estimator(est, new_sets[1], new_labels[1], show_labels=False)
plt.show()
