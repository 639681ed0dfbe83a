"""Store what has no fixture yet for this format and device.

Run ``python -m tests.store_models``. Stored files stand for released ones, so they are
never overwritten.
"""

import json
import pickle
from itertools import chain
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.pipeline import Pipeline

from sksupclust import (
    ABCClusterer,
    ADCCClusterer,
    AutoClusterer,
    DACClusterer,
    GraphClusterer,
    MILClusterer,
    PairClusterer,
    RecordClusterer,
    SetwiseClusterer,
    link,
)
from sksupclust._neural import relational
from sksupclust._neural.training.devices import resolve_device
from sksupclust._persist import FORMAT_VERSION
from sksupclust.active import ActiveLabeler
from sksupclust.preprocessing import sample_sets
from sksupclust.register import Register
from tests.helpers import (
    STORED,
    all_variants,
    dense,
    letters_as_meaning,
    make_topics,
    one_of_each,
    ragged_sets,
    tiny,
)
from tests.record_tables import make_every_type, make_records

TYPES = {"hobby": "meaning"}


def make_table(n_people, seed, n_names=None):
    """Add a code, a place, a source and a text for "meaning" to the other types."""
    table, y = make_every_type(n_people, seed, n_names)
    rng = np.random.default_rng(seed)
    numbers = rng.integers(10**6, 10**7, (n_people, 2)).tolist()
    own = [numbers[person] for person in y[:-1]]
    more = {
        "phone": [f"(555) {a // 10**4}-{a % 10**4:04}" for a, _ in own],
        "home": [f"{40 + a / 10**6:.5f}, {b / 10**6:.5f}" for a, b in own],
        "source": rng.choice(["crm", "web"], len(own)).tolist(),
        "hobby": [" ".join(friends or []) or None for friends in table["friends"][:-1]],
    }
    return table | {name: [*cells, None] for name, cells in more.items()}, y


def outputs(est, sets):
    est = getattr(est, "best_estimator_", est)
    if isinstance(est, Pipeline):
        est, sets = est[-1], est[:-1].transform(sets)
    read = est.transform if isinstance(est, ADCCClusterer) else est.predict_affinity
    return [dense(read(X)) for X in sets]


def as_sequences(sets):
    """Repeat each point for two to four steps."""
    return [[x[:, None].repeat(2 + at % 3, 1) for at, x in enumerate(X)] for X in sets]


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
    sets, labels = ragged_sets(200, seed=0)
    among_strays = sets, [np.where(np.bincount(y)[y] < 3, -1, y) for y in labels]
    for cls in (GraphClusterer, DACClusterer):
        yield f"{cls.__name__}-background", tiny(cls), among_strays, new
    members = [("pair", tiny(PairClusterer)), ("db", SetwiseClusterer(DBSCAN(0.3)))]
    mix = tiny(AutoClusterer).set_params(estimators=members)
    yield "AutoClusterer-setwise", mix, (sets, labels), new
    pool = torch.nn.Sequential(torch.nn.Conv1d(2, 8, 2), torch.nn.AdaptiveAvgPool1d(1))
    train = as_sequences(sets), labels
    yield (
        "GraphClusterer-sequences",
        tiny(GraphClusterer, encoder=pool),
        train,
        as_sequences(new),
    )
    blobs, _ = make_blobs(90, centers=[[-4, 0], [4, 4], [4, -4]], random_state=0)
    yield "ADCCClusterer", tiny(ADCCClusterer), [blobs], new
    topics = sample_sets(*make_topics(0), 60, n_elements=40, random_state=0)
    graph = tiny(GraphClusterer, validation_fraction=0.2)
    yield "GraphClusterer-topics", graph, topics, [make_topics(1, 6, 10)[0]]
    with patch.object(relational, "_MANY_ELEMENTS", 1000):
        for cls in (ABCClusterer, DACClusterer, MILClusterer):
            yield f"{cls.__name__}-much_data", tiny(cls), ragged_sets(200, seed=0), new


