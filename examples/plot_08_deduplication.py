"""
Deduplicating records
=====================

Records of one person differ by typing errors, initials and gaps. No column is a number:
all the signal lies in comparing two records, which is what ``pair_features`` is for.
"""

# %%
# Each set is a block of made-up records, of about ten people who share a surname.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sksupclust import GraphClusterer, PairClusterer
from sksupclust.plot import AffinityDisplay

rng = np.random.default_rng(0)
SYLLABLES = ["an", "bel", "da", "el", "ka", "li", "ma", "no", "ra", "si", "to", "vi"]


def write_down(name, town, phone):
    if rng.random() < 0.3:
        name = name[0] + "."
    elif rng.random() < 0.4:
        name = "".join(np.delete(list(name), rng.integers(1, len(name))))
    town = town if rng.random() < 0.8 else None
    return name, town, phone if rng.random() < 0.5 else None


def make_block():
    records, people = [], []
    for _ in range(rng.integers(8, 13)):
        name = "".join(rng.choice(SYLLABLES, 3)).title()
        person = name, f"town {rng.integers(12)}", f"555-{rng.integers(10_000):04}"
        for _ in range(rng.integers(1, 7)):
            records.append(write_down(*person))
            people.append(f"{name}, {person[2]}")
    return pd.DataFrame(records, columns=["name", "town", "phone"]), people


blocks, people = zip(*(make_block() for _ in range(130)), strict=True)
blocks[0].head(8)


# %%
# The function gets two aligned tables, and returns columns for each pair of their rows.
# NaN means unknown.
def compare(left, right):
    def agree(column):
        known = left[column].notna() & right[column].notna()
        return np.where(known, left[column] == right[column], np.nan)

    def shared_letters(one, other):
        if "." in one + other:
            return np.nan
        return len(set(one) & set(other)) / len(set(one) | set(other))

    return np.column_stack(
        [
            agree("town"),
            agree("phone"),
            left["name"].str[0] == right["name"].str[0],
            list(map(shared_letters, left["name"], right["name"])),
        ]
    )


# %%
# ``PairClusterer`` judges each pair alone. ``GraphClusterer`` also reads the records
# around it, which can vouch for two that have little in common.
graph = GraphClusterer(pair_features=compare, max_epochs=25, random_state=0)
for est in (PairClusterer(pair_features=compare, random_state=0), graph):
    score = est.fit(blocks[:100], people[:100]).score(blocks[100:], people[100:])
    print(f"{type(est).__name__}: mean ARI {score:.2f} on new blocks")

# %%
# Here is a new block, ordered by its true people. The graph scores only the pairs that
# are worth it, and the rest are grey.
AffinityDisplay.from_estimator(graph, blocks[100], people[100])
plt.show()
