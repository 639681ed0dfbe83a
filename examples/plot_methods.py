"""
Comparing the four methods
==========================

The estimators share one interface, so comparing them is a matter of swapping a class
name. Here each gets the same sets and the same time.
"""

# %%
# The first task is crossing circles. The second is to group the text boxes of
# newspaper pages into articles; these pages are synthetic, and tidier than real ones.
from time import perf_counter

import matplotlib.pyplot as plt
from matplotlib.patches import Rectangle

from sksupclust import ABCClusterer, DACClusterer, MILClusterer, PEMClusterer
from sksupclust.datasets import make_circles_sets, make_page_sets

METHODS = [ABCClusterer, DACClusterer, MILClusterer, PEMClusterer]


def compare(make_sets, draw, **sizes):
    sets, labels = make_sets(5000, random_state=0, **sizes)
    new_sets, new_labels = make_sets(50, random_state=1, **sizes)
    _, axes = plt.subplots(1, 5, figsize=(12, 3.2), layout="constrained")
    draw(axes[0], new_sets[0], new_labels[0])
    axes[0].set(title="Truth", xticks=[], yticks=[])
    for ax, method in zip(axes[1:], METHODS, strict=True):
        est = method(max_time=15, random_state=0).fit(sets, labels)
        start = perf_counter()
        score = est.score(new_sets, new_labels)
        milliseconds = 1000 * (perf_counter() - start) / len(new_sets)
        draw(ax, new_sets[0], est.predict(new_sets[0]))
        title = f"{method.__name__}\nARI {score:.2f}, {milliseconds:.0f} ms a set"
        ax.set(title=title, xticks=[], yticks=[])
    plt.show()


def draw_points(ax, points, clusters):
    ax.scatter(*points.T, c=[f"C{cluster}" for cluster in clusters], s=14)
    ax.set(aspect="equal", adjustable="datalim")


def draw_page(ax, boxes, clusters):
    for (x0, y0, x1, y1, *_), cluster in zip(boxes, clusters, strict=True):
        ax.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, facecolor=f"C{cluster}"))


compare(make_circles_sets, draw_points, n_elements=60, n_clusters=(2, 4))

# %%
# A budget this short favours the methods that start fast, and the order differs from
# task to task: compare them on your own data. :doc:`/benchmarks` has longer runs.
compare(make_page_sets, draw_page)
