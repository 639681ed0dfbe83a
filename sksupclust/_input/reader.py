"""The first step: from sets as users hold them to sets as scorers read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np

from sksupclust._arrays import Floats, Table
from sksupclust._columns import IGNORE
from sksupclust._input.arrays import check_shape, read_array
from sksupclust._input.drift import Profile, measure_profile
from sksupclust._input.features import fit_transformer, seeded_clone, transform_sets
from sksupclust._input.frames import (
    as_python,
    column_names,
    count_rows,
    find_columns,
    is_frame,
    numeric_array,
    numeric_columns,
    pool_rows,
    take_columns,
)
from sksupclust._input.nesting import depth
from sksupclust._input.ordering import find_distinct, inspect_raw_rows
from sksupclust._input.read_set import ReadSet, Source
from sksupclust._input.schema import Parsed, Schema, infer_schema

_TEXT = "text"  # the one column of a set that is a list of texts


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

    def fit_transform(
        self,
        sets: Sequence[Any],
        *,
        features: Any,
        column_types: Mapping[Any, str],
        only_numeric: bool,
        seed: int,
    ) -> list[ReadSet]:
        """Learn the columns from the training sets, and read those.

        With ``only_numeric``, other columns are read only if ``column_types`` says so.
        """
        filled = [data for data in sets if count_rows(data)]
        if not filled:
            raise ValueError("X has no elements. Pass at least one labelled set.")
        if hasattr(features, "fit"):
            self.features = fit_transformer(
                seeded_clone(features, seed), pool_rows(filled)
            )
        elif features is not None:
            self.features = list(features)
        elif only_numeric:
            self.features = _pick_numeric(filled, column_types)
        picked = self._pick(sets)
        parsed = self._fit_schema(picked, column_types)
        tables = self._read_numbers(picked, parsed, fitting=True)
        if not only_numeric and not prod(self.shape) and not self.compares:
            raise ValueError(
                "There is no column that varies and no pair_features, so nothing to "
                "learn from. Name columns in features, or pass pair_features."
            )
        unchanged = self.features is None and self.schema is None
        self.element_ndim = len(self.shape) if unchanged else depth(filled[0]) - 1
        self.constants = _find_constants(tables)
        read = self._assemble(sets, tables, parsed)
        numeric = [] if self.schema is None else self.schema.numeric
        self.profile = measure_profile(list(filter(len, read)), filled, numeric)
        if self.schema is not None and self.compares:
            records = [one.source.records for one in read]
            self.schema.count_tokens([one for one in records if one is not None])
            read = self._assemble(sets, tables, parsed)  # now with those frequencies
        return read

    def transform(
        self, sets: Sequence[Any], *, training: bool = False
    ) -> list[ReadSet]:
        """Read sets as at ``fit``. In further ``training``, a constant may vary."""
        parsed: dict[int, Parsed] = {}
        tables = self._read_numbers(self._pick(sets), parsed, fitting=False)
        if training and self.constants is not None and tables:
            still = _find_constants(tables) == self.constants
            self.constants = np.where(still, self.constants, np.nan)
        return self._assemble(sets, tables, parsed)

    @property
    def compares(self) -> bool:
        """Whether the sets come with automatic comparisons."""
        return self.schema is not None and bool(self.schema.compared)

    def warn_of_other_units(self, sets: Sequence[ReadSet]) -> None:
        """Warn of numeric columns that spread quite otherwise than in training."""
        if self.profile is not None:
            names = (
                range(prod(self.shape)) if self.schema is None else self.schema.numeric
            )
            self.profile.warn_of_other_units(sets, names)

    def warn_of_blank_columns(self, sets: Sequence[ReadSet]) -> None:
        """Warn of named columns that have lost all their values."""
        if self.profile is not None and self.schema is not None:
            self.profile.warn_of_blank_columns(sets, self.schema.numeric)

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
        if names is not None and not _are_positions(names):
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
        schema, profile = state.get("schema"), state.get("profile")
        return replace(
            reader,
            schema=None if schema is None else Schema(**schema),
            profile=None if profile is None else Profile(**profile),
        )

    def _pick(self, sets: Sequence[Any]) -> dict[int, Any]:
        """Apply ``features`` to the sets that have rows."""
        filled = {index: data for index, data in enumerate(sets) if count_rows(data)}
        if self.features is None:
            return {index: self._name_texts(data) for index, data in filled.items()}
        if isinstance(self.features, list):
            return {
                index: take_columns(data, self.features, f"Set {index}")
                if self.features
                else np.empty((count_rows(data), 0))
                for index, data in filled.items()
            }
        transformed = transform_sets(self.features, sets)
        for index, data in filled.items():
            if count_rows(transformed[index]) != count_rows(data):
                raise ValueError(
                    f"features turned the {count_rows(data)} rows of set {index} into "
                    f"{count_rows(transformed[index])}. Use a transformer that keeps "
                    "every row."
                )
        return {index: transformed[index] for index in filled}

    def _name_texts(self, data: Any) -> Any:
        """Read a list of texts as a table of one column."""
        if is_frame(data) or (self.shape and self.element_ndim) or depth(data) != 1:
            return data
        cells = as_python(data)
        if self.element_ndim and not any(isinstance(cell, str) for cell in cells):
            return data
        return [{_TEXT: cell} for cell in cells]

    def _fit_schema(
        self, sets: dict[int, Any], column_types: Mapping[Any, str]
    ) -> dict[int, Parsed]:
        first = next(iter(sets.values()))
        names = column_names(first)
        if names is None and column_types:
            names = list(range(np.shape(first)[-1]))
        elif names is None or len(set(names)) < len(names):
            return {}
        elif not is_frame(first):  # a dictionary leaves out its gaps
            names = column_names(pool_rows(list(sets.values()))) or []
        self.schema = Schema(dict.fromkeys(names, "number"))
        if not column_types and all(map(self._holds_no_gaps, sets.items())):
            return {}
        self.schema, parsed = infer_schema(sets, names, column_types)
        return parsed

    def _holds_no_gaps(self, numbered: tuple[int, Any]) -> bool:
        index, data = numbered
        if column_names(data) is None:
            return True  # or else it is refused
        array = self._as_array(data, index)
        return array is not None and bool(np.isfinite(array).all())

    def _read_numbers(
        self, sets: dict[int, Any], parsed: dict[int, Parsed], *, fitting: bool
    ) -> dict[int, Table]:
        """Return each set's numeric columns; sets that need parsing join ``parsed``."""
        schema, tables, unparsed = self.schema, {}, {}
        for index, data in sets.items():
            if index in parsed:
                continue
            table: Any
            if column_names(data) is None:
                table = self._read_unnamed(data, index)
            else:
                table = self._as_array(data, index)
                if table is None or np.isinf(table).any():
                    table = None if schema else _parse_by_position(data, index)
            if table is None or self.compares:
                unparsed[index] = (
                    data if table is None or is_frame(data) else self._name(table)
                )
            if table is not None:
                tables[index] = table
        if fitting:
            self.shape = (
                (len(schema.numeric),) if schema else tables[min(tables)].shape[1:]
            )
        if schema is not None:
            parsed.update(schema.parse(unparsed) if unparsed else {})
            tables |= {
                i: schema.numbers(parsed[i], count_rows(sets[i])) for i in parsed
            }
        for index, table in tables.items():
            check_shape(table, self.shape, index, self.owner)
        return tables

    def _read_unnamed(self, data: Any, index: int) -> Table:
        if self.features == []:
            return data
        if self.schema is not None and not self.schema.only_numbers:
            find_columns(data, self.schema.names, f"Set {index}")
        table = read_array(data, index, any_shape=self.any_shape)
        if self.schema is not None and table.shape[1:] == (len(self.schema.types),):
            used = [kind != IGNORE for kind in self.schema.types.values()]
            table = table if all(used) else table[:, used]
        return table

    def _name(self, table: Table) -> list[dict[Any, Any]]:
        assert self.schema is not None
        check_shape(table, self.shape, 0, self.owner)
        return [
            dict(zip(self.schema.names, row, strict=True)) for row in table.tolist()
        ]

    def _as_array(self, data: Any, index: int) -> Table | None:
        """Read a frame of plain numbers without parsing it, if the model allows."""
        if self.schema is not None and not self.schema.only_numbers:
            return None
        own = column_names(data) or []
        names = None if self.schema is None else self.schema.names
        if names is None or _are_positions(names):
            # 0, 1, 2 are names where a set has them too, and otherwise positions.
            if set(own) == set(range(len(own))):
                names = list(range(len(own)))
            elif names is None or not {*map(str, names)} & {*map(str, own)}:
                return numeric_array(data)
        elif _are_positions(own) and not {*map(str, names)} & {*map(str, own)}:
            return numeric_array(data)
        return numeric_array(take_columns(data, names, f"Set {index}"))

    def _assemble(
        self, sets: Sequence[Any], tables: dict[int, Table], parsed: dict[int, Parsed]
    ) -> list[ReadSet]:
        none = np.empty(0, dtype=np.int32)
        return [
            self._find_elements(index, data, tables[index], parsed.get(index))
            if index in tables
            else ReadSet(Source(index, np.empty((0, *self.shape))), none, none)
            for index, data in enumerate(sets)
        ]

    def _find_elements(
        self, index: int, data: Any, table: Table, parsed: Parsed | None
    ) -> ReadSet:
        n, keys, raw = table.shape[0], [], data if self.keeps_raw else None
        gaps, blank = np.zeros(n, dtype=bool), np.full(n, not prod(self.shape))
        if isinstance(table, np.ndarray) and table.ndim == 2:
            missing = np.isnan(table)
            if self.constants is not None:
                constant = ~np.isnan(self.constants)
                if (table[:, constant] != self.constants[constant]).any():
                    table = np.where(constant, self.constants, table)
                missing = missing if constant.all() else missing[:, ~constant]
            gaps, blank = gaps | missing.any(axis=1), np.asarray(missing.all(axis=1))
        if self.schema is not None and parsed is not None and self.compares:
            keys = self.schema.sort_keys(parsed)
            for key in keys:
                gaps, blank = gaps | (key < 0), blank & (key < 0)
        if raw is not None:
            ranks, raw_gaps, raw_blank = inspect_raw_rows(raw)
            keys, gaps, blank = [*keys, ranks], gaps | raw_gaps, raw_blank
        rows, element = (part.astype(np.int32) for part in find_distinct(table, keys))
        source = Source(index, table, raw, None, gaps if gaps.any() else None)
        read = ReadSet(source, rows, element).without(blank[rows])
        if self.schema is not None and parsed is not None and self.compares:
            read.source = source._replace(
                records=self.schema.records(parsed, read.rows)
            )
        return read


