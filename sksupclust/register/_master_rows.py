"""Sum up each entity in one row that is true of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksupclust._arrays import Indices, Mask, rank_rows
from sksupclust._columns import COLUMN_TYPES, roles
from sksupclust._columns.category import CategoryColumn
from sksupclust._columns.cells import Cells, as_objects, shorten
from sksupclust._columns.fillers import blank_fillers
from sksupclust._columns.spell import spell
from sksupclust.register._merging import merge_column, read_merges
from sksupclust.register._model import RegisterModel
from sksupclust.register._rows import Rows, make_table, match_columns

#: The columns of one of these roles are the parts of one thing, unless one of the
#: words below in their headers says that it is another's name or another address.
_WHOLES = {roles.NAME: "name", roles.PLACE: "place", roles.COORDINATE: "point"}
_WHOSE = {
    *("billing", "shipping", "mailing", "delivery", "home", "work", "birth", "death"),
    *("employer", "company", "spouse", "contact", "previous", "old"),
}
#: Cohen's kappa inside entities, below which a column is not about them.
_AGREEMENT_OF_THINGS, _AGREEMENT_IF_NAMED_AS_EVENT = 0.5, 0.9
_FEWEST_PAIRS = 5


class _Column(NamedTuple):
    """How the rows of each entity vote on one column."""

    codes: Indices  # with -1 for a gap or a filler
    role: str
    #: By which a cell wins, the weakest first; and whether it holds anything at all.
    merits: tuple[Indices, ...]
    is_written: Mask


def make_master_rows(
    settings: Mapping[str, Any],
    model: RegisterModel | None,
    rows: Rows,
    prefer: Mapping[Any, Any],
    merge: Mapping[Any, str],
) -> pd.DataFrame:
    """Return a row for each entity. Its key is that of its first, or preferred, row."""
    cells, key = rows.list_columns(settings["columns"]), settings["key"]
    rank, merges = _rank_rows(cells, prefer, len(rows.ids)), read_merges(merge, cells)
    ids, entity, sizes = np.unique(rows.entities, False, True, True)
    masters = pd.DataFrame({"entity": ids, "n_records": sizes})
    if model is None or not len(ids):
        return masters.join(make_table(cells))

    def choose(*merits: Any) -> Indices:
        order = np.lexsort((*(-np.asarray(m, np.int64) for m in merits), entity))
        return order[np.diff(entity[order], prepend=-1) > 0]

    columns = _read_columns(model, cells, key, entity, rank)
    chosen = dict.fromkeys(key, choose(-rank))
    for names in _group_parts({n: c for n, c in columns.items() if n not in merges}):
        parts = [columns[name] for name in names]
        merits = np.sum([part.merits for part in parts], axis=0)
        is_filled = np.any([part.codes >= 0 for part in parts], axis=0)
        is_written = np.any([part.is_written for part in parts], axis=0)
        chosen |= dict.fromkeys(names, choose(*merits, -rank, is_written, is_filled))
    events, result = [], {}
    for name, own in cells.items():
        if merges.get(name, "vote") != "vote":
            result[name] = merge_column(model.schema, cells, name, merges[name], entity)
            continue
        if name not in chosen:
            one = columns[name]
            chosen[name] = choose(*one.merits, -rank, one.is_written, one.codes >= 0)
        result[name] = as_objects(own)[chosen[name]]
        is_free = name in columns and name not in merges
        if is_free and _describes_events(name, columns[name], model, entity):
            result[name][np.bincount(entity, columns[name].is_written) > 1] = None
            events.append(name)
    masters = masters.join(make_table(result))
    masters.attrs = {"events": events}
    return masters


def _read_columns(
    model: RegisterModel,
    cells: Mapping[str, Sequence[Any]],
    key: Sequence[str],
    entity: Indices,
    rank: Indices,
) -> dict[str, _Column]:
    """Give each value of a column one code, however it is spelled; and count votes."""
    schema, parsed, spellings = model.schema, {}, {}
    for name in (name for name in cells if name not in key):
        column = Cells(name, [as_objects(cells[name])], [0])
        type_ = schema.types[name] if name in schema.compared else "category"
        kind = COLUMN_TYPES["text" if type_ == "meaning" else type_]
        given = {**schema.settings.get(name, {}), "values beside": len(entity)}
        parsed[name] = (kind if name in schema.compared else CategoryColumn).parse(
            column, given
        )
        spellings[name] = column.factorize()[1]
    known = {name: model.fillers[name] for name in model.fillers if name in parsed}
    parsed, columns = blank_fillers(parsed, known), {}
    if others := [name for name in parsed if name not in schema.compared]:
        judged = blank_fillers(parsed)
        parsed |= {name: judged[name] for name in others}
    for name, (codes, *_) in parsed.items():
        # Of equally common values the longest, since it is the least abbreviated.
        lengths = np.array([len(c) if isinstance(c, str) else 0 for c in cells[name]])
        votes = [_count(entity, rank, by) for by in (spellings[name], codes)]
        merits = tuple(merit * (codes >= 0) for merit in (lengths, *votes))
        own = schema.settings.get(name, {}) | model.roles.get(name, {})
        role = own.get("role") or [*roles.read_header(name), roles.OTHER][0]
        is_written = np.array([cell is not None for cell in cells[name]])
        columns[name] = _Column(codes, role, merits, is_written)
    return columns


def _group_parts(columns: Mapping[str, _Column]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, column in columns.items():
        if column.role in _WHOLES:
            whose = frozenset(_WHOSE.intersection(roles.split_header(name)))
            groups[_WHOLES[column.role], whose].append(name)
    return list(groups.values())


def _describes_events(
    name: str, column: _Column, model: RegisterModel, entity: Indices
) -> bool:
    """Recognise a column in which an entity's rows agree little more than any rows."""
    may_be = roles.AMOUNT, roles.TIME, roles.IDENTIFIER, roles.OTHER
    is_text = model.schema.types.get(name) in ("text", "meaning")
    if column.role not in may_be or (is_text and column.role == roles.OTHER):
        return False
    rows = np.flatnonzero(column.codes >= 0)
    rows = rows[entity[rows].argsort(kind="stable")]
    is_pair = entity[rows[1:]] == entity[rows[:-1]]
    agrees = (column.codes[rows[1:]] == column.codes[rows[:-1]])[is_pair]
    is_named = bool(
        {roles.AMOUNT, roles.TIME} & {*roles.read_header(name), column.role}
    )
    if len(agrees) < (1 if is_named else _FEWEST_PAIRS) or agrees.all():
        return False
    shares = np.bincount(column.codes[rows]) / len(rows)
    kappa = 1 - (1 - agrees.mean()) / (1 - shares @ shares)
    return kappa < (_AGREEMENT_IF_NAMED_AS_EVENT if is_named else _AGREEMENT_OF_THINGS)


