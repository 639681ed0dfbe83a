"""Make the comparisons that a model names, for any pairs of a table's rows."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.encoded import KINDS
from sksupclust._columns.fields import Field
from sksupclust._columns.records import Records
from sksupclust._columns.text import WORD_COMPARISONS
from sksupclust._input.read_set import ReadSet
from sksupclust._records.kernels import overlap, search, spelling
from sksupclust._records.kernels import values as whole_values
from sksupclust._threads import cut, once_per_thread, run_all

#: A column, or none for whole rows, and what is measured. Stored models keep these.
Name = tuple[tuple[Any, ...], str]
Positions = NDArray[np.int32]

#: For a true match this count is about the size of its cluster in a table of any size,
#: while for a chance match it grows with the table.
AGREEING_ROWS: Name = (), "rows that agree alike"
OF_CODES = [
    "codes, rarest",
    "codes, rarest unshared",
    "codes found, most",
    "codes found, least",
]
BETWEEN = ["fewest between", "most between"]

_OF_VECTORS = "cosine", "log angle", "length", "distance"
_SET_KINDS = "words", "items", "codes"
_KERNEL_OUTPUTS = {
    "values": whole_values.COMPARISONS,
    "spellings": spelling.COMPARISONS,
    "words": [*(f"words, {what}" for what in overlap.OF_SETS), *overlap.OF_WORDS],
    "items": [f"items, {what}" for what in (*overlap.OF_SETS, *overlap.OF_WORDS)],
    "codes": [
        f"codes, {w.replace('_', ' ')}" for w in (*overlap.OF_SETS, *overlap.OF_WORDS)
    ],
    "trigrams": overlap.OF_TRIGRAMS,
}
_MOST_JOINTLY_COUNTED = 8  # columns, since each pattern of them takes a pass
_VALUES_PER_CHUNK = 2**17  # results, which then stay in the cache
_TOKENS_PER_TASK = 2**21  # a fraction of a second, so that Ctrl-C is soon honoured
_EARTH_RADIUS = 6_371_000  # metres


def name_comparisons(records: Records) -> list[Name]:
    """List the comparisons that Graph, Pair and the networks read of a table."""
    fields = records.fields
    names = [AGREEING_ROWS]
    for name, (kind, settings, _) in fields.items():
        names += [((name,), what) for what in ("missing", *kind.comparisons(settings))]
    strings = [name for name, field in fields.items() if field.kind.is_string]
    across = ["in another column"] * (len(strings) > 1)
    across += BETWEEN * (records.order is not None)
    names += [((name,), what) for name in strings for what in across]
    if any("codes" in field.tokens for field in fields.values()):
        names += [((), what) for what in (*WORD_COMPARISONS, "trigrams", *OF_CODES)]
    return names


def compare(
    read: ReadSet, names: Sequence[Name], left: Indices, right: Indices
) -> NDArray[np.float16]:
    """Return a row of comparisons for each pair of elements, with NaN for unknown."""
    records = read.records
    one, other = (records.positions(read.rows[end]) for end in (left, right))
    out = np.empty((len(left), len(names)), dtype=np.float16)

    def store(chunk: slice, results: Floats) -> None:
        out[chunk] = results[:, :-1]

    Comparer(records, names).run(one, other, store, unknown=np.nan)
    if AGREEING_ROWS in names:
        out[:, names.index(AGREEING_ROWS)] = count_agreeing_rows(records, one, other)
    return out


def count_agreeing_rows(records: Records, left: Positions, right: Positions) -> Floats:
    """Return the log count of the rows that hold every value on which a pair agrees."""
    values, columns = records.encoded.values, list_jointly_counted(records)
    patterns = np.empty(len(left), dtype=np.int32)
    run_all(
        lambda chunk: whole_values.find_patterns(
            values, columns, left[chunk], right[chunk], patterns[chunk]
        ),
        cut(len(left), _VALUES_PER_CHUNK),
    )
    counts = count_holders(values[:, columns], len(records.distinct), patterns, left)
    if records.whole is not None:
        counts += _estimate_others(records, values[left][:, columns], patterns[:, None])
    # Rows that agree on nothing resemble the whole table, however small it is.
    counts[patterns == 0] += records.prior.weight
    return np.log(counts.clip(min=1, out=counts), out=counts)


def list_jointly_counted(records: Records) -> Indices:
    """Return the columns whose agreement is counted, one for each bit of a pattern."""
    position = {name: at for at, name in enumerate(records.fields)}
    return np.array([position[n] for n in records.varied[:_MOST_JOINTLY_COUNTED]], int)


def count_holders(
    codes: Positions, n_rows: int, patterns: Positions, left: Positions
) -> Floats:
    """Count the rows, of the first ``n_rows``, that equal ``left`` in a pattern."""
    sizes = np.zeros(2**_MOST_JOINTLY_COUNTED, dtype=np.intp)
    for chunk in cut(len(patterns), _VALUES_PER_CHUNK):  # since bincount widens them
        sizes += np.bincount(patterns[chunk], minlength=len(sizes))
    starts, pairs = np.append(0, sizes.cumsum()), np.arange(len(left), dtype=np.int32)
    search.group_rows(patterns.reshape(-1, 1), pairs.copy(), starts.copy(), pairs)
    by_column, counts = codes.T.copy(), np.empty(len(left), dtype=np.float32)
    used = np.flatnonzero(sizes)
    run_all(
        lambda chunk: whole_values.count_agreeing(
            by_column, n_rows, used[chunk], starts, pairs, left, counts
        ),
        cut(len(used), 1 + _TOKENS_PER_TASK // (1 + len(codes) + len(left))),
        "Counting lookalikes",
    )
    return counts


def _estimate_others(records: Records, values: Positions, patterns: Positions) -> Any:
    """Count the agreeing rows outside a part, as if the columns were independent."""
    assert records.whole is not None
    table, n_others = records.encoded, records.whole.n_rows - len(records.distinct)
    others = np.exp(table.facts[:, 1]) - table.counts
    shares = np.append(others / max(n_others, 1), 1).clip(0, 1)[values]
    agrees = patterns >> np.arange(values.shape[1]) & 1
    return max(n_others, 0) * np.where(agrees, shares, 1).prod(axis=1)


class Comparer:
    """Runs the kernels that make the named comparisons.

    It leaves alone those named in ``others``, and ``AGREEING_ROWS``.
    """

    def __init__(
        self, records: Records, names: Sequence[Name], others: Sequence[Name] = ()
    ) -> None:
        self.records, self.table, self.width = records, records.encoded, len(names) + 1
        self.slots, self.in_numpy = _plan(
            tuple(records.fields), tuple(names), tuple(others)
        )
        self.steps = np.array(
            [f.settings.get("step", 1.0) for f in records.fields.values()]
        )
        self.sorted: dict[int, Indices] = {}
        self.n_characters = int(self.table.chars.max(initial=0)) + 1

    def run(
        self,
        left: Positions,
        right: Positions,
        use: Callable[[slice, Floats], None],
        unknown: float,
    ) -> None:
        """Hand each chunk's comparisons to ``use``, in any order and on any thread.

        They have a spare last column, and are overwritten afterwards. Pairs that are
        sorted are compared fastest.
        """

        def work(task: slice) -> None:
            for at in cut(task.stop - task.start, per_chunk):
                chunk = slice(task.start + at.start, task.start + at.stop)
                (out := results()[: at.stop - at.start]).fill(unknown)
                self._compare(left[chunk], right[chunk], room(), chunk.start, out)
                use(chunk, out)

        table = self.table
        per_chunk = min(1 + _VALUES_PER_CHUNK // self.width, max(len(left), 1))
        room = once_per_thread(
            partial(np.zeros, (7, len(table.tokens.pooled)), np.int32)
        )
        results = once_per_thread(
            partial(np.empty, (per_chunk, self.width), np.float32)
        )
        n_tokens = table.token_counts[: len(table.tokens.pooled)].sum() / len(
            table.values
        )
        size = 1 + int(_TOKENS_PER_TASK / (n_tokens + self.width))
        run_all(work, cut(len(left), size), "Comparing rows")

    def _compare(
        self, left: Positions, right: Positions, room: Any, stamp: int, out: Floats
    ) -> None:
        """Compare a chunk. No other that has used the ``room`` has its stamps."""
        table, slots, marks, stamps = self.table, self.slots, room[:3], room[3:]
        values, tokens, ends = table.values, tuple(table.tokens), (left, right)
        if "values" in slots:
            facts = table.facts, self.steps
            whole_values.compare_values(values, *facts, *ends, slots["values"], out)
        if "spellings" in slots:
            places = np.zeros(self.n_characters, dtype=np.uint64)
            texts = table.chars, table.starts, table.is_initial, places
            spelling.compare_spellings(values, *texts, *ends, slots["spellings"], out)
        for kind in filter(slots.__contains__, _SET_KINDS):
            how = KINDS[kind], marks, stamp
            overlap.compare_sets(values, tokens, *how, *ends, slots[kind], out)
        if "trigrams" in slots:
            kinds = KINDS["trigrams"], KINDS["code trigrams"]
            state = kinds, stamps, np.empty(len(table.offsets)), stamp
            overlap.compare_trigrams(
                values, tokens, *state, *ends, slots["trigrams"], out
            )
        for column, wanted in self.in_numpy.items():
            results = self._compare_in_numpy(column, left, right)
            for what, slot in wanted.items():
                np.copyto(out[:, slot], results[what], where=~np.isnan(results[what]))

    def _compare_in_numpy(
        self, column: int, left: Positions, right: Positions
    ) -> dict[str, Floats]:
        field = list(self.records.fields.values())[column]
        values, offset = self.table.values[:, column], self.table.offsets[column]
        if field.is_vector:
            return _compare_vectors(
                field, values[left] - offset, values[right] - offset
            )
        places, span = self._places(column)
        order = self.table.values[
            :, list(self.records.fields).index(self.records.order)
        ]
        low, high = (f(order[left], order[right]) for f in (np.minimum, np.maximum))
        counts = []
        for value_ids in (
            values[left].astype(np.int64),
            values[right].astype(np.int64),
        ):
            count = places.searchsorted(value_ids * span + high)
            count -= places.searchsorted(value_ids * span + low, side="right")
            counts.append(
                np.where(
                    (value_ids >= 0) & (low >= 0), np.log1p(count.clip(min=0)), np.nan
                )
            )
        return dict(
            zip(BETWEEN, (np.minimum(*counts), np.maximum(*counts)), strict=True)
        )

    def _places(self, column: int) -> tuple[Indices, int]:
        """Sort a column's values, each with its row's place in the order."""
        values = self.table.values[: len(self.records.distinct)]
        span = len(self.table.counts) + 1
        if column not in self.sorted:
            order = values[:, list(self.records.fields).index(self.records.order)]
            self.sorted[column] = np.sort(
                values[:, column].astype(np.int64) * span + order
            )
        return self.sorted[column], span


def _compare_vectors(field: Field, one: Indices, other: Indices) -> dict[str, Floats]:
    vectors, filled = field.values.numbers, (one >= 0) & (other >= 0)
    assert vectors is not None
    a, b = vectors[one[filled]], vectors[other[filled]]
    lengths = np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1)
    cosine = np.einsum("ij,ij->i", a / lengths[0][:, None], b / lengths[1][:, None])
    half_chord = np.minimum(np.linalg.norm(a - b, axis=1) / 2, 1)
    results = np.full((len(_OF_VECTORS), len(one)), np.nan)
    results[:, filled] = (
        cosine,
        np.log(np.maximum(1 - cosine, 0) + 0.01),
        np.round(abs(np.log(lengths[0]) - np.log(lengths[1])), 2),
        np.log1p(2 * _EARTH_RADIUS * np.arcsin(half_chord)),
    )
    return dict(zip(_OF_VECTORS, results, strict=True))


@lru_cache(maxsize=32)
def _plan(
    columns: tuple[Any, ...], names: tuple[Name, ...], others: tuple[Name, ...]
) -> tuple[dict[str, Indices], dict[int, dict[str, int]]]:
    """Say where each kernel puts its results, and what NumPy makes of each column."""
    position = {(): len(columns), **{(name,): at for at, name in enumerate(columns)}}
    made_by = {
        what: (kernel, at)
        for kernel, outputs in _KERNEL_OUTPUTS.items()
        for at, what in enumerate(outputs)
    }
    slots: dict[str, Indices] = {}
    in_numpy: dict[int, dict[str, int]] = {}
    for slot, (column, what) in enumerate(names):
        if what in made_by:
            kernel, at = made_by[what]
            shape = len(position), len(_KERNEL_OUTPUTS[kernel])
            if kernel not in slots:
                slots[kernel] = np.full(shape, len(names))
            slots[kernel][position[column], at] = slot
        elif what in (*_OF_VECTORS, *BETWEEN):
            in_numpy.setdefault(position[column], {})[what] = slot
        elif (column, what) not in (AGREEING_ROWS, *others):
            raise ValueError(
                f"This model reads the comparison {what!r}, which this release of "
                "sksupclust does not make. Upgrade sksupclust, or refit the model."
            )
    if "spellings" in slots:  # a first slot marks the columns that are to be compared
        unnamed = slots["spellings"][:, 0] == len(names)
        slots["spellings"][
            unnamed & (slots["spellings"] < len(names)).any(axis=1), 0
        ] = -1
    return slots, in_numpy
