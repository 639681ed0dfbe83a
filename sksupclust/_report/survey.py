"""Choose what a report shows of a result, and put its reasons into words."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices, part_noise
from sksupclust._columns.gaps import is_empty
from sksupclust._columns.spell import spell
from sksupclust._differences import split_differences

_N_CARDS, _MOST_SHOWN, _MOST_READ = 20, 6, 50  # of a section; and rows of a cluster
_PAIRS_TO_COUNT, _MOST_COLUMNS, _MOST_NAMED = 1500, 30, 4
_SIZES = 1, 2, 3, 4, 6, 11, 21, 101, 1001  # at which the bars begin


class Clustering(NamedTuple):
    """A result, from wherever it comes."""

    labels: Indices
    confidences: Floats
    #: Some pairs of rows that were compared, and their probabilities.
    pairs: tuple[Indices, Indices, Floats]
    #: The type and the role of each column. Only the compared ones have a role.
    columns: Mapping[Any, tuple[str, str | None]]
    #: Gives the names of some rows, and their cells in some columns.
    read_rows: Callable[[Indices, list[Any]], tuple[list[str], list[Sequence[Any]]]]
    doubt: tuple[float, str] | None  # the stability, and what is most in doubt
    noun: str = "cluster"  # none for links, whose labels are not the user's keys
    counts: str = ""  # if the usual sentence does not suit


class Card(NamedTuple):
    """Some rows side by side."""

    title: str
    reason: str
    names: list[str]
    cells: list[list[str]]  # of each row


class ColumnSummary(NamedTuple):
    """How a column was read, and how often it is equal in joined pairs and others."""

    name: str
    kind: str
    rates: tuple[float, float] | None = None
    weight: float = 0  # beside the weightiest


class Survey(NamedTuple):
    """All that a report says, as plain text and numbers."""

    counts: str
    doubt: tuple[float, str] | None
    columns: list[ColumnSummary]
    sizes: dict[str, int]
    shown: list[str]  # the columns of the cards
    sections: dict[str, list[Card]]


def make_survey(result: Clustering) -> Survey:
    """Read only a few thousand rows, however large the table is."""
    rng, noun = np.random.default_rng(0), result.noun
    ids, cluster, sizes = np.unique(part_noise(result.labels), False, True, True)
    # The least sure rows of each cluster come first.
    members, starts = np.lexsort((result.confidences, cluster)), sizes.cumsum() - sizes
    least = result.confidences[members[starts]]
    names = [name for name, (_, role) in result.columns.items() if role][:_MOST_COLUMNS]
    merged = np.flatnonzero(sizes > 1)

    def show_cluster(at: int) -> Card:
        own = members[starts[at] :][: sizes[at]]
        rows = np.roll(own, 1)[:_MOST_READ]  # the surest, and then the least sure
        name = f"{noun.capitalize()} {ids[at]}" if noun else "One match"
        title = f"{name}: {sizes[at]:,} rows"
        ending = f"The least sure row has a confidence of {least[at]:.0%}."
        if len(rows) < len(own):
            ending += f" Only {len(rows)} of the rows were read for this."
        return _make_card(result, names, rows, title, ending)

    orders = {
        "The largest": merged[np.argsort(-sizes[merged], kind="stable")],
        "The least sure": merged[least[merged].argsort(kind="stable")],
        "A random few": rng.permutation(merged),
    }
    sections = {t: list(map(show_cluster, o[:_N_CARDS])) for t, o in orders.items()}
    left, right, chances = result.pairs
    apart = np.flatnonzero(cluster[left] != cluster[right])
    nearest = apart[np.argsort(-chances[apart], kind="stable")[: 50 * _N_CARDS]]
    ends = np.sort(cluster[np.c_[left[nearest], right[nearest]]], axis=1)
    sections["The nearest misses"] = [
        _make_card(
            result,
            names,
            np.array([left[at], right[at]]),
            f"Kept apart, at {chances[at]:.0%}",
            "Their other rows, an answer or a rule keep them apart."
            if chances[at] > 0.5
            else "That is too little for a match.",
        )
        for at in nearest[np.sort(np.unique(ends, True, axis=0)[1])][:_N_CARDS]
    ]
    joined = np.flatnonzero(cluster[members[1:]] == cluster[members[:-1]])
    joined, apart = (rng.permutation(at)[:_PAIRS_TO_COUNT] for at in (joined, apart))
    samples = (members[joined], members[joined + 1]), (left[apart], right[apart])
    counts = (
        f"{len(cluster):,} rows are {len(ids):,} {_plural(noun)}. Of those, "
        f"{len(merged):,} have several rows."
    )
    return Survey(
        result.counts or counts,
        result.doubt,
        _summarize_columns(result, names, samples),
        _count_sizes(sizes[sizes > (0 if noun else 1)]),
        list(map(str, names)),
        sections,
    )


def _make_card(
    result: Clustering, names: list[Any], rows: Indices, title: str, ending: str
) -> Card:
    """Show the first distinct rows, and say in which columns all of them agree."""
    titles, columns = result.read_rows(rows, names)
    texts = [["" if is_empty(c) else str(c) for c in column] for column in columns]
    kinds: dict[str, list[str]] = {"agree": [], "are alike": [], "differ": []}
    for name, column in zip(names, texts, strict=True):
        if len(filled := [spell(text) for text in column if text]) > 1:
            usual = Counter(filled).most_common(1)[0][0]
            is_unlike = any(
                split_differences(t, usual) == [(t, True)] for t in {*filled}
            )
            is_unlike |= result.columns[name][0] == "category"  # as male and female
            kind = "differ" if is_unlike else "are alike"
            kinds["agree" if len({*filled}) == 1 else kind].append(str(name))
    reasons = [f"They {kind} in {_list(own)}." for kind, own in kinds.items() if own]
    lines = list(zip(*texts, strict=True))
    shown = list(Counter(lines).items())[:_MOST_SHOWN]
    if (n_hidden := len(lines) - sum(count for _, count in shown)) > 0:
        ending += f" {n_hidden} further rows are not shown."
    return Card(
        title,
        " ".join([*reasons, ending]),
        [
            titles[lines.index(line)] + f" and {count - 1} more" * (count > 1)
            for line, count in shown
        ],
        [list(line) for line, _ in shown],
    )


def _summarize_columns(
    result: Clustering, names: list[Any], samples: Sequence[tuple[Indices, Indices]]
) -> list[ColumnSummary]:
    """Weigh each column by how well it tells the two kinds of pair apart."""
    counts = np.zeros((len(names), 2, 2))  # by the kind of pair, and by being equal
    for sample, ends in enumerate(samples):
        one, other = (result.read_rows(end, names)[1] for end in ends)
        for at, cells in enumerate(zip(one, other, strict=True)):
            for a, b in zip(*cells, strict=True):
                if not (is_empty(a) or is_empty(b)):
                    counts[at, sample, int(spell(a) == spell(b))] += 1
    totals = counts.sum(axis=2)
    joined, apart = ((counts[..., 1] + 0.5) / (totals + 1)).T
    log_odds = np.log(joined / (1 - joined)) - np.log(apart / (1 - apart))
    weights = (joined - apart).clip(min=0) * log_odds * totals.min(axis=1)
    weights /= max(weights.max(initial=0), 1e-9)
    summaries = []
    for name, (type_, role) in result.columns.items():
        kind = {"ignore": "not compared"}.get(type_, type_)
        kind += f", as {role}" if role not in (None, "", "other", type_) else ""
        summaries.append(ColumnSummary(str(name), kind))
        if name in names and totals[at := names.index(name)].all():
            rates = tuple(counts[at, :, 1] / totals[at])
            summaries[-1] = summaries[-1]._replace(rates=rates, weight=weights[at])
    return summaries


def _count_sizes(sizes: Indices) -> dict[str, int]:
    counts = np.bincount(np.digitize(sizes, _SIZES) - 1).tolist()
    names = [
        f"{low} to {high - 1}" if high > low + 1 else str(low)
        for low, high in pairwise(_SIZES)
    ]
    names.append(f"{_SIZES[-1]} or more")
    return {name: count for name, count in zip(names, counts, strict=False) if count}


def _list(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED + 1:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more columns"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _plural(noun: str) -> str:
    return f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
