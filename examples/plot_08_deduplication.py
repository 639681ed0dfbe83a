"""
Deduplicating records
=====================

Records of one person differ by typing errors, initials and gaps. The table goes in as
it is: the estimators infer the columns' types, and compare the records.
"""

# %%
# A made-up register, in which a person has one to five records.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sksupclust import GraphClusterer, PairClusterer
from sksupclust.inspection import explain_pairs

rng = np.random.default_rng(0)
SYLLABLES = ["an", "bel", "da", "el", "ka", "li", "ma", "no", "ra", "si", "to", "vi"]


def write_down(name, town, phone):
    if rng.random() < 0.3:
        name = name[0] + "."
    elif rng.random() < 0.4:
        name = "".join(np.delete(list(name), rng.integers(1, len(name))))
    town = town if rng.random() < 0.8 else None
    return name, town, phone if rng.random() < 0.5 else None


def make_register(n_people):
    records = []
    for person in range(n_people):
        name = "".join(rng.choice(SYLLABLES, 3)).title()
        truth = name, f"town {rng.integers(40)}", f"555-{rng.integers(10_000):04}"
        records += [(*write_down(*truth), person) for _ in range(rng.integers(1, 6))]
    return pd.DataFrame(records, columns=["name", "town", "phone", "person"])


known, new = make_register(300), make_register(300)
known.head(8)

# %%
# ``PairClusterer`` judges each pair alone. ``GraphClusterer`` also reads the records
# around it, which can vouch for two that have little in common.
for est in (PairClusterer(random_state=0), GraphClusterer(random_state=0)):
    est.fit(known.drop(columns="person"), known["person"])
    print(f"{type(est).__name__}: ARI {est.score(new, new['person']):.2f}")

# %%
# What speaks for joining two records of one person?
pair = np.flatnonzero(new["person"] == new["person"].mode()[0])[:2]
print(new.iloc[pair])
(added,) = explain_pairs(est, new.drop(columns="person"), [pair])
plt.barh(new.columns[:-1], added)
plt.xlabel("log-odds that the column adds")
plt.show()
