"""
Label a hundred pairs
=====================

How far do a few answers go, with no labels to start from? ``ActiveLabeler`` picks the
pairs that are most worth asking about.
"""

# %%
# In use, ``labeler.run()`` asks you. Here the true labels answer, and the result is
# scored on a second table.
import matplotlib.pyplot as plt

from sksupclust.active import ActiveLabeler
from sksupclust.datasets import load_people
from sksupclust.metrics import pairwise_f1_score

people = load_people()
table, other = (people.frame[people.frame.split == part] for part in ("train", "test"))
persons = table["label"].to_numpy()

labeler, scores = ActiveLabeler(table[people.feature_names], random_state=0), {}
for n_answers in range(20, 101, 20):
    pairs = labeler.query(20)
    labeler.teach(pairs, persons[pairs[:, 0]] == persons[pairs[:, 1]])
    found = labeler.estimator_.predict(other)
    scores[n_answers] = pairwise_f1_score(other["label"], found)

_, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
ax.plot(list(scores), list(scores.values()), "o-")
ax.set(xlabel="answers", ylabel="pairwise F1 on another table", xticks=list(scores))
plt.show()

# %%
# By now it asks about hard cases. This is the next one.
table[people.feature_names].iloc[labeler.query(1)[0]]

# %%
# ``predict`` clusters the labeler's own table, and honours every answer.
print(f"Pairwise F1: {pairwise_f1_score(persons, labeler.predict()):.3f}")
