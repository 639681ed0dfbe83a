"""The types of a table's columns: inferred at ``fit``, then frozen."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._columns import COLUMN_TYPES, FREE_TEXT, IGNORE
from sksupclust._columns.base import Settings, Values
from sksupclust._columns.cells import Cells, is_doubtful_word, shorten
from sksupclust._columns.encoded import find_common_tokens
from sksupclust._columns.fields import Field, Prior
from sksupclust._columns.fillers import Fillers, blank_fillers
from sksupclust._columns.records import Records
from sksupclust._columns.roles import infer_roles
from sksupclust._columns.source import behaves_as_source, numbers_the_rows
from sksupclust._input.frames import (
    column_names,
    count_rows,
    find_columns,
    read_cells,
)
from sksupclust._progress import progress
from sksupclust._subjects import begin_with_set

#: The parsed columns of one set.
Parsed = dict[Any, Values]

MOST_COLUMNS = 2000

_MOST_PRIOR_ROWS, _MOST_PRIOR_TOKENS, _ROWS_TO_COUNT = 2000, 5000, 20_000


@dataclass
class Schema:
    """What ``fit`` learned of the columns, all in plain values."""

    types: dict[Any, str]
    settings: dict[Any, Settings] = field(default_factory=dict)
    #: The columns that are compared: none, for a table of numbers with no gaps.
    compared: list[Any] = field(default_factory=list)
    #: A smaller set is filled up to this many rows by the training frequencies.
    prior_rows: int = 0
    #: The keys of common tokens, and the share of the training rows that hold each.
    frequencies: tuple[Any, Any] = Prior()[1:]
    #: If the sets are parts of one table, its fillers. Else each set's are found.
    fillers: Fillers | None = None
    #: The columns of a table of records that are ignored because they had no value.
    blank: list[Any] = field(default_factory=list)

    @property
    def names(self) -> list[Any]:
        """The columns that the model reads."""
        return [name for name, kind in self.types.items() if kind != IGNORE]

    @property
    def numeric(self) -> list[Any]:
        """The columns of numbers and dates."""
        return [n for n in self.names if COLUMN_TYPES[self.types[n]].is_numeric]

    @property
    def is_table(self) -> bool:
        """Whether rows are compared column by column, or else read as plain numbers."""
        return bool(self.compared)

    @property
    def only_numbers(self) -> bool:
        """Whether an array of numbers could hold the table."""
        return all(self.types[name] == "number" for name in self.names)

    def parse(self, sets: Mapping[int, Any]) -> dict[int, Parsed]:
        """Read the columns of some numbered sets."""
        columns = {}
        for cells in _read_cells(sets, self.names):
            settings = dict(self.settings.get(cells.name, {}))
            kind = COLUMN_TYPES[self.types[cells.name]]
            columns[cells.name] = kind.parse(cells, settings)
            if kind.is_numeric and not self.is_table:
                _warn_of_text(cells, columns[cells.name])
        return self.split(columns, sets)

    def list_newly_filled(self, sets: Sequence[Any]) -> list[Any]:
        """Return the columns that some sets fill, although ``fit`` found them blank."""
        return [
            name
            for name in self.blank
            if any(
                not _is_blank(Cells(name, [read_cells(data, name)], [0]))
                for data in sets
                if name in (column_names(data) or ())
            )
        ]

    def split(self, columns: Parsed, sets: Mapping[int, Any]) -> dict[int, Parsed]:
        """Give each set its rows of the columns, and blank its fillers."""
        ends, found = np.cumsum([0, *map(count_rows, sets.values())]), {}
        for at, index in enumerate(sets):
            parsed = {n: v.take(slice(*ends[at : at + 2])) for n, v in columns.items()}
            compared = {
                n: parsed[n] for n in self.compared if self.types[n] != "source"
            }
            found[index] = parsed | blank_fillers(compared, self.fillers)
        return found

    def numbers(self, parsed: Parsed, n_rows: int) -> Floats:
        """Return a set's numeric columns as one array."""
        columns = [parsed[name].of_rows() for name in self.numeric]
        return np.column_stack([np.empty((n_rows, 0)), *columns])

    def sort_keys(self, parsed: Parsed) -> list[Indices]:
        """Return the codes of the compared columns, the numeric ones first."""
        numeric = set(self.numeric)
        names = sorted(self.compared, key=lambda name: name not in numeric)
        return [parsed[name].codes for name in names]

    def records(self, parsed: Parsed, distinct: Indices, element: Indices) -> Records:
        """Prepare a set for comparisons, with frequencies from ``distinct`` rows."""
        fields: dict[Any, Field] = {}
        for name in self.compared:
            kind = COLUMN_TYPES[self.types[name]]
            fields |= Field(kind, self.settings[name], parsed[name]).split(name)
        weight = max(self.prior_rows - len(distinct), 0)
        return Records(fields, distinct, element, Prior(weight, *self.frequencies))

    def count_tokens(self, sets: Sequence[Records]) -> None:
        """Keep the frequencies of the tokens that recur in the training sets."""
        sizes = np.array([len(records.distinct) for records in sets])
        # Evenly spaced, and never fewer than a few, which may differ in their words.
        step = max(1, min(sizes.sum() // _ROWS_TO_COUNT, len(sets) // 10))
        encoded = [records.encoded for records in sets[::step]]
        self.frequencies = find_common_tokens(encoded, _MOST_PRIOR_TOKENS)
        self.prior_rows = int(min(np.quantile(sizes, 0.25), _MOST_PRIOR_ROWS))


def infer_schema(
    sets: Mapping[int, Any],
    names: Sequence[Any],
    given: Mapping[Any, str],
    *,
    always_table: bool = False,
) -> tuple[Schema, dict[int, Parsed]]:
    """Choose each column's type, unless ``given``; return the parsed sets too."""
    schema, columns = infer_columns(sets, names, given, always_table=always_table)
    return schema, schema.split(columns, sets)


def infer_columns(
    sets: Mapping[int, Any],
    names: Sequence[Any],
    given: Mapping[Any, str],
    *,
    always_table: bool,
) -> tuple[Schema, Parsed]:
    """Do the same, but leave the sets end to end, and their fillers as they are."""
    if unknown := [
        n for n in given if n not in (*names, FREE_TEXT) and given[n] != IGNORE
    ]:
        raise ValueError(
            f"column_types names {shorten(unknown)}, but the model's input has the "
            f"columns {shorten(list(names), 300)}. Correct the name, or features."
        )
    schema = Schema({name: given.get(name, "") for name in names})
    if len(schema.names) > MOST_COLUMNS and always_table:
        raise ValueError(
            f"The table has {len(schema.names)} columns, but at most {MOST_COLUMNS} "
            "can be compared. Drop some, or hold an embedding as one column of vectors."
        )
    columns = {}
    for cells in _read_cells(sets, schema.names):
        name = cells.name
        stated = schema.types[name] or _infer_type(cells)
        # Alone, a few short texts that recur are no category to their user.
        is_free = stated == "text" or (stated == "category" and len(names) == 1)
        if is_free and name not in given:
            stated = given.get(FREE_TEXT, stated)
        type_, _, format_ = stated.partition(":")
        schema.types[name] = type_
        if type_ == IGNORE:
            schema.blank += [name] if always_table else []
            continue
        kind, settings = COLUMN_TYPES[type_], {"format": format_} if format_ else {}
        settings |= kind.new_settings(cells)
        values = columns[name] = kind.parse(cells, settings)
        distinct = {"distinct": int(values.codes.max()) + 1}
        schema.settings[name] = settings | kind.measure(values) | distinct
    _find_bookkeeping(schema, columns, given, drops_row_numbers=always_table)
    for name, role in infer_roles(columns, schema.types, schema.settings).items():
        schema.settings[name] |= role
    varying = [n for n, v in columns.items() if v.codes.min() < v.codes.max()]
    is_plain = all(
        name in schema.numeric and not np.isnan(columns[name].of_rows()).any()
        for name in varying
    )
    schema.compared = (
        (varying or schema.names) if always_table else [] if is_plain else varying
    )
    return schema, columns


def _find_bookkeeping(
    schema: Schema,
    columns: Parsed,
    given: Mapping[Any, str],
    *,
    drops_row_numbers: bool,
) -> None:
    """Retype the columns that say where a row is from, or which row it is."""
    types, inferred = schema.types, [name for name in columns if name not in given]
    sources = [name for name in columns if types[name] == "source"]
    if not sources:
        categories = (name for name in inferred if types[name] == "category")
        sources = [name for name in categories if behaves_as_source(name, columns)]
        if len(sources) == 1:
            types[sources[0]] = "source"
    source = columns[sources[0]] if len(sources) == 1 else None
    for name in inferred if drops_row_numbers else ():
        is_alone = len(columns) - len(sources) < 2
        if (
            types[name] == "number"
            and not is_alone
            and numbers_the_rows(columns[name], source)
        ):
            types[name] = IGNORE
            del columns[name], schema.settings[name]


def _infer_type(cells: Cells) -> str:
    if cells.kind == "c":
        raise ValueError(
            f"{cells.describe(0)}. Complex data not supported; give the real and "
            "imaginary parts a column each."
        )
    if _is_blank(cells):
        return IGNORE
    return next(name for name, kind in COLUMN_TYPES.items() if kind.recognises(cells))


def _is_blank(cells: Cells) -> bool:
    return all(map(is_doubtful_word, cells.sample))


def _warn_of_text(cells: Cells, values: Values) -> None:
    for position in np.flatnonzero(np.isnan(values.of_rows()) & (values.codes >= 0))[
        :1
    ]:
        warnings.warn(
            f"{cells.describe(position)}. A model of plain numbers compares no "
            "spelling, so it reads such cells as missing. Correct them if you can.",
            stacklevel=2,
        )


def _read_cells(sets: Mapping[int, Any], names: Sequence[Any]) -> Iterator[Cells]:
    """Yield one column at a time, since its cells take far more room than its codes."""
    own = {
        index: names
        if column_names(data) is None
        else find_columns(data, names, begin_with_set(index))
        for index, data in sets.items()
    }
    for at, name in enumerate(progress(names, "Reading columns")):
        parts = [read_cells(data, own[index][at]) for index, data in sets.items()]
        yield Cells(name, parts, list(sets))
