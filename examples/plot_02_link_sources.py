"""
Link two sources
================

Two tables each list a person at most once. Which rows match? Stack them with a column
that names the source, and make that column ``distinct``.
"""

# %%
# We put one generated record of a person into each source. Then we drop a fifth of the
# rows, so that some have no match. The model gets no labels.
import matplotlib.pyplot as plt
import numpy as np

from sksupclust import RecordClusterer
from sksupclust.datasets import make_people

people, persons = make_people(500, random_state=0)
records = people.assign(label=persons).groupby("label").head(2)
records = records.assign(
    source=np.where(records["label"].duplicated(), "census", "archive")
).sample(frac=0.8, random_state=0)

table = records[[*people.columns, "source"]]
records["found"] = RecordClusterer(distinct="source").fit_predict(table)

# %%
# No cluster has two rows of one source, so a join on the clusters gives the links.
archive, census = (rows for _, rows in records.groupby("source"))
links = archive.merge(census, on="found", suffixes=("_archive", "_census"))
links[["name_archive", "name_census", "born_archive", "born_census"]].head(8)

# %%
n_right = (links["label_archive"] == links["label_census"]).sum()
counts = {
    "right": n_right,
    "wrong": len(links) - n_right,
    "missed": archive["label"].isin(census["label"]).sum() - n_right,
}
_, ax = plt.subplots(figsize=(5, 3.6), layout="constrained")
ax.bar_label(ax.bar(list(counts), list(counts.values()), color=["C2", "C3", "C7"]))
ax.set(ylabel="links", title=f"{len(archive)} rows against {len(census)}")
plt.show()
