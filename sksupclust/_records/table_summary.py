"""What the pretrained model reads of a table: statistics, and a sample of its pairs.

It sees no column's name, and every column in one layout. Changing anything here needs
new weights, from ``python -m pretraining``.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._columns import COLUMN_TYPES
from sksupclust._columns.records import Records
from sksupclust._records.candidates import Candidates
from sksupclust._records.compare import AGREEING_ROWS, OF_CODES, Name
from sksupclust._records.evidence import OF_ROWS, STANDING, Evidence
from sksupclust._records.signatures import count_in_whole

#: The comparisons of a column, with zeros for those that its type lacks.
OF_COLUMNS = [
    *("missing", "equal", "count if equal", "count if unequal", "gap", "relative gap"),
    *("found, most", "found, least", "typos", "edits", "typos beyond length"),
    *("same start", "trigrams", "words, cosine", "words, containment"),
    *("words, rarest_unshared", "items, total", "items, cosine", "cosine", "log angle"),
    *("length", "distance", "values between"),
]
OF_PAIRS = [AGREEING_ROWS, *STANDING, *OF_ROWS, *(((), what) for what in OF_CODES)]

N_STATISTICS = len(OF_COLUMNS) + 17

_MARKED_TYPES = "date", "code", "category"
_MOST_SOURCES, _ROWS_TO_MEASURE = 10, 1000


class Summary(NamedTuple):
    """The arrays are NumPy's, or in training torch's."""

    columns: Any  # (pairs, columns, OF_COLUMNS), as int8
    pairs: Any  # (pairs, OF_PAIRS), as int8
    weights: Any  # the number of candidates that each pair stands for
    statistics: Any  # a row for each column
    n_rows: Any


def summarize(evidence: Evidence, inputs: Any, weights: Floats) -> Summary:
    """Sum up a table, given the comparisons of a sample from ``draw_by_priority``."""
    records, names = evidence.read.records, evidence.names
    of_columns, of_pairs = find_layout(records, names)
    padded = np.pad(inputs, ((0, 0), (0, 1)))
    parts = of_columns < len(names), _describe_columns(records), _find_sources(records)
    statistics = np.hstack(parts)
    return Summary(
        np.ascontiguousarray(padded[:, of_columns]),
        np.ascontiguousarray(padded[:, of_pairs]),
        weights,
        statistics.astype(np.float32),
        np.float32(evidence.n_rows),
    )


def find_layout(records: Records, names: Sequence[Name]) -> tuple[Indices, Indices]:
    """Say where in ``names`` each entry of a summary is; past the end if nowhere."""
    position = {name: at for at, name in enumerate(names)}
    of_columns = [
        [position.get(((column,), what), len(names)) for what in OF_COLUMNS]
        for column in records.fields
    ]
    of_pairs = [position.get(name, len(names)) for name in OF_PAIRS]
    return np.array(of_columns), np.array(of_pairs)


def rate_pairs(similarity: Any) -> Floats:
    """Say how much a sample should favour each pair. Matches may be very rare."""
    rank = np.bincount(similarity, minlength=1).cumsum() / max(len(similarity), 1)
    return (0.1 + rank**3 + 4 * rank**20).astype(np.float32)[similarity]


def draw_by_priority(
    rates: Floats, count: int, chances: Floats
) -> tuple[Indices, Floats]:
    """Draw pairs by priority sampling, with the number that each stands for.

    ``chances`` has a uniform random number for each pair.
    """
    if len(rates) <= count:
        return np.arange(len(rates)), np.ones(len(rates), np.float32)
    keys = chances / rates
    first = keys.argpartition(count)
    chosen = np.sort(first[:count])
    return chosen, np.maximum(1 / (keys[first[count]] * rates[chosen]), 1)


def sample_pairs(pairs: Candidates, count: int) -> tuple[Indices, Floats]:
    """Draw by a hash of each pair, so that no seed and no further pair changes much."""
    chances = hash_pairs(pairs.left, pairs.right)
    return draw_by_priority(rate_pairs(pairs.similarity), count, chances)


def hash_pairs(left: Indices, right: Indices) -> Floats:
    """Return a uniform number for each pair."""
    bits = left.astype(np.uint32) * np.uint32(0x9E3779B1)
    bits += right.astype(np.uint32)
    for factor in (0x85EBCA6B, 0xC2B2AE35):
        bits ^= bits >> np.uint32(15)
        bits *= np.uint32(factor)
    return np.multiply(bits, 2**-32, dtype=np.float32)


def _describe_columns(records: Records) -> Floats:
    """Measure how full and how varied each column is, and how long its values are."""
    table, statistics = records.encoded, []
    n_rows = records.whole.n_rows if records.whole else len(records.distinct)
    lengths = table.starts[1::2] - table.starts[:-1:2]
    for at, field in enumerate(records.fields.values()):
        shares, counts, filled = count_in_whole(records, at)
        length = np.log1p(lengths[slice(*table.offsets[at : at + 2])])
        usual_length, entropy = shares @ length, shares @ np.log(filled / counts)
        statistics.append(
            [
                *(field.kind is COLUMN_TYPES[name] for name in _MARKED_TYPES),
                filled / n_rows,
                np.log(filled / n_rows) / 3,
                np.log1p(shares @ (filled / counts)) / 5,
                entropy / 5,
                (np.log(filled) - entropy) / 3,
                np.log((filled * shares @ (counts - 1) + 1) / filled**2) / 5,
                counts.max(initial=0) / filled,
                *(shares[counts == count].sum() for count in (1, 2, 3)),
                usual_length / 3,
                np.sqrt((shares * (length - usual_length) ** 2).sum()),
            ]
        )
    return np.array(statistics)


def _find_sources(records: Records) -> Floats:
    """Say how much each column of few values decides the others' gaps and lengths.

    The name of a source does. Return the mean and the most of the variance explained.
    """
    table = records.encoded
    values = table.values[: -1 : 1 + len(table.values) // _ROWS_TO_MEASURE]
    lengths = np.append(np.log(3 + table.starts[1::2] - table.starts[:-1:2]), 0)[values]
    lengths = (lengths - lengths.mean(axis=0)) / (lengths.std(axis=0) + 0.05)
    scores = np.zeros((values.shape[1], 2))
    for at in np.flatnonzero(np.diff(table.offsets) <= _MOST_SOURCES):
        members = np.unique(values[:, at])[:, None] == values[:, at]
        explained = 1 / members.sum(axis=1) @ (members @ lengths) ** 2
        shares = ((explained - len(members)) / len(values)).clip(min=0) ** 0.5
        shares[at] = 0
        scores[at] = 3 * shares.mean(), 2 * shares.max()
    return scores
