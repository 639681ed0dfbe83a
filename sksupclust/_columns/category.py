"""Categories: strings that are either equal or not."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.base import (
    Column,
    Comparisons,
    Settings,
    Values,
    index_texts,
    rank_values,
)
from sksupclust._columns.cells import LONGEST_CELL, Cells
from sksupclust._columns.gaps import SEQUENCES
from sksupclust._columns.spell import spell
from sksupclust._columns.tokens import Occurrences, Tokens, hash_tokens, split_words

_MOST_CATEGORIES, _LONGEST_CATEGORY = 100, 25
_ENCODED_WIDTH = 8


class CategoryColumn(Column):
    """Compared by equality, which counts for more where the value is rare."""

    @staticmethod
    def recognises(cells: Cells) -> bool:
        values, codes = cells.distinct
        most = min(_MOST_CATEGORIES, 1.5 * np.sqrt((codes >= 0).sum()))
        texts = set()
        for value in values:
            texts.add(spell(value))
            if len(texts) > most or isinstance(value, SEQUENCES):
                return False
        return bool(np.mean([len(text) for text in texts]) <= _LONGEST_CATEGORY)

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        texts = [text.rstrip(".,;") for text in spell_values(cells)]
        return index_texts(texts, cells.distinct[1])

    def encode(self, rows: Indices) -> Floats:
        return self._project(self.whole, _ENCODED_WIDTH, rows)

    def compare(self, left: Indices, right: Indices) -> Comparisons:
        """Compare each pair of values once, however many pairs of rows hold it."""
        one, other = self.codes[left], self.codes[right]
        count = max(len(self.texts), 1)
        keys = np.minimum(one, other) * count + np.maximum(one, other)
        keys, index = rank_values(keys, self.both_filled(left, right))
        found = self.compare_values(*np.divmod(keys, count))
        gap = np.full(1, np.nan, dtype=np.float32)
        return {name: np.concatenate([v, gap])[index] for name, v in found.items()}

    def compare_values(self, one: Indices, other: Indices) -> Comparisons:
        """Compare pairs of the set's distinct values."""
        rarity = self.whole.totals
        return {
            "equal": np.float32(1) * (one == other),
            "rare match": rarity[one] * (one == other),
            "rarity": np.minimum(rarity[one], rarity[other]),
        }

    def tokens(self) -> dict[str, Tokens]:
        return {"whole": self.whole, "words": self.words}

    @property
    def texts(self) -> Sequence[str]:
        """The set's distinct values."""
        return self.values.texts

    @cached_property
    def whole(self) -> Tokens:
        """Each value as one token."""
        return self._tokens(hash_tokens(self.texts, lambda text: [text]), "whole")

    @cached_property
    def words(self) -> Tokens:
        """The words of each value."""
        return self._tokens(hash_tokens(self.texts, split_words), "words")

    def _tokens(self, found: Occurrences, kind: str) -> Tokens:
        return Tokens(found, self.counts, self.prior, kind)

    def _project(self, tokens: Tokens, width: int, rows: Indices) -> Floats:
        return np.pad(tokens.project(width), ((0, 1), (0, 0)))[self.codes[rows]]


def spell_values(cells: Cells) -> list[str]:
    """Spell each distinct value of a column, and refuse one that is too long."""
    texts = list(map(spell, cells.distinct[0]))
    if len(longest := max(texts, key=len, default="")) > LONGEST_CELL:
        raise ValueError(
            f"{cells.describe_value(texts.index(longest))}, which has {len(longest)} "
            f"characters; the limit is {LONGEST_CELL}. Shorten it, or embed the column "
            "as vectors."
        )
    return texts
