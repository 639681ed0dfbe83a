"""
Explain a match
===============

Why were two records joined, and which columns does the model rely on?
"""

# %%
import matplotlib.pyplot as plt
import numpy as np

from sksupclust import PairClusterer
from sksupclust.datasets import load_people
from sksupclust.inspection import column_importance, explain_pairs

people = load_people()
known, new = (people.frame[people.frame.split == part] for part in ("train", "test"))
est = PairClusterer(random_state=0).fit(known[people.feature_names], known["label"])

# %%
# Take two complete records that were joined although their surnames differ. A bar is
# the log-odds that its column adds, beside that column being blank.
X = new[people.feature_names]
rows = X.assign(found=est.predict(X), position=np.arange(len(X))).dropna()
pairs = rows.merge(rows, on="found").query("surname_x != surname_y")
pair = pairs[["position_x", "position_y"]].to_numpy()[0]

(added,) = explain_pairs(est, X, [pair])
names = [f"{name}: {' | '.join(X[name].iloc[pair])}" for name in X]
_, ax = plt.subplots(figsize=(8, 3.2), layout="constrained")
ax.barh(names, added, color=np.where(added > 0, "C0", "C3"))
ax.axvline(0, color="black", linewidth=0.8)
ax.set_xlabel("log-odds added")
ax.invert_yaxis()

# %%
# Over the whole table, a column's importance is how far the score falls when it is
# shuffled. The first name and surname count for little, since the full name has both.
found = column_importance(est, X, new["label"], n_repeats=2, random_state=0)
_, ax = plt.subplots(figsize=(6, 3.2), layout="constrained")
ax.barh(X.columns, found.importances_mean, xerr=found.importances_std)
ax.set_xlabel("fall in ARI")
ax.invert_yaxis()
plt.show()