def _pick_numeric(sets: list[Any], column_types: Mapping[Any, str]) -> list[Any] | None:
    if all(column_names(data) is not None for data in sets):
        wanted = {*numeric_columns(sets), *column_types}
        names = dict.fromkeys([*(column_names(sets[0]) or ()), *column_types])
        return [n for n in names if n in wanted and column_types.get(n) != IGNORE]
    return [] if np.asarray(next(iter(sets[0]))).dtype.kind in "US" else None


def read_numbers_by_position(data: Any, index: int) -> Table:
    """Read a frame for code that takes neither text nor gaps."""
    table = numeric_array(data)
    table = _parse_by_position(data, index) if table is None else table
    for row, column in np.argwhere(~np.isfinite(table))[:1]:
        what = "a missing value (NaN)" if np.isnan(table[row, column]) else "infinity"
        raise ValueError(
            f"Set {index} holds {what} at row {row}, column "
            f"{(column_names(data) or [])[column]!r}. Impute it, or drop the row or "
            "column."
        )
    return table


def _parse_by_position(data: Any, index: int) -> Table:
    schema = Schema(dict.fromkeys(column_names(data) or (), "number"))
    if set(schema.types) == set(range(len(schema.types))):
        schema.types = dict(sorted(schema.types.items()))
    return schema.numbers(schema.parse({index: data})[index], count_rows(data))


def _are_positions(names: Sequence[Any]) -> bool:
    return list(names) == list(range(len(names)))


def _find_constants(tables: dict[int, Table]) -> Floats | None:
    if not all(isinstance(t, np.ndarray) and t.ndim == 2 for t in tables.values()):
        return None
    constants = tables[min(tables)][0].astype(np.float64)
    for table in tables.values():
        constants[(table != constants).any(axis=0)] = np.nan
        if np.isnan(constants).all():
            return None
    return constants
