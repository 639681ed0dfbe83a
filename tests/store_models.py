"""Store a tiny model of each variant that has none for this format and device.

Run ``python -m tests.store_models``. Stored models stand for released ones, so they
are never overwritten.
"""

import pickle

import numpy as np
import torch
from sklearn.datasets import make_blobs
from sklearn.pipeline import Pipeline

from sksupclust import ADCCClusterer, GraphClusterer, PairClusterer
from sksupclust._persist import FORMAT_VERSION
from sksupclust._training.devices import resolve_device
from tests.helpers import STORED, all_variants, dense, ragged_sets, tiny


def outputs(est, sets):
    est = getattr(est, "best_estimator_", est)
    if isinstance(est, Pipeline):
        est, sets = est[-1], est[:-1].transform(sets)
    read = est.transform if isinstance(est, ADCCClusterer) else est.predict_affinity
    return [dense(read(X)) for X in sets]


if __name__ == "__main__":
    STORED.mkdir(exist_ok=True)
    sets, _ = ragged_sets(3, seed=1)
    encoder = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.Tanh())
    more = {
        "ADCCClusterer": tiny(ADCCClusterer),
        "GraphClusterer-encoder": tiny(GraphClusterer, encoder=encoder),
        "GraphClusterer-pair_features": tiny(GraphClusterer, pair_features=np.subtract),
    }
    device = resolve_device("auto").type
    for name, est in {**all_variants(), **more}.items():
        path = STORED / f"{name}_v{FORMAT_VERSION}_{device}.pkl"
        if path.exists() or (isinstance(est, PairClusterer) and device != "cpu"):
            continue
        if hasattr(est, "max_epochs"):
            est.set_params(device="auto", max_epochs=6)
        if isinstance(est, ADCCClusterer):
            est.fit(
                make_blobs(90, centers=[[-4, 0], [4, 4], [4, -4]], random_state=0)[0]
            )
        else:
            est.fit(*ragged_sets(200, seed=0))
        stored = {
            "estimator": est,
            "sets": sets,
            "outputs": outputs(est, sets),
            "labels": [est.predict(X) for X in sets],
        }
        path.write_bytes(pickle.dumps(stored, protocol=4))
