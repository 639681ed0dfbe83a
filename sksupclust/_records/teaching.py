"""Move a record model's posterior by answers, or by a few labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats, Indices
from sksupclust._input.pair_lists import PairList
from sksupclust._input.read_set import Example, ReadSet
from sksupclust._input.targets import Target
from sksupclust._records.candidates import Search, find_candidates
from sksupclust._records.context import PairGraph
from sksupclust._records.model import RecordModel
from sksupclust._records.table_summary import draw_by_priority
from sksupclust._records.training_pairs import LIKELY, LOOKALIKE_WEIGHT, Lister

_MOST_PAIRS = 3000  # that are learned from; more stand for one another
_LEAST_LABELLED_SHARE = 0.1
#: The log-odds of the pairs that a model parts although they are plausible, and joins.
_SIDES = {False: (-5, 0), True: (0, np.inf)}
_PAIRS_PER_SIDE = 2000
#: How far the typical pair of a side may move: at first, and more for each answer that
#: confirms the model on that side, for each that the model asked for, and for any. They
#: were chosen by simulated answers.
_SPREAD, _PER_CONFIRMATION, _PER_QUESTION, _PER_ANSWER = 0.3, 2, 0.25, 0.02


def teach_pairs(
    model: RecordModel, read: ReadSet, judged: Indices, n_asked: int
) -> RecordModel:
    """Add answers ``(row, row, same)`` on a table to what a fitted model knows."""
    one, other = read.elements_of(judged[:, :2]).T
    answers = PairList.of(one, other, judged[:, 2], len(read))
    if not len(answers.array):
        return model
    model, examples = model.open_to_answers(read.records), [Example(read, answers)]
    return teach(model, examples, model.search, n_asked=n_asked)


def teach(
    model: RecordModel,
    examples: Sequence[Example],
    how: Search,
    lister: Lister = lambda _: None,
    n_asked: int = 0,
) -> RecordModel:
    """Return the model with the posterior that some sets' labels give.

    ``n_asked`` of them answer the model's own questions.
    """
    assert model.posterior is not None
    parts = []
    sides: dict[bool, list[Floats]] = {side: [] for side in _SIDES}
    for example in examples:
        read, target = example
        pairs = find_candidates(example.read_with_pairs(), how, lister(read))
        table_model, graph = model.for_table(read, pairs)
        same, weights = _weigh_judgements(graph, target)
        judged = np.flatnonzero(weights * graph.is_open)
        features = table_model.describe(graph, judged).astype(np.float64)
        parts.append((graph.log_odds[judged], features, same[judged], weights[judged]))
        for side, (low, high) in _SIDES.items():
            is_inside = (graph.log_odds > low) & (graph.log_odds <= high)
            inside = np.flatnonzero(is_inside & graph.is_open)
            typical = inside[:: 1 + len(inside) * len(examples) // _PAIRS_PER_SIDE]
            sides[side].append(table_model.describe(graph, typical))
    log_odds, features, same, weights = map(np.concatenate, zip(*parts, strict=True))
    # Unasked, users often report only the errors. Until they confirm some pairs too,
    # those may be rare, and the bulk of the table should stay as it is.
    prior = model.posterior
    spread = _SPREAD + _PER_QUESTION * n_asked + _PER_ANSWER * weights.sum()
    for side, described in sides.items():
        if len(rows := np.concatenate(described)):
            n_confirmed = weights[(same == side) & ((log_odds > 0) == side)].sum()
            typical_pair = rows.mean(axis=0, dtype=float)
            prior = prior.narrow(typical_pair, spread + _PER_CONFIRMATION * n_confirmed)
    # Where the model is sure and right, a few pairs stand for many.
    rates = weights * (0.02 + expit(np.where(same, 3 - log_odds, 3 + log_odds)))
    chances = np.random.default_rng(0).random(len(rates))
    drawn, shares = draw_by_priority(rates, _MOST_PAIRS, chances)
    answers = log_odds[drawn], features[drawn], same[drawn], weights[drawn] * shares
    # That caution is no knowledge, so it leaves the doubt as it is.
    posterior = model.posterior.update(*answers)._replace(
        mean=prior.update(*answers).mean
    )
    return replace(model, posterior=posterior)


def _weigh_judgements(graph: PairGraph, target: Target) -> tuple[Floats, Floats]:
    """Say whether each pair is a match, and as how many answers that counts."""
    judged = target.judge(graph.left, graph.right)
    same, weights = judged == 1, (judged >= 0) * 1.0
    if target.clusters is None:
        return same, weights
    is_labelled = target.clusters >= 0
    is_mixed = is_labelled[graph.left] != is_labelled[graph.right]
    is_likely = graph.log_odds > LIKELY
    share = max(is_labelled.mean(), _LEAST_LABELLED_SHARE)
    # Labels on whole clusters show all their matches, but only the lookalikes that have
    # labels too. Far more likely pairs with unlabelled rows mean that they are not
    # whole.
    lookalikes = 2 * (1 / share - 1) * (is_likely & (judged == 0)).sum()
    if (is_mixed & is_likely).sum() <= lookalikes + same.sum() / 2:
        weights[is_mixed & ~is_likely] = LOOKALIKE_WEIGHT
        weights[is_likely & (judged == 0)] /= share
    # The pairs of one large cluster are much alike.
    sizes = np.bincount(target.clusters + 1)[target.clusters + 1] * is_labelled
    return same, weights / (np.maximum(sizes[graph.left], sizes[graph.right]) / 2).clip(
        min=1
    )
