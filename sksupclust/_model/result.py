"""What a fitted model makes of new sets: their scores, and all that follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from sksupclust._arrays import Floats, Indices, unique_pairs
from sksupclust._batches import bucket
from sksupclust._columns.sentences import encode_on
from sksupclust._input.frames import count_rows
from sksupclust._input.nesting import (
    check_indexes,
    check_sizes,
    holds_one_set,
    list_sets,
)
from sksupclust._input.read_set import ReadSet
from sksupclust._input.targets import Pairs
from sksupclust._model.model import Model, prediction_device
from sksupclust._model.rules import read_rules
from sksupclust._model.scored_batch import ScoredBatch, score_batch
from sksupclust._out_of_memory import with_cpu_fallback, with_device
from sksupclust._progress import progress, show_progress
from sksupclust._threads import use_threads
from sksupclust.assign._choices import given_assigner, make_assigner
from sksupclust.assign._constraints import Constraints, read_constraints_of_sets
from sksupclust.assign._known import restore_ids
from sksupclust.estimators._predictor import PerSetList

# A CPU is fastest while a batch stays in its cache; a GPU wants to be filled.
_CPU_BATCH_ELEMENTS, _GPU_BATCH_ELEMENTS = 2**12, 2**15
# A bound on an element's features, pairs and activations, for sizing a batch.
_BYTES_PER_VALUE, _LEAST_VALUES_PER_ELEMENT = 32, 1024
_LARGEST_FOR_MATRIX = 2000  # past this, a network's n x n matrix takes seconds


@dataclass
class Result:
    """Read sets, which are scored a batch at a time when an answer is asked for.

    One set keeps its scores, so further answers cost little. Many sets do not, so
    that memory stays bounded. Answers are in the user's row order.
    """

    est: Any
    sets: list[ReadSet]
    constraints: Sequence[Constraints | None]
    one_set: bool = True
    #: If given, the only pairs of rows that must be scored.
    focus: Pairs | None = None

    def __post_init__(self) -> None:
        self.model: Model = self.est._model
        self.device = prediction_device(self.est)

    @classmethod
    def of(
        cls, est: Any, X: Any, read: list[ReadSet] | None = None, **steering: Any
    ) -> "Result":
        """Check new sets, and read them unless ``read``. ``steering`` adds rules."""
        check_is_fitted(est)
        est._check_params()
        reader = est._model.reader
        one_set = holds_one_set(X, reader.element_ndim)
        sets = list_sets(X, one_set=one_set)
        if one_set and reader.profile is not None:
            reader.profile.warn_if_not_split(sets[0])
        check_sizes(sets, est)
        est = est._widen(sets) if read is None else est
        reader = est._model.reader
        check_indexes(sets, steering.get("known"), "known", one_set=one_set)
        with show_progress(est.verbose), encode_on(getattr(est, "device", "auto")):
            read = read or reader.read(sets)
        constraints: list[Constraints | None] = [None] * len(sets)
        if steering:
            sizes, rules = list(map(count_rows, sets)), read_rules(est, sets, read)
            constraints = read_constraints_of_sets(
                sizes, rules, one_set=one_set, **steering
            )
        traits = est._model.scorer.traits
        reader.warn_of_drift(
            read,
            units=traits.uses_units,
            density=est._model.min_size > 1,
            positions=est._has_network and not traits.is_sparse,
        )
        return cls(est, read, constraints, one_set)

    def labels(self) -> Any:
        """Cluster each set."""
        none = np.empty(0, np.intp)
        found = self._collect(lambda batch: batch.labels(self._assigner(batch)), none)
        names = [{} if asked is None else asked.names for asked in self.constraints]
        return self._as_given(restore_ids(found, names))

    def confidences(self) -> Any:
        """Rate the cluster of each row."""
        found = self._collect(lambda b: b.confidences(self._assigner(b)), np.empty(0))
        return self._as_given(found)

    def affinities(self) -> Any:
        """Return the matrix of each set."""
        none = np.empty((0, 0), dtype=np.float32)
        none = sparse.csr_array(none) if self.model.scorer.traits.is_sparse else none
        return self._as_given(self._collect(ScoredBatch.affinities, none))

    def look_up(self, left: Indices, right: Indices) -> Floats:
        """Return the probabilities of pairs of the one set's rows; NaN if unscored."""
        (read,) = self._only_batch.sets
        one, other = read.elements_of(left), read.elements_of(right)
        found = self._only_batch.scores.look_up(0, one.clip(min=0), other.clip(min=0))
        return np.where((one < 0) | (other < 0), np.nan, found)

    def score_pairs(self, pairs: Indices, edited: Any = None) -> Floats:
        """Score any pairs of the one set's rows, even those that would be skipped.

        The cells of an ``edited`` copy of the set stand in for its own.
        """
        rows, left, right = _place_pairs(self.sets[0], pairs)
        (cells,) = self.sets if edited is None else self.model.reader.read([edited])
        read, found = ReadSet(cells.source, rows), np.full(len(left), np.nan)
        # A graph takes only a few further edges for each element at a time.
        while len(waiting := np.flatnonzero(np.isnan(found))):
            ends = left[waiting], right[waiting]
            asked = replace(read, required=unique_pairs(*ends, len(read)))
            scores = self.model.scorer.score([asked], self.device)
            found[waiting] = scores.look_up(0, *ends)
        return found

    def _as_given(self, found: list[Any]) -> Any:
        return found[0] if self.one_set else PerSetList(found)

    def _assigner(self, batch: ScoredBatch) -> Any:
        is_large = min(batch.scores.sizes) > _LARGEST_FOR_MATRIX
        choice = (is_large and self.model.large_choice) or self.model.auto_choice
        return given_assigner(self.est.assigner) or make_assigner(choice)

    def _collect(
        self, answer: Callable[[ScoredBatch], Sequence[Any]], empty: Any
    ) -> list[Any]:
        """Return the ``answer`` for each set, or ``empty`` if it has no rows."""
        found: dict[int, Any] = {}
        with show_progress(self.est.verbose), use_threads(self.est._n_threads):
            for indices in progress(self._plan(), "Clustering"):
                work = partial(self._answer, answer, indices)
                answers = with_cpu_fallback(getattr(self.est, "device", None), work)
                found.update(zip(indices, answers, strict=True))
        return [found.get(index, empty) for index in range(len(self.sets))]

    def _answer(
        self,
        answer: Callable[[ScoredBatch], Sequence[Any]],
        indices: list[int],
        device: Any,
    ) -> Sequence[Any]:
        if device == "cpu" and self.device and self.device.type != "cpu":  # from now on
            self.device = prediction_device(with_device(self.est, device))
            vars(self).pop("_only_batch", None)
        return answer(self._only_batch if self.one_set else self._score(indices))

    def _plan(self) -> list[list[int]]:
        """Batch the sets that have rows; the largest first, in case it is refused."""
        sizes = np.array(list(map(len, self.sets)), dtype=np.intp)
        filled = np.flatnonzero(sizes)
        on_cpu = self.device is None or self.device.type == "cpu"
        values = max(prod(self.model.reader.shape), _LEAST_VALUES_PER_ELEMENT)
        capacity = min(
            _CPU_BATCH_ELEMENTS if on_cpu else _GPU_BATCH_ELEMENTS,
            get_config()["working_memory"] * 2**20 / (_BYTES_PER_VALUE * values),
        )
        batches = bucket(sizes[filled], max_elements=capacity)
        return [filled[batch].tolist() for batch in reversed(batches)]

    def _score(self, indices: list[int]) -> ScoredBatch:
        sets = [self.sets[index] for index in indices]
        asked = [self.constraints[index] for index in indices]
        return score_batch(self.model.scorer, self.device, sets, asked, self.focus)

    @cached_property
    def _only_batch(self) -> ScoredBatch:
        return self._score([0])


def _place_pairs(read: ReadSet, ends: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the rows to score, and where each pair's ends are among those."""
    at = read.elements_of(ends)
    # A blank row, or the second of two copies, is no element of its own.
    extra = at < 0
    extra[:, 1] |= at[:, 0] == at[:, 1]
    added, index = np.unique(2 * ends[extra] + extra.nonzero()[1], return_inverse=True)
    at[extra] = len(read) + index
    return np.r_[read.rows, added // 2], at[:, 0], at[:, 1]
