"""Find the topics among embeddings by their centres, where single pairs say too little.

Two texts of one topic are often less alike than two of neighbouring topics, and
what counts as a near neighbour changes with the size of a set. A topic's centre
averages that noise away, and means the same at any size.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import squareform
from scipy.special import log_softmax, softmax
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from sksupclust._arrays import Floats, Indices, membership, renumber, unique_pairs
from sksupclust._batches import chunk_size
from sksupclust._input.targets import Pairs
from sksupclust._nearest import nearest

# These five were chosen on draws of tickets that the benchmark does not score.
_NEIGHBOURS, _SMOOTHINGS, _STEPS = 4, 2, 4
_FINER = 0.05  # a power of the count, since the silhouette likes to join close topics
_STRAY_SHARE = 0.002  # of the training rows, which are taken to have no topic

_LOOSE_SHARE = 0.1  # of the training topics; a set tighter than those may be one topic
_MOST_IN_TREE = 6000  # whose distances take 0.3 GB
_FEWEST_PER_TOPIC = 3  # on average; with fewer, a centre is no better than a row
_CUT_RATIO = 1.04  # between the numbers of topics that are tried
_OWN_EDGES, _RIVAL_EDGES = 12, 4


class TopicModel(NamedTuple):
    """What labelled sets say of topics in general. It holds no topic of its own."""

    origin: Floats
    #: Shrinks the directions in which the rows of one topic differ.
    whitening: Floats
    #: The log-odds that a unit of cosine with a topic's centre is worth.
    sharpness: float = 1
    #: A row that is less like every centre than this has no topic.
    least_cosine: float = -1
    #: The mean cosine of the pairs in a loose topic.
    least_tightness: float = 1

    def place(self, vectors: Floats) -> Floats:
        """Map embeddings to unit vectors. A gap stays zero."""
        centred = (normalize(vectors) - self.origin) * vectors.any(1, keepdims=True)
        return normalize(centred.astype(np.float32) @ self.whitening)

    def score(
        self, vectors: Floats, known: Indices | None, required: Pairs | None
    ) -> tuple[Indices, Indices, Floats] | None:
        """Return pairs and their probabilities, or ``None`` if no topics show."""
        points = self.place(vectors)
        known = np.full(len(points), -1) if known is None else known
        if _tightness(points) > self.least_tightness:
            return None
        if (ids := _find_topics(points, known)) is None:
            return None
        topics, cosines = _rank_topics(points, ids, known)
        background = np.full((len(points), 1), self.least_cosine)
        shares = softmax(self.sharpness * np.hstack([cosines, background]), axis=1)
        shares[known >= 0] = 1, 0, 0
        left, right = _draw_edges(topics, required)
        same = topics[left, :, None] == topics[right, None]
        products = shares[left, :2, None] * shares[right, None, :2]
        return left, right, (products * same).sum(axis=(1, 2))


def fit_topic_model(sets: Iterable[tuple[Floats, Indices]]) -> TopicModel | None:
    """Learn from embeddings and their clusters; ``None`` if those are too small."""
    grouped = []
    for vectors, ids in sets:
        ids = np.where(vectors.any(axis=1), ids, -1) + 1
        kept = (ids > 0) & (np.bincount(ids)[ids] >= _FEWEST_PER_TOPIC)
        if len(np.unique(ids[kept])) > 1:
            grouped.append((normalize(vectors[kept]), renumber(ids[kept])))
    if not grouped:
        return None
    spread = np.vstack(
        [vectors - _means(vectors, ids)[ids] for vectors, ids in grouped]
    )
    variances, axes = np.linalg.eigh(spread.T.astype(np.float64) @ spread)
    # The mean variance is added, so that what is learned holds for other topics.
    whitening = axes / np.sqrt(variances + variances.mean() + 1e-9)
    origin = np.vstack([vectors for vectors, _ in grouped]).mean(axis=0)
    model = TopicModel(origin, whitening.astype(np.float32))

    placed = [(model.place(vectors), ids) for vectors, ids in grouped]
    cosines = np.vstack([_rank_topics(*one, known=one[1])[1] for one in placed])
    sharpness = minimize_scalar(
        lambda scale: -log_softmax(scale * cosines, axis=1)[:, 0].mean(), bounds=(5, 60)
    ).x
    tightness = [_tightness(X[ids == at]) for X, ids in placed for at in np.unique(ids)]
    return model._replace(
        sharpness=float(sharpness),
        least_cosine=float(np.quantile(cosines[:, 0], _STRAY_SHARE)),
        least_tightness=float(np.quantile(tightness, _LOOSE_SHARE)),
    )


def _find_topics(points: Floats, known: Indices) -> Indices | None:
    """Cut Ward's tree of some rows, then move all rows to their nearest centres."""
    in_tree = np.arange(0, len(points), -(-len(points) // _MOST_IN_TREE))
    if (cut := _cut_tree(points[in_tree], known[in_tree])) is None:
        return None
    ids, is_known = np.full(len(points), -1), known >= 0
    # Each known id is a topic. It takes the place of the cluster that its rows fell in.
    ids[in_tree] = np.where(np.isin(cut, cut[is_known[in_tree]]), -1, cut)
    ids[is_known] = cut.max() + 1 + renumber(known[is_known])
    for _ in range(_STEPS):
        ids[ids >= 0] = renumber(ids[ids >= 0])
        if not ids.max():
            return None
        ids = _rank_topics(points, ids, known)[0][:, 0]
    return renumber(ids) if np.ptp(ids) else None


def _cut_tree(points: Floats, known: Indices) -> Indices | None:
    """Return the cut of the best silhouette, unless that is the finest of all."""
    most = len(points) // _FEWEST_PER_TOPIC
    if most <= 2:
        return None
    smooth = points
    for _ in range(_SMOOTHINGS):
        smooth = normalize(smooth + smooth[nearest(smooth, _NEIGHBOURS)].sum(axis=1))
    if (is_known := known >= 0).any():
        codes = renumber(known[is_known])
        smooth[is_known] = normalize(_means(smooth[is_known], codes))[codes]
    tree = ward(squareform(euclidean_distances(smooth), checks=False))
    n_cuts = 2 + int(np.log(most / 2) / np.log(_CUT_RATIO))
    counts = np.unique(np.geomspace(2, most, n_cuts).round().astype(int))
    cuts = [renumber(fcluster(tree, count, "maxclust")) for count in counts]
    best = np.argmax([_silhouette(points, cut) for cut in cuts] * counts**_FINER)
    return None if counts[best] == most else cuts[best]


def _silhouette(points: Floats, ids: Indices) -> float:
    """Return the silhouette by cosine, from the clusters' sums and not from pairs."""
    sizes, itself = np.bincount(ids), (np.arange(len(ids)), ids)
    means = points @ _means(points, ids).T
    within = (means[itself] * sizes[ids] - 1) / np.maximum(sizes[ids] - 1, 1)
    means[itself] = -1
    rival = means.max(axis=1)
    widths = (within - rival) / (1 - np.minimum(within, rival)).clip(min=1e-6)
    return float(np.mean(widths * (sizes[ids] > 1)))


def _rank_topics(
    points: Floats, ids: Indices, known: Indices
) -> tuple[Indices, Floats]:
    """Return each row's two nearest topics, and its cosines with their centres.

    A row is left out of its own centre, and one that is ``known`` keeps its topic.
    """
    sums = membership(ids[ids >= 0]).T @ points[ids >= 0]
    squares = np.square(sums).sum(axis=1)
    topics, cosines = np.empty((len(ids), 2), np.intp), np.empty((len(ids), 2))
    for chunk in gen_batches(len(ids), chunk_size(len(sums))):
        products, rows = points[chunk] @ sums.T, np.flatnonzero(ids[chunk] >= 0)
        current = ids[chunk][rows]
        to_centres = products / np.sqrt(squares.clip(min=1e-3))
        length = np.square(points[chunk][rows]).sum(axis=1)
        inner = products[rows, current]
        rest = (squares[current] - 2 * inner + length).clip(min=1e-3)
        to_centres[rows, current] = (inner - length) / np.sqrt(rest)
        costs = -to_centres
        costs[rows, current] -= 2 * (known[chunk][rows] >= 0)
        topics[chunk] = costs.argpartition(1, axis=1)[:, :2]
        cosines[chunk] = np.take_along_axis(to_centres, topics[chunk], axis=1)
    return topics, cosines


def _draw_edges(topics: Indices, required: Pairs | None) -> Pairs:
    """Pair each row with some members of its topic, and of its second nearest."""
    n, rng = len(topics), np.random.default_rng(0)  # one set always gives one graph
    members = topics[:, 0].argsort(kind="stable")
    sizes = np.bincount(topics[:, 0], minlength=topics.max() + 1)
    wanted = topics.repeat([_OWN_EDGES, _RIVAL_EDGES], axis=1)
    places = sizes.cumsum()[wanted] - 1 - rng.integers(sizes[wanted].clip(min=1))
    left, right = np.arange(n).repeat(wanted.shape[1]), members[places.ravel()]
    if required is not None:
        left, right = np.r_[left, required[0]], np.r_[right, required[1]]
    return unique_pairs(left, right, n)


def _means(points: Floats, ids: Indices) -> Floats:
    members: sparse.csr_array = membership(ids)
    return (members.T @ points) / members.sum(axis=0)[:, None]


def _tightness(points: Floats) -> float:
    """Return the mean cosine of all pairs."""
    n, total = len(points), points.sum(axis=0, dtype=np.float64)
    return float((total @ total - np.square(points).sum()) / max(n * (n - 1), 1))
