"""Find the columns that give the training labels away, and would not those of new rows.

A phone that really identifies people agrees with the labels too, so agreement alone is
no cause to leave a column out.
"""

import re
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Indices, Mask, rank_rows, renumber
from sksupclust._columns.cells import Cells
from sksupclust._columns.gaps import SEQUENCES
from sksupclust._columns.spell import spell
from sksupclust._input.frames import column_names, get_column, take_rows
from sksupclust._input.labels import UNLABELLED, Codes, as_label_array

_FEWEST_PAIRS = 10  # of rows that are together, so that no pattern is chance
_MOST_ROWS, _MOST_SETS = 2000, 50
_NEARLY_ALL = 0.95
_LONGEST_ID, _MOST_PARTS = 64, 6
_PART = re.compile(r"\d+|[^\W\d_]+")


class _Sample(NamedTuple):
    """Whole clusters of some training sets, end to end, and a few unlabelled rows."""

    tables: list[Any]
    number: Indices  # of each row's set
    cluster: Indices  # apart across sets; UNLABELLED where unknown
    labels: list[str]  # as the user wrote them, spelled


def find_leaks(
    sets: Sequence[Any], y: Sequence[Any], codes: Sequence[Codes], names: Sequence[Any]
) -> list[Any]:
    """Return those of the named columns that leak, and warn of each."""
    sample = _draw(sets, y, codes)
    labelled = sample.cluster != UNLABELLED
    if labelled.sum() - len(np.unique(sample.cluster[labelled])) < _FEWEST_PAIRS:
        return []
    leaks = []
    for name in names:
        if any((column_names(data) or []).count(name) != 1 for data in sample.tables):
            continue
        parts = [get_column(data, name) for data in sample.tables]
        values, index = Cells(name, parts, []).distinct
        spelled = ["" if isinstance(v, SEQUENCES) else spell(v) for v in values]
        texts = np.array([*spelled, ""], dtype=object)[index]
        if cause := _explain(texts, sample, labelled):
            leaks.append(name)
            warnings.warn(
                f"Column {name!r} is left out, since it {cause}: the model would learn "
                "little else. If new rows have it in the same way, give it a type in "
                f"column_types. column_types={{{name!r}: 'ignore'}} silences this.",
                stacklevel=2,
            )
    return leaks


def _draw(sets: Sequence[Any], y: Sequence[Any], codes: Sequence[Codes]) -> _Sample:
    tables, numbers, clusters = [], [], []
    labels: list[str] = []
    for number, (data, given, own) in enumerate(zip(sets, y, codes, strict=True)):
        if number >= _MOST_SETS or len(labels) >= _MOST_ROWS:
            break
        order = own.argsort(kind="stable")
        unlabelled, labelled = np.split(order, [(own == UNLABELLED).sum()])
        if len(labelled):
            rows = np.r_[labelled[:_MOST_ROWS], unlabelled[:_FEWEST_PAIRS]]
            tables.append(take_rows(data, rows))
            numbers += [number] * len(rows)
            clusters += np.where(
                own[rows] < 0, -1, own[rows] * len(sets) + number
            ).tolist()
            labels += map(spell, as_label_array(given)[rows].tolist())
    return _Sample(tables, np.array(numbers), np.array(clusters, np.intp), labels)


def _explain(texts: Any, sample: _Sample, labelled: Mask) -> str | None:
    """Say how a column, with "" for its gaps, gives the labels away."""
    is_label = (texts == np.array(sample.labels, dtype=object))[labelled]
    is_filled_alike = not labelled.all() and np.array_equal(texts != "", labelled)
    texts = texts[labelled]
    number = sample.number[labelled]
    cluster = sample.cluster[labelled]
    if is_label.mean() >= _NEARLY_ALL or (
        is_filled_alike and _are_one_partition(texts, number, cluster)
    ):
        return "holds the labels"
    n_distinct = len(set(zip(number.tolist(), texts.tolist(), strict=True)))
    if n_distinct < _NEARLY_ALL * len(texts) or max(map(len, texts)) > _LONGEST_ID:
        return None
    parts = list(map(_PART.findall, texts))
    for at in range(min(*map(len, parts), _MOST_PARTS)):
        for end in (at, -1 - at) if len(parts[0]) > 1 else ():
            part = np.array([some[end] for some in parts], dtype=object)
            if "." not in texts[0] and _are_one_partition(part, number, cluster):
                return "is an id that holds the label"
    if _numbers_sorted_rows(parts, number, cluster):
        return "numbers the rows of a table that was sorted by its labels"
    return None


def _are_one_partition(values: Any, number: Indices, cluster: Indices) -> bool:
    groups = rank_rows([number, np.unique(values, return_inverse=True)[1]])[1]
    return np.array_equal(renumber(groups), renumber(cluster))


def _numbers_sorted_rows(
    parts: list[list[str]], number: Indices, cluster: Indices
) -> bool:
    """Say whether the rows of each cluster have consecutive numbers."""
    digits = [[part for part in some if part.isdigit()] for some in parts]
    if any(len(some) != 1 for some in digits):
        return False
    count = [int(some[0]) for some in digits]
    # A position that starts again in each set says where a word stands on its page.
    if number.max() > number.min() and len(set(count)) < _NEARLY_ALL * len(count):
        return False
    order = sorted(zip(cluster.tolist(), count, strict=True))
    steps = [b[1] - a[1] for a, b in pairwise(order) if a[0] == b[0]]
    return steps.count(1) >= _NEARLY_ALL * len(steps)
