"""Garble a whole source, so that its matches stand out without being alike."""

import pandas as pd

from pretraining.tables.chance import Chance


def garble_source(table: pd.DataFrame, rng: Chance) -> pd.DataFrame:
    """Misread one source's characters, as a bad scan or another orthography does."""
    is_garbled = table["source"] == rng.choice(sorted(set(table["source"])))
    table, rate = table.copy(), rng.spread(0.06, 0.4)
    for name in table.columns.drop("source"):
        cells = table.loc[is_garbled, name].dropna()
        if not len(cells) or not all(isinstance(cell, str) for cell in cells):
            continue
        letters = sorted({c for c in "".join(cells[:200]).lower() if c.isalpha()})
        if sum(map(str.isalpha, "".join(cells[:200]))) < 2 * len(cells[:200]):
            continue  # numbers and dates, which would no longer be read as such
        systematic = rate * rng.random()
        swaps = {
            ord(c): rng.choice(letters) for c in letters if rng.happens(systematic)
        }
        slips = (rate - systematic) * rng.uniform(0.3, 1.5)
        table.loc[cells.index, name] = [
            "".join(
                rng.choice(letters) if rng.happens(slips) else c
                for c in cell[:300].lower().translate(swaps)
            )
            for cell in cells
        ]
    return table
