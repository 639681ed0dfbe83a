"""Derive many tables from one real table, since variety decides what a model learns."""

import numpy as np
import pandas as pd

from pretraining.real_tables import Labelled
from pretraining.tables.chance import Chance
from pretraining.tables.facts import Facts
from pretraining.tables.garbling import garble_source
from pretraining.tables.language import Language
from pretraining.tables.table import add_useless_columns

_SOURCE = "source"
_SIZES = {(4, 30): 12, (30, 300): 20, (300, 2000): 40, (2000, 8000): 28}


def derive_table(table: pd.DataFrame, labels: np.ndarray, seed: int) -> Labelled:
    """Keep some rows and columns, and perhaps hide the sources or the headers."""
    chance, rng = Chance(seed), np.random.default_rng(seed)
    table = table.assign(label=labels).sample(frac=1, random_state=rng)
    main = _find_main_column(table)
    if _SOURCE in table and chance.happens(0.06):
        table = table[table[_SOURCE] == table[_SOURCE].iloc[0]]
    if chance.happens(0.3):  # few duplicates, or none
        share = chance.choice([0, chance.spread(0.02, 0.6), chance.spread(0.02, 0.6)])
        table = table[~table.label.duplicated() | (rng.random(len(table)) < share)]
    elif chance.happens(0.25):  # many
        is_alone = ~table.label.duplicated(keep=False)
        table = table[~is_alone | (rng.random(len(table)) < chance.spread(0.03, 0.5))]
    table = _keep_entities(table, main, chance.count(*chance.weighted(_SIZES)), chance)
    labels = table.pop("label").to_numpy()

    others = [name for name in table if name not in (main, _SOURCE)]
    share = chance.choice([1, 1, chance.random(), chance.random()])
    table = table.drop(columns=[name for name in others if not chance.happens(share)])
    if _SOURCE in table and chance.happens(0.2):
        table = garble_source(table, chance)
    if _SOURCE in table and chance.happens(0.25):
        table = table.drop(columns=_SOURCE)
    table = table.reset_index(drop=True)
    if chance.happens(0.15):
        make = Facts(Language(chance, len(table)), len(table))
        add_useless_columns(table, make, chance.count(1, 12))
    if chance.happens(0.25):
        table = table.set_axis(range(table.shape[1]), axis=1)
    return table, labels


def _find_main_column(table: pd.DataFrame) -> str:
    named = (
        name for name in ("title", "name", "full_name", "surname") if name in table
    )
    return next(named, table.columns[0])


def _keep_entities(
    table: pd.DataFrame, main: str, n_rows: int, chance: Chance
) -> pd.DataFrame:
    """Keep whole entities. Those that sort together keep their near-relatives."""
    if len(table) <= n_rows:
        return table
    first = table.drop_duplicates("label")
    if chance.happens(0.7):
        first = first.sort_values(main, kind="stable")
        runs = np.arange(len(first)) // chance.count(3, 300)
        order = np.random.default_rng(chance.getrandbits(32)).permutation(runs[-1] + 1)
        first = first.iloc[order[runs].argsort(kind="stable")]
    ends = first.label.map(table.label.value_counts()).cumsum()
    return table[table.label.isin(first.label[: max(2, (ends <= n_rows).sum())])]
