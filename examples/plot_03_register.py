"""
A register through two months
=============================

A new export arrives every month, and each person should keep one id. A ``Register``
keeps the rows and their ids in a file. It needs ``pip install ".[register]"``.
"""

# %%
# January's export has four fifths of the generated records. ``id`` identifies a row.
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

from sksupclust.datasets import make_people
from sksupclust.register import Register

table = make_people(800, random_state=0)[0].reset_index(names="id")

folder = tempfile.TemporaryDirectory()
path = Path(folder.name, "people.db")
with Register(path, key="id") as register:
    register.upsert(table.sample(frac=0.8, random_state=0))
    january = register.records()
january.sort_values("entity")[["entity", "id", "name", "born", "town"]].head()

# %%
# February's export has all the records. ``upsert`` returns the rows whose entity has
# changed. A new row has no entity ``before``.
register = Register(path)
changes = register.upsert(table)

is_new, is_known = changes["before"].isna(), changes["after"].isin(january["entity"])
counts = {
    "old rows that kept their id": len(january) - (~is_new).sum(),
    "old rows that moved": (~is_new).sum(),
    "new rows of known persons": (is_new & is_known).sum(),
    "new rows of new persons": (is_new & ~is_known).sum(),
}
_, ax = plt.subplots(figsize=(6.5, 2.6), layout="constrained")
ax.bar_label(ax.barh(list(counts), list(counts.values())), padding=3)
ax.margins(x=0.15)
ax.invert_yaxis()

# %%
# A master row has the best value of each column, from all the records of one person.
register.entities().head()

# %%
# Why are two records one person, although their streets differ? The weights add up to
# the log-odds of a match.
complete = register.records().dropna()
pair = complete.merge(complete, on="entity").query("street_x != street_y").iloc[0]
explanation = register.explain(pair["id_x"], pair["id_y"])
register.close()
folder.cleanup()
explanation
