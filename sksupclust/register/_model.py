"""The model of a register, as it was last fitted to all of the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from sklearn.base import clone

from sksupclust._arrays import Floats, Indices
from sksupclust._columns import ignore_key
from sksupclust._columns.base import Settings, Values
from sksupclust._columns.fillers import Fillers, count_commonest
from sksupclust._columns.records import Whole
from sksupclust._columns.roles import infer_roles
from sksupclust._estimators.record import RecordClusterer
from sksupclust._input.read_set import ReadSet
from sksupclust._input.schema import Schema
from sksupclust._model.rules import name_rule_columns
from sksupclust._records.candidates import (
    Candidates,
    Search,
    count_candidates,
    find_candidates,
)
from sksupclust._records.context import PairGraph
from sksupclust._records.counts import TableCounts
from sksupclust._records.doubts import Doubts
from sksupclust._records.link_model import LinkModel
from sksupclust._records.model import RecordModel
from sksupclust._records.signatures import measure_entropies
from sksupclust._records.table_model import TableModel
from sksupclust._records.teaching import teach_pairs
from sksupclust.register._estimator import (
    is_fitted,
    load_estimator,
    mark_model_replaced,
)
from sksupclust.register._file import Transaction
from sksupclust.register._index import look_up_counts
from sksupclust.register._json import dumps, loads
from sksupclust.register._rows import match_columns


class RegisterModel(NamedTuple):
    """All that is needed to score a few rows. It holds no cell."""

    estimator: RecordClusterer  # as it was given, for its rules
    schema: Schema
    table_model: TableModel
    search: Search
    entropies: Floats  # of the columns
    fillers: Fillers
    commonest: dict[str, list[int]]  # the highest counts of each column's values
    sources: Sequence[int]  # as ``Records.source_hashes``
    doubt: tuple[float, str] | None  # the stability, and what is most in doubt
    #: For a search: whether many labels trained it, its ``price_differences``, and the
    #: roles if the schema has none.
    is_trained: bool
    prices: dict[str, float]
    roles: dict[str, Settings]

    def make_link_model(self) -> LinkModel:
        """Return the model by which it searches."""
        scorer: Any = is_fitted(self.estimator) and self.estimator._model.scorer
        return (scorer and scorer.model.links) or LinkModel.start(self.prices)

    def counts(self, db: Transaction) -> TableCounts:
        """Return the counts of the register as it is now."""
        whole = Whole(db.settings["n_readings"], self.entropies, (), self.sources)
        return TableCounts(whole, partial(look_up_counts, db), self.fillers)

    def name_columns(self, rule: str) -> list[str]:
        """Return the register's names for the columns of a rule."""
        names = name_rule_columns(self.estimator)[rule]
        return names and match_columns(names, self.schema.names, rule)

    def store(self, db: Transaction) -> None:
        """Replace the stored model."""
        state = self._asdict() | {
            "schema": vars(self.schema),
            "table_model": self.table_model.get_state(),
        }
        del state["estimator"]
        db.run("REPLACE INTO models VALUES ('table', ?)", dumps(state))
        mark_model_replaced(db)

    @classmethod
    def load(cls, db: Transaction) -> "RegisterModel":
        """Undo ``store``."""
        (text,) = db.column("SELECT value FROM models WHERE name = 'table'")
        state = loads(text)
        state["schema"] = Schema(**state["schema"])
        state["table_model"] = TableModel.from_state(state["table_model"])
        state["search"] = Search(*state["search"])
        return cls(load_estimator(db), **state)


def fit_table(
    given: RecordClusterer,
    table: pd.DataFrame,
    key: Sequence[str],
    judged: Indices,
    n_asked: int,
    *,
    needs_posterior: bool,
) -> tuple[RegisterModel, ReadSet, Candidates, PairGraph]:
    """Fit a copy of an estimator to a table and its answers, or teach a fitted one.

    Return too the table as it was read, its candidates and their graph.
    """
    fit = _teach if is_fitted(given) else partial(_fit_anew, key=key)
    schema, record_model, read = fit(given, table, judged, n_asked)
    how, records = record_model.search, read.records
    if needs_posterior:
        record_model = record_model.open_to_answers(records)
    pairs = find_candidates(read, how)
    table_model, graph = record_model.for_table(read, pairs)
    read.cache.clear()
    # A part is small, but its rows are to have as many candidates as in the whole.
    of_parts = how._replace(per_row_if_small=count_candidates(len(read), how))
    commonest = {
        name: count_commonest(records.fields[name].values, records.distinct)
        for name in schema.compared
    }
    doubt = None
    if table_model.posterior is not None:
        doubts = Doubts.of_table(table_model, graph)
        doubt = doubts.measure_stability(), doubts.describe()
    model = RegisterModel(
        *(given, schema, table_model, of_parts),
        *(
            measure_entropies(records),
            records.fillers,
            commonest,
            records.source_hashes,
        ),
        doubt,
        record_model.learned is not None,
        record_model.price_differences(),
        supply_roles(schema, {n: records.fields[n].values for n in schema.compared}),
    )
    return model, read, pairs, graph


def supply_roles(schema: Schema, columns: Mapping[str, Values]) -> dict[str, Settings]:
    """Return the roles of the columns of a model from before there were any."""
    if all("role" in schema.settings[name] for name in columns):
        return {}
    return infer_roles(columns, schema.types, schema.settings)


def _fit_anew(
    given: Any, table: pd.DataFrame, judged: Indices, n_asked: int, key: Sequence[str]
) -> tuple[Schema, RecordModel, ReadSet]:
    types = ignore_key(given.column_types, key)
    est = clone(given).set_params(column_types=types, target="pair_list")
    est.set_params(n_jobs=None, random_state=est.random_state or 0)
    (read,) = est._fit_answers(table, judged, n_asked)
    # A register has counts of its own, which forget a deleted row.
    schema = replace(
        est._model.reader.schema, prior_rows=0, frequencies=Schema.frequencies
    )
    return schema, est._model.scorer.model, read


def _teach(
    est: Any, table: pd.DataFrame, judged: Indices, n_asked: int
) -> tuple[Schema, RecordModel, ReadSet]:
    """Keep what the user's labels taught, and correct that by the answers."""
    names = est._model.reader.schema.names
    if lacking := [name for name in names if name not in table]:
        raise ValueError(
            f"The register lacks the columns {lacking}, which its fitted estimator "
            f"reads. Add them under those names; it has {list(table.columns)}."
        )
    est = est._widen([table])
    schema, (read,) = est._model.reader.schema, est._model.reader.read([table])
    return schema, teach_pairs(est._model.scorer.model, read, judged, n_asked), read
