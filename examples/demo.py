"""Deduplicate a generated table of people with no labels, and show the result."""

from sksupclust import RecordClusterer
from sksupclust.datasets import make_people
from sksupclust.metrics import pairwise_f1_score

table, truth = make_people(1500, random_state=0)
table = table.assign(person=RecordClusterer().fit_predict(table))

print("These are generated records of invented persons, with typos and gaps.")
print(f"The {len(table):,} rows are {table['person'].nunique():,} persons, such as:\n")
shown = table[table["person"].isin(table["person"][:3])].sort_values("person")
columns = ["person", "name", "born", "street", "town"]
print(shown[columns].to_string(index=False, na_rep=""))

print(f"\nThe labels, which the model has not seen, say {len(set(truth)):,} persons.")
print("The pairwise F1 is 1 for a perfect result. Here it is:")
for name, found in {
    "this result": table["person"],
    "grouping by the name": table["name"].factorize()[0],
}.items():
    print(f"  {pairwise_f1_score(truth, found):.3f} for {name}")
