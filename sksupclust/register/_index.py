"""The index of a register: what its readings hold, how often, and which hold it.

``counts`` has every token and value, and gives a few rows the whole table's rarities.
``postings`` lists each reading under its rarest ones, and finds a row's candidates.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sksupclust._arrays import Indices
from sksupclust._columns.encoded import KINDS
from sksupclust._columns.records import Records
from sksupclust._records.kernels import search
from sksupclust._records.keys import (
    Keys,
    count_keys,
    name_surroundings,
    name_values,
)
from sksupclust._threads import cut, run_all
from sksupclust.register._file import LISTED, Transaction

_ID = np.dtype("<i4")  # of a reading, in a posting
_N_POSTED, _N_SOUGHT = 24, 48  # keys of a reading: to list it under, and to look up
_TRIGRAM_WEIGHT = 0.25  # beside a word, which has several
_MOST_READ = 20_000  # entries of postings for one row; commoner keys add little
_ROWS_PER_TASK = 2**13


def look_up_counts(db: Transaction, keys: Keys) -> Indices:
    """Return the number of readings that hold each key."""
    distinct, index = np.unique(keys, return_inverse=True)
    # As two texts, since a Python tuple for each would take most of a search's time.
    (found,) = db.run(
        "SELECT group_concat(given.key), group_concat(count) "
        "FROM json_each(?) AS given CROSS JOIN counts ON counts.key = given.value",
        distinct,
    )
    at, known = (np.fromstring(text or "", np.intp, sep=",") for text in found)
    counts = np.zeros(len(distinct), dtype=np.intp)
    counts[at] = known
    return counts[index]


def change_counts(db: Transaction, records: Records, sign: int) -> Keys:
    """Count these readings in, or with a ``sign`` of -1 out; return their keys."""
    keys, counts = count_keys(records, records.encoded)
    db.run_each(
        "INSERT INTO counts VALUES (?, ?) "
        "ON CONFLICT (key) DO UPDATE SET count = count + excluded.count",
        keys,
        sign * counts,
    )
    if sign < 0:
        db.run(f"DELETE FROM counts WHERE count <= 0 AND key IN {LISTED}", keys)
    return keys


def add_postings(
    db: Transaction, records: Records, ids: Indices, by_numbers: bool, always: Any
) -> None:
    """List readings that have been counted; the columns ``always`` under any value."""
    keys, _, picked = _pick_keys(db, records, _N_POSTED, by_numbers, always)
    rows, at = np.nonzero(picked >= 0)
    packed = np.sort(picked[rows, at].astype(np.int64) << 32 | ids[rows])
    starts = np.flatnonzero(np.diff(packed >> 32, prepend=-1))
    keys, data = keys[packed[starts] >> 32], packed.astype(_ID).tobytes()
    ends = (np.append(starts, len(packed)) * _ID.itemsize).tolist()
    lists = _read_postings(db, keys)
    for key, start, end in zip(keys.tolist(), ends, ends[1:], strict=False):
        lists[key] = lists.get(key, b"") + data[start:end]
    db.run_each("REPLACE INTO postings VALUES (?, ?)", lists, lists.values())


def remove_readings(db: Transaction, records: Records, ids: Indices) -> None:
    """Take readings out of the counts and the postings."""
    near = name_surroundings(records, by_numbers=True)
    keys = np.r_[change_counts(db, records, -1), near.ravel()]
    for key, data in _read_postings(db, keys).items():
        listed = np.frombuffer(data, _ID)
        kept = listed[~np.isin(listed, ids)]
        if not len(kept):
            db.run("DELETE FROM postings WHERE key = ?", key)
        elif len(kept) < len(listed):
            db.run("REPLACE INTO postings VALUES (?, ?)", key, kept.tobytes())


def find_neighbours(
    db: Transaction, records: Records, count: int, by_numbers: bool, always: Any
) -> Indices:
    """List the stored readings that share the most with each of these, the best first.

    Before them come some that share a value in one of the columns ``always``.
    """
    keys, counts, picked = _pick_keys(db, records, _N_SOUGHT, by_numbers, always)
    is_sought = (counts[picked].cumsum(axis=1) <= _MOST_READ) & (picked >= 0)
    is_sought[:, : len(always) + 3] = picked[:, : len(always) + 3] >= 0
    lists = _read_postings(db, keys[picked[is_sought]])
    scale = np.where(keys >> 56 == KINDS["trigrams"], _TRIGRAM_WEIGHT, 1)
    found = [np.empty(0, _ID)]
    for own_picks, sought in zip(picked, is_sought, strict=True):
        own = own_picks[sought]
        parts = [np.frombuffer(lists.get(k, b""), _ID) for k in keys[own].tolist()]
        sizes = np.array(list(map(len, parts)), dtype=np.intp)
        holders = np.maximum(sizes, counts[own]) + 1
        weights = scale[own] * np.log1p(db.settings["n_readings"] / holders)
        ids, index = np.unique(np.concatenate([found[0], *parts]), return_inverse=True)
        votes = np.bincount(index, weights.repeat(sizes))
        found += [part[:count] for part in parts[: sought[: len(always)].sum()]]
        found.append(ids[np.argsort(-votes, kind="stable")[:count]])
    return np.concatenate(found).astype(np.intp)


def _pick_keys(
    db: Transaction,
    records: Records,
    count: int,
    by_numbers: bool,
    always: Sequence[Any],
) -> tuple[Keys, Indices, Indices]:
    """Return keys, their counts, and each reading's best among those, or -1."""
    table = records.encoded
    ends, ids, pooled, _, _, n_kinds = table.tokens
    of_tokens, values = table.keys[len(pooled) :].view(np.int64), table.values[:-1]
    keys = np.r_[of_tokens, name_values(records, table)]
    counts = look_up_counts(db, keys)
    costs = counts / np.where(keys >> 56 == KINDS["trigrams"], _TRIGRAM_WEIGHT, 1)
    offers = (2**30 - costs.astype(np.int64)) << 32 | np.arange(len(keys))
    offers[counts == 0] = 0
    own = offers[pooled], offers[len(of_tokens) :]
    picked = np.empty((len(values), count), dtype=np.int32)
    run_all(
        lambda some: search.pick_blocks(
            values[some], ends, n_kinds, ids, *own, picked[some]
        ),
        cut(len(values), _ROWS_PER_TASK),
    )
    columns = values[:, [list(records.fields).index(name) for name in always]]
    near = name_surroundings(records, by_numbers=by_numbers)
    further, index = np.unique(near, return_inverse=True)
    picked = np.hstack(
        [
            np.where(columns < 0, -1, len(of_tokens) + columns),
            np.where(near == 0, -1, len(keys) + index.reshape(near.shape)),
            picked,
        ],
        dtype=np.int32,
    )
    return np.r_[keys, further], np.pad(counts, (0, len(further))), picked


def _read_postings(db: Transaction, keys: Keys) -> dict[int, bytes]:
    statement = f"SELECT key, readings FROM postings WHERE key IN {LISTED}"
    return dict(db.run(statement, keys))
