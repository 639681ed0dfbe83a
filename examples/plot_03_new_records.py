"""
Add new records to known ones
=============================

A register already has ids. Which of today's records belong to someone in it, and which
are new persons? With ``known``, the old rows keep their ids.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sksupclust import PairClusterer
from sksupclust.datasets import load_people

people = load_people()
train, test = (people.frame[people.frame.split == part] for part in ("train", "test"))
est = PairClusterer(random_state=0).fit(train[people.feature_names], train["label"])

# %%
# Today's records are a tenth of the rows, and all those of some persons.
test = test.assign(id="P" + test["label"].astype(str))
is_new = (np.arange(len(test)) % 10 == 0) | (test["label"] % 20 == 0)
register, today = test[~is_new], test[is_new]

ids = est.predict(
    pd.concat([register, today]), known=[*register["id"], *[None] * len(today)]
)
today = today.assign(found=ids[len(register) :])
today[["full_name", "dob", "birth_place", "id", "found"]].head(8)

# %%
# A record of a known person should get that person's id, and any other a new one.
outcome = np.select(
    [today["found"] == today["id"], today["found"].isin(register["id"])],
    ["its own id", "another person's id"],
    "a new id",
)
person = np.where(today["id"].isin(register["id"]), "known person", "new person")
counts = pd.crosstab(person, outcome, rownames=[""], colnames=["The record got"])

_, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
counts.plot.bar(ax=ax, rot=0, ylabel="records")
for bars in ax.containers:
    ax.bar_label(bars)
plt.show()
