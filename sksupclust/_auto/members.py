"""Fit one estimator on one fold, here or in another process, and rate it."""

import warnings
from collections.abc import Mapping, Sequence
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Table
from sksupclust._auto.folds import Fold
from sksupclust._auto.mixing import as_matrices, as_scores
from sksupclust._base import SupervisedClusterer
from sksupclust._batches import bucket
from sksupclust._budget import FitBudget
from sksupclust._input.nesting import check_sizes
from sksupclust._input.read_set import Example
from sksupclust._input.split import LARGEST_LONE_SET, Share, split_examples
from sksupclust._model.model import make_scorer, prediction_device
from sksupclust._model.selection import choose_assigner
from sksupclust._params import draw_seed
from sksupclust._scorer import PairScorer
from sksupclust.assign._choices import Choice, list_choices, list_edge_choices

_ELEMENTS_PER_BATCH = 2**12  # as in predict
# A network is near its best after this many steps, and after this many epochs.
_STEPS_NEEDED, _EPOCHS_NEEDED = 1000, 25


class Fit(NamedTuple):
    """A member's fitted scorer, as plain values, and how it did on its fold."""

    state: dict[str, Any]
    held_out: list[Table]  # the pair probabilities of each held-out set
    score: float
    seconds: float
    scoring_seconds: float  # the part of those that the held-out sets took
    missing_seconds: float  # how much longer it should have trained
    is_sparse: bool
    warned: list[tuple[type[Warning], str]]


def linkage_choices(is_sparse: bool, examples: Sequence[Example]) -> list[Choice]:
    """List the settings of linkage, the one assigner that suits sets of any size."""
    if is_sparse:
        return list_edge_choices(tables=examples[0].read.is_table)
    return list_choices("agglomerative")


def fit_member(
    est: SupervisedClusterer,
    fold: Fold,
    seed: int,
    seconds: float,
    state: Mapping[str, Any] | None,
) -> Fit | Exception:
    """Train for up to ``seconds``, from ``state`` if given; return any error."""
    start, limit = monotonic(), min(seconds, est.max_time or np.inf)
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            est._check_params()
            scorer = make_scorer(est)
            if state is not None:
                scorer.set_state(state)
            seed += 0 if est.random_state is None else draw_seed(est.random_state)
            budget = FitBudget(
                start,
                None if limit == np.inf else limit,
                seed,
                from_scratch=state is None,
                may_end_early=est.max_time is None,
            )
            train = _cut_large_sets(est, scorer, fold.train, seed)
            sets = [example.read.rows for example in (*train, *fold.held_out)]
            check_sizes(sets, est)
            scorer.fit(train, [], budget)
            trained = monotonic()
            held_out, score = _rate(scorer, prediction_device(est), fold.held_out)
    except Exception as error:
        return error
    history = scorer.traits.attributes.get("history_")
    return Fit(
        scorer.get_state(),
        held_out,
        score,
        monotonic() - start,
        monotonic() - trained,
        _estimate_missing(history) if history and trained - start >= seconds else 0,
        scorer.traits.is_sparse,
        [(warning.category, str(warning.message)) for warning in caught],
    )


def _cut_large_sets(
    est: SupervisedClusterer, scorer: PairScorer, examples: list[Example], seed: int
) -> list[Example]:
    """Cut them as the member's own ``fit`` would."""
    read, target = examples[0]
    is_lone = len(examples) == 1 and len(read) > LARGEST_LONE_SET
    lone = is_lone or target.listed_pairs() is not None
    sampling = scorer.needs.sampling(read).limited(est.max_set_size, lone=lone)
    return split_examples(examples, sampling, seed, np.empty(0, np.uint32), Share(0))[0]


def _rate(
    scorer: PairScorer, device: Any, examples: Sequence[Example]
) -> tuple[list[Table], float]:
    """Return the probabilities in each held-out set, and the mean ARI."""
    if not examples:
        return [], np.nan
    found: list[Any] = [None] * len(examples)
    sizes = np.array([len(example.read) for example in examples])
    for batch in bucket(sizes, max_elements=_ELEMENTS_PER_BATCH):
        scores = scorer.score([examples[index].read for index in batch], device)
        for index, matrix in zip(batch, as_matrices(scores), strict=True):
            found[index] = matrix
    choices = linkage_choices(scorer.traits.is_sparse, examples)
    # Thresholds share one run of linkage, so trying them costs little.
    support = choices[0][1].get("support")
    selection = choose_assigner(
        [choice for choice in choices if choice[1].get("support") == support],
        None,
        examples,
        lambda some: as_scores([found[index] for index in some]),
        np.inf,
    )
    return found, selection.score - selection.optimism


def _estimate_missing(history: Sequence[Mapping[str, Any]]) -> float:
    """Say how many more seconds a network that ran out of time needs."""
    steps = [epoch["train_batch_count"] for epoch in history]
    needed = max(_STEPS_NEEDED, _EPOCHS_NEEDED * steps[0], 2 * sum(steps))
    return sum(epoch["dur"] for epoch in history) * (needed / sum(steps) - 1)
