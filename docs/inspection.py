"""Draw the pictures of inspection.rst: ``python docs/inspection.py people.csv.gz``."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sksupclust import PairClusterer
from sksupclust.inspection import column_importance, explain_pairs

people = pd.read_csv(sys.argv[1], keep_default_na=False, na_values=[""])
(known, known_labels), (X, y) = (
    (part.drop(columns=["split", "label"]), part["label"].to_numpy())
    for part in (people[people.split == "train"], people[people.split == "test"])
)
est = PairClusterer(random_state=0).fit(known, known_labels)


def draw(
    name: str,
    rows: list[str],
    values: np.ndarray,
    label: str,
    errors: np.ndarray | None = None,
) -> None:
    """Save a bar for each column."""
    figure, ax = plt.subplots(figsize=(7, 2.8), layout="constrained")
    ax.barh(rows, values, xerr=errors)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(label)
    ax.invert_yaxis()
    figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=100)


found = column_importance(est, X, y, n_repeats=3, random_state=0)
label = "fall in ARI when the column is shuffled"
draw("importance", list(X), found.importances_mean, label, found.importances_std)

complete = np.flatnonzero(X.notna().all(axis=1))
pair = complete[y[complete] == pd.Series(y[complete]).mode()[0]][[0, -1]]
rows = [f"{name}: {X[name].iloc[pair[0]]} | {X[name].iloc[pair[1]]}" for name in X]
draw("explanation", rows, explain_pairs(est, X, [pair])[0], "log-odds added")
