"""Read generated tables as the package does, and keep what training needs of them."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pretraining.tables import make_table
from sksupclust import RecordClusterer
from sksupclust._arrays import Floats, Mask
from sksupclust._model.fit import fit_reader
from sksupclust._records.candidates import Search, find_candidates
from sksupclust._records.context import Contexts, PairGraph
from sksupclust._records.evidence import Evidence, name_evidence
from sksupclust._records.hypernetwork import UNIT
from sksupclust._records.pretrained import Pretrained
from sksupclust._records.settings import PredictionSettings
from sksupclust._records.table_model import TableModel
from sksupclust._records.table_summary import (
    Summary,
    draw_by_priority,
    rate_pairs,
    summarize,
)
from sksupclust._threads import use_threads

_PAIRS_KEPT = 4000
_USUAL_MATCHES = 0.03  # for each row; false ones count beside these, if there are none


class Example(NamedTuple):
    """What a network reads of one table, with the truth about some of its pairs."""

    of_table: dict[str, Any]
    of_pairs: dict[str, Any]
    weights: Floats  # the number of candidates that each pair stands for
    rates: Floats  # by which a smaller sample favours them
    same: Mask
    n_matches: float  # in the whole table

    def sample(self, count: int, rng: np.random.Generator) -> "Example":
        """Return the example with fewer pairs."""
        chances = rng.random(len(self.rates), np.float32)
        some, more = draw_by_priority(self.rates * self.weights, count, chances)
        return self._replace(
            of_pairs={name: part[some] for name, part in self.of_pairs.items()},
            weights=self.weights[some] * more,
            rates=self.rates[some],
            same=self.same[some],
        )

    def weigh_errors(self) -> Floats:
        """Return what each pair counts in the loss: about what it does in F1."""
        usual = _USUAL_MATCHES * self.of_table["n_rows"] + 1
        return self.weights / np.float32(self.n_matches + usual)


class ScoredTable(NamedTuple):
    """All candidates of a table, with the log-odds of their comparisons."""

    model: TableModel
    graph: PairGraph
    same: Mask

    def describe(self, pretrained: Pretrained) -> Example:
        """Return the contexts after those passes that a model already has."""
        model = replace(self.model, passes=pretrained.list_passes())
        graph = model.settle(self.graph)[1]
        chosen = np.flatnonzero(graph.log_odds > model.settings.context_floor)
        ones = np.ones(len(chosen), np.float32)
        return Example(
            {"n_rows": np.float32(graph.n_rows)},
            {
                "contexts": Contexts(graph).describe(chosen) / np.float32(UNIT),
                "odds": graph.log_odds[chosen],
            },
            *(ones, ones, self.same[chosen], self.same.sum()),
        ).sample(_PAIRS_KEPT, np.random.default_rng(0))


def compare_table(table: Any, labels: np.ndarray) -> tuple[Evidence, Mask] | None:
    """Return a table's candidates and which are matches; ``None`` if it is refused."""
    try:
        with warnings.catch_warnings(action="ignore"):
            _, (read,) = fit_reader(RecordClusterer(), [table], 0)
    except ValueError:  # such as for dates that can be read in two ways
        return None
    if len(read) < 2:
        return None
    records = read.records
    has_words = any(field.tokens for field in records.fields.values())
    by_numbers = records.order is not None and not has_words
    pairs = find_candidates(read, Search(by_numbers=by_numbers))
    names = name_evidence(read.records, by_numbers=by_numbers)
    labels = labels[read.rows]
    return Evidence(read, pairs, names), labels[pairs.left] == labels[pairs.right]


def store_example(seed: int, folder: Path) -> None:
    """Save the example of one seed, unless an earlier run has."""
    path = folder / f"{seed}.npz"
    with use_threads(1):
        if path.exists() or (compared := compare_table(*make_table(seed))) is None:
            return
        evidence, same = compared
        rates = rate_pairs(evidence.pairs.similarity)
        chances = np.random.default_rng(seed).random(len(rates), np.float32)
        chosen, weights = draw_by_priority(rates, _PAIRS_KEPT, chances)
        summary = summarize(evidence, evidence.take(chosen), weights)
    with path.with_suffix(".part").open("wb") as file:
        np.savez(file, *summary, rates[chosen], same[chosen])
    path.with_suffix(".part").rename(path)


def load_example(path: Path) -> Example:
    """Read what ``store_example`` saved."""
    with np.load(path) as stored:
        *parts, rates, same = stored.values()
    columns, pairs, weights, statistics, n_rows = Summary(*parts)
    of_table = {"statistics": statistics, "n_rows": n_rows}
    of_pairs = {"columns": columns, "pairs": pairs}
    return Example(of_table, of_pairs, weights, rates, same, weights @ same)


def score_table(seed: int, pretrained: Pretrained) -> ScoredTable | None:
    """Score a new table, as the package does before it weighs the context."""
    with use_threads(1):
        if (compared := compare_table(*make_table(seed))) is None:
            return None
        evidence, same = compared
        settings = PredictionSettings()
        networks = pretrained.write_networks(evidence, settings.pairs_to_read)
        log_odds = evidence.apply(networks.predict)
    graph = PairGraph(*evidence.pairs[:2], log_odds, evidence.n_rows)
    return ScoredTable(
        TableModel(list(evidence.names), settings, networks, []), graph, same
    )
