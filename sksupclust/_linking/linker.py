"""Score each row of a list against its reference, and honour rules and answers."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._columns.sentences import encode_on
from sksupclust._estimators.record import RecordClusterer
from sksupclust._input.frames import PlainTable, count_rows
from sksupclust._input.ordering import find_distinct
from sksupclust._input.read_set import ReadSet, Source
from sksupclust._input.schema import Schema, infer_columns
from sksupclust._linking.tables import SUBJECTS, Aligned, align_tables
from sksupclust._model.rules import read_rules
from sksupclust._progress import progress, show_progress
from sksupclust._records.candidates import MOST_ROWS, find_candidates
from sksupclust._records.link_features import CandidateComparer
from sksupclust._records.link_model import IMPOSSIBLE, LinkModel, Shortlist, share_out
from sksupclust._records.lookup import look_up
from sksupclust._records.posterior import MOST_COLUMNS
from sksupclust._subjects import naming_sets
from sksupclust._threads import cut, run_all, use_threads

_SIDE = "table or reference"  # a column, by which no row is a copy of the other side's
_ROWS_PER_CHUNK, _ROWS_PER_TASK = 2**14, 2**7
_N_KEPT = 6  # entities of a row; further ones have no share to speak of


class Links(NamedTuple):
    """The two likeliest rows of the reference for each row; -1 for none."""

    rows: Indices
    probabilities: Floats


class Linker:
    """A list and its reference, read as one table in which the list comes first.

    A *candidate* is a place in ``stored``: the reference's rows, less those that are
    equal to an earlier one of their entity. A *query* is a distinct row of the list.
    """

    def __init__(
        self, table: Any, reference: Any, features: Any, key: Any, estimator: Any
    ) -> None:
        est = RecordClusterer() if estimator is None else estimator
        if not isinstance(est, RecordClusterer):
            raise TypeError(
                f"estimator is a {type(est).__name__}. Pass a RecordClusterer, fitted "
                "or not."
            )
        est._check_params()
        self.estimator = est
        self.aligned = aligned = align_tables(table, reference, features, key, est)
        self.n_listed, n_stored = map(count_rows, aligned.tables)
        if self.n_listed + n_stored > MOST_ROWS:
            raise ValueError(
                f"The two tables have {self.n_listed + n_stored:,} rows, but at most "
                f"{MOST_ROWS:,} can be linked at once. Link the table in parts."
            )
        with self.running():
            self.schema, self.read = _read_both(aligned)
            (self.rules,) = read_rules(aligned.estimator, [self.table], [self.read])
        elements = self.read.elements_of()
        # Rows that differ only in a rule's column are kept apart.
        kinds = find_distinct(np.c_[elements, self._list_rule_codes().T], [])[1]
        listed, stored = np.split(kinds, [self.n_listed])
        _, self.queries, self.query_of = np.unique(listed, True, True)
        self.entity_of = stored if aligned.entities is None else aligned.entities
        self.stored = np.unique(stored * n_stored + self.entity_of, True)[1]
        self._elements = elements[self.queries], elements[self.n_listed + self.stored]

    @cached_property
    def table(self) -> PlainTable:
        """Both tables, end to end."""
        one, other = self.aligned.tables
        both = {
            name: np.concatenate([one[name], other[name]], dtype=object) for name in one
        }
        return PlainTable(both)

    @cached_property
    def model(self) -> LinkModel:
        """The model to start from, with what a fitted estimator has learned."""
        prices = {}
        if self.estimator.__sklearn_is_fitted__():
            scorer: Any = self.estimator._model.scorer
            if scorer.model.links is not None:
                return scorer.model.links
            prices = scorer.model.price_differences()
        columns = self.read.records.varied[:MOST_COLUMNS]
        return LinkModel.start({name: prices.get(name, 0) for name in columns})

    @cached_property
    def shortlist(self) -> Shortlist:
        """Each query's likeliest entities, before any answer."""
        with self.running():
            nearest, model = self.find_candidates(), self.model
            comparer = self.make_comparer(model.columns)
            parts, trained = [], self._score_by_labels(nearest)
            for chunk in progress(cut(len(nearest), _ROWS_PER_CHUNK), "Linking rows"):
                parts += self._shortlist(
                    comparer,
                    chunk,
                    nearest[chunk],
                    None if trained is None else trained[chunk],
                )
        shortlist = Shortlist._make(map(np.concatenate, zip(*parts, strict=True)))
        return shortlist.with_share(model.estimate_share(shortlist))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Work with the estimator's threads, device and progress bars."""
        est = self.estimator
        with (
            show_progress(est.verbose),
            use_threads(est.n_jobs),
            encode_on(est.device),
            naming_sets(SUBJECTS.__getitem__),
        ):
            yield

    def find_candidates(self) -> Indices:
        """Return each query's candidates, or -1, without those that a rule excludes."""
        nearest = look_up(self.read.records, *self._elements)
        if self.rules is not None:
            queries, stored = self.queries[:, None], self.n_listed + self.stored
            is_parted = self.rules.find_parted(queries, stored[nearest])
            nearest[is_parted] = -1
        return nearest

    def make_comparer(self, columns: Any) -> CandidateComparer:
        """Return what compares the two sides, and says how some columns agree."""
        n_entities = len(np.unique(self.entity_of))
        return CandidateComparer(self.read, n_entities, columns)

    def compare(
        self, comparer: CandidateComparer, queries: Any, nearest: Indices
    ) -> tuple[Any, Indices]:
        """Return the comparisons of some queries, and their candidates' entities."""
        listed, stored = self._elements
        is_none = nearest < 0
        compared = comparer.compare(
            listed[queries], np.where(is_none, -1, stored[nearest])
        )
        return compared, np.where(is_none, -1, self.entity_of[self.stored[nearest]])

    def teach(self, judged: Indices) -> LinkModel:
        """Learn from rows ``(row of the list, row of the reference, same)``."""
        queries, places, same = self._place(judged)
        return self.model.teach(self.shortlist.take(queries), places, same)

    def link(self, model: LinkModel, judged: Indices | None = None) -> Links:
        """Return each row's two best. Answers and ``must_link_on`` are certain."""
        judged = np.empty((0, 3), np.intp) if judged is None else judged
        log_odds, candidates = model.conclude(self.shortlist), self.shortlist.candidates
        queries, places, same = self._place(judged)
        log_odds[queries[~same], places[~same]] = IMPOSSIBLE
        shares = share_out(log_odds)
        best = np.arange(len(shares))[:, None], (-shares).argsort(1, "stable")[:, :2]
        rows = np.where(shares[best] > 0, self.stored[candidates[best]], -1)
        shares, yeses = shares[best], judged[judged[:, 2] == 1]
        certain = [*self._link_by_rules(), (self.query_of[yeses[:, 0]], yeses[:, 1])]
        for queries, matches in certain:
            rows[queries], shares[queries] = (0, -1), (1, 0)
            rows[queries, 0] = matches
        return Links(rows[self.query_of], shares[self.query_of])

    def find_open(self, pairs: Indices, matched: Indices, answered: Indices) -> Mask:
        """Mark the pairs of rows that nothing settles.

        Some rows are ``matched`` by an answer, and some pairs are ``answered``.
        """
        keys, taken = (
            self.query_of[ends[:, 0]] * len(self.entity_of) + self.entity_of[ends[:, 1]]
            for ends in (pairs, answered)
        )
        settled = [self.query_of[matched], *(q for q, _ in self._link_by_rules())]
        is_settled = np.isin(self.query_of[pairs[:, 0]], np.concatenate(settled))
        return ~is_settled & ~np.isin(keys, taken)

    def are_equal(self, queries: Indices, candidates: Indices) -> Mask:
        """Mark the pairs that are equal in all compared columns."""
        (listed, stored), records = self._elements, self.read.records
        values = records.encoded.values[:, 1:]  # without the side
        return (values[listed[queries]] == values[stored[candidates]]).all(axis=1)

    def name_sides(self) -> PlainTable:
        """Return both tables, and a column that says which of them has each row."""
        sizes = list(map(count_rows, self.aligned.tables))
        sides = np.array(["table", "reference"], dtype=object).repeat(sizes)
        return PlainTable({**self.table, _SIDE: sides})

    def make_estimator(self, model: LinkModel) -> RecordClusterer:
        """Return a fitted estimator that links by this model."""
        if self.estimator.__sklearn_is_fitted__():
            est = copy.deepcopy(self.estimator)
        else:
            rows = PlainTable(
                {n: self.table[n] for n in self.aligned.compared}
            ).list_rows()
            types = self.aligned.estimator.column_types
            est = RecordClusterer(column_types=types, device=self.estimator.device)
            est.fit(rows).set_params(**self.estimator.get_params(deep=False))
        scorer: Any = est._model.scorer
        scorer.model = replace(scorer.model, links=model)
        return est

    def _score_by_labels(self, nearest: Indices) -> Floats | None:
        """Return the candidates' log-odds by the estimator's networks, if any."""
        fitted: Any = getattr(self.estimator, "_model", None)
        if fitted is None or (model := fitted.scorer.model).learned is None:
            return None
        names, blank = fitted.reader.schema.names, np.full(count_rows(self.table), None)
        if not {*names} & {*self.aligned.compared}:
            raise ValueError(
                f"estimator has learned from the columns {names}, but the links are by "
                f"{self.aligned.compared}. Give the reference's columns those names."
            )
        (both,) = fitted.reader.read(
            [PlainTable({n: self.table.get(n, blank) for n in names}).list_rows()]
        )
        (query, place), log_odds = np.nonzero(nearest >= 0), np.zeros(nearest.shape)
        read = ReadSet(both.source, np.r_[self.queries, self.n_listed + self.stored])
        read.candidates = query, len(self.queries) + nearest[query, place]
        pairs = find_candidates(read, model.search)
        log_odds[query, place] = model.begin(model.start).score_alone(read, pairs)
        return log_odds

    def _shortlist(
        self, comparer: CandidateComparer, chunk: slice, nearest: Indices, trained: Any
    ) -> list[Shortlist]:
        compared, entities = self.compare(comparer, chunk, nearest)

        def rank(rows: slice) -> Shortlist:
            part = compared._make(whole[rows] for whole in compared)
            ranked = self.model.shortlist(
                part,
                nearest[rows],
                entities[rows],
                None if trained is None else trained[rows],
            )
            return Shortlist._make(whole[:, :_N_KEPT].copy() for whole in ranked)

        return run_all(rank, cut(len(nearest), _ROWS_PER_TASK))

    def _place(self, judged: Indices) -> tuple[Indices, Indices, Any]:
        """Find the answers whose entity is on their query's shortlist."""
        queries = self.query_of[judged[:, 0]]
        candidates = self.shortlist.candidates[queries]
        entities = self.entity_of[self.stored[candidates]]
        is_meant = (entities == self.entity_of[judged[:, 1:2]]) & (candidates >= 0)
        answers, places = np.nonzero(is_meant)
        return queries[answers], places, judged[answers, 2] == 1

    def _list_rule_codes(self) -> Indices:
        if self.rules is None:
            return np.empty((0, count_rows(self.table)), np.intp)
        rules = self.rules
        codes = [*rules.codes.T, *rules.uniform.codes, *rules.linking.codes]
        return np.array(codes, np.intp).reshape(len(codes), len(rules.codes))

    def _link_by_rules(self) -> Iterator[tuple[Indices, Indices]]:
        """Yield queries, and the first row of the reference that has their value."""
        for codes in self.rules.linking.codes[::-1] if self.rules else ():
            values, first = np.unique(codes[self.n_listed :], return_index=True)
            wanted = codes[self.queries]
            queries = np.flatnonzero((wanted >= 0) & np.isin(wanted, values))
            yield queries, first[values.searchsorted(wanted[queries])]


def _read_both(aligned: Aligned) -> tuple[Schema, ReadSet]:
    """Read the tables with one schema, and with the frequencies of both."""
    sets = {
        at: PlainTable({_SIDE: np.full(count_rows(table), at), **table})
        for at, table in enumerate(aligned.tables)
    }
    n_rows = sum(map(count_rows, sets.values()))
    types = {_SIDE: "source", **aligned.estimator.column_types}
    names = [_SIDE, *aligned.compared]
    schema, columns = infer_columns(sets, names, types, always_table=True)
    # A column with one value is all that a lone row and its match may have.
    schema.compared = schema.names
    if schema.names == [_SIDE]:
        raise ValueError(
            f"The columns {aligned.compared} are blank, or only number the rows, so "
            "there is nothing to compare. Add columns that describe the rows."
        )
    (parsed,) = schema.split(columns, {0: range(n_rows)}).values()
    nothing = np.empty((n_rows, 0))
    rows, element = (
        part.astype(np.int32)
        for part in find_distinct(nothing, schema.sort_keys(parsed))
    )
    records = schema.records(parsed, rows, element)
    return schema, ReadSet(Source(0, nothing, None, records), rows, element)
