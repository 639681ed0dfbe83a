"""A user's answers on pairs of rows, and what those imply."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from sksupclust._arrays import Indices, Mask, components
from sksupclust.assign._constraints import find_chain

YES, NO, UNSURE, UNDO = "yes", "no", "unsure", "undo"
#: Two row positions, the lower first, and one of the words above.
Answer = tuple[int, int, str]

_MOST_NAMED, _LONGEST_CHAIN = 5, 10


class Answers:
    """The latest answer for each pair, in the order in which they were given."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows
        self.by_pair: dict[tuple[int, int], str] = {}

    def __len__(self) -> int:
        return len(self.by_pair)

    def update(self, answers: Iterable[Answer]) -> None:
        """Add answers; each replaces any earlier one for its pair."""
        for left, right, word in answers:
            self.by_pair.pop((left, right), None)
            if word != UNDO:
                self.by_pair[left, right] = word

    def pairs(self, *words: str) -> Indices:
        """Return the ``(m, 2)`` pairs that got one of these answers."""
        pairs = [pair for pair, word in self.by_pair.items() if word in words]
        return np.array(pairs, dtype=np.intp).reshape(-1, 2)

    def as_pair_list(self) -> Indices:
        """Return rows ``(i, j, same)``, without the unsure answers."""
        same = [word == YES for word in self.by_pair.values() if word != UNSURE]
        return np.c_[self.pairs(YES, NO), same].astype(np.intp)

    def groups(self, first_copy: Indices) -> Indices:
        """Label the rows by what the answers, and being copies, put together."""
        links = np.r_[self.pairs(YES), np.c_[first_copy, np.arange(self.n_rows)]]
        return components(self.n_rows, *links.T)

    def find_open(self, left: Indices, right: Indices, first_copy: Indices) -> Mask:
        """Mark the pairs that were not asked, and whose answer is not implied."""

        def keys(ids: Indices, one: Indices, other: Indices) -> Indices:
            one, other = ids[one], ids[other]
            return np.minimum(one, other) * self.n_rows + np.maximum(one, other)

        group = self.groups(first_copy)
        is_open = group[left] != group[right]
        for ids, word in ((group, NO), (first_copy, UNSURE)):
            is_open &= ~np.isin(keys(ids, left, right), keys(ids, *self.pairs(word).T))
        return is_open

    def find_contradictions(self) -> tuple[Mask, str]:
        """Mark the "no" pairs that a chain of "yes" joins, and describe them."""
        yes, no = self.pairs(YES), self.pairs(NO)
        group = components(self.n_rows, *yes.T)
        joined = group[no[:, 0]] == group[no[:, 1]]
        named = []
        for i, j in no[joined][:_MOST_NAMED].tolist():
            chain = find_chain(i, j, yes)[:_LONGEST_CHAIN]
            steps = ", ".join(str(tuple(sorted(step))) for step in pairwise(chain))
            more = "" if chain[-1] == j else " and more"
            named.append(f"no for ({i}, {j}), but yes for {steps}{more}")
        return joined, "; ".join(named)
