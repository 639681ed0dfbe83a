"""
Deduplicate a table
===================

Which records are the same person? Given one table in which that is known,
``GraphClusterer`` answers it for another. The table goes in as it is.
"""

# %%
import matplotlib.pyplot as plt

from sksupclust import GraphClusterer
from sksupclust.datasets import load_people
from sksupclust.metrics import pairwise_f1_score

people = load_people()
known, new = (people.frame[people.frame.split == part] for part in ("train", "test"))
known.sort_values("label").head(6)

# %%
# ``fit`` infers how to compare each column.
est = GraphClusterer(random_state=0).fit(known[people.feature_names], known["label"])
print(est.column_types_)

# %%
# The new table has other persons, and their number is not given. Columns that the model
# was not trained on, such as the true label, are ignored.
new = new.assign(found=est.predict(new))
print(f"{new['found'].nunique()} found of {new['label'].nunique()} persons")
print(f"Pairwise F1: {pairwise_f1_score(new['label'], new['found']):.3f}")

# %%
# Here are the first three persons whose records were not all joined. A colour is one
# cluster that was found.
is_split = new.groupby("label")["found"].transform("nunique") > 1
shown = new[new["label"].isin(sorted(set(new["label"][is_split]))[:3])]
shown = shown.sort_values(["label", "found"]).groupby("found").head(4)
columns = ["label", "full_name", "dob", "birth_place", "postcode_fake", "occupation"]
colours = plt.get_cmap("Pastel1")(shown["found"].factorize()[0] % 9)

_, ax = plt.subplots(figsize=(9, 0.25 * len(shown) + 0.4), layout="constrained")
table = ax.table(
    shown[columns].astype(object).fillna("").to_numpy(),
    cellColours=[[colour] * len(columns) for colour in colours],
    colLabels=columns,
    cellLoc="left",
    bbox=[0, 0, 1, 1],
)
table.auto_set_column_width(range(len(columns)))
ax.set_axis_off()
plt.show()
