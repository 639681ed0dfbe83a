"""Text: names, addresses, titles, lists and messages."""

from functools import cached_property
from typing import Any

import numpy as np
from rapidfuzz.distance import JaroWinkler, LCSseq

from sksupclust._arrays import Floats, Indices
from sksupclust._columns.base import Comparisons, Settings, Values, index_texts
from sksupclust._columns.category import CategoryColumn, spell_values
from sksupclust._columns.cells import Cells
from sksupclust._columns.spelling import shortened, similarity
from sksupclust._columns.tokens import (
    Tokens,
    hash_tokens,
    hash_trigrams,
    split_items,
    split_plain_words,
)

_LONGEST_SHORT_TEXT = 50
_LEAST_SHARE = 0.1  # of the training values, for a comparison to be worth making
_VALUES_TO_MEASURE = 2000
_ENCODED_WIDTH = 24


class TextColumn(CategoryColumn):
    """Compared as a category is, and by trigrams, words, list items and spelling."""

    @staticmethod
    def recognises(cells: Cells) -> bool:
        return True

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        return index_texts(spell_values(cells), cells.distinct[1])

    @staticmethod
    def measure(values: Values) -> Settings:
        texts = values.texts[:: 1 + len(values.texts) // _VALUES_TO_MEASURE] or [""]
        n_words = np.array([len(split_plain_words(text)) for text in texts])
        n_items = np.array([sum(map(bool, split_items(text))) for text in texts])
        return {
            "short": bool(np.median([len(t) for t in texts]) <= _LONGEST_SHORT_TEXT),
            "words": bool(np.mean(n_words > 1) > _LEAST_SHARE),
            "items": bool(np.mean(n_items > 1) > _LEAST_SHARE),
        }

    def encode(self, rows: Indices) -> Floats:
        return self._project(self.trigrams, _ENCODED_WIDTH, rows)

    def compare_values(self, one: Indices, other: Indices) -> Comparisons:
        found = super().compare_values(one, other)
        found["trigrams"] = self.trigrams.cosine(one, other)
        if self.settings["words"]:
            overlap = self.words.overlap(one, other)._asdict()
            found.update({f"words, {name}": value for name, value in overlap.items()})
        if self.settings["items"]:
            items = self.items.overlap(one, other)
            found.update({"items, total": items.total, "items, cosine": items.cosine})
        if self.settings["short"]:
            found["typos"] = similarity(self._spelled, one, other)
            found["prefix"] = similarity(
                self._spelled, one, other, JaroWinkler.similarity
            )
            shared = similarity(self._initials, one, other, LCSseq.similarity)
            lengths = self._n_initials
            found["initials"] = shared / np.minimum(lengths[one], lengths[other])
        return found

    def tokens(self) -> dict[str, Tokens]:
        items = {"items": self.items} if self.settings["items"] else {}
        return {**super().tokens(), "trigrams": self.trigrams, **items}

    @cached_property
    def trigrams(self) -> Tokens:
        """The character trigrams of each value."""
        return self._tokens(hash_trigrams(self.texts), "trigrams")

    @cached_property
    def items(self) -> Tokens:
        """The items of each value, read as a list."""
        return self._tokens(hash_tokens(self.texts, split_items), "items")

    @cached_property
    def _spelled(self) -> Any:
        return shortened(self.texts)

    @cached_property
    def _initials(self) -> Any:
        words = map(split_plain_words, self.texts)
        return shortened("".join(sorted(word[0] for word in some)) for some in words)

    @cached_property
    def _n_initials(self) -> Floats:
        return np.array([max(len(text), 1) for text in self._initials], np.float32)
