"""Fit one estimator on one fold, here or in another process, and rate it."""

import warnings
from collections.abc import Mapping, Sequence
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from sksupclust._arrays import Table
from sksupclust._auto.folds import Fold
from sksupclust._auto.mixing import as_matrices, as_scores
from sksupclust._base import SupervisedClusterer
from sksupclust._input.nesting import check_sizes
from sksupclust._input.read_set import Example
from sksupclust._input.reader import SetReader
from sksupclust._input.split import LARGEST_LONE_SET, split_examples
from sksupclust._model.lineage import Lineage
from sksupclust._model.selection import choose_assigner
from sksupclust._neural.scorer import NetworkScorer
from sksupclust._neural.training.batching import bucket
from sksupclust._neural.training.budget import FitBudget
from sksupclust._neural.training.devices import draw_seed, float32_by_default
from sksupclust._scorer import PairScorer
from sksupclust.assign._choices import Choice, list_choices, list_edge_choices

_ELEMENTS_PER_BATCH = 2**12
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
    is_quadratic: bool  # whether it reads all pairs even when asked for a few
    warned: list[tuple[type[Warning], str]]


def start_member(
    template: SupervisedClusterer, state: Mapping[str, Any] | None = None
) -> SupervisedClusterer:
    """Return a clone with a scorer but no reader; ``state`` makes that one fitted."""
    member = clone(template)
    member._start_fit(from_scratch=True)
    if state is not None:
        member._scorer.set_state(state)
    return member


def with_reader(member: SupervisedClusterer, reader: SetReader) -> SupervisedClusterer:
    """Return a copy of a member that is an ordinary fitted estimator."""
    whole = start_member(member, member._scorer.get_state())
    whole.__dict__.update(
        reader.attributes() | whole._scorer.attributes(),
        validation_score_=np.nan,
        _reader=reader,
        _auto_choice=whole._scorer.choices()[0],
        _lineage=Lineage(complete=False),
    )
    return whole


def linkage_choices(is_sparse: bool, examples: Sequence[Example]) -> list[Choice]:
    """List the settings of linkage, the one assigner that suits sets of any size."""
    if not is_sparse:
        return list_choices("agglomerative")
    return list_edge_choices(tables=examples[0].read.source.records is not None)


@float32_by_default()
def fit_member(
    template: SupervisedClusterer,
    fold: Fold,
    seed: int,
    seconds: float | None,
    state: Mapping[str, Any] | None,
) -> Fit | Exception:
    """Train for up to ``seconds``, from ``state`` if given; return any error."""
    start = monotonic()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            template._check_params()
            member = start_member(template, state)
            if template.random_state is not None:
                seed += draw_seed(template.random_state)
            limits = [limit for limit in (seconds, member.max_time) if limit]
            budget = FitBudget(
                start,
                min(limits, default=None),
                seed,
                from_scratch=state is None,
                may_end_early=member.max_time is None,
            )
            member._scorer.fit(_prepare(member, fold.train, seed), [], budget)
            trained = monotonic()
            held_out, score = _rate(member, fold.held_out)
    except Exception as error:
        return error
    scorer, cut_short = member._scorer, trained - start >= (seconds or np.inf)
    return Fit(
        scorer.get_state(),
        held_out,
        score,
        monotonic() - start,
        monotonic() - trained,
        _estimate_missing_seconds(scorer) if cut_short else 0,
        scorer.is_sparse,
        isinstance(scorer, NetworkScorer) and not scorer.is_sparse,
        [(warning.category, str(warning.message)) for warning in caught],
    )


def _prepare(
    member: SupervisedClusterer, examples: Sequence[Example], seed: int
) -> list[Example]:
    """Cut large sets as the member's own ``fit`` would."""
    read, target = examples[0]
    lone = target.listed_pairs() is not None or (
        len(examples) == 1 and len(read) > LARGEST_LONE_SET
    )
    sampling = member._scorer.sampling(compares=read.source.records is not None)
    sampling = sampling.limited(member.max_set_size, lone=lone)
    train = split_examples(examples, sampling, seed, np.empty(0, np.uint32), 0).train
    _check_sizes(member, train)
    return train


def _check_sizes(member: SupervisedClusterer, examples: Sequence[Example]) -> None:
    sets = [example.read for example in examples]
    check_sizes([r.rows for r in sets], member.max_set_size, type(member).__name__)
    member._scorer.check_sizes(sets)


def _rate(
    member: SupervisedClusterer, examples: Sequence[Example]
) -> tuple[list[Table], float]:
    """Return the probabilities in each held-out set, and the mean ARI."""
    if not examples:
        return [], np.nan
    _check_sizes(member, examples)
    scorer, device = member._scorer, member._predictor().device
    found: dict[int, Table] = {}
    sizes = np.array([len(example.read) for example in examples])
    for batch in bucket(sizes, max_elements=_ELEMENTS_PER_BATCH):
        scores = scorer.score([examples[index].read for index in batch], device)
        found.update(zip(batch, as_matrices(scores), strict=True))
    choices = linkage_choices(scorer.is_sparse, examples)
    # Thresholds share one run of linkage, so trying them costs little.
    support = choices[0][1].get("support")
    selection = choose_assigner(
        [choice for choice in choices if choice[1].get("support") == support],
        None,
        examples,
        lambda some: as_scores([found[index] for index in some]),
        np.inf,
    )
    matrices = [found[index] for index in range(len(examples))]
    return matrices, selection.score - selection.optimism


def _estimate_missing_seconds(scorer: PairScorer) -> float:
    """Say how much longer a scorer that ran out of time needs; only networks go on."""
    if not isinstance(scorer, NetworkScorer) or not scorer.history:
        return 0
    steps = [epoch["train_batch_count"] for epoch in scorer.history]
    seconds = sum(epoch["dur"] for epoch in scorer.history)
    needed = max(_STEPS_NEEDED, _EPOCHS_NEEDED * steps[0], 2 * sum(steps))
    return seconds * (needed / sum(steps) - 1)
