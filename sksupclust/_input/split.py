"""Choose what to train on and what to hold out."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from sksupclust._arrays import Mask, group_rows, part_noise, renumber
from sksupclust._columns.tokens import Hashes
from sksupclust._input.pair_lists import PairList
from sksupclust._input.read_set import Example
from sksupclust._input.subsets import sample_around_pairs, sample_examples
from sksupclust._input.targets import ClusterLabels

#: A lone training set with more rows than this is sampled from.
LARGEST_LONE_SET = 200

_MOST_HELD_OUT = 500
_FEWEST_HELD_OUT_SETS, _FEWEST_HELD_OUT_CLUSTERS = 3, 4
_MOST_ROWS_PER_TABLE = 50_000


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
    fraction: float,
) -> Split:
    """Hold out ``fraction`` of the sets, or of the clusters of few or large ones.

    Nothing whose hash is in ``seen`` is held out: an earlier fit trained on it.
    """
    rng = np.random.default_rng(seed)
    shuffled = [examples[index] for index in rng.permutation(len(examples))]
    clusters = sum(len(np.unique(one.target.groups())) for one in shuffled[:50])
    too_few = (
        sampling.by_cluster
        and fraction * len(examples) < _FEWEST_HELD_OUT_SETS
        and fraction * clusters >= _FEWEST_HELD_OUT_CLUSTERS
    )
    whole: list[Example] = []
    cut: list[Example] = []
    for example in shuffled:
        target = example.target
        if isinstance(target, PairList):
            large = sampling.cuts_pair_lists and len(target) > LARGEST_LONE_SET
        else:
            large = too_few or len(target) > sampling.largest_whole
            large = large and target.clusters is not None
        (cut if large else whole).append(example)

    hashes = np.array(
        [one.read.hash_rows().sum(dtype=np.uint32) for one in whole], np.uint32
    )
    count = min(int(fraction * len(whole)), _MOST_HELD_OUT)
    unseen = ~np.isin(hashes, seen)
    held = unseen & (unseen.cumsum() <= count)
    train = [one for one, out in zip(whole, held, strict=True) if not out]
    held_out = [one for one, out in zip(whole, held, strict=True) if out]
    trained = [hashes[~held]]
    for example in cut:
        row_hashes = example.read.hash_rows()
        is_new = ~np.isin(row_hashes, seen)
        if isinstance(example.target, PairList):
            parts = sample_around_pairs(
                example, sampling.largest_drawn, fraction, rng, is_new
            )
        elif sampling.by_cluster:
            parts = _split_table(example, fraction, sampling.largest_whole, is_new, rng)
        else:
            largest = int(sampling.largest_drawn)
            parts = sample_examples(example, largest, fraction, seed, is_new)
        train += parts[0]
        held_out += parts[1]
        trained.append(row_hashes[~parts[2]])
    return Split(train, held_out[:_MOST_HELD_OUT], np.concatenate(trained))


def _split_table(
    example: Example,
    fraction: float,
    largest: float,
    is_new: Mask,
    rng: np.random.Generator,
) -> tuple[list[Example], list[Example], Mask]:
    """Hold out whole clusters, which are then scored among all rows of the table."""
    codes = example.target.groups()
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
        count = int(fraction * (labelled & kind).sum())
        held[order[(may_leave & kind)[order]][:count]] = True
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
