"""A set's distinct rows as plain arrays: value ids, spellings, tokens and rarities."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Floats, Indices, rank_in_group
from sksupclust._columns.fields import Field, Prior
from sksupclust._columns.roles import SOURCE
from sksupclust._columns.tokens import split_items
from sksupclust._kernels import tokens as kernels
from sksupclust._kernels.tokens import (
    CODE_TRIGRAMS,
    CODES,
    N_KINDS,
    TRIGRAMS,
    WHOLE,
    WORDS,
)
from sksupclust._threads import cut, run_all

#: The kinds of token by name. A token's key packs its kind, its column and its hash.
KINDS = {
    name: getattr(kernels, name.upper().replace(" ", "_"))
    for name in ("words", "trigrams", "items", "codes", "code trigrams", "whole")
}
_KIND_SHIFT, _ALL_COLUMNS = np.uint64(56), np.uint64((2**24 - 1) << 32)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_VALUES_PER_TASK = 2**13


class Tokens(NamedTuple):
    """The tokens of each value; ``_records.kernels.overlap`` describes these arrays."""

    ends: NDArray[np.int64]
    ids: NDArray[np.uint32]
    pooled: NDArray[np.integer]
    rarity: NDArray[np.float32]
    pooled_rarity: NDArray[np.float32]
    n_kinds: int = N_KINDS


class Counts(NamedTuple):
    """How many of a table's distinct rows hold each thing."""

    n_rows: int
    filled: NDArray[Any]  # each column
    values: NDArray[Any]
    tokens: NDArray[Any]  # in the order of ``Encoded.keys``


class Encoded(NamedTuple):
    """The values of all columns are numbered in one run, each column's in order."""

    values: NDArray[np.int32]  # (n + 1, columns), with -1 for gaps; the last is blank
    offsets: Indices  # of each column's first value, then their total
    counts: Indices  # the rows that hold each value
    facts: Floats  # each value's rarity, log count, and number or NaN
    chars: NDArray[np.uint32]
    starts: NDArray[np.int64]  # of each value's spelling, and of its items
    is_initial: NDArray[np.bool_]  # of each character
    tokens: Tokens
    keys: NDArray[np.uint64]  # of each token id, then of each pooled one
    token_counts: NDArray[np.int32]  # of rows, likewise
    is_source: NDArray[np.bool_]  # of each value

    def own_counts(self) -> Counts:
        """Return the counts among these rows."""
        filled = np.diff(np.append(0, self.counts.cumsum())[self.offsets])
        return Counts(len(self.values) - 1, filled, self.counts, self.token_counts)

    def rate(self, counts: Counts, prior: Prior) -> "Encoded":
        """Set the rarities. Each is the logarithm of the rows over the holders."""
        ends, ids, pooled = self.tokens[:3]
        keys, pooled_keys = self.keys[: len(pooled)], self.keys[len(pooled) :]
        holders, in_rows = counts.tokens[: len(pooled)], counts.tokens[len(pooled) :]
        n_rows, n_filled = counts.n_rows + prior.weight, counts.filled + prior.weight
        seen = np.maximum(prior.add_to(holders, keys), 0.5)
        column = ((keys & _ALL_COLUMNS) >> np.uint64(32)).astype(np.intp)
        rarity = np.log((n_filled[column] + 1) / seen).astype(np.float32)
        seen_in_rows = prior.add_to(in_rows, _pool(pooled_keys, CODES, WORDS))
        of_pooled = np.log((n_rows + 1) / np.maximum(seen_in_rows, 0.5)) * (in_rows > 0)
        tokens = Tokens(ends, ids, pooled, rarity, of_pooled.astype(np.float32))

        counted, facts = np.maximum(counts.values, 1.0), self.facts.copy()
        facts[:, 0], facts[:, 1] = np.log(n_rows / counted), np.log(counted)
        strings, whole = self.find_whole_tokens()
        facts[strings, 0], facts[strings, 1] = rarity[whole], np.log(seen[whole])
        # All sources are as common, so that sharing a small one says nothing.
        facts[self.is_source, :2] = np.log(2), np.log(max(n_rows / 2, 1))
        return self._replace(facts=facts, tokens=tokens)

    def find_whole_tokens(self) -> tuple[Indices, NDArray[np.uint32]]:
        """Return the values that are strings, and the id of each as one token."""
        ends, ids = self.tokens[:2]
        starts = ends[WHOLE:-1:N_KINDS]
        strings = np.flatnonzero(ends[WHOLE + 1 :: N_KINDS] > starts)
        return strings, ids[starts[strings]]

    def token_matrix(self, kind: str, values: slice = slice(None)) -> sparse.csr_array:
        """Say which token ids of one kind each of some values has."""
        ends, ids = self.tokens[:2]
        first, last, _ = values.indices(len(self.counts))
        ends = ends[first * N_KINDS : last * N_KINDS + 1]
        entries = np.ones(ends[-1] - ends[0]), ids[ends[0] : ends[-1]], ends - ends[0]
        shape = len(ends) - 1, len(self.tokens.pooled)
        return sparse.csr_array(entries, shape)[KINDS[kind] :: N_KINDS]

    def project(self, column: int, kind: str, width: int) -> Floats:
        """Map a column's values to unit vectors, by random signs that hashes decide.

        A last row of zeros stands for a gap.
        """
        present = self.token_matrix(kind, slice(*self.offsets[column : column + 2]))
        used, index = np.unique(present.indices, return_inverse=True)
        mixed = (self.keys[used].astype(np.uint32) * _HASH_MULTIPLIER) >> np.uint64(32)
        signs = (mixed[:, None] >> np.arange(width, dtype=np.uint64)) % 2 * 2.0 - 1
        ends = np.append(present.indptr, present.nnz)
        shape = len(ends) - 1, len(used)
        vectors = sparse.csr_array((present.data, index, ends), shape) @ signs
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


