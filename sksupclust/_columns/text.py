"""Text: names, addresses, titles, lists and messages."""

import numpy as np

from sksupclust._columns.base import Settings, Values, index_texts
from sksupclust._columns.category import CategoryColumn, spell_values
from sksupclust._columns.cells import Cells
from sksupclust._columns.spell import romanize
from sksupclust._columns.tokens import (
    split_items,
    split_plain_words,
)

WORD_COMPARISONS = [
    f"words, {name}"
    for name in ("cosine", "containment", "total", "rarest", "rarest_unshared")
]

_LONGEST_SHORT_TEXT = 50
_LEAST_SHARE = 0.1  # of the training values, for a comparison to be worth making
_VALUES_TO_MEASURE = 2000
_LEAST_LATIN_SHARE, _FIRST_IDEOGRAPH, _ALL_SCRIPTS = 0.25, 0x2E80, 0x110000


class TextColumn(CategoryColumn):
    """Compared as a category is, and by trigrams, words, list items and spelling."""

    @staticmethod
    def recognises(cells: Cells) -> bool:
        return True

    @staticmethod
    def parse(cells: Cells, settings: Settings) -> Values:
        texts = spell_values(cells)
        if below := settings.get("romanized below"):
            texts = [
                text if text.isascii() else romanize(text, below) for text in texts
            ]
        return index_texts(texts, cells.distinct[1])

    @staticmethod
    def new_settings(cells: Cells) -> Settings:
        # Many ideographs share one sound, so they stay unless Latin names stand beside.
        is_latin = [str(value).isascii() for value in cells.sample]
        is_mixed = bool(is_latin) and np.mean(is_latin) > _LEAST_LATIN_SHARE
        return {"romanized below": _ALL_SCRIPTS if is_mixed else _FIRST_IDEOGRAPH}

    @staticmethod
    def measure(values: Values) -> Settings:
        texts = values.texts[:: 1 + len(values.texts) // _VALUES_TO_MEASURE] or [""]
        n_words = np.array([len(split_plain_words(text)) for text in texts])
        n_items = np.array([sum(map(bool, split_items(text))) for text in texts])
        has_digit = [any(map(str.isdigit, text)) for text in texts]
        return {
            "short": bool(np.median([len(t) for t in texts]) <= _LONGEST_SHORT_TEXT),
            "words": bool(np.mean(n_words > 1) > _LEAST_SHARE),
            "codes": bool(np.mean(has_digit) > _LEAST_SHARE),
            "items": bool(np.mean(n_items > 1) > _LEAST_SHARE),
        }

    @staticmethod
    def comparisons(settings: Settings) -> list[str]:
        names = [*CategoryColumn.comparisons(settings), "trigrams"]
        names += WORD_COMPARISONS * settings["words"]
        names += ["items, total", "items, cosine"] * settings["items"]
        return names + ["typos", "prefix", "initials"] * settings["short"]

    @staticmethod
    def tokens(settings: Settings) -> list[str]:
        kinds = ["whole", "words", "trigrams", "codes", "code trigrams"]
        return kinds + ["items"] * settings["items"]
