"""Decide which sets of embeddings are scored by their topics, not by the network."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sksupclust._arrays import Floats
from sksupclust._input.read_set import Example, ReadSet, first_examples
from sksupclust._input.targets import Target
from sksupclust._pairs.describer import PairDescriber
from sksupclust._pairs.topics import TopicModel, fit_topic_model
from sksupclust.assign._agglomerative import Agglomerative
from sksupclust.assign._edge_scores import EdgeScores, mirror

_WIDTHS = range(17, 4097)  # of an embedding; the whitening has the square of it
_ROWS_TO_FIT, _ROWS_TO_COMPARE = 20_000, 3000
_FEWEST_ROWS = 50
# The network flatters itself on rows that it was trained on, and fails in sets far
# larger than those. So where it has no other column to read, sets of this many rows
# go by their topics even if those are this far behind.
_MANY_ROWS, _LARGEST_DEFICIT = 300, 0.1
_THRESHOLDS = 0.2, 0.4, 0.6


class TopicScorer(NamedTuple):
    """A topic model, and the sets that it is for."""

    model: TopicModel
    fewest_rows: int = 0

    def score(self, read: ReadSet) -> sparse.csr_array | None:
        """Return a set's edges, or ``None`` to leave the set to the network."""
        if len(read) < self.fewest_rows or read.candidates is not None:
            return None
        found = self.model.score(_embeddings(read), read.known, read.required)
        return found and mirror(*found, len(read))

    def get_state(self) -> dict[str, Any]:
        """Return the fitted state as plain values."""
        return {"model": self.model._asdict(), "fewest_rows": self.fewest_rows}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "TopicScorer":
        """Undo ``get_state``."""
        return cls(TopicModel(**state["model"]), state["fewest_rows"])


def fit_topic_scorer(
    describer: PairDescriber,
    train: Sequence[Example],
    held_out: Sequence[Example],
    by_network: Callable[[list[ReadSet]], list[sparse.csr_array]],
) -> TopicScorer | None:
    """Return a scorer, if the rows are embeddings whose topics can be found."""
    first = train[0].read
    if describer.encodes or describer.candidates or train[0].target.clusters is None:
        return None
    if not (first.is_table or describer.by_cosine) or sparse.issparse(first.numbers):
        return None
    if _embeddings(first).shape[1] not in _WIDTHS:
        return None
    model = fit_topic_model(
        (_embeddings(read), target.groups())
        for read, target in first_examples(train, _ROWS_TO_FIT)
    )
    if model is None:
        return None
    gains = []
    for read, target in first_examples(held_out or train, _ROWS_TO_COMPARE):
        if (edges := TopicScorer(model).score(read)) is not None:
            (others,) = by_network([read])
            # A few held-out topics say little, so all rows are asked too.
            targets = target, target.take(np.arange(len(read)))
            gains.append(max(_rate(edges, t) - _rate(others, t) for t in targets))
    gain = np.mean(gains) if gains else -1
    if gain > 0:
        return TopicScorer(model, _FEWEST_ROWS)
    is_alone = not first.is_table or len(set(first.records.columns)) == 1
    if is_alone and not describer.pair_features and gain > -_LARGEST_DEFICIT:
        return TopicScorer(model, _MANY_ROWS)
    return None


def _embeddings(read: ReadSet) -> Floats:
    """Return a table's vectors side by side, or else the rows themselves."""
    if not read.is_table:
        return np.nan_to_num(read.numbers)
    fields = read.records.fields.values()
    vectors = [field.vectors(read.rows) for field in fields if field.is_vector]
    return np.hstack([np.empty((len(read), 0), np.float32), *vectors])


def _rate(edges: sparse.csr_array, target: Target) -> float:
    """Return the ARI at the best of a few thresholds."""
    scores = EdgeScores([edges])
    scores.cache = {}
    found = (Agglomerative(threshold=t)._partition(scores, [None]) for t in _THRESHOLDS)
    return max(target.agreement(ids) for (ids,) in found)