def _count(*columns: Indices) -> Indices:
    """Count the rows that agree with each row in all of these."""
    kinds = rank_rows(columns)[1]
    return np.bincount(kinds)[kinds]


def _rank_rows(
    cells: Mapping[str, Any], prefer: Mapping[Any, Any], n_rows: int
) -> Indices:
    """Rank rows from 0 by the first column's order, then the next. Others come last."""
    if not isinstance(prefer, Mapping):
        raise TypeError(
            f"prefer is {shorten(prefer)}. Map a column to its values, the best first, "
            'as in {"source": ["crm", "billing"]}.'
        )
    ranks = [np.zeros(n_rows, np.intp)]
    names = match_columns(list(prefer), [*cells], "prefer")
    for name, values in zip(names, prefer.values(), strict=True):
        if name not in cells:
            raise ValueError(
                f"prefer names the column {name!r}. Use one of {[*cells]}."
            )
        order = [spell(v) for v in (values if np.ndim(values) else [values])]
        distinct, codes = Cells(name, [as_objects(cells[name])], [0]).factorize()
        found = pd.Index(dict.fromkeys(order)).get_indexer(list(map(spell, distinct)))
        if n_rows and found.max() < 0:
            raise ValueError(
                f"prefer lists {shorten(values)} for the column {name!r}, but no row "
                f"has any of those. It holds {shorten(distinct)}."
            )
        ranks.append(np.where(found < 0, len(order), found)[codes])
    return rank_rows(ranks)[1]
