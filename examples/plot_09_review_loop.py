"""
The review loop
===============

A reviewer has time for only a few elements. ``predict_confidence`` says which to look
at, and ``predict`` takes the corrections and regroups the rest around them.
"""

# %%
# This model has seen only ten pages, so it makes mistakes.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score

from sksupclust import GraphClusterer
from sksupclust.datasets import make_page_sets
from sksupclust.plot import ClusterDisplay

est = GraphClusterer(max_epochs=40, random_state=0)
est.fit(*make_page_sets(10, random_state=0))
pages, articles = make_page_sets(50, random_state=1)


# %%
# The true labels stand in for the reviewer. For each box under review, they say whether
# it belongs with the box that it is most tied to in every cluster nearby.
def review(page, truth, boxes):
    found, affinity = est.predict(page), est.predict_affinity(page).toarray()
    np.fill_diagonal(affinity, 0)
    links = {"must_link": [], "cannot_link": []}
    for box in boxes:
        ties = [affinity[box] * (found == cluster) for cluster in set(found)]
        for tie in sorted(filter(np.any, ties), key=np.max)[-3:]:
            same = truth[box] == truth[tie.argmax()]
            links["must_link" if same else "cannot_link"].append((box, tie.argmax()))
    return est.predict(page, **links)


rng = np.random.default_rng(0)
orders = {
    "least confident first": [c.argsort() for c in est.predict_confidence(pages)],
    "at random": [rng.permutation(len(page)) for page in pages],
}
counts = [0, 2, 4, 8]
_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for name, order in orders.items():
    scores = [
        [
            adjusted_rand_score(truth, review(page, truth, boxes[:count]))
            for page, truth, boxes in zip(pages, articles, order, strict=True)
        ]
        for count in counts
    ]
    ax.plot(counts, np.mean(scores, axis=1), "o-", label=name)
ax.set(xlabel="boxes reviewed on each page", ylabel="mean ARI")
ax.legend()

# %%
# Confidence helps most with the first few boxes: doubtful ones tend to be neighbours,
# so later reviews repeat what earlier ones said.
#
# Here is the page that gains the most from the review of four boxes, which are starred.
results = []
for page, truth, order in zip(
    pages, articles, orders["least confident first"], strict=True
):
    before, after = est.predict(page), review(page, truth, order[:4])
    gain = adjusted_rand_score(truth, after) - adjusted_rand_score(truth, before)
    results.append((gain, page, truth, before, after, page[order[:4]]))
_, page, truth, before, after, reviewed = max(results, key=lambda result: result[0])

_, axes = plt.subplots(1, 3, figsize=(12, 4.5), layout="constrained")
drawing = {"boxes": [0, 1, 2, 3], "show_labels": False}
for ax, name, found in ((axes[1], "Before", before), (axes[2], "After", after)):
    ClusterDisplay.from_predictions(page, truth, found, ax=[axes[0], ax], **drawing)
    ax.set_title(f"{name}: ARI {adjusted_rand_score(truth, found):.2f}")
axes[1].plot(*((reviewed[:, :2] + reviewed[:, 2:4]) / 2).T, "k*", markersize=10)
plt.show()
