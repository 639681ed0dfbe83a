"""Store record models and a register on a table that reaches every step of the model.

Run ``python -m tests.store_large_models``. With 12,000 rows, candidates come from
blocks, the gate closes hopeless pairs, and a model with many labels adapts. The table
is stored too, since its generator may change.
"""

import json
import lzma
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from sksupclust import RecordClusterer
from sksupclust._persist import FORMAT_VERSION
from sksupclust.datasets import make_people
from sksupclust.register import Register
from tests.helpers import STORED
from tests.record_tables import with_settings

LARGE = STORED / "large"
COLUMNS = ["name", "born", "town", "occupation"]  # few, so that many pairs are in doubt
N_REGISTERED = 4500


def read_table():
    table = pd.read_csv(LARGE / "people.csv.gz", dtype=str)
    return table[COLUMNS], table.label.astype(int).to_numpy()


def fit_models():
    for name, n_people in [
        ("no_labels", 300),
        ("few_labels", 60),
        ("many_labels", 500),
    ]:
        table, y = make_people(n_people, random_state=1)
        y = None if name == "no_labels" else y
        yield name, (est := RecordClusterer(random_state=0).fit(table[COLUMNS], y))
        if name != "few_labels":
            limits = {"fewest_self_trained": 10_000, "most_gated_first": 0}
            yield f"{name}-as_if_larger", with_settings(est, **limits)


def next_batch():
    """Return rows that the stored register lacks, too few to make it refit."""
    rows = read_table()[0].reset_index(names="id")
    return rows[N_REGISTERED : N_REGISTERED + 60]


def store_register(path):
    """Store one with a filler, answers and deletions; return what it did next."""
    table, y = read_table()
    table = table[:N_REGISTERED].reset_index(names="id")
    table.loc[::40, "born"] = "1900-01-01"
    with tempfile.TemporaryDirectory() as folder:
        with Register(draft := Path(folder, "people.db"), key="id") as register:
            register.upsert(table[:-50])
            sheet = register.review(20)
            register.teach(sheet.assign(same=y[sheet.left_id] == y[sheet.right_id]))
            register.upsert(table[-50:])
            register.delete([*range(0, 300, 7), int(sheet.left_id[0])])
            entities = register.records().entity.tolist()
        path.write_bytes(lzma.compress(draft.read_bytes()))
        with Register(draft) as register:
            register.upsert(next_batch())
            after_batch = register.records().entity.tolist()
            register.refit()
            after_refit = register.records().entity.tolist()
    return {"entities": entities, "batch": after_batch, "refit": after_refit}


if __name__ == "__main__":
    LARGE.mkdir(exist_ok=True)
    if not (path := LARGE / "people.csv.gz").exists():
        table, y = make_people(4200, random_state=0)
        table[COLUMNS].assign(label=y).to_csv(path, index=False)
    for name, est in fit_models():
        if not (path := LARGE / f"{name}_v{FORMAT_VERSION}.pkl").exists():
            labels = est.predict(read_table()[0]).astype(np.int32)
            path.write_bytes(pickle.dumps({"estimator": est, "labels": labels}, 4))
    if not (path := LARGE / f"register_v{FORMAT_VERSION}.db.xz").exists():
        results = json.dumps(store_register(path), separators=(",", ":"))
        (LARGE / f"register_v{FORMAT_VERSION}.json").write_text(results)
