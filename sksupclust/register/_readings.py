"""A row's reading: its compared cells, as the column types have read them.

Rows with one reading are copies. A register stores each reading once, as a JSON list
with ``null`` for a gap or a filler, so that a few rows can be compared alone.
"""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from zlib import crc32

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._columns import COLUMN_TYPES
from sksupclust._columns.base import Values, index_numbers, index_texts
from sksupclust._columns.cells import Cells, as_objects
from sksupclust._columns.fillers import blank_fillers
from sksupclust._columns.meaning import MeaningColumn
from sksupclust._columns.vector import index_vectors
from sksupclust._input.read_set import ReadSet, Source
from sksupclust._input.schema import Schema

_FORMATS = "day_first", "mark"  # the settings that a column's cells may show
_VALUES_BESIDE = 5  # so that one odd cell in a batch of one is not most of its column
_encode = json.JSONEncoder().encode


def hash_text(text: str) -> int:
    """Return a short digest."""
    return crc32(text.encode(errors="replace"))


def write_readings(columns: Iterable[Values], rows: Any = slice(None)) -> list[str]:
    """Return the reading of each of some rows."""
    parts = []
    for codes, texts, numbers, _ in columns:
        if numbers is None:
            values: Any = texts
        elif numbers.ndim > 1:
            vectors = (
                (base64.b64encode(v.astype("<f4")).decode() for v in numbers)
                if texts
                else numbers.tolist()
            )
            values = zip(texts, vectors, strict=True) if texts else vectors
        else:
            values = zip(numbers.tolist(), texts or [""] * len(numbers), strict=True)
        parts.append(as_objects([*map(_encode, values), "null"])[codes[rows]].tolist())
    return [f"[{','.join(cells)}]" for cells in zip(*parts, strict=True)]


def is_blank(reading: str) -> bool:
    """Say whether a reading has only gaps."""
    return not reading.strip("[nul,]")


def parse_cells(
    schema: Schema, cells: Mapping[str, Any]
) -> tuple[dict[str, Values], bool]:
    """Read a few rows as the table was read; say if they show another format."""
    columns, differs, n_rows = {}, False, len(next(iter(cells.values())))
    for name in schema.compared:
        stored = schema.settings[name]
        settings = {**stored, "values beside": _VALUES_BESIDE}
        column = Cells(name, [as_objects(cells.get(name, [None] * n_rows))], [0])
        columns[name] = COLUMN_TYPES[schema.types[name]].parse(column, settings)
        differs |= any(settings.get(what) != stored.get(what) for what in _FORMATS)
    return blank_fillers(columns, schema.fillers), differs


def read_set(
    schema: Schema, readings: Sequence[str], n_rows: int, element: Indices | None = None
) -> ReadSet:
    """Make a set of some of a table's ``n_rows`` readings, each of them an element.

    ``element`` gives the one of each of the set's rows, or -1 for a blank row.
    """
    element = np.arange(len(readings)) if element is None else element
    columns = zip(*json.loads(f"[{','.join(readings)}]"), strict=True)
    parsed = {}
    for name, cells in zip(schema.compared, columns, strict=True):
        values = _index(cells, schema.types[name], schema.settings[name])
        parsed[name] = values._replace(codes=np.append(values.codes, -1)[element])
    first = np.unique(element, return_index=True)[1][-len(readings) :]
    records = schema.records(parsed, first, element)
    weight = max(schema.prior_rows - n_rows, 0)
    records.prior = records.prior._replace(weight=weight)
    gaps: Any = np.any([values.codes < 0 for values in parsed.values()], axis=0)
    source = Source(0, np.empty((len(element), 0)), None, records, gaps)
    return ReadSet(source, first, element)


def _index(cells: Sequence[Any], type_: str, settings: Mapping[str, Any]) -> Values:
    kind, rows = COLUMN_TYPES[type_], np.arange(len(cells))
    if kind is MeaningColumn:
        vectors = dict(filter(None, cells))
        values = index_texts([cell[0] if cell else "" for cell in cells], rows)
        data = bytearray().join(base64.b64decode(vectors[t]) for t in values.texts)
        return values._replace(
            numbers=np.frombuffer(data, "<f4").reshape(-1, settings["width"])
        )
    if kind.is_string:
        return index_texts([cell or "" for cell in cells], rows)
    if kind.is_numeric:
        numbers, texts = zip(*(cell or (np.nan, "") for cell in cells), strict=True)
        return index_numbers(np.array(numbers), texts, rows)
    gap = [0.0] * settings.get("width", 3)  # a place is a point in space
    dtype = np.float32 if "width" in settings else np.float64
    return index_vectors(np.array([cell or gap for cell in cells], dtype))
