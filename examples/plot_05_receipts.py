"""
Group words into fields
=======================

Text recognition gives one long table, with a box for each word of each receipt. Which
words make one field, such as an item's name? The model sees only the boxes.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score

from sksupclust import GraphClusterer
from sksupclust.datasets import load_receipts
from sksupclust.plot import ClusterDisplay
from sksupclust.preprocessing import join_labels, split_sets

receipts = load_receipts()
known, new = (
    receipts.frame[receipts.frame.split == part] for part in ("train", "test")
)
known.head()

# %%
# ``split_sets`` makes a set of each receipt, and ``join_labels`` puts the predictions
# back on the table's rows.
columns = {"by": "receipt", "features": receipts.feature_names, "label": "field"}
est = GraphClusterer(max_epochs=15, random_state=0).fit(*split_sets(known, **columns))

new_sets, new_fields = split_sets(new, **columns)
found = est.predict(new_sets)
new = new.assign(found=join_labels(new, found, by="receipt"))
scores = np.array(list(map(adjusted_rand_score, new_fields, found)))
print(f"Mean ARI {scores.mean():.2f}; {np.mean(scores == 1):.0%} have no error")

# %%
# Of the receipts with errors, this one has the median score.
n_wrong = np.sum(scores < 1)
name = new["receipt"].unique()[scores.argsort()[n_wrong // 2]]
words = new[new["receipt"] == name]

_, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
ClusterDisplay.from_predictions(
    words,
    words["field"],
    words["found"],
    boxes=["x0", "y0", "x1", "y1"],
    text="text",
    invert_y=True,
    ax=axes,
)
plt.setp(axes, xticks=[], yticks=[])
plt.show()
