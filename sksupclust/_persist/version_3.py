"""From format version 3 to 4: a record model names its architecture and settings."""

from collections.abc import Mapping
from math import inf
from typing import Any

#: The constants by which every record model of version 3 predicted.
SETTINGS = {
    "n_candidates": 12,
    "n_candidates_if_small": 24,
    "pairs_to_read": 4000,
    "fewest_rows": 200,
    "trust": 0.5,
    "context_trust": 1.0,
    "fewest_gated": 100_000,
    "gate_loss": 0.002,
    "gate_limit": -5.0,
    "most_gated_first": inf,
    "gate_ceiling": inf,
    "context_floor": -6.0,
    "averaged_share": 0.3,
    "threshold": 0.4,
    "support": 4.0,
    "large_cluster": 30,
    "far_per_row": 3,
    "far_rounds": 0,
    "growth_per_round": 3.0,
    "most_rounds": 3,
    "fewest_self_trained": inf,
    "self_training_rounds": 0,
    "least_stage_agreement": 1.0,
    "most_for_two_hops": 0,
    "first_threshold": 0.5,
    "first_support": 8.0,
    "growth_power": 0.3,
    "most_later_shift": inf,
    "scarcity_allowed": 3.0,
    "scarcity_power": 1.25,
    "label_share": 0.1,
    "adaptation_floor": -11.0,
}


def migrate_supervised(state: dict[str, Any]) -> dict[str, Any]:
    """Migrate each record model that a supervised estimator holds."""
    if "features" not in state:  # a RecordClusterer
        state = state | {"features": None, "device": "auto"}
    if "_model" not in state:
        return state
    scorer = _migrate_scorer(state["_model"]["scorer"])
    return state | {"_model": state["_model"] | {"scorer": scorer}}


def _migrate_scorer(old: Mapping[str, Any]) -> dict[str, Any]:
    state = dict(old)
    if "members" in state:
        state["members"] = {
            name: list(map(_migrate_scorer, scorers))
            for name, scorers in state["members"].items()
        }
    if "weights" in state:
        state |= {"is_padded": False, "min_size": 1}
    if "describer" in state:
        describer = state["describer"] = dict(state["describer"])
        describer["record_model"] = _migrate_record_model(describer.pop("matcher"))
    if "matcher" in state:
        state["model"] = _migrate_record_model(state.pop("matcher"))
    return state


def _migrate_record_model(old: Mapping[str, Any] | None) -> dict[str, Any] | None:
    if old is None:
        return None
    return {
        **old,
        "pretrained": {"architecture": "hypernetwork", "weights": old["pretrained"]},
        # What a few labels taught was added to the whole of the pretrained log-odds.
        "settings": SETTINGS | ({"trust": 1.0} if old["adapter"] is None else {}),
        "posterior": None,
        "columns": (),
        "links": None,
    }
