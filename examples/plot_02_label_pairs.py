"""
Mend a result with a few answers
================================

With no labels, the pretrained model groups records by person. Here we want something
else: one cluster for each person and year. ``ActiveLabeler`` picks the pairs that are
most worth asking about.
"""

# %%
# In use, ``labeler.run()`` asks you. Here the true labels answer.
import matplotlib.pyplot as plt
import numpy as np

from sksupclust.active import ActiveLabeler
from sksupclust.datasets import load_people
from sksupclust.metrics import pairwise_f1_score

people = load_people()
rows = people.frame.query("split == 'test'")
years = np.random.default_rng(0).choice([2023, 2024], len(rows))
table = rows[people.feature_names].assign(year=years)
truth = rows["label"].factorize()[0] * 10_000 + years

labeler = ActiveLabeler(table, random_state=0)
scores = {0: pairwise_f1_score(truth, labeler.predict())}
for n_answers in range(10, 51, 10):
    pairs = labeler.query(10)
    labeler.teach(pairs, truth[pairs[:, 0]] == truth[pairs[:, 1]])
    scores[n_answers] = pairwise_f1_score(truth, labeler.predict())

_, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
ax.plot(list(scores), list(scores.values()), "o-")
ax.set(xlabel="answers", ylabel="pairwise F1", xticks=list(scores))
plt.show()

# %%
# By now it asks about hard cases. This is the next one.
table.iloc[labeler.query(1)[0]]
