"""
No labels at all: ADCC
======================

``ADCCClusterer`` is an ordinary unsupervised clusterer. It learns an embedding in which
neighbours draw together, and finds the number of clusters itself.
"""

# %%
# The digits' classes serve only to score the result.
import matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_mutual_info_score

from sksupclust import ADCCClusterer
from sksupclust.plot import ClusterDisplay

X, y = load_digits(return_X_y=True)
adcc = ADCCClusterer(random_state=0).fit(X)
for name, found in {
    "ADCC": adcc.labels_,
    "k-means, told k": KMeans(10, random_state=0).fit_predict(X),
}.items():
    score = adjusted_mutual_info_score(y, found)
    print(f"{name}: {found.max() + 1} clusters, AMI {score:.2f}")

# %%
# ``transform`` gives the embedding, which t-SNE lays flat here.
flat = TSNE(random_state=0).fit_transform(adcc.transform(X))
ClusterDisplay.from_predictions(flat, y, adcc.labels_)

# %%
# The mean image of each cluster shows what it holds. Some digits come in two forms.
_, axes = plt.subplots(1, adcc.n_clusters_, figsize=(10, 1.3), layout="constrained")
for cluster, ax in enumerate(axes):
    ax.imshow(X[adcc.labels_ == cluster].mean(axis=0).reshape(8, 8), cmap="gray_r")
    ax.set(title=cluster, xticks=[], yticks=[])
plt.show()
