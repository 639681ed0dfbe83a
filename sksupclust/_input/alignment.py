"""Say which columns of one table hold the same things as which of another."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from sksupclust._columns import roles
from sksupclust._columns.gaps import is_empty
from sksupclust._columns.spell import spell
from sksupclust._input.frames import plain_name

#: Some columns of a table, and those of the other that hold the same.
Group = tuple[list[Any], list[Any]]

_CELLS_ASKED, _CELLS_KNOWN = 500, 20_000  # that are read of the two tables
_LEAST_SHARE = 0.15  # of a column's words, that another must be the first to hold
# Short numbers stand in every column by chance. Ideographs are written with no spaces.
_WORD = re.compile(r"[\u2e80-\ud7ff]{2}|[^\W\d_]{3,}|\d[\d-]{4,}")
_PAIRED_BY_ROLE = roles.NAME, roles.BIRTH, roles.PLACE


def align_columns(
    table: Mapping[Any, Any], other: Mapping[Any, Any], *, needs_words: bool = False
) -> list[Group]:
    """Pair columns by their names, then by their words, then by their headers' roles.

    Several columns form a group with one that holds the words of them all, as a full
    name does. A column with no counterpart is in no group.
    """
    by_name = {plain_name(name): name for name in other}
    groups: list[Group] = [
        ([name], [by_name.pop(plain_name(name))])
        for name in table
        if plain_name(name) in by_name
    ]
    if len(groups) < max(len(table), len(other)):
        words = {name: _count_words(c, _CELLS_ASKED) for name, c in table.items()}
        known = {name: {*_count_words(c, _CELLS_KNOWN)} for name, c in other.items()}
        while _join_best(groups, words, known):
            pass
    for role in () if needs_words else _PAIRED_BY_ROLE:
        one, two = (
            [n for n in spare if roles.read_header(n)[:1] == [role]]
            for spare in _list_spare(groups, table, other)
        )
        if min(len(one), len(two)) == 1:
            groups.append((one, two))
    if not (groups or needs_words) and len(table) == len(other) == 1:
        return [([*table], [*other])]
    return [
        ([n for n in table if n in one], [n for n in other if n in two])
        for one, two in groups
    ]


def _count_words(cells: Sequence[Any], most: int) -> Counter[str]:
    sample = (c for c in cells[:: 1 + len(cells) // most] if not is_empty(c))
    texts = (spell(cell)[:300] for cell in sample)
    return Counter(_WORD.findall(" ".join(texts)))


def _list_spare(groups: list[Group], table: Any, other: Any) -> Group:
    used = [{name for group in groups for name in group[side]} for side in (0, 1)]
    return [n for n in table if n not in used[0]], [
        n for n in other if n not in used[1]
    ]


def _join_best(
    groups: list[Group],
    words: Mapping[Any, Counter[str]],
    known: Mapping[Any, set[str]],
) -> bool:
    """Make the one change that gives a column the most new words to be compared by."""
    spare, spare_known = _list_spare(groups, words, known)

    def gain(name: Any, other: Any, shared: Sequence[Any] = ()) -> float:
        new = (words[name].keys() & known[other]).difference(*shared)
        return sum(words[name][word] for word in new) / (words[name].total() + 1)

    new: Group = [], []
    changes = [(gain(a, b), new, [a], [b]) for a in spare for b in spare_known]
    for group in groups:
        one, two = group
        if len(two) == 1:
            held = [words[name] for name in one]
            changes += [(gain(a, two[0], held), group, [a], []) for a in spare]
        if len(one) == 1:
            seen = [known[name] for name in two]
            changes += [(gain(one[0], b, seen), group, [], [b]) for b in spare_known]
    if not changes:
        return False
    share, group, more, more_known = max(changes, key=lambda change: change[0])
    if share < _LEAST_SHARE:
        return False
    groups += [new] * (group is new)
    group[0].extend(more)
    group[1].extend(more_known)
    return True
