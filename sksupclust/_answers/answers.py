"""A user's answers on pairs of rows, and what those imply."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from sksupclust._arrays import Indices, Mask, components
from sksupclust._columns.gaps import is_missing
from sksupclust._columns.spell import spell

YES, NO, UNSURE, UNDO = "yes", "no", "unsure", "undo"
#: Two row positions, the lower first, and one of the words above.
Answer = tuple[int, int, str]

_SPELLINGS = {
    **dict.fromkeys([YES, "y", "true", "t", "1", "same", "match"], YES),
    **dict.fromkeys([NO, "n", "false", "f", "0", "different", "no match"], NO),
    **dict.fromkeys([UNSURE, "u", "not sure", "maybe", "don't know", "?", ""], UNSURE),
    UNDO: UNDO,
}
_NOTE = re.compile(r"(?<=\w)(?:[,;:.!(]|\s+[-\u2013\u2014(])")  # as in "yes, she moved"
_DOUBT = re.compile(
    r"\?|\b(not sure|unsure|maybe|perhaps|probably|possibly|i think|i guess)\b"
)
_SHOWN = 5  # pairs in a warning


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

    def find_overruled(self) -> list[tuple[int, int]]:
        """Return the pairs whose answer contradicts what later answers imply."""
        groups = DisjointSet(self.pairs(YES, NO).ravel().tolist())
        apart: dict[int, set[int]] = defaultdict(set)  # rows, by a group's root
        overruled = []
        for (left, right), word in reversed(self.by_pair.items()):
            if word == UNSURE:
                continue
            one, other = groups[left], groups[right]
            if word == NO and one != other:
                apart[one].add(right)
                apart[other].add(left)
            elif word == NO or any(groups[row] == other for row in apart[one]):
                overruled.append((left, right))
            elif groups.merge(one, other):
                apart[groups[one]] = apart[one] | apart[other]
        return overruled

    def binding(self) -> "Answers":
        """Return a copy without the answers that later ones contradict."""
        kept = Answers(self.n_rows)
        kept.by_pair = dict(self.by_pair)
        kept.update((*pair, UNDO) for pair in self.find_overruled())
        return kept

    def warn_of_overruled(
        self, pairs: Sequence[tuple[int, int]], call: Callable[[int], Any] = int
    ) -> None:
        """Name some answers that are ignored. ``call`` gives the name of a row."""
        if pairs:
            named = (
                f"{self.by_pair[i, j]} for ({call(i)}, {call(j)})"
                for i, j in pairs[:_SHOWN]
            )
            warnings.warn(
                f"Later answers contradict {len(pairs)} earlier ones, which are "
                f"ignored: {', '.join(named)}. Answer the wrong ones again.",
                stacklevel=3,
            )


def read_answer(value: Any) -> str | None:
    """Read an answer in any usual spelling, perhaps with a note; ``None`` if none."""
    if np.ndim(value):
        return None
    if (text := "" if is_missing(value) else spell(value)) in _SPELLINGS:
        return _SPELLINGS[text]
    answer, *notes = _NOTE.split(text)
    if not notes or answer not in _SPELLINGS or answer[0].isdigit():
        return None
    return UNSURE if _DOUBT.search(text) else _SPELLINGS[answer]
