"""Deduplicate a table of people with no labels, and show the result."""

from sksupclust import RecordClusterer
from sksupclust.datasets import load_people
from sksupclust.metrics import pairwise_f1_score

people = load_people()
table = people.frame[people.feature_names]
table = table.assign(person=RecordClusterer().fit_predict(table))

print("These are records of real historical persons, with synthetic errors.")
print(f"The {len(table):,} rows are {table['person'].nunique()} persons, such as:\n")
shown = table[table["person"] < 3].sort_values("person").groupby("person").head(6)
columns = ["person", "full_name", "dob", "birth_place", "postcode_fake"]
print(shown[columns].to_string(index=False, na_rep=""))

truth = people.frame["label"]
print(f"\nThe labels, which the model has not seen, say {truth.nunique()} persons.")
print("The pairwise F1 is 1 for a perfect result. Here it is:")
for name, found in {
    "this result": table["person"],
    "grouping by the full name": table["full_name"].factorize()[0],
}.items():
    print(f"  {pairwise_f1_score(truth, found):.3f} for {name}")
