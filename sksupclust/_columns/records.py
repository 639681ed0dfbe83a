"""The typed columns of one set, and the comparisons that span several of them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Floats, Indices, group_rows
from sksupclust._columns.base import Column, Comparisons
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.text import TextColumn
from sksupclust._columns.tokens import (
    HASH_MULTIPLIER,
    Occurrences,
    Prior,
    Tokens,
    hash_tokens,
    hash_trigrams,
    split_codes,
)
from sksupclust._progress import progress

#: The columns that a comparison reads, and what it measures. Stored models keep these.
ComparisonName = tuple[tuple[Any, ...], str]

_AGREEING_ROWS: ComparisonName = (), "rows that agree alike"
_PAIRS_PER_CHUNK, _TOKENS_PER_CHUNK = 2**18, 2**24
_MOST_JOINTLY_COUNTED = 8


class Records:
    """One set's columns. Rows are numbered as the user gave them.

    ``distinct`` lists the rows that frequencies count. ``order`` names the numeric
    column along which rows lie, and ``keys`` the columns whose values are most varied.
    """

    def __init__(
        self,
        columns: Mapping[Any, Column],
        distinct: Indices,
        prior: Prior,
        *,
        order: Any,
        keys: list[Any],
    ) -> None:
        self.columns, self.distinct, self.prior = columns, distinct, prior
        self.order = None if order is None else columns[order]
        self.order_name, self.keys = order, keys[:_MOST_JOINTLY_COUNTED]
        self.strings = {
            n: c for n, c in columns.items() if isinstance(c, CategoryColumn)
        }
        self.texts = {n: c for n, c in columns.items() if isinstance(c, TextColumn)}
        self.n_rows = len(next(iter(columns.values())).codes)

    def encode(self, rows: Indices) -> Floats:
        """Return the numbers that stand for all but the numeric columns' values."""
        return np.hstack([column.encode(rows) for column in self.columns.values()])

    def compare(self, left: Indices, right: Indices) -> NDArray[np.float16]:
        """Return a row of comparisons for each pair, with NaN for unknown."""
        tokens = self.trigrams.present.nnz / self.n_rows if self.texts else 0
        size = int(min(_PAIRS_PER_CHUNK, _TOKENS_PER_CHUNK / (tokens + 1)))
        parts = [slice(start, start + size) for start in range(0, len(left) or 1, size)]
        values = None
        for some in progress(parts, "Comparing rows"):
            found = self.comparisons(left[some], right[some])
            if values is None:
                self.names = [_AGREEING_ROWS, *found]
                values = np.empty((len(left), 1 + len(found)), dtype=np.float16)
            values[some, 1:] = np.array(list(found.values()), dtype=np.float32).T
        assert values is not None
        values[:, 0] = np.log(self._count_agreeing_rows(left, right))
        return values

    @cached_property
    def names(self) -> list[ComparisonName]:
        """The names of the columns of ``compare``'s result."""
        none = np.empty(0, dtype=np.intp)
        return [_AGREEING_ROWS, *self.comparisons(none, none)]

    def comparisons(
        self, left: Indices, right: Indices
    ) -> dict[ComparisonName, Floats]:
        """Compare pairs of rows, column by column and as wholes."""
        found: dict[ComparisonName, Floats] = {}
        for name, column in self.columns.items():
            missing = np.float32(1) * ~column.both_filled(left, right)
            own = {"missing": missing, **column.compare(left, right)}
            found.update({((name,), what): v for what, v in own.items()})
        for name in self.strings:
            if len(self.strings) > 1:
                elsewhere = self._found_elsewhere(name, left, right)
                others = (other for other in self.strings if other != name)
                found[(name, *others), "in another column"] = elsewhere
            if self.order is not None:
                between = self._count_between(name, left, right).items()
                found.update({((name, self.order_name), k): v for k, v in between})
        if self.texts:
            whole = self._compare_whole_rows(left, right).items()
            found.update({(tuple(self.strings), what): v for what, v in whole})
        return found

    def tokens(self) -> dict[str, Tokens]:
        """Return whatever has frequencies that a small set should borrow."""
        if not self.texts:
            return {"words": self.words} if self.strings else {}
        return {"words": self.words, "trigrams": self.trigrams}

    @cached_property
    def words(self) -> Tokens:
        """The words of each row, from all of its columns."""
        return self._pool([(c.words, c.codes) for c in self.strings.values()], "words")

    @cached_property
    def trigrams(self) -> Tokens:
        """The trigrams of each row, from all of its text columns."""
        parts = [(column.trigrams, column.codes) for column in self.texts.values()]
        return self._pool(parts, "trigrams")

    def _compare_whole_rows(self, left: Indices, right: Indices) -> Comparisons:
        words = self.words.overlap(left, right)._asdict()
        found = {f"words, {name}": value for name, value in words.items()}
        found["trigrams"] = self.trigrams.cosine(left, right)
        codes, trigrams = self._codes
        shared = codes.overlap(left, right)
        found["codes, rarest"] = shared.rarest
        found["codes, rarest unshared"] = shared.rarest_unshared
        # A code may be written with other spaces, or as the start of a longer one.
        there, back = (
            _share_found(trigrams[one], self.trigrams, other)
            for one, other in ((left, right), (right, left))
        )
        found["codes found, most"] = np.fmax(there, back)
        found["codes found, least"] = np.minimum(there, back)
        return found

    def _found_elsewhere(self, name: Any, left: Indices, right: Indices) -> Floats:
        """Return the share of a value's words in the other row's other columns."""
        own, elsewhere = self._words_by_column[name]
        shares = []
        for one, other in ((left, right), (right, left)):
            words = own[one]
            found = words.multiply(elsewhere[other]) @ self.words.rarity
            shares.append(found / np.maximum(words @ self.words.rarity, 1e-9))
        return np.maximum(*shares)

    def _count_between(self, name: Any, left: Indices, right: Indices) -> Comparisons:
        """Count the rows that lie between the two, and hold either one's value."""
        assert self.order is not None
        codes, position = self.strings[name].codes, self.order.codes
        span = position.max() + 2
        keys = np.sort((codes * span + position)[self.distinct])
        low = np.minimum(position[left], position[right])
        high = np.maximum(position[left], position[right])
        counts = []
        for values in (codes[left], codes[right]):
            count = keys.searchsorted(values * span + high)
            count -= keys.searchsorted(values * span + low, side="right")
            known = (values >= 0) & (low >= 0)
            counts.append(np.where(known, np.log1p(count.clip(min=0)), np.nan))
        return {
            "fewest between": np.minimum(*counts),
            "most between": np.maximum(*counts),
        }

    def _count_agreeing_rows(self, left: Indices, right: Indices) -> Floats:
        """Count the rows that hold all of the values on which a pair agrees.

        For a true match this is about the size of its cluster in a table of any
        size, while for a chance match it grows with the table.
        """
        codes = [self.columns[name].codes for name in self.keys]
        pattern = np.zeros(len(left), dtype=np.int16)
        for bit, column in enumerate(codes):
            one = column[left]
            pattern += ((one == column[right]) & (one >= 0)) << bit
        counts = np.empty(len(left), dtype=np.float32)
        for pairs in group_rows(pattern):
            key = np.zeros(self.n_rows, dtype=np.uint64)
            for bit, column in enumerate(codes):
                if pattern[pairs[0]] >> bit & 1:
                    key = (key + (column + 1).astype(np.uint64)) * HASH_MULTIPLIER
            known, asked = np.sort(key[self.distinct]), key[left[pairs]]
            counts[pairs] = known.searchsorted(asked, "right") - known.searchsorted(
                asked
            )
        # Rows that agree on nothing resemble the whole table, however small it is.
        return np.maximum(counts, 1) + self.prior.weight * (pattern == 0)

    @cached_property
    def _words_by_column(self) -> dict[Any, tuple[sparse.csr_array, sparse.csr_array]]:
        """For each column, every row's words in it and in the other columns."""
        own = {
            name: column.words.of_rows(column.codes, self.words.hashes)
            for name, column in self.strings.items()
        }
        everywhere = sum(own.values())
        return {
            name: (words, (everywhere - words).sign()) for name, words in own.items()
        }

    @cached_property
    def _codes(self) -> tuple[Tokens, sparse.csr_array]:
        """Each row's codes, and their trigrams among those of the whole rows."""
        whole, trigrams = [], []
        for column in self.texts.values():
            codes = [split_codes(text) for text in column.texts]
            owners = np.arange(len(codes)).repeat([len(some) for some in codes])
            flat = [code for some in codes for code in some]
            hashes = hash_tokens(flat, lambda code: [code])[1]
            whole.append(
                (Tokens((owners, hashes), column.counts, Prior(), ""), column.codes)
            )
            of_code, hashes = hash_trigrams(flat)
            known = np.isin(hashes, self.trigrams.hashes)
            found = owners[of_code[known]], hashes[known]
            tokens = Tokens(found, column.counts, Prior(), "")
            trigrams.append(tokens.of_rows(column.codes, self.trigrams.hashes))
        return self._pool(whole, "words"), sum(trigrams[1:], trigrams[0]).sign()

    def _pool(self, parts: list[tuple[Tokens, Indices]], kind: str) -> Tokens:
        rows, hashes = [], []
        for tokens, codes in parts:
            found = tokens.of_rows(codes, tokens.hashes).tocoo()
            rows.append(found.row)
            hashes.append(tokens.hashes[found.col])
        pooled: Occurrences = np.concatenate(rows), np.concatenate(hashes)
        counts = np.bincount(self.distinct, minlength=self.n_rows)
        return Tokens(pooled, counts, self.prior, kind)


def _share_found(wanted: sparse.csr_array, tokens: Tokens, rows: Indices) -> Floats:
    total = wanted @ tokens.rarity
    found = wanted.multiply(tokens.present[rows]) @ tokens.rarity
    return found / np.where(total > 0, total, np.nan)
