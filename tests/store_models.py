"""Store a tiny model of each variant that has none for this format and device.

Run ``python -m tests.store_models``. Stored models stand for released ones, so they
are never overwritten.
"""

import pickle

import numpy as np
import pandas as pd
import torch
from sklearn.datasets import make_blobs
from sklearn.pipeline import Pipeline

from sksupclust import (
    ABCClusterer,
    ADCCClusterer,
    AutoClusterer,
    GraphClusterer,
    PairClusterer,
)
from sksupclust._neural.training.devices import resolve_device
from sksupclust._persist import FORMAT_VERSION
from tests.helpers import STORED, all_variants, dense, ragged_sets, tiny
from tests.records import make_every_type


def outputs(est, sets):
    est = getattr(est, "best_estimator_", est)
    if isinstance(est, Pipeline):
        est, sets = est[-1], est[:-1].transform(sets)
    read = est.transform if isinstance(est, ADCCClusterer) else est.predict_affinity
    return [dense(read(X)) for X in sets]


def on_numbers():
    """Yield a name, an estimator, what to fit it on, and new sets."""
    encoder = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.Tanh())
    more = {
        "GraphClusterer-encoder": tiny(GraphClusterer, encoder=encoder),
        "GraphClusterer-pair_features": tiny(GraphClusterer, pair_features=np.subtract),
    }
    new, _ = ragged_sets(3, seed=1)
    for name, est in {**all_variants(), **more}.items():
        yield name, est, ragged_sets(200, seed=0), new
    blobs, _ = make_blobs(90, centers=[[-4, 0], [4, 4], [4, -4]], random_state=0)
    yield "ADCCClusterer", tiny(ADCCClusterer), [blobs], new


def on_tables():
    """Do as ``on_numbers`` does, with tables that have every column type."""
    table, y = make_every_type(60, seed=0)
    # Smaller than the training table, which then lends its frequencies; and larger,
    # with namesakes.
    new = [make_every_type(*args)[0] for args in [(4, 1), (25, 2), (90, 3, 15)]]
    estimators = {
        "GraphClusterer": tiny(GraphClusterer),
        "PairClusterer": PairClusterer(random_state=0),
        # With this seed, both members get a weight.
        "AutoClusterer": tiny(AutoClusterer, random_state=1).set_params(
            graph__max_epochs=4
        ),
        "ABCClusterer": tiny(ABCClusterer),
    }
    for name, est in estimators.items():
        yield f"{name}-table", est, (pd.DataFrame(table), y), new

    def only(*columns):
        first, *others = ({c: T[c] for c in columns} for T in [table, *new[:2]])
        return (pd.DataFrame(first), y), others

    yield "GraphClusterer-one_text", tiny(GraphClusterer), *only("note")
    own = tiny(GraphClusterer, pair_features=np.equal, column_types={"name": "text"})
    yield "GraphClusterer-table-pair_features", own, *only("name", "town", "zip")


def as_frames(sets):
    """Tables are stored as dictionaries, which load under any version of pandas."""
    return [pd.DataFrame(X) if isinstance(X, dict) else X for X in sets]


if __name__ == "__main__":
    device = resolve_device("auto").type
    for name, est, train, new in [*on_numbers(), *on_tables()]:
        path = STORED / f"{name}_v{FORMAT_VERSION}_{device}.pkl"
        if path.exists() or (isinstance(est, PairClusterer) and device != "cpu"):
            continue
        if hasattr(est, "max_epochs"):
            est.set_params(device="auto", max_epochs=6)
        stored = {
            "estimator": est.fit(*train),
            "sets": new,
            "outputs": outputs(est, as_frames(new)),
            "labels": [est.predict(X) for X in as_frames(new)],
        }
        path.write_bytes(pickle.dumps(stored, protocol=4))
