"""Draw support tickets from the intents: one set to train on, and one to cluster."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from real_data import read_table
from table_data import embed

N_TRAINED, N_NEW, N_EACH = 40, 20, 40


class Tickets(NamedTuple):
    """Tables with the columns text, intent and vector. Half of the test's are new."""

    train: pd.DataFrame
    test: pd.DataFrame


def draw_tickets(folder: Path, seed: int = 0, *, near: bool = False) -> Tickets:
    """Draw 60 intents at random, or take those ``near`` a random one."""
    table, rng = read_table(folder, "intents"), np.random.default_rng(seed)
    table["vector"] = list(embed(table.text, "intents"))
    if near:
        centres = table.groupby("intent").vector.agg(lambda own: [np.mean([*own], 0)])
        points = np.concatenate(centres.tolist())
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        nearest = np.argsort(-points @ rng.choice(points))[: N_TRAINED + N_NEW]
        trained, new = np.split(rng.permutation(centres.index[nearest]), [N_TRAINED])
    else:
        trained, new = (
            rng.permutation(sorted(set(table.intent[table.split == part])))[:count]
            for part, count in (("train", N_TRAINED), ("test", N_NEW))
        )
    table = table.sample(frac=1, random_state=0)
    turn = table.groupby("intent").cumcount() // N_EACH
    tested = table.intent.isin([*trained[: N_TRAINED - N_NEW], *new])
    return Tickets(
        table[table.intent.isin(trained) & (turn == 0)], table[tested & (turn == 1)]
    )