def encode(fields: Sequence[Field], distinct: Indices) -> Encoded:
    """Cut and count the values of these rows. ``rate`` then gives their rarities."""
    sizes = [int(field.values.codes.max(initial=-1)) + 1 for field in fields]
    offsets, column = np.cumsum([0, *sizes]), np.arange(len(fields)).repeat(sizes)
    values = np.full((len(distinct) + 1, len(fields)), -1, dtype=np.int32)
    counts, numbers = np.empty(len(column), np.intp), np.full(len(column), np.nan)
    for at, field in enumerate(fields):
        codes, own = field.values.codes[distinct], slice(*offsets[at : at + 2])
        values[:-1, at] = np.where(codes < 0, -1, codes + offsets[at])
        counts[own] = np.bincount(codes + 1, minlength=sizes[at] + 1)[1:]
        if field.kind.is_numeric:
            numbers[own] = field.values.numbers
    chars, starts = _join_texts(fields, offsets)
    wanted = np.array([sum(1 << KINDS[kind] for kind in f.tokens) for f in fields])
    is_initial = np.zeros(len(chars), dtype=bool)
    ends, ids = _hash_tokens(chars, starts, wanted[column], is_initial)
    keys, holders = _number_tokens(ids, ends, column, counts)
    pooled_keys, pooled = np.unique(
        _pool(keys, CODE_TRIGRAMS, TRIGRAMS), return_inverse=True
    )
    ids, pooled = ids[: ends[-1]], pooled.astype(np.uint32)
    in_rows, last = np.zeros((2, len(pooled_keys)), dtype=np.int32)
    kernels.count_rows(values, ends, ids, pooled, in_rows, last)

    facts, unrated = np.repeat(numbers[:, None], 3, axis=1), np.empty(0, np.float32)
    tokens = Tokens(ends, ids, pooled, unrated, unrated)
    return Encoded(
        *(values, offsets, counts, facts, chars, starts, is_initial, tokens),
        np.concatenate([keys, pooled_keys]),
        np.concatenate([holders, in_rows]),
        np.array([field.role == SOURCE for field in fields])[column],
    )


def find_common_tokens(sets: Sequence[Encoded], most: int) -> tuple[Any, Floats]:
    """Return the keys of the ``most`` tokens of each kind and column that recur.

    With them comes the share of the rows that hold each.
    """
    keys, index = np.unique(
        np.concatenate([one.keys for one in sets]), return_inverse=True
    )
    totals = np.bincount(index, np.concatenate([one.token_counts for one in sets]))
    kept = np.flatnonzero(
        (totals > 1) & ~np.isin(keys >> _KIND_SHIFT, (CODES, CODE_TRIGRAMS))
    )
    groups = keys[kept] >> np.uint64(32)
    kept = kept[np.lexsort((-totals[kept], groups))]
    kept = np.sort(kept[rank_in_group(groups) < most])
    n_rows = sum(len(one.values) - 1 for one in sets)
    return keys[kept], (totals[kept] / n_rows).astype(np.float32)


def _pool(keys: NDArray[np.uint64], kind: int, read_as: int) -> NDArray[np.uint64]:
    """Return the keys of tokens in any column, with one kind read as another."""
    change = np.uint64((kind ^ read_as) << 56) * (keys >> _KIND_SHIFT == kind)
    return (keys ^ change) | _ALL_COLUMNS


def _join_texts(fields: Sequence[Field], offsets: Indices) -> tuple[Any, Any]:
    texts = [""] * (2 * offsets[-1])
    for field, first, last in zip(fields, 2 * offsets, 2 * offsets[1:], strict=False):
        if spelled := field.kind.spellings(field.values, field.settings):
            texts[first:last:2] = spelled
            if "items" in field.tokens:
                texts[first + 1 : last : 2] = [
                    ",".join(split_items(t)) for t in spelled
                ]
    starts = np.zeros(len(texts) + 1, dtype=np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=starts[1:])
    chars = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
    return chars.copy(), starts


def _hash_tokens(
    chars: Any, starts: Any, wanted: Any, is_initial: Any
) -> tuple[Any, Any]:
    ends = np.zeros(len(wanted) * N_KINDS + 1, dtype=np.int64)

    def work(some: slice) -> Any:
        own = starts[2 * some.start : 2 * some.stop + 1]
        # No kind has more tokens than characters.
        hashes = np.empty(N_KINDS * (own[-1] - own[0]), dtype=np.uint32)
        sizes = ends[1 + some.start * N_KINDS :]
        count = kernels.hash_tokens(chars, own, wanted[some], is_initial, hashes, sizes)
        return hashes[:count].copy()

    parts = run_all(work, cut(len(wanted), _VALUES_PER_TASK), "Cutting texts")
    return ends.cumsum(out=ends), np.concatenate([np.empty(0, np.uint32), *parts])


def _number_tokens(
    ids: Any, ends: Any, column: Indices, counts: Indices
) -> tuple[Any, Any]:
    keys = np.empty(len(ids), np.uint64)
    holders, last = np.empty((2, len(ids)), np.int32)
    count = kernels.number_tokens(ids, ends, column, counts, keys, holders, last)
    return keys[:count].copy(), holders[:count].copy()
