"""The model of a register, as it was last fitted to all of the rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone

from sksupclust._arrays import Floats, Indices, unique_pairs
from sksupclust._columns import IGNORE, map_types
from sksupclust._estimators.record import RecordClusterer
from sksupclust._input.pair_lists import PairList
from sksupclust._input.read_set import ReadSet
from sksupclust._input.schema import Schema
from sksupclust._matching.candidates import (
    Candidates,
    Search,
    count_candidates,
    find_candidates,
)
from sksupclust._matching.correction import (
    SPREAD,
    find_exceptions,
    fit_correction,
    sample_sure_pairs,
)
from sksupclust._matching.evidence import Evidence
from sksupclust._matching.matcher import Matcher
from sksupclust._matching.table_model import TableModel
from sksupclust._model.fit import fit_estimator
from sksupclust._model.rules import name_rule_columns
from sksupclust.register._estimator import (
    is_fitted,
    load_estimator,
    mark_model_replaced,
)
from sksupclust.register._file import Transaction
from sksupclust.register._json import dumps, loads
from sksupclust.register._rows import match_columns


class Model(NamedTuple):
    """All that is needed to score a few rows. It holds no cell."""

    estimator: RecordClusterer  # as it was given, for its rules
    schema: Schema
    networks: TableModel
    entropies: Floats  # of the columns
    fillers: dict[str, list[int]]
    search: Search

    def name_columns(self, rule: str) -> list[str]:
        """Return the register's names for the columns of a rule."""
        names = name_rule_columns(self.estimator)[rule]
        return names and match_columns(names, self.schema.names, rule)

    def store(self, db: Transaction) -> None:
        """Replace the stored model."""
        state = vars(self.schema), self.networks._asdict(), *self[3:]
        db.run("REPLACE INTO models VALUES ('table', ?)", dumps(state))
        mark_model_replaced(db)

    @classmethod
    def load(cls, db: Transaction) -> "Model":
        """Undo ``store``."""
        (text,) = db.column("SELECT value FROM models WHERE name = 'table'")
        schema, networks, entropies, fillers, search = loads(text)
        parts = Schema(**schema), TableModel(**networks), entropies, fillers
        return cls(load_estimator(db), *parts, Search(*search))


class Fit(NamedTuple):
    """A table as it was read and scored."""

    schema: Schema
    networks: TableModel
    search: Search
    read: ReadSet
    pairs: Candidates
    odds: Floats


def fit_table(
    given: RecordClusterer, table: pd.DataFrame, key: Sequence[str], judged: Indices
) -> Fit:
    """Fit a copy of an estimator to a table and its answers, or adapt a fitted one."""
    if is_fitted(given):
        return _adapt(given, table, judged)
    types = map_types(given.column_types) | dict.fromkeys(key, IGNORE)
    est = clone(given).set_params(column_types=types, target="pair_list")
    est.set_params(n_jobs=None, random_state=est.random_state or 0)
    est.validation_fraction = 0
    (read,) = fit_estimator(est, table, judged if len(judged) else None)
    # A register has counts of its own, which forget a deleted row.
    schema = replace(
        est._model.reader.schema, prior_rows=0, frequencies=Schema.frequencies
    )
    return _score(schema, est._model.scorer.matcher, read)


def _adapt(est: Any, table: pd.DataFrame, judged: Indices) -> Fit:
    """Keep what the user's labels taught, and correct that by the answers."""
    schema = est._model.reader.schema
    if lacking := [name for name in schema.names if name not in table]:
        raise ValueError(
            f"The register lacks the columns {lacking}, which its fitted estimator "
            f"reads. Add them under those names; it has {list(table.columns)}."
        )
    (read,) = est._model.reader.read([table])
    one, other = read.elements_of(judged[:, :2]).T
    usable = (one != other) & (one >= 0) & (other >= 0)
    if not usable.any():
        return _score(schema, est._model.scorer.matcher, read)
    one, other, same = one[usable], other[usable], judged[usable, 2]
    read = replace(read, required=unique_pairs(one, other, len(read)))
    fit = _score(schema, est._model.scorer.matcher, read)
    targets = PairList.of(one, other, same, len(read)).judge(*fit.pairs[:2])
    at = np.flatnonzero(targets >= 0)
    weights = 1.0 - find_exceptions(fit.odds[at], targets[at])
    more, shares = sample_sure_pairs(fit.odds, at, targets[at], weights)
    targets = np.r_[targets[at], expit(fit.odds[more])]
    at, weights = np.r_[at, more], np.r_[weights, shares]
    inputs = Evidence(read, fit.pairs, fit.networks.names).take(at)
    added = fit_correction(inputs, fit.odds[at], targets, weights, SPREAD)
    networks = fit.networks._replace(networks=np.r_[fit.networks.networks, added])
    return fit._replace(networks=networks, odds=networks.score(read, fit.pairs))


def _score(schema: Schema, matcher: Matcher, read: ReadSet) -> Fit:
    how = Search(by_numbers=matcher.by_numbers)
    pairs = find_candidates(read, how)
    odds, networks = matcher.apply(read, pairs, adapts=True)
    read.cache.clear()
    # A part is small, but its rows are to have as many candidates as in the whole.
    of_parts = how._replace(count_if_small=count_candidates(len(read), how))
    return Fit(schema, networks, of_parts, read, pairs, odds)
