"""
Comparing the methods
=====================

The estimators share one interface, so comparing them is a matter of swapping a class
name. Here each network gets the same sets and the same number of epochs.
"""

# %%
# The task is to group the text boxes of newspaper pages into articles, given 100
# labelled pages. They are synthetic, and tidier than real ones.
from time import perf_counter

import matplotlib.pyplot as plt

from sksupclust import (
    ABCClusterer,
    DACClusterer,
    GraphClusterer,
    MILClusterer,
    PairClusterer,
    PEMClusterer,
)
from sksupclust.datasets import make_page_sets
from sksupclust.plot import ClusterDisplay

pages, articles = make_page_sets(100, random_state=0)
new_pages, new_articles = make_page_sets(50, random_state=1)

networks = [GraphClusterer, ABCClusterer, DACClusterer, MILClusterer, PEMClusterer]
estimators = [network(max_epochs=30) for network in networks] + [PairClusterer()]

_, axes = plt.subplots(2, 3, figsize=(10, 7), layout="constrained")
for ax, est in zip(axes.flat, estimators, strict=True):
    start = perf_counter()
    est.set_params(random_state=0).fit(pages, articles)
    seconds, score = perf_counter() - start, est.score(new_pages, new_articles)
    ClusterDisplay.from_estimator(
        est, new_pages[0], boxes=[0, 1, 2, 3], ax=ax, show_labels=False
    )
    title = f"{type(est).__name__}\nmean ARI {score:.2f}, {seconds:.0f} s to fit"
    ax.set(title=title, xticks=[], yticks=[])
plt.show()

# %%
# The order differs from task to task, so compare them on your own data. On crossing
# circles, :doc:`ABC leads <plot_01_quick_start>`. :doc:`/benchmarks` has longer runs.
