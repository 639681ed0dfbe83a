"""Learn from labelled sets, and then group a table with no labels. All is generated."""

from sklearn.model_selection import GridSearchCV

from sksupclust import ABCClusterer
from sksupclust.active import ActiveLabeler
from sksupclust.datasets import make_page_sets, make_people
from sksupclust.metrics import pairwise_f1_score

print("1. Learning from labelled sets: the boxes of generated pages into articles.")
pages, articles = make_page_sets(400, random_state=0)
network = ABCClusterer(max_epochs=5, random_state=0)
search = GridSearchCV(network, {"n_layers": [1, 3]}, cv=2)
search.fit(pages[50:], articles[50:])
print(f"The search chose {search.best_params_}. On a new page, the boxes are in")
print(f"  the articles {articles[0]},\n  and it finds {search.predict(pages[0])}.")
score = search.score(pages[:50], articles[:50])
print(f"The adjusted Rand index, which is 1 if all is right, is {score:.3f}.\n")

print("2. Grouping a table with no labels: records of invented persons.")
table, persons = make_people(1500, random_state=0)
labeler = ActiveLabeler(table, random_state=0)
found = table.assign(person=labeler.predict())
print(f"The {len(table):,} rows are {found['person'].nunique():,} persons, such as:\n")
shown = found[found["person"].isin(found["person"][:3])].sort_values("person")
columns = ["person", "name", "born", "street", "town"]
print(shown[columns].to_string(index=False, na_rep=""), end="\n\n")


def report(when: str) -> None:
    """Score the clusters by the labels, which the model has not seen."""
    score = pairwise_f1_score(persons, labeler.predict())
    print(f"{when}: stability {labeler.stability_:.2f}, pairwise F1 {score:.3f}")


report("With no answers")
pairs = labeler.query(10)
labeler.teach(pairs, persons[pairs[:, 0]] == persons[pairs[:, 1]])
report("After ten answers")
