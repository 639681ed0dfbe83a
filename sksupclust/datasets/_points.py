"""The thesis's two families of points in the plane."""

import numpy as np
from sklearn.utils import check_random_state

from sksupclust.datasets._sizes import LabelledSets, Seed, Size, draw_sizes


def make_circles_sets(
    n_sets: int = 100,
    *,
    n_elements: Size = 100,
    n_clusters: Size = (2, 6),
    random_state: Seed = None,
) -> LabelledSets:
    """Make sets of points that lie on overlapping circles, one cluster a circle.

    Centres are uniform in a disc of radius 0.5, and radii are normal with mean 0.3
    and deviation 0.1, clipped to [0.2, 0.4]. Each of a circle's ``m`` points is
    uniform on its own ``m``-th of the circle. This follows the code behind Monhart's
    thesis (2021), which differs from its section 5.2, so that scores compare.

    Parameters
    ----------
    n_sets : int, default=100
        The number of sets.
    n_elements : int or (int, int), default=100
        The points in a set, or an inclusive range to draw that number from.
    n_clusters : int or (int, int), default=(2, 6)
        The circles in a set, or an inclusive range. Every circle gets a point, so a
        set has no more circles than points.
    random_state : int, RandomState or None, default=None
        An integer makes the result reproducible.

    Returns
    -------
    sets : list of ndarray of shape (n_elements, 2)
        The points, in random order.
    labels : list of ndarray of shape (n_elements,)
        The circle of each point.

    Examples
    --------
    >>> from sksupclust.datasets import make_circles_sets
    >>> sets, labels = make_circles_sets(3, n_elements=40, random_state=0)
    >>> len(sets), sets[0].shape, labels[0].shape
    (3, (40, 2), (40,))
    """
    rng = check_random_state(random_state)
    sets, labels = [], []
    for n, k in zip(*draw_sizes(n_sets, n_elements, n_clusters, rng), strict=True):
        counts = 1 + rng.multinomial(n - k, np.full(k, 1 / k))
        circle = np.arange(k).repeat(counts)
        arc = np.arange(n) - (counts.cumsum() - counts)[circle]
        turns = (arc + rng.random(n)) / counts[circle]
        centres = 0.5 * np.sqrt(rng.random(k)) * np.exp(2j * np.pi * rng.random(k))
        radii = rng.normal(0.3, 0.1, k).clip(0.2, 0.4)
        points = centres[circle] + radii[circle] * np.exp(2j * np.pi * turns)
        order = rng.permutation(n)
        sets.append(points[order].view(np.float64).reshape(n, 2))
        labels.append(circle[order])
    return sets, labels


def make_mog_sets(
    n_sets: int = 100,
    *,
    n_elements: Size = 100,
    n_clusters: Size = (2, 6),
    random_state: Seed = None,
) -> LabelledSets:
    """Make sets that are each drawn from their own mixture of Gaussians.

    The weights are uniform on the simplex and the means are normal with deviation 3.
    A component's deviation along each axis is log-normal around 0.25, with a
    deviation of 0.1 in the logarithm (Monhart, 2021, section 5.1).

    Parameters
    ----------
    n_sets : int, default=100
        The number of sets.
    n_elements : int or (int, int), default=100
        The points in a set, or an inclusive range to draw that number from.
    n_clusters : int or (int, int), default=(2, 6)
        The components of a mixture, or an inclusive range. A component may get no
        point, so this is an upper bound on the clusters in a set.
    random_state : int, RandomState or None, default=None
        An integer makes the result reproducible.

    Returns
    -------
    sets : list of ndarray of shape (n_elements, 2)
        The points, in random order.
    labels : list of ndarray of shape (n_elements,)
        The component of each point.

    Examples
    --------
    >>> from sksupclust.datasets import make_mog_sets
    >>> sets, labels = make_mog_sets(50, n_elements=(10, 30), random_state=0)
    >>> all(10 <= len(points) <= 30 for points in sets)
    True
    """
    rng = check_random_state(random_state)
    sets, labels = [], []
    for n, k in zip(*draw_sizes(n_sets, n_elements, n_clusters, rng), strict=True):
        counts = rng.multinomial(n, rng.dirichlet(np.ones(k)))
        component = rng.permutation(np.arange(k).repeat(counts))
        means = rng.normal(0, 3, (k, 2))
        deviations = rng.lognormal(np.log(0.25), 0.1, (k, 2))
        noise = rng.standard_normal((n, 2))
        sets.append(means[component] + deviations[component] * noise)
        labels.append(component)
    return sets, labels
