"""Categories: strings that are either equal or not."""

import numpy as np

from sksupclust._columns.base import (
    Column,
    Settings,
    Values,
    index_texts,
)
from sksupclust._columns.cells import LONGEST_CELL, Cells
from sksupclust._columns.gaps import SEQUENCES
from sksupclust._columns.spell import spell, spell_all

_MOST_CATEGORIES, _LONGEST_CATEGORY = 100, 25


class CategoryColumn(Column):
    """Compared by equality, which counts for more where the value is rare."""

    is_string = True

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

    @staticmethod
    def comparisons(settings: Settings) -> list[str]:
        return ["equal", "rare match", "rarity"]

    @staticmethod
    def tokens(settings: Settings) -> list[str]:
        return ["whole", "words"]


def spell_values(cells: Cells) -> list[str]:
    """Spell each distinct value of a column, and refuse one that is too long."""
    texts = spell_all(cells.distinct[0])
    if len(longest := max(texts, key=len, default="")) > LONGEST_CELL:
        raise ValueError(
            f"{cells.describe_value(texts.index(longest))}, which has {len(longest)} "
            f"characters; the limit is {LONGEST_CELL}. Shorten it, or embed the column "
            "as vectors."
        )
    return texts
