"""The first step: from sets as users hold them to sets as scorers read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np

from sksupclust._arrays import Floats, Table
from sksupclust._columns import IGNORE
from sksupclust._input.arrays import check_shape
from sksupclust._input.drift import Profile, measure_profile
from sksupclust._input.features import apply_features, fit_features
from sksupclust._input.frames import as_python, count_rows, is_frame
from sksupclust._input.nesting import depth
from sksupclust._input.ordering import find_distinct, inspect_raw_rows
from sksupclust._input.parsing import Columns, are_positions, fit_columns, read_columns
from sksupclust._input.read_set import ReadSet, Source
from sksupclust._input.schema import Schema
from sksupclust._input.sequences import find_varying_axes, pad_elements

_TEXT = "text"  # the one column of a set that is a list of texts


class ReaderSettings(NamedTuple):
    """What the user says of the columns, which a reader needs only to be fitted."""

    features: Any
    column_types: Mapping[Any, str]
    has_pair_features: bool
    always_table: bool  # whether plain numbers are compared as a table is
    seed: int


@dataclass
class SetReader:
    """Picks, parses and checks the columns, then finds each set's distinct rows."""

    owner: str  # the estimator's name, for errors
    keeps_raw: bool = False  # whether a function of the user's reads the rows
    any_shape: bool = False  # whether an element may be other than a vector
    #: A fitted transformer, a list of names, or None for the whole set.
    features: Any = None
    element_ndim: int = 1  # of an element as the user gives it
    shape: tuple[int, ...] = ()  # of an element's numeric columns
    schema: Schema | None = None  # None if the training sets had no columns to name
    #: The value of each numeric column that never varied, and NaN for the others.
    constants: Floats | None = None
    profile: Profile | None = None
    #: The axes along which elements differ in length. They are then read padded.
    varying: tuple[int, ...] = ()

    def read(
        self,
        sets: Sequence[Any],
        fit: ReaderSettings | None = None,
        *,
        trains: bool = False,
    ) -> list[ReadSet]:
        """Take sets through all steps. With ``fit``, each step first learns from them.

        If a fitted model ``trains`` on them, a constant column may begin to vary.
        """
        picked = self._pick_features(sets, fit)
        if fit and self.any_shape:
            self.varying = find_varying_axes(picked.values())
        parse = self._pad_elements if self.varying else self._parse_columns
        columns = parse(picked, sets, fit)
        columns = self._hold_constants(columns, fit, trains)
        read = [self._find_elements(*one, columns) for one in enumerate(sets)]
        self._prepare_comparisons(read, columns, fit)
        if fit:
            given = [sets[index] for index in picked]
            self.profile = measure_profile(list(filter(len, read)), given, self.numeric)
        return read

    @property
    def numeric(self) -> list[Any]:
        """The names of the numeric columns, if they have any."""
        return [] if self.schema is None else self.schema.numeric

    def warn_of_drift(
        self,
        sets: Sequence[ReadSet],
        *,
        units: bool,
        density: bool = False,
        positions: bool = False,
    ) -> None:
        """Warn of columns that have lost their values, and of changes that matter.

        The flags say whether the model depends on each.
        """
        if self.profile is None:
            return
        self.profile.warn_of_blank_columns(sets, self.numeric)
        if units:
            are_points = not self._table_schema
            self.profile.warn_of_other_spread(
                sets,
                self.numeric or range(prod(self.shape)),
                density=density and are_points,
                positions=positions and are_points,
            )

    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public attributes that describe its input."""
        names: Any = self.schema.names if self.schema and self.element_ndim else None
        count = prod(self.shape) if self.schema is None else len(self.schema.names)
        if hasattr(self.features, "transform"):
            names = getattr(self.features, "feature_names_in_", None)
            count = getattr(self.features, "n_features_in_", 1)
        found = {
            "features_": self.features,
            "column_types_": {} if self.schema is None else dict(self.schema.types),
            "n_features_in_": count,
        }
        if names is not None and not are_positions(names):
            found["feature_names_in_"] = np.array(list(map(str, names)), dtype=object)
        return found

    def get_state(self) -> dict[str, Any]:
        """Return the fitted state as plain values."""
        schema = None if self.schema is None else dict(vars(self.schema))
        profile = None if self.profile is None else self.profile._asdict()
        return {**vars(self), "schema": schema, "profile": profile}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Undo ``get_state``."""
        reader = cls(**state)
        reader.schema = state["schema"] and Schema(**state["schema"])
        reader.profile = state["profile"] and Profile(**state["profile"])
        return reader

    def _pick_features(
        self, sets: Sequence[Any], fit: ReaderSettings | None
    ) -> dict[int, Any]:
        """Return the input of each set that has rows, by its number."""
        if fit:
            filled = [data for data in sets if count_rows(data)]
            if not filled:
                raise ValueError("X has no elements. Pass at least one labelled set.")
            self.features = fit_features(
                fit.features,
                filled,
                has_pair_features=fit.has_pair_features,
                seed=fit.seed,
            )
            if isinstance(self.features, list) and fit.features is None:
                used = (n for n in self.features if fit.column_types.get(n) != IGNORE)
                self.features = list(used)
        picked = apply_features(self.features, sets)
        if self.features is not None:
            return picked
        return {index: self._name_texts(data) for index, data in picked.items()}

    def _name_texts(self, data: Any) -> Any:
        """Read a list of texts as a table of one column."""
        if is_frame(data) or (self.shape and self.element_ndim) or depth(data) != 1:
            return data
        cells = as_python(data)
        if self.element_ndim and not any(isinstance(cell, str) for cell in cells):
            return data
        return [{_TEXT: cell} for cell in cells]

    def _parse_columns(
        self, picked: dict[int, Any], sets: Sequence[Any], fit: ReaderSettings | None
    ) -> dict[int, Columns]:
        """Read the cells. At ``fit``, this decides between a table and numbers."""
        if self.features == [] and not (fit and fit.column_types):
            columns = {index: Columns(empty) for index, empty in picked.items()}
        elif fit:
            self.schema, columns = fit_columns(
                picked, fit.column_types, self.owner, self.any_shape, fit.always_table
            )
        else:
            columns = read_columns(picked, self.schema, self.owner, self.any_shape)
        if fit:
            first = min(columns)
            shape = columns[first].numbers.shape[1:]
            self.shape = shape if self.schema is None else (len(self.numeric),)
            unchanged = self.features is None and self.schema is None
            self.element_ndim = len(shape) if unchanged else depth(sets[first]) - 1
            if not (fit.has_pair_features or np.prod(self.shape) or self._table_schema):
                raise ValueError(
                    "There is no column that varies and no pair_features, so nothing "
                    "to learn from. Name columns in features, or pass pair_features."
                )
        for index, one in columns.items():
            check_shape(one.numbers, self.shape, index, self.owner)
        return columns

    def _pad_elements(
        self, picked: dict[int, Any], sets: Sequence[Any], fit: ReaderSettings | None
    ) -> dict[int, Columns]:
        """Read elements of different lengths."""
        if fit:
            first = min(picked)
            self.shape = tuple(np.shape(next(iter(picked[first]))))
            self.element_ndim = depth(sets[first]) - 1
        return {
            index: Columns(pad_elements(data, index, self.shape, self.varying))
            for index, data in picked.items()
        }

    def _hold_constants(
        self, columns: dict[int, Columns], fit: ReaderSettings | None, trains: bool
    ) -> dict[int, Columns]:
        """Give each column that never varied in training its value of then."""
        tables = [one.numbers for one in columns.values()]
        if fit:
            self.constants = _find_constants(tables)
        elif trains and self.constants is not None and tables:
            still = _find_constants(tables) == self.constants
            self.constants = np.where(still, self.constants, np.nan)
        if (values := self.constants) is None:
            return columns
        held = ~np.isnan(values)
        return {
            index: one._replace(numbers=np.where(held, values, one.numbers))
            if _is_matrix(one.numbers) and (one.numbers[:, held] != values[held]).any()
            else one
            for index, one in columns.items()
        }

    def _find_elements(
        self, index: int, data: Any, columns: dict[int, Columns]
    ) -> ReadSet:
        """Merge a set's copies, sort its rows, and set the blank ones aside."""
        if index not in columns:
            none = np.empty(0, dtype=np.int32)
            return ReadSet(Source(index, np.empty((0, *self.shape))), none, none)
        (table, parsed), raw = columns[index], data if self.keeps_raw else None
        n, keys = table.shape[0], []
        gaps, blank = np.zeros(n, dtype=bool), np.full(n, not prod(self.shape))
        if _is_matrix(table):
            missing = np.isnan(table)
            if self.constants is not None and np.isnan(self.constants).any():
                missing = missing[:, np.isnan(self.constants)]
            gaps = np.asarray(missing.any(axis=1))
            blank = np.asarray(missing.all(axis=1))
        if (schema := self._table_schema) and parsed:
            keys = schema.sort_keys(parsed)
            for key in keys:
                gaps, blank = gaps | (key < 0), blank & (key < 0)
        if raw is not None:
            ranks, raw_gaps, raw_blank = inspect_raw_rows(raw)
            keys, gaps, blank = [*keys, ranks], gaps | raw_gaps, raw_blank
        rows, element = (part.astype(np.int32) for part in find_distinct(table, keys))
        source = Source(index, table, raw, None, gaps if gaps.any() else None)
        source = source._replace(is_padded=bool(self.varying))
        return ReadSet(source, rows, element).without(blank[rows])

    def _prepare_comparisons(
        self,
        sets: list[ReadSet],
        columns: dict[int, Columns],
        fit: ReaderSettings | None,
    ) -> None:
        """Give each table its typed columns, with the frequencies of their values."""
        if (schema := self._table_schema) is None:
            return
        tables = [(sets[i], parsed) for i, (_, parsed) in columns.items() if parsed]
        prepared = [
            schema.records(p, read.rows, read.elements_of()) for read, p in tables
        ]
        if fit:
            schema.count_tokens(prepared)
        for (read, parsed), records in zip(tables, prepared, strict=True):
            if fit and len(read) < schema.prior_rows:  # it now borrows frequencies
                records = schema.records(parsed, read.rows, read.elements_of())
            read.source = read.source._replace(records=records)

    @property
    def _table_schema(self) -> Schema | None:
        return self.schema if self.schema and self.schema.is_table else None


def _is_matrix(table: Table) -> bool:
    return isinstance(table, np.ndarray) and table.ndim == 2


def _find_constants(tables: list[Table]) -> Floats | None:
    if not all(map(_is_matrix, tables)):
        return None
    constants = tables[0][0].astype(np.float64)
    for table in tables:
        constants[(table != constants).any(axis=0)] = np.nan
        if np.isnan(constants).all():
            return None
    return constants
