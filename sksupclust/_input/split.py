"""Choose what to train on and what to hold out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from math import inf
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Hashes, Indices, Mask, group_rows, part_noise, renumber
from sksupclust._input.groups import hold_out_groups
from sksupclust._input.pair_lists import PairList
from sksupclust._input.read_set import Example
from sksupclust._input.subsets import ClusterSampler, draw_around_pairs
from sksupclust._input.targets import ClusterLabels

#: A lone training set with more rows than this is sampled from.
LARGEST_LONE_SET = 200

_MOST_HELD_OUT = 500
# Fewer held-out sets, clusters, rows or pairs than these would say too little.
_FEWEST_SETS, _FEWEST_IN_TABLES, _FEWEST_CLUSTERS, _FEWEST_ROWS = 3, 4, 5, 40
# More than these teach little more, and take longer.
_MOST_ROWS_PER_TABLE, _MOST_LISTED = 50_000, 20_000


class Share(NamedTuple):
    """A share to hold out. The folds of one fraction hold out each unit once."""

    fraction: Any  # a float, or a Fraction so that the last fold ends exactly at 1
    fold: int = 0

    def of(self, units: Any, total: int) -> Any:
        """Return this share of ``total`` units, from those that may be held out."""
        size = self.fraction * int(total)
        return units[int(self.fold * size) : int((self.fold + 1) * size)]


class Sampling(NamedTuple):
    """How a scorer wants large sets to be cut."""

    largest_whole: float = inf  # a larger set gives way to smaller ones
    largest_drawn: float = 120  # the size of those, if they are drawn at random
    #: Whether to train on tables as they are, less some clusters that are held out.
    by_cluster: bool = False
    #: Whether a large set with a pair list gives way to small ones around its pairs.
    cuts_pair_lists: bool = True

    def limited(self, max_set_size: int | None, *, lone: bool) -> "Sampling":
        """Respect an estimator's limit, and cut a ``lone`` set into many."""
        draws = lone and not self.by_cluster
        return self._replace(
            largest_whole=LARGEST_LONE_SET if draws else self.largest_whole,
            largest_drawn=min(self.largest_drawn, max_set_size or inf),
        )


#: Of one set: what to train on, what to hold out, and the rows that are not trained on.
Parts = tuple[list[Example], list[Example], Mask]


class Split(NamedTuple):
    """The sets to train on and to hold out, and the hashes of what is trained on."""

    train: list[Example]
    held_out: list[Example]
    seen: Hashes


def split_examples(
    examples: Sequence[Example],
    sampling: Sampling,
    seed: int,
    seen: Hashes,
    share: Share,
) -> Split:
    """Hold out a ``share`` of the sets, or of the clusters of few or large ones.

    Nothing whose hash is in ``seen`` is held out: an earlier fit trained on it. Sets
    that have groups are held out by whole groups.
    """
    if share.fraction and examples[0].read.source.group is not None:
        return _split_by_group(examples, sampling, seed, seen, share)
    rng = np.random.default_rng(seed)
    shuffled = [examples[index] for index in rng.permutation(len(examples))]
    clusters = sum(len(np.unique(one.target.groups())) for one in shuffled[:50])
    too_few = (
        sampling.by_cluster
        and share.fraction * len(examples) < _FEWEST_SETS
        and share.fraction * clusters >= _FEWEST_IN_TABLES
    )
    whole: list[Example] = []
    cut: list[Example] = []
    for example in shuffled:
        target = example.target
        if target.listed_pairs() is not None:
            large = sampling.cuts_pair_lists and len(target) > LARGEST_LONE_SET
        else:
            large = too_few or len(target) > sampling.largest_whole
            large = large and target.clusters is not None
        (cut if large else whole).append(example)

    hashes = np.array([_hash_set(one) for one in whole], np.uint32)
    held, unseen = np.zeros(len(whole), bool), np.flatnonzero(~np.isin(hashes, seen))
    held[share.of(unseen, len(whole))[:_MOST_HELD_OUT]] = True
    train = [one for one, out in zip(whole, held, strict=True) if not out]
    held_out = [one for one, out in zip(whole, held, strict=True) if out]
    trained = [hashes[~held]]
    for example in cut:
        row_hashes = example.read.hash_rows()
        is_new = ~np.isin(row_hashes, seen)
        target, largest = example.target, sampling.largest_drawn
        if target.clusters is None:
            rest, out, held = split_pairs(example, share, is_new, rng)
            rest = draw_around_pairs(rest[0], largest, 1, rng)
            out = out and draw_around_pairs(out[0], largest, share.fraction, rng)
        elif sampling.by_cluster:
            rest, out, held = split_table(
                example, target.groups(), share, is_new, rng, sampling.largest_whole
            )
        else:
            sampler = ClusterSampler(example, int(largest), seed)
            held = _hold_out_region(sampler, share, is_new)
            rest, out = sampler.draw(~held, 1), sampler.draw(held, share.fraction)
        train += rest
        held_out += out
        trained.append(row_hashes[~held])
    return Split(train, held_out[:_MOST_HELD_OUT], np.concatenate(trained))


