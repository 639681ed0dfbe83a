"""Describe a row and each of its candidates in a reference, by nothing else."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._columns import roles
from sksupclust._input.read_set import ReadSet
from sksupclust._records.candidates import Candidates
from sksupclust._records.compare import Positions
from sksupclust._records.evidence import Evidence, name_evidence
from sksupclust._records.kernels.roles import READ
from sksupclust._records.networks import Inputs
from sksupclust._records.posterior import MOST_COLUMNS
from sksupclust._records.role_features import FEATURES, RoleFeatures, measure_agreement

_IDENTIFYING = roles.NAME, roles.IDENTIFIER, roles.CONTACT
_N_TOTALS = 12
N_FEATURES = len(FEATURES) + _N_TOTALS


class Compared(NamedTuple):
    """Some rows by their candidates. A missing candidate has zeros."""

    features: Inputs  # (rows, candidates, N_FEATURES)
    agreements: Inputs  # (rows, candidates, columns), as ``measure_agreement`` has them
    #: A bit for each column in which the two are equal.
    patterns: Indices
    #: Whether the candidate holds every value of the row, a name or the like too.
    is_exact: Mask


class CandidateComparer:
    """Compares some elements of a set with their candidates among the others."""

    def __init__(self, read: ReadSet, n_stored: int, columns: Sequence[Any]) -> None:
        """Take the size of the reference, and the columns whose agreement is wanted."""
        self.read, self.n_stored, records = read, n_stored, read.records
        self.columns, self._varied = columns, records.varied[:MOST_COLUMNS]
        self._names = [
            (column, what)
            for column, what in name_evidence(records, by_numbers=False)
            if what in READ or not column
        ]
        self._by_role = RoleFeatures(records, self._names)
        fields = [records.fields[name] for name in self._varied]
        self._slots = [list(records.fields).index(name) for name in self._varied]
        self._entropies = np.array([field.settings["entropy"] for field in fields])
        self._identifies = np.array([field.role in _IDENTIFYING for field in fields])

    def compare(self, queries: Indices, candidates: Indices) -> Compared:
        """Take a line of candidates for each query, with -1 for none."""
        (row, place), shape = np.nonzero(candidates >= 0), candidates.shape
        ends = queries[row].astype(np.int32), candidates[row, place].astype(np.int32)
        # How a pair stands among the table's others is left at zero.
        zeros = np.zeros(max(len(self.read), len(row)), dtype=np.uint8)
        pairs = Candidates(*ends, zeros[: len(row)], zeros, zeros)
        evidence = Evidence(self.read, pairs, self._names, np.zeros(len(row), "f2"))
        compared = Compared(
            np.zeros((*shape, N_FEATURES), np.int8),
            np.zeros((*shape, len(self.columns)), np.int8),
            np.zeros(shape, np.intp),
            np.zeros(shape, bool),
        )

        def store(chunk: slice, inputs: Inputs) -> None:
            left, right = (end[chunk] for end in evidence.positions)
            parts = self._describe(inputs, left, right)
            for whole, part in zip(compared, parts, strict=True):
                whole[row[chunk], place[chunk]] = part

        evidence.visit(store)
        return compared

    def _describe(self, inputs: Inputs, left: Positions, right: Positions) -> Compared:
        table, names = self.read.records.encoded, self._names
        agreements = measure_agreement(inputs, names, [*self._varied, *self.columns])
        one, other = (table.values[end][:, self._slots] for end in (left, right))
        is_equal = (one == other) & (one >= 0)
        totals = _add_up(
            table.facts[one, 0],
            self._entropies,
            is_equal,
            (one >= 0) & (other >= 0),
            agreements[:, : len(self._varied)],
            self.n_stored,
        )
        by_role = self._by_role.describe(inputs, left, right, np.zeros(len(inputs)))
        return Compared(
            np.hstack([by_role, totals]),
            agreements[:, len(self._varied) :],
            is_equal @ (1 << np.arange(len(self._varied))),
            (is_equal | (one < 0)).all(axis=1) & (is_equal @ self._identifies),
        )


def _add_up(
    rarities: Floats,
    entropies: Floats,
    is_equal: Mask,
    is_shared: Mask,
    agreements: Inputs,
    n_stored: int,
) -> Inputs:
    """Sum over the columns what agrees and what does not, in nats, with 64 for 1."""
    size = np.log1p(n_stored)
    likeness = is_shared * ((agreements + 64) / 128).clip(0, 1)
    equal, told = rarities * is_equal, is_shared @ entropies + 0.1
    unlike = (is_shared * (1 - 2 * likeness).clip(min=0)) * entropies
    totals = [
        np.full(len(equal), size / 6),
        np.tanh((equal.sum(axis=1) - size) / 12) * 2,
        (equal.max(axis=1) - size) / 6,
        np.log1p(equal.sum(axis=1)) / 2,
        np.log1p((likeness**2 * ~is_equal) @ entropies) / 2,
        np.log1p(unlike.sum(axis=1)) / 2,
        unlike.max(axis=1) / 5,
        2 * (likeness @ entropies) / told,
        2 * (is_equal @ entropies) / told,
        np.log1p(told) / 2,
        np.log1p(is_shared.sum(axis=1)) / 1.5,
        np.log1p((is_shared & ~is_equal).sum(axis=1)) / 1.5,
    ]
    return np.rint(64 * np.transpose(totals)).clip(-127, 127).astype(np.int8)
