"""
Comparing the methods
=====================

The estimators share one interface, so comparing them is a matter of swapping a class
name. Here each network gets the same sets and the same time.
"""

# %%
# The first task has thousands of sets, whose clusters cross.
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
from sksupclust.datasets import make_circles_sets, make_page_sets
from sksupclust.plot import ClusterDisplay

NETWORKS = [GraphClusterer, ABCClusterer, DACClusterer, MILClusterer, PEMClusterer]


def compare(train, test, **drawing):
    estimators = [network(max_time=15) for network in NETWORKS] + [PairClusterer()]
    _, axes = plt.subplots(2, 3, figsize=(10, 7), layout="constrained")
    for ax, est in zip(axes.flat, estimators, strict=True):
        est.set_params(random_state=0).fit(*train)
        start = perf_counter()
        score = est.score(*test)
        milliseconds = 1000 * (perf_counter() - start) / len(test[0])
        ClusterDisplay.from_estimator(
            est, test[0][0], ax=ax, show_labels=False, **drawing
        )
        title = (
            f"{type(est).__name__}\nmean ARI {score:.2f}, {milliseconds:.0f} ms a set"
        )
        ax.set(title=title, xticks=[], yticks=[], xlabel="", ylabel="")
    plt.show()


sizes = {"n_elements": 60, "n_clusters": (3, 4)}
compare(
    make_circles_sets(5000, random_state=0, **sizes),
    make_circles_sets(50, random_state=1, **sizes),
)

# %%
# The second has only 60 sets: newspaper pages, whose text boxes form articles. They are
# synthetic, and tidier than real ones. The order of the methods differs from task to
# task, so compare them on your own data. :doc:`/benchmarks` has longer runs.
compare(
    make_page_sets(60, random_state=0),
    make_page_sets(50, random_state=1),
    boxes=[0, 1, 2, 3],
)
