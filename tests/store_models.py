"""Store a tiny model of each variant that has none for this format and device.

Run ``python -m tests.store_models``. Stored models stand for released ones, so they
are never overwritten.
"""

import pickle
from pathlib import Path

from sksupclust.estimators._stored import FORMAT_VERSION
from sksupclust.training.devices import resolve_device
from tests.helpers import all_variants, ragged_sets

if __name__ == "__main__":
    folder = Path(__file__).parent / "estimators" / "stored"
    folder.mkdir(exist_ok=True)
    sets, _ = ragged_sets(3, seed=1)
    for name, est in all_variants().items():
        path = folder / f"{name}_v{FORMAT_VERSION}_{resolve_device('auto').type}.pkl"
        if not path.exists():
            est.set_params(device="auto", max_epochs=4).fit(*ragged_sets(200, seed=0))
            stored = {
                "estimator": est,
                "sets": sets,
                "affinities": list(est.predict_affinity(sets)),
                "labels": list(est.predict(sets)),
            }
            path.write_bytes(pickle.dumps(stored, protocol=4))
