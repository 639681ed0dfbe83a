"""From format version 2 to 3: one model in place of its parts, comparisons by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

# A user's subclass could leave these to the base class.
_INHERITED = {
    "features": None,
    "column_types": None,
    "distinct": None,
    "min_cluster_size": 1,
    "max_cluster_size": None,
}
_PAIR_MAX_SET_SIZE, _PAIR_LARGEST_DENSE = 2_000_000, 10_000  # the defaults of then

_KINDS = {"words": 0, "trigrams": 1, "items": 2, "whole": 5}
_NUMBER = ["equal", "rare match", "gap", "values between"]
_CATEGORY = ["equal", "rare match", "rarity"]
_WORDS = [
    f"words, {name}"
    for name in ("cosine", "containment", "total", "rarest", "rarest_unshared")
]
_BY_TYPE = {
    "number": _NUMBER,
    "date": _NUMBER,
    "category": _CATEGORY,
    "text": [*_CATEGORY, "trigrams"],
    "vector": ["cosine", "log angle", "length"],
}
_BY_SETTING = {
    "digits": ["typos"],
    "words": _WORDS,
    "items": ["items, total", "items, cosine"],
    "short": ["typos", "prefix", "initials"],
}
_CODES = "codes, rarest", "codes, rarest unshared"
_WHOLE_ROW = [*_WORDS, "trigrams", *_CODES, "codes found, most", "codes found, least"]


def migrate_supervised(old: dict[str, Any]) -> dict[str, Any]:
    """Gather a supervised estimator's fitted parts into its model."""
    state = {**_INHERITED, **old}
    if "_scorer" not in state:
        return state
    reader = state.pop("_reader")
    names = _name_comparisons(reader["schema"] or {})
    if reader["schema"] and "frequencies" in reader["schema"]:
        frequencies = _pack_frequencies(reader["schema"]["frequencies"])
        reader = {**reader, "schema": reader["schema"] | {"frequencies": frequencies}}
    state["_model"] = {
        "reader": reader,
        "scorer": _migrate_scorer(state.pop("_scorer"), names, state["max_set_size"]),
        "params": state.pop("_model_params"),
        "seed": state.pop("_seed"),
        "lineage": state.pop("_lineage"),
        "choice": state.pop("_auto_choice"),
        "large_choice": state.pop("_large_choice", None),
    }
    return state


def _migrate_scorer(
    old: Mapping[str, Any], names: list[Any], max_set_size: int | None
) -> dict[str, Any]:
    state = dict(old)
    if "members" in state:
        limits = {name: est.max_set_size for name, est in state["given"] or ()}
        state["members"] = {
            name: [
                _migrate_scorer(one, names, limits.get(name, _PAIR_MAX_SET_SIZE))
                for one in of_name
            ]
            for name, of_name in state["members"].items()
        }
    if "relator" in state:
        describer = _migrate_scorer(state.pop("relator"), names, None)
        describer |= {"matcher": None, "linear": describer.pop("screen")}
        state["describer"] = describer
        if "weights" in state:  # of a graph's network
            state["topics"] = None
    if (
        "classifier" in state
    ):  # a chosen limit also said up to where it scored all pairs
        chosen = max_set_size != _PAIR_MAX_SET_SIZE
        limit = max_set_size or np.inf
        state["largest_dense"] = limit if chosen else _PAIR_LARGEST_DENSE
    if "comparison_scaling" in state and "weights" in state:  # a relational network
        state["has_much_data"] = False
    if scaling := dict(state.get("comparison_scaling") or {}):
        scaling["names"] = [names[at] for at in scaling.pop("kept")]
        state["comparison_scaling"] = scaling
    if (units := state.get("units")) and units.get("spread") is None:
        # From version 1: a plain standardisation, which compresses no outlier.
        plain = {"spread": units["scale"], "low": -np.inf, "high": np.inf}
        state["units"] = {
            **units,
            **plain,
            "largest_linear": np.inf,
            "dtype": "float32",
        }
    return state


def _name_comparisons(schema: Mapping[str, Any]) -> list[Any]:
    """List a table's comparisons in the order in which version 2 numbered them."""
    types = {name: schema["types"][name] for name in schema.get("compared", ())}
    settings = schema.get("settings", {})
    names: list[Any] = [((), "rows that agree alike")]
    for name, kind in types.items():
        more = [
            m for k, some in _BY_SETTING.items() if settings[name].get(k) for m in some
        ]
        names += [((name,), what) for what in ("missing", *_BY_TYPE[kind], *more)]
    strings = [name for name, kind in types.items() if kind in ("category", "text")]
    numeric = [name for name, kind in types.items() if kind in ("number", "date")]
    order = max(numeric, key=lambda name: settings[name]["distinct"], default=None)
    for name in strings:
        if len(strings) > 1:
            names.append(((name,), "in another column"))
        if order is not None:
            names += [((name,), f"{end} between") for end in ("fewest", "most")]
    for what in _WHOLE_ROW if "text" in types.values() else ():
        # With one column of strings, the whole row took that column's place.
        if len(strings) == 1 and ((strings[0],), what) in names:
            names[names.index(((strings[0],), what))] = (), what
        else:
            names.append(((), what))
    return names


def _pack_frequencies(old: Mapping[int, Mapping[str, Any]]) -> tuple[Any, Any]:
    """Key each token by its kind, its column (-1 for all of them) and its hash."""
    parts = [(np.empty(0, np.uint64), np.empty(0, np.float32))]
    for column, by_kind in old.items():
        for kind, (hashes, shares) in by_kind.items():
            prefix = np.uint64(_KINDS[kind] << 56 | column % 2**24 << 32)
            parts.append((prefix | hashes.astype(np.uint64), shares))
    keys, shares = map(np.concatenate, zip(*parts, strict=True))
    return np.sort(keys), shares[keys.argsort()]
