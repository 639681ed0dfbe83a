"""What the record model reads of a set's candidates: a byte for each comparison."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._columns.fields import Field
from sksupclust._columns.records import Records
from sksupclust._input.read_set import ReadSet
from sksupclust._kernels import network
from sksupclust._records.candidates import Candidates
from sksupclust._records.compare import (
    AGREEING_ROWS,
    BETWEEN,
    OF_CODES,
    Comparer,
    Name,
    count_agreeing_rows,
)
from sksupclust._records.kernels import search
from sksupclust._records.kernels import values as whole_values
from sksupclust._records.networks import Inputs
from sksupclust._records.signatures import measure_entropies, sign
from sksupclust._threads import cut, run_all

#: How a pair's signatures compare, and how that stands among each row's candidates.
STANDING: list[Name] = [
    ((), what)
    for what in ("similarity", "behind best, least", "behind best, most", "above last")
]
_OF_WORDS = "cosine", "containment", "coverage", "total", "rarest", "rarest_unshared"
#: How the texts of two whole rows compare.
OF_ROWS: list[Name] = [((), "trigrams"), *(((), f"words, {w}") for w in _OF_WORDS)]
# A share is stored in hundredths, and these by other factors, so that all span a byte.
_FACTORS = {
    **dict.fromkeys(["gap", "values between", "distance"], 6),
    **dict.fromkeys(["words, rarest", "words, rarest_unshared", *OF_CODES[:2]], 8),
    **dict.fromkeys(["count if equal", "count if unequal"], 12),
    **dict.fromkeys(
        ["words, total", "items, total", "log angle", "length", *BETWEEN], 20
    ),
    AGREEING_ROWS[1]: 20,
    **{what: 2 for _, what in STANDING},
    "similarity": 1,
}
FACTOR_OF_SHARES = 100
_PAIRS_PER_TASK = 2**13
MOST_KEPT_BYTES = 2**27  # of comparisons


def name_evidence(records: Records, *, by_numbers: bool) -> list[Name]:
    """List what the record model reads of a table."""
    names = [AGREEING_ROWS, *STANDING]
    for name, field in records.fields.items():
        comparisons = _name_for_column(field)
        if by_numbers and records.order is not None:
            comparisons += (
                BETWEEN * field.kind.is_string
                + ["values between"] * field.kind.is_numeric
            )
        names += [((name,), what) for what in comparisons]
    if any(field.tokens for field in records.fields.values()):
        names += OF_ROWS
    if any(field.settings.get("codes") for field in records.fields.values()):
        names += [((), what) for what in OF_CODES]
    return names


def _name_for_column(field: Field) -> list[str]:
    kind, settings, _ = field
    if field.is_vector:
        return ["missing", *kind.comparisons(settings)]
    names = ["missing", "equal", "count if equal", "count if unequal"]
    names += ["gap", "relative gap"] * kind.is_numeric
    names += ["found, most", "found, least"] * ("words" in field.tokens)
    if "trigrams" in field.tokens or settings.get("spelled"):
        names += ["typos", "edits", "typos beyond length", "same start"]
    names += ["trigrams"] * ("trigrams" in field.tokens)
    if settings.get("words"):
        names += ["words, cosine", "words, containment", "words, rarest_unshared"]
    return names + ["items, total", "items, cosine"] * settings.get("items", False)


def find_quick(names: Sequence[Name]) -> list[int]:
    """Return the positions of the comparisons that read no text."""
    quick = {
        *whole_values.COMPARISONS,
        *(what for _, what in (AGREEING_ROWS, *STANDING)),
    }
    return [at for at, (_, what) in enumerate(names) if what in quick]


def find_gap_columns(names: Sequence[Name]) -> dict[int, Indices]:
    """Map the position of each column's "missing" to those of all its comparisons."""
    of_column = defaultdict(list)
    for at, (column, _) in enumerate(names):
        of_column[column].append(at)
    return {
        at: np.array(of_column[column])
        for at, (column, what) in enumerate(names)
        if what == "missing"
    }