def _hash_set(example: Example) -> np.uint32:
    return example.read.hash_rows().sum(dtype=np.uint32)


def _split_by_group(
    examples: Sequence[Example],
    sampling: Sampling,
    seed: int,
    seen: Hashes,
    share: Share,
) -> Split:
    is_new = np.ones(len(examples), dtype=bool)
    if len(seen):  # which has the hashes of whole sets, and of the rows of cut ones
        hashes = [np.append(one.read.hash_rows(), _hash_set(one)) for one in examples]
        starts = np.cumsum([0, *map(len, hashes[:-1])])
        is_new = ~np.logical_or.reduceat(np.isin(np.concatenate(hashes), seen), starts)
    held = hold_out_groups(
        examples, is_new, share.fraction, np.random.default_rng(seed)
    )
    cut = partial(
        split_examples, sampling=sampling, seed=seed, seen=seen, share=Share(0)
    )
    kept, out = (cut(list(compress(examples, side))) for side in (~held, held))
    return kept._replace(held_out=out.train[:_MOST_HELD_OUT])


def split_pairs(
    example: Example,
    share: Share,
    is_new: Mask,
    rng: np.random.Generator,
    fewest: int = _FEWEST_ROWS,
) -> Parts:
    """Hold out pairs of new rows, as many of the matches as of the others."""
    read, target = example
    assert isinstance(target, PairList)
    order = rng.permutation(len(target.array))[:_MOST_LISTED]
    held = np.zeros(len(target.array), dtype=bool)
    for same in (0, 1) if share.fraction * len(order) >= fewest else ():
        kind = order[target.array[order, 2] == same]
        held[share.of(kind[is_new[target.array[kind, :2]].all(axis=1)], len(kind))] = (
            True
        )
    rest, out = target.array[np.sort(order[~held[order]])], target.array[held]
    rows = np.zeros(len(read), dtype=bool)
    rows[np.setdiff1d(out[:, :2], rest[:, :2])] = True
    train, held_out = (Example(read, replace(target, array=a)) for a in (rest, out))
    return [train], [held_out] if len(out) else [], rows


def split_table(
    example: Example,
    codes: Indices,
    share: Share,
    is_new: Mask,
    rng: np.random.Generator,
    largest: float = inf,
) -> Parts:
    """Hold out whole groups of equal ``codes``, to be scored among all of the rows."""
    # Numbered by their first rows, so that clusters which resemble each other are near.
    cluster = renumber(part_noise(codes))
    sizes = np.bincount(cluster)
    order = rng.permutation(len(sizes))
    order = order[np.bincount(cluster, codes < 0)[order].argsort(kind="stable")]
    used = np.zeros(len(sizes), dtype=bool)
    used[order[sizes[order].cumsum() - sizes[order] < _MOST_ROWS_PER_TABLE]] = True
    may_leave = used & (np.bincount(cluster, ~is_new | (codes < 0)) == 0)
    held = np.zeros(len(sizes), dtype=bool)
    labelled = used & (np.bincount(cluster, codes < 0) == 0)
    # Apart, so that even rare matches are on both sides.
    for kind in (sizes == 1, sizes > 1):
        held[share.of(order[(may_leave & kind)[order]], (labelled & kind).sum())] = True
    trained = used & ~held
    n_parts = -(-sizes[trained].sum() // largest) if largest < inf else 1
    part = ((sizes * trained).cumsum() - sizes) * n_parts // sizes[trained].sum()
    parts = group_rows(np.where(trained, part, -1).astype(np.intp)[cluster])
    train = [example.take(rows) for rows in parts]
    train = [one for one in train if len(one.target.labelled_rows()) > 1]
    if not held.any() or not train:
        return train or [example], [], np.zeros(len(codes), dtype=bool)
    rows = np.flatnonzero(used[cluster])
    read, target = example if used.all() else example.take(rows)
    assert isinstance(target, ClusterLabels)
    counted = replace(target, counted=held[cluster[rows]])
    return train, [Example(read, counted)], held[cluster]


def _hold_out_region(sampler: ClusterSampler, share: Share, is_new: Mask) -> Mask:
    """Mark whole clusters, like new groups, that are neighbours, like the rest."""
    held, n_clusters = np.zeros(len(is_new), dtype=bool), len(sampler.clusters)
    if share.fraction * n_clusters >= _FEWEST_CLUSTERS:
        new = [rows for rows in sampler.nearest_first() if is_new[rows].all()]
        for rows in share.of(new, n_clusters):
            held[rows] = True
    elif share.fraction * sum(map(len, sampler.clusters)) >= _FEWEST_ROWS:
        held = is_new & (sampler.rng.random(len(held)) < share.fraction)
    return held
