"""
Clustering by example
=====================

There is one large collection, and a part of it has been sorted into groups. The rest is
to be grouped the same way, though most of its groups are new.
"""

# %%
# These made-up parts come in 40 batches. Two measurements tell the batches apart. Six
# others are noise, and nothing in the table says which are which.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from sksupclust import GraphClusterer
from sksupclust.plot import ClusterDisplay

rng = np.random.default_rng(0)
batch = rng.integers(40, size=1600)
centres = np.c_[np.divmod(np.arange(40), 8)] + rng.uniform(-0.2, 0.2, (40, 2))
X = np.c_[rng.normal(centres[batch], 0.08), rng.normal(0, 3, (1600, 6))]

# %%
# Twelve batches have been labelled. Given flat labels, ``fit`` draws its own training
# sets from the labelled rows.
labelled = np.isin(batch, rng.choice(40, 12, replace=False))
y = np.where(labelled, batch, np.nan)
est = GraphClusterer(max_epochs=5, random_state=0).fit(X, y)

# %%
# With ``known``, the labelled rows keep their ids. Others join them or get new ones.
found = est.predict(X, known=y)
k_means = KMeans(40, random_state=0).fit_predict(scale(X))
for name, labels in {"GraphClusterer": found, "k-means, told k": k_means}.items():
    score = adjusted_rand_score(batch[~labelled], labels[~labelled])
    print(f"{name}: ARI {score:.2f} on the unlabelled rows")

given = np.where(labelled, batch, None)
display = ClusterDisplay.from_predictions(X, given, found, columns=[0, 1])
display.ax_[0].set_title("Given: 12 batches")
display.ax_[1].set_title(f"Found: {len(set(found))} batches")
plt.show()
