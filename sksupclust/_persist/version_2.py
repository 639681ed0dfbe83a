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
        state["describer"] = _migrate_scorer(state.pop("relator"), names, None)
    if (
        "classifier" in state
    ):  # a chosen limit also said up to where it scored all pairs
        chosen = max_set_size != _PAIR_MAX_SET_SIZE
        limit = max_set_size or np.inf
        state["largest_dense"] = limit if chosen else _PAIR_LARGEST_DENSE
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
            others = [other for other in strings if other != name]
            names.append(((name, *others), "in another column"))
        if order is not None:
            names += [((name, order), f"{end} between") for end in ("fewest", "most")]
    if "text" in types.values():
        names += [(tuple(strings), what) for what in _WHOLE_ROW]
    # With one column of strings, some of the whole row's names are also that column's.
    return list(dict.fromkeys(names))
