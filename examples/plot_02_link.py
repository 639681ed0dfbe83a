"""
Link a list to a reference
==========================

A messy list names some persons, many of them more than once. Which row of a clean
register is each of them? ``link`` needs no labels, and the columns need not align.
"""

# %%
# The register has one generated record of most persons. The list has the other records,
# with fewer columns and other headers.
import matplotlib.pyplot as plt
import numpy as np

from sksupclust import link
from sksupclust.datasets import make_people

people, persons = make_people(500, random_state=0)
people = people.assign(id=persons)
is_first = ~people["id"].duplicated()
register = people[is_first & (people["id"] % 5 > 0)]
payees = people.loc[~is_first, ["name", "street", "town"]]
payees.columns = ["payee", "address", "city"]

links = link(payees, register, key="id")
payees.assign(**{name: links[name].to_numpy() for name in links}).head(8)

# %%
# A fifth of the persons are not in the register. Their rows should get no match, so
# even their nearest candidate should have a low probability.
truth = persons[~is_first]
nearest = link(payees, register, key="id", threshold=0)
is_right = nearest["match"].to_numpy(float, na_value=np.nan) == truth
probability = nearest["probability"].to_numpy(float, na_value=0)

_, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
ax.hist(
    [probability[is_right], probability[~is_right]],
    bins=np.linspace(0, 1, 11),
    color=["C2", "C3"],
    label=["the right person", "somebody else"],
)
ax.set(xlabel="probability of the nearest candidate", ylabel="rows of the list")
ax.legend()
plt.show()
