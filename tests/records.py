"""Made-up records of people, with the errors and gaps of a real register."""

import pickle

import numpy as np
import pandas as pd

from sksupclust import GraphClusterer, PairClusterer
from tests.helpers import fitted_once, tiny

SYLLABLES = [a + b for a in "bdklmnrstv" for b in "aeiou"]


def make_records(n_people, seed):
    """Return a table in which a person has one to four rows, and its labels."""
    rng = np.random.default_rng(seed)

    def word(n_syllables):
        return "".join(rng.choice(SYLLABLES, n_syllables))

    def mistype(text):
        at = rng.integers(1, len(text))
        return text[:at] + "x" + text[at + 1 :] if rng.random() < 0.5 else text

    rows, labels = [], []
    for person in range(n_people):
        name, born = f"{word(2)} {word(3)}", np.datetime64(int(rng.integers(9000)), "D")
        town, zip_code = f"town {rng.integers(8)}", rng.integers(10_000, 99_999)
        for _ in range(rng.integers(1, 5)):
            known = [str(born), town, float(zip_code)]
            known = [value if rng.random() < 0.8 else None for value in known]
            rows.append([mistype(name), *known, rng.random()])
            labels.append(person)
    table = pd.DataFrame(rows, columns=["name", "born", "town", "zip", "noise"])
    order = rng.permutation(len(table))
    return table.iloc[order].reset_index(drop=True), np.array(labels)[order]


def linker(name):
    """Return a copy of ``"Graph"`` or ``"Pair"``, trained on one table of records."""
    return pickle.loads(_linker(name))


@fitted_once
def _linker(name):
    est = tiny(GraphClusterer) if name == "Graph" else PairClusterer(random_state=0)
    return pickle.dumps(est.fit(*make_records(100, 0)))