def on_tables():
    """Do as ``on_numbers`` does, with tables that have every column type."""
    table, y = make_table(60, seed=0)
    train = pd.DataFrame(table), y
    # Smaller than the training table, which then lends its frequencies; and larger,
    # with namesakes.
    new = [make_table(*args)[0] for args in [(4, 1), (25, 2), (90, 3, 15)]]
    estimators = one_of_each(all_variants()) | {
        "PairClusterer": PairClusterer(random_state=0),
        # With this seed, both members get a weight.
        "AutoClusterer": tiny(AutoClusterer, random_state=1).set_params(
            graph__max_epochs=4
        ),
    }
    for name, est in estimators.items():
        is_dense = name[:3] in ("ABC", "DAC", "MIL", "PEM")
        est.set_params(column_types=TYPES)
        yield f"{name}-table", est, train, new[: 2 if is_dense else 3]
    unlabelled = tiny(RecordClusterer, column_types=TYPES)
    yield "RecordClusterer-no_labels", unlabelled, train[:1], new
    few_columns = [make_records(n, 1)[0].to_dict("list") for n in (5, 100)]
    many = tiny(RecordClusterer), make_records(500, 0), few_columns
    yield "RecordClusterer-many_labels", *many

    def only(*columns):
        first, *others = ({c: T[c] for c in columns} for T in [table, *new[:2]])
        return (pd.DataFrame(first), y), others

    yield "GraphClusterer-one_text", tiny(GraphClusterer), *only("note")
    own = tiny(GraphClusterer, pair_features=np.equal, column_types={"name": "text"})
    yield "GraphClusterer-table-pair_features", own, *only("name", "town", "zip")
    texts, more_texts = ([*filter(None, T["note"])] for T in (table, new[1]))
    for name, kind in (("text", None), ("meaning", "meaning")):
        adcc = tiny(ADCCClusterer, column_types=kind)
        yield f"ADCCClusterer-{name}", adcc, [texts], [more_texts]


def as_frames(sets):
    """Tables are stored as dictionaries, which load under any version of pandas."""
    return [pd.DataFrame(X) if isinstance(X, dict) else X for X in sets]


def store_estimators():
    device = resolve_device("auto").type
    for name, est, train, new in chain(on_numbers(), on_tables()):
        path = STORED / f"{name}_v{FORMAT_VERSION}_{device}.pkl"
        if path.exists() or (device != "cpu" and not hasattr(est, "device")):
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


def store_answers(path):
    table = make_table(10, seed=0)[0]
    labeler = ActiveLabeler(pd.DataFrame(table), path=path)
    labeler.teach([(8, 1), (3, 2), (4, 5), (6, 7)], [True, False, None, True])
    labeler.teach([(6, 7)], [False])
    return {"table": table, "judgements": labeler.judgements_.tolist()}


def store_links(path):
    """Store an estimator that answers on links have taught."""
    table, y = make_records(60, 0)
    is_first = ~pd.Series(y).duplicated().to_numpy()
    labeler = ActiveLabeler(table[~is_first], reference=table[is_first])
    pairs = labeler.query(10)
    labeler.teach(pairs, y[~is_first][pairs[:, 0]] == y[is_first][pairs[:, 1]])
    path.write_bytes(pickle.dumps(labeler.estimator_, protocol=4))
    tables = table[~is_first], table[is_first]
    found = link(*tables, estimator=labeler.estimator_, threshold=0)
    return {
        "tables": [T.to_dict("list") for T in tables],
        "probability": found.probability.tolist(),
    }


def read_register(register):
    """Return all that a register tells, as plain values."""
    records = register.records()
    record = records.drop(columns=["id", "entity", "confidence"]).iloc[0].dropna()
    tables = {
        "records": records,
        "entities": register.entities(
            merge=dict.fromkeys(register.column_types_, "vote")
        ),
        "quality": register.quality(),
        "search": register.search(record),
        "explain": register.explain(*records.id[:2]),
    }
    found = {name: json.loads(T.to_json(orient="split")) for name, T in tables.items()}
    return found | {"ids": list(map(register.current_id, range(1, 41)))}


def store_register(path):
    """Store one with a merge, a split, a deleted row and an audit in its history."""
    table, y = make_table(40, seed=0)
    table, y = pd.DataFrame(table).reset_index(names="id"), np.array(y)
    with Register(
        path, key="id", estimator=RecordClusterer(column_types=TYPES)
    ) as kept:
        kept.upsert(table[:60])
        kept.upsert(table)
        first, second, third = kept.records().groupby("entity").id.agg(list)[:3]
        answers = [(first[0], other, "yes") for other in [*first[1:], *second]]
        answers.append((third[0], third[-1], "no"))
        kept.teach(pd.DataFrame(answers, columns=["left_id", "right_id", "same"]))
        kept.delete([70])
        audit = kept.review(40, audit=True)
        # Some answers above are untrue, and the audit must not overrule them.
        audit = audit[~audit.left_id.isin([*first, *second, *third])]
        kept.teach(audit.assign(same=y[audit.left_id] == y[audit.right_id]))
        return read_register(kept)


if __name__ == "__main__":
    with letters_as_meaning():
        store_estimators()
        for store, name in (
            (store_answers, "answers.csv"),
            (store_links, "links.pickle"),
            (store_register, "register.db"),
        ):
            path = STORED / name.replace(".", f"_v{FORMAT_VERSION}.")
            if not path.exists():
                path.with_suffix(".json").write_text(json.dumps(store(path)))
