"""Deduplicate people and group receipts' words, in two minutes, and save a picture."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score

from sksupclust import GraphClusterer, PairClusterer
from sksupclust.datasets import load_people, load_receipts
from sksupclust.metrics import pairwise_f1_score
from sksupclust.plot import ClusterDisplay
from sksupclust.preprocessing import split_sets

PICTURE = "demo.png"

print("Records into people (the persons are real, the errors synthetic)")
people = load_people()
known, new = (people.frame[people.frame.split == part] for part in ("train", "test"))
est = PairClusterer(random_state=0).fit(known[people.feature_names], known["label"])
for name, found in {
    "PairClusterer": est.predict(new),
    "the same full name": new["full_name"].factorize()[0],
}.items():
    print(f"  {name:<20} pairwise F1 {pairwise_f1_score(new['label'], found):.3f}")

print("Words of real receipts into fields, from their boxes")
receipts = load_receipts()
known, new = (
    receipts.frame[receipts.frame.split == part] for part in ("train", "test")
)
est = GraphClusterer(max_time=90, random_state=0, verbose=True)
est.fit(
    *split_sets(known, by="receipt", features=receipts.feature_names, label="field")
)
sets = [words for _, words in new.groupby("receipt")]
found = est.predict(sets)
scores = np.array(list(map(adjusted_rand_score, [X["field"] for X in sets], found)))
print(f"  mean ARI {scores.mean():.3f}; {np.mean(scores == 1):.0%} have no error")

median_of_wrong = scores.argsort()[np.sum(scores < 1) // 2]
figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
ClusterDisplay.from_predictions(
    sets[median_of_wrong],
    sets[median_of_wrong]["field"],
    found[median_of_wrong],
    boxes=["x0", "y0", "x1", "y1"],
    text="text",
    invert_y=True,
    ax=axes,
)
plt.setp(axes, xticks=[], yticks=[])
figure.savefig(PICTURE)
print(f"Saved {PICTURE}: the median one of the receipts that have errors")