class Evidence:
    """The comparisons of a set's candidates, made when they are asked for."""

    def __init__(
        self,
        read: ReadSet,
        pairs: Candidates,
        names: Sequence[Name],
        agreeing: NDArray[np.float16] | None = None,
    ) -> None:
        # Without the cache, which may hold this, so that no cycle keeps them in memory.
        self.read, records = ReadSet(read.source, read.rows), read.records
        self.pairs, self.n_rows = pairs, len(read)
        self.names, self._comparer = names, Comparer(records, names, STANDING)
        self._factors = np.array(
            [_FACTORS.get(what, FACTOR_OF_SHARES) for _, what in names], np.float32
        )
        #: Of each pair's rows, in ``records.encoded``.
        self.positions = pairs.left, pairs.right
        if read.rows is not records.distinct:
            positions = records.positions(read.rows)
            self.positions = positions[pairs.left], positions[pairs.right]
        if agreeing is None:
            agreeing = count_agreeing_rows(records, *self.positions).astype(np.float16)
        self._agreeing = agreeing
        self._kept: Inputs | None = None

    def narrow(self, kept: Mask | slice, names: Sequence[Name]) -> "Evidence":
        """Return other comparisons, of only some of the pairs."""
        left, right, similarity, best, last = self.pairs
        pairs = Candidates(left[kept], right[kept], similarity[kept], best, last)
        return Evidence(self.read, pairs, names, self._agreeing[kept])

    def __len__(self) -> int:
        return len(self.pairs.left)

    def keep(self) -> bool:
        """Make all comparisons now and keep them, if they fit; say whether they do."""
        if self._kept is None and len(self) * len(self.names) <= MOST_KEPT_BYTES:
            self._kept = self.take()
        return self._kept is not None

    def take(self, chosen: Indices | slice = slice(None)) -> Inputs:
        """Return the comparisons of some of the pairs."""
        if self._kept is not None:
            return self._kept[chosen]
        inputs = np.empty((len(self._agreeing[chosen]), len(self._factors)), np.int8)
        self._run(chosen, inputs.__setitem__)
        return inputs

    def apply(self, predict: Callable[[Inputs], Floats]) -> Floats:
        """Return a number for each pair, from a chunk of comparisons at a time."""
        outputs = np.empty(len(self), dtype=np.float32)
        self.visit(lambda chunk, inputs: outputs.__setitem__(chunk, predict(inputs)))
        return outputs

    def visit(self, use: Callable[[slice, Inputs], None]) -> None:
        """Hand each chunk's comparisons to ``use``, in any order and on any thread."""
        if (kept := self._kept) is None:
            self._run(slice(None), use)
        else:
            run_all(
                lambda chunk: use(chunk, kept[chunk]), cut(len(self), _PAIRS_PER_TASK)
            )

    def _run(self, chosen: Indices | slice, use: Callable[[slice, Any], None]) -> None:
        left, right, similarity = (part[chosen] for part in self.pairs[:3])
        best, last, agreeing = self.pairs.best, self.pairs.last, self._agreeing[chosen]

        def finish(chunk: slice, results: Floats) -> None:
            pairs = left[chunk], right[chunk], similarity[chunk]
            search.describe_standing(*pairs, best, last, results)
            results[:, 0] = agreeing[chunk]
            rounded = np.empty((len(results), len(self._factors)), dtype=np.int8)
            network.quantize(results, self._factors, rounded)
            use(chunk, rounded)

        one, other = self.positions
        self._comparer.run(one[chosen], other[chosen], finish, unknown=0)


def compare_further(
    read: ReadSet,
    standing: tuple[Any, ...],
    names: Sequence[Name],
    left: Indices,
    right: Indices,
) -> Evidence:
    """Return the evidence on pairs that are not among a set's candidates.

    ``standing`` has the ``best`` and the ``last`` of those.
    """
    records, (rows, ends) = read.records, np.unique([left, right], return_inverse=True)
    values = records.encoded.values[records.positions(read.rows[rows])]
    signatures = sign(records, values, measure_entropies(records))
    one, other = ends.reshape(2, -1).astype(np.int32)
    search.count_equal_bytes(
        signatures, one, other, similarity := np.empty(len(left), np.uint8)
    )
    left, right = left.astype(np.int32), right.astype(np.int32)
    return Evidence(read, Candidates(left, right, similarity, *standing), names)
