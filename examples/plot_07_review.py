"""
Review the doubtful rows
========================

There is time to check only a few words. Which ones? ``predict_confidence`` ranks them,
and ``predict`` takes the corrections with no refit.
"""

# %%
# This model has seen only 50 receipts, so it makes mistakes.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score

from sksupclust import GraphClusterer
from sksupclust.datasets import load_receipts
from sksupclust.preprocessing import split_sets

receipts = load_receipts()
(sets, fields), (new_sets, new_fields) = (
    split_sets(
        receipts.frame[receipts.frame.split == part],
        by="receipt",
        features=receipts.feature_names,
        label="field",
    )
    for part in ("train", "test")
)
est = GraphClusterer(max_epochs=30, random_state=0).fit(sets[:50], fields[:50])

# %%
# The true labels stand in for a person, who gives each checked word its field. The
# other words are then grouped around those.
confidence = np.concatenate(est.predict_confidence(new_sets))
ends = np.cumsum([len(words) for words in new_sets])[:-1]
ranks = {
    "least confident first": confidence.argsort().argsort(),
    "at random": np.random.default_rng(0).permutation(len(confidence)),
}
shares = [0, 10, 20, 30, 40]

_, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
for name, rank in ranks.items():
    scores = []
    for share in shares:
        checked = rank < share / 100 * len(rank)
        known = np.split(np.where(checked, np.concatenate(new_fields), -1), ends)
        found = est.predict(new_sets, known=known)
        scores.append(np.mean(list(map(adjusted_rand_score, new_fields, found))))
    ax.plot(shares, scores, "o-", label=name)
ax.set(xlabel="words checked, %", ylabel="mean ARI", xticks=shares)
ax.legend()
plt.show()
