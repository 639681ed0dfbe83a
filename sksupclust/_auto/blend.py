"""Turn the candidates' held-out predictions into a mix, an assigner and a score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Table
from sksupclust._auto.folds import Fold
from sksupclust._auto.members import linkage_choices
from sksupclust._auto.mixing import (
    JudgedPairs,
    Mix,
    as_scores,
    fit_mix,
    judge_pairs,
    learn_weights,
    pool,
)
from sksupclust._auto.search import Candidate
from sksupclust._input.read_set import Example
from sksupclust._model.selection import Metric, Selection, choose_assigner

_MOST_PAIRS, _GROUPS = 300_000, 5


class _HeldOut(NamedTuple):
    """The sets that all of some candidates have held out, and what those predicted."""

    examples: list[Example]
    matrices: list[dict[str, Table]]

    @classmethod
    def of(cls, candidates: Sequence[Candidate], folds: Sequence[Fold]) -> "_HeldOut":
        held_out = cls([], [])
        for fold in sorted(set.intersection(*(set(one.fits) for one in candidates))):
            for at, example in enumerate(folds[fold].held_out):
                held_out.examples.append(example)
                held_out.matrices.append(
                    {one.name: one.fits[fold].held_out[at] for one in candidates}
                )
        return held_out

    def judge(self, names: Sequence[str]) -> list[JudgedPairs]:
        rng, most = np.random.default_rng(0), _MOST_PAIRS // len(self.examples) + 1
        return [
            judge_pairs({name: found[name] for name in names}, target, most, rng)
            for (_, target), found in zip(self.examples, self.matrices, strict=True)
        ]


def learn_mix(candidates: Sequence[Candidate], folds: Sequence[Fold]) -> Mix:
    """Weigh and calibrate candidates; with nothing held out, they count alike."""
    held_out, names = _HeldOut.of(candidates, folds), [one.name for one in candidates]
    if not held_out.examples:
        return Mix(dict.fromkeys(names, 1 / len(names)), {})
    mix = fit_mix(pool(held_out.judge(names)))
    if len(mix.weights) == len(names):
        return mix
    # Without the others, it scores other pairs.
    return learn_mix([one for one in candidates if one.name in mix.weights], folds)


def rate_mix(
    mix: Mix,
    candidates: Sequence[Candidate],
    folds: Sequence[Fold],
    given: Any,
    metric: Metric | None,
    deadline: float,
) -> Selection:
    """Choose the assigner for a mix, and estimate its ARI on new sets."""
    members = [one for one in candidates if one.name in mix.weights]
    is_sparse = any(one.fits[0].is_sparse for one in members)
    choices = linkage_choices(is_sparse, folds[0].train)
    held_out = _HeldOut.of(members, folds)
    if not held_out.examples:
        return Selection(choices[0], np.nan, np.nan)
    # Each set is mixed with weights that were learned without it.
    mixes, judged = [mix], held_out.judge(list(mix.weights))
    if len(judged) > 1:
        mixes = []
        for group in range(min(_GROUPS, len(judged))):
            others = pool([one for i, one in enumerate(judged) if i % _GROUPS != group])
            # A name of no weight still brings its edges, as it does in ``mix``.
            weights = dict.fromkeys(mix.weights, 1e-6)
            weights |= learn_weights(others, mix.lines)
            mixes.append(mix._replace(weights=weights))

    def mixed(index: int) -> Table:
        found = {name: [matrix] for name, matrix in held_out.matrices[index].items()}
        return mixes[index % _GROUPS].apply(found)

    return choose_assigner(
        choices,
        given,
        held_out.examples,
        lambda some: as_scores(list(map(mixed, some))),
        deadline,
        metric,
    )
