"""Bring a register of an earlier release up to date, by named steps.

Each step is one transaction, which also records its name in the file. A step works on
plain values, and is never changed or renamed once it has been released.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from sksupclust._answers.keys import split_key
from sksupclust._columns.fillers import count_commonest
from sksupclust._columns.spell import spell
from sksupclust._input.schema import Schema
from sksupclust._persist import FORMAT_VERSION, version_3
from sksupclust.register._file import File, Transaction
from sksupclust.register._json import dumps, loads
from sksupclust.register._model import supply_roles
from sksupclust.register._readings import parse_cells
from sksupclust.register._rows import load_rows


def _name_the_models_parts(db: Transaction, model: Any) -> dict[str, Any]:
    schema, networks, entropies, fillers, search = model
    networks["passes"] = networks.pop("contexts")
    networks |= {"refinement": None, "posterior": None, "columns": ()}
    return {
        "schema": schema,
        "table_model": networks | {"settings": version_3.SETTINGS},
        "entropies": entropies,
        "fillers": fillers,
        "sources": (),
        "doubt": None,
        "search": (version_3.SETTINGS["n_candidates"], *search),
    }


def _hash_fillers_by_value(db: Transaction, model: Any) -> dict[str, Any]:
    """Find the values whose cells were hashed by their spelling, and count the rest."""
    schema, rows = replace(Schema(**model["schema"]), fillers={}), load_rows(db)
    cells = rows.list_columns(db.settings["columns"])
    distinct = np.unique(rows.readings, return_index=True)[1]
    columns = parse_cells(schema, cells)[0] if len(distinct) else {}
    fillers, commonest = {}, {}
    for name, values in columns.items():
        hashes, codes = set(model["fillers"].get(name, ())), values.codes[distinct]
        spellings = (
            spell(cells[name][row]).encode(errors="replace") for row in distinct
        )
        is_filler = np.array([crc32(text) in hashes for text in spellings]) & (
            codes >= 0
        )
        if is_filler.any():
            fillers[name] = np.unique(values.hash()[codes[is_filler]]).tolist()
        commonest[name] = count_commonest(values, distinct[~is_filler])
    return model | {"fillers": fillers, "commonest": commonest}


def _prepare_search(db: Transaction, model: Any) -> dict[str, Any]:
    schema, cells = Schema(**model["schema"]), load_rows(db)
    columns = parse_cells(schema, cells.list_columns(db.settings["columns"]))[0]
    (given,) = db.column("SELECT value FROM models WHERE name = 'estimator'")
    fitted = loads(given).get("_model", {}).get("scorer", {})
    is_trained = fitted.get("matcher", {}).get("adapter") is not None
    roles = supply_roles(schema, columns)
    return model | {"is_trained": is_trained, "prices": {}, "roles": roles}


def _count_duplicates(db: Transaction) -> None:
    ((count, last),) = db.run(
        "SELECT count(*) - count(DISTINCT entity), ifnull(max(row), 0) FROM members"
    )
    db.set(n_plausible=2 * count, n_plausible_since=0, last_fitted=last)


def _measure_keys(db: Transaction) -> None:
    parts = (
        part for key in db.column("SELECT key FROM rows") for part in split_key(key)
    )
    db.set(key_widths=sorted({len(part) for part in parts if part.isdecimal()}))


def _describe_features(db: Transaction) -> None:
    db.set(estimator=db.settings["estimator"] | {"features": dumps(None)})


def _of_model(
    change: Callable[[Transaction, Any], Any],
) -> Callable[[Transaction], None]:
    def step(db: Transaction) -> None:
        for text in db.column("SELECT value FROM models WHERE name = 'table'"):
            model = dumps(change(db, loads(text)))
            db.run("REPLACE INTO models VALUES ('table', ?)", model)

    return step


#: In their order.
MIGRATIONS: dict[str, Callable[[Transaction], None]] = {
    "name the model's parts": _of_model(_name_the_models_parts),
    "hash fillers by value": _of_model(_hash_fillers_by_value),
    "describe the estimator's features": _describe_features,
    "give the columns roles for a search": _of_model(_prepare_search),
    "count the duplicates": _count_duplicates,
    "measure the keys": _measure_keys,
}


def migrate(file: File) -> None:
    """Take the steps that a file lacks. One that lacks none is only read."""
    with file.read() as db:
        taken = db.settings.get("migrations", [])
    if unknown := [name for name in taken if name not in MIGRATIONS]:
        raise ValueError(
            f"A later release has changed {file.path}, by the step {unknown[0]!r}. "
            "Upgrade sksupclust."
        )
    if lacking := [name for name in MIGRATIONS if name not in taken]:
        file.drop_log()
    for name in lacking:
        with file.write() as db:
            # Another process may have taken the step while this one waited.
            if name not in (taken := db.settings.get("migrations", [])):
                MIGRATIONS[name](db)
                db.set(migrations=[*taken, name])
                db.run(f"PRAGMA user_version = {FORMAT_VERSION}")
