"""
A table with no labels, and a few answers
=========================================

``RecordClusterer`` finds the duplicates in a table with no labels. If "the same" means
something else to you than to the model, a few answers teach it that.
"""

# %%
# These generated records have typos and gaps, and most persons have several. We use the
# true labels only to score the results, and later to answer questions.
import matplotlib.pyplot as plt
import numpy as np

from sksupclust import RecordClusterer
from sksupclust.active import ActiveLabeler
from sksupclust.datasets import make_people
from sksupclust.metrics import pairwise_f1_score

table, persons = make_people(800, random_state=0)

found = RecordClusterer().fit_predict(table)
print(f"Pairwise F1: {pairwise_f1_score(persons, found):.3f}")
table[found == found[0]].head(8)

# %%
# Now suppose that each row is a tax return, and that we want one cluster for each
# person and year. The model cannot know that, so at first it still groups by person.
# ``ActiveLabeler`` picks the pairs that are most worth asking about. This is its first.
years = np.random.default_rng(0).choice([2023, 2024], len(table))
returns = table.assign(year=years)
truth = persons * 10_000 + years

labeler = ActiveLabeler(returns, random_state=0)
scores = {"0": pairwise_f1_score(truth, labeler.predict())}
returns.iloc[labeler.query(1)[0]]

# %%
# In use, ``labeler.run()`` would ask you. Here the true labels give the answers.
for n_answers in range(5, 35, 5):
    pairs = labeler.query(5)
    labeler.teach(pairs, truth[pairs[:, 0]] == truth[pairs[:, 1]])
    scores[str(n_answers)] = pairwise_f1_score(truth, labeler.predict())

_, ax = plt.subplots(figsize=(5, 3.6), layout="constrained")
ax.bar_label(ax.bar(list(scores), list(scores.values())), fmt="%.2f")
ax.set(xlabel="answers", ylabel="pairwise F1", ylim=(0, 1.08))
plt.show()
