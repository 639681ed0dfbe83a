"""Describe pairs by the roles of their columns, in one layout for every table."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._columns import roles
from sksupclust._columns.encoded import KINDS
from sksupclust._columns.records import Records
from sksupclust._kernels import tokens
from sksupclust._records.compare import AGREEING_ROWS, OF_CODES, Name, Positions
from sksupclust._records.evidence import OF_ROWS, STANDING
from sksupclust._records.kernels import roles as pooling
from sksupclust._records.kernels import words
from sksupclust._records.networks import Inputs

POOLED_ROLES = (
    *(roles.NAME, roles.PLACE, roles.IDENTIFIER, roles.CONTACT, roles.BIRTH),
    *(roles.TIME, roles.AMOUNT, roles.DESCRIPTION, roles.OTHER),
)
WORDED_ROLES = roles.NAME, roles.PLACE
_OF_PAIRS = [AGREEING_ROWS, STANDING[0], *OF_ROWS, *(((), what) for what in OF_CODES)]

#: What each feature is. Changing them needs a new architecture.
FEATURES = [
    *((role, what) for role in POOLED_ROLES for what in pooling.POOLED),
    *((role, what) for role in WORDED_ROLES for what in words.COMPARISONS),
    *(("row", what) for _, what in _OF_PAIRS),
    (roles.COORDINATE, "filled"),
    (roles.COORDINATE, "nearness"),
    ("row", "log-odds"),
]
SLOT = {feature: at for at, feature in enumerate(FEATURES)}

_METRES_PER_DEGREE, _EARTH_RADIUS = 100_000, 6_371_000
_USUAL_RARITY, _IDEOGRAPH = 0.7, 0x2E80


class RoleFeatures:
    """Makes the ``FEATURES`` from a pair's comparisons, with 64 for 1."""

    def __init__(self, records: Records, names: list[Name]) -> None:
        self.records, self.table = records, records.encoded
        position, fields = {name: at for at, name in enumerate(names)}, records.fields
        pooled = [n for n, f in fields.items() if f.role in POOLED_ROLES]
        self._pooling = (
            _find_slots(tuple(names), tuple(pooled)),
            np.array([POOLED_ROLES.index(fields[n].role) for n in pooled], np.int64),
            np.array(
                [0.3 + fields[n].settings["entropy"] / 3 for n in pooled], np.float32
            ),
            len(POOLED_ROLES),
        )
        self._copied = [
            (SLOT["row", name[1]], position[name])
            for name in _OF_PAIRS
            if name in position
        ]
        self._worded = {role: self._list_columns(role) for role in WORDED_ROLES}
        self._words = self._list_words(np.concatenate(list(self._worded.values())))
        self._points = self._place_rows()

    def describe(
        self, inputs: Inputs, left: Positions, right: Positions, log_odds: Floats
    ) -> Inputs:
        """Return the features of some pairs, whose ``log_odds`` are one of them."""
        features = np.zeros((len(inputs), len(FEATURES)), dtype=np.int8)
        pooling.pool_by_role(inputs, *self._pooling, features)
        for role, columns in self._worded.items():
            if len(columns):
                table, first = self.table, SLOT[role, words.COMPARISONS[0]]
                words.compare_words(
                    table.values,
                    columns,
                    table.chars,
                    *self._words,
                    left,
                    right,
                    first,
                    features,
                )
        for slot, position in self._copied:
            features[:, slot] = inputs[:, position]
        if self._points is not None:
            metres = np.linalg.norm(self._points[left] - self._points[right], axis=1)
            features[:, -3] = 64 * ~np.isnan(metres)
            features[:, -2] = np.nan_to_num(127 - 11 * np.log1p(metres / 10)).clip(0)
        features[:, -1] = (8 * log_odds).clip(-127, 127)
        return features

    def _list_columns(self, role: str) -> Indices:
        return np.flatnonzero([f.role == role for f in self.records.fields.values()])

    def _list_words(self, columns: Indices) -> tuple[Indices, Indices, Floats]:
        """Cut the values of some columns into words, whose rarity is from 0 to 1."""
        table = self.table
        is_wanted = np.isin(np.arange(len(table.offsets) - 1), columns).repeat(
            np.diff(table.offsets)
        )
        lengths = (table.starts[1::2] - table.starts[:-1:2])[is_wanted]
        pieces = np.empty((lengths.clip(max=tokens.MOST_PIECES).sum(), 6), np.int64)
        ends = np.zeros(len(is_wanted) + 1, dtype=np.int64)
        count = tokens.list_pieces(table.chars, table.starts, is_wanted, ends, pieces)
        pieces, keys = pieces[:count].copy(), table.keys[len(table.tokens.pooled) :]
        hashes = keys[keys >> np.uint64(56) == KINDS["words"]].astype(np.uint32)
        at = hashes.searchsorted(pieces[:, 3].astype(np.uint32))
        whole = self.records.whole
        n_rows = whole.n_rows if whole else len(self.records.distinct)
        rarity = table.tokens.pooled_rarity / np.log(
            n_rows + self.records.prior.weight + 2
        )
        is_known = np.append(hashes, 0)[at] == pieces[:, 3]
        rarity = np.where(is_known, np.append(rarity, 0)[at], _USUAL_RARITY).clip(
            0.05, 1
        )
        rarity[table.chars[pieces[:, 0]] >= _IDEOGRAPH] /= 2  # a part of a word
        return ends, pieces, rarity.astype(np.float32)

    def _place_rows(self) -> Floats | None:
        """Return each row's coordinates in metres, with NaN for a gap."""
        table, fields, axes = self.table, list(self.records.fields.values()), []
        for column in self._list_columns(roles.COORDINATE):
            field = fields[column]
            assert field.values.numbers is not None
            unit = _EARTH_RADIUS if field.is_vector else _METRES_PER_DEGREE
            numbers = unit * field.values.numbers.reshape(
                -1, 3 if field.is_vector else 1
            )
            codes = (table.values[:, column] - table.offsets[column]).clip(min=-1)
            axes.append(
                np.pad(numbers, ((0, 1), (0, 0)), constant_values=np.nan)[codes]
            )
        return np.hstack(axes) if axes else None


def measure_likeness(features: Inputs) -> Inputs:
    """Say how alike the names are, or else the places or the rows; 127 is equal."""
    likeness = features[:, SLOT["row", "trigrams"]] * np.float32(1.27)
    for role in reversed(WORDED_ROLES):
        least, most, spelled = (
            features[:, SLOT[role, what]].astype(np.float32)
            for what in ("share matched, least", "share matched, most", "likeness")
        )
        has_words = features[:, SLOT[role, "both have words"]] > 0
        likeness = np.where(
            has_words, 0.88 * least + 0.55 * most + 0.55 * spelled, likeness
        )
    return likeness.clip(0, 127).astype(np.int8)


def measure_agreement(
    inputs: Inputs, names: list[Name], columns: Sequence[Any]
) -> Inputs:
    """Say how each of some columns agrees: from -64 for not at all, by 0 for a gap."""
    count = len(columns)
    pooled = np.zeros((len(inputs), count, pooling.WIDTH), dtype=np.int8)
    each = np.arange(count), np.ones(count, np.float32), count
    slots = _find_slots(tuple(names), tuple(columns))
    pooling.pool_by_role(
        inputs, slots, *each, pooled.reshape(len(inputs), count * pooling.WIDTH)
    )
    return (pooled[..., 1] - 64 + pooled[..., 2]) * (pooled[..., 0] > 0)


@lru_cache(maxsize=32)
def _find_slots(names: tuple[Name, ...], columns: tuple[Any, ...]) -> Indices:
    position = {name: at for at, name in enumerate(names)}
    slots = [[position.get(((c,), what), -1) for what in pooling.READ] for c in columns]
    return np.array(slots, dtype=np.int64).reshape(-1, len(pooling.READ))
