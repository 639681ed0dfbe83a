"""Group texts by their meaning, beside Ward's linkage (an hour and a half)."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from common import Row, by_name, run_parts, seeds, summarize, timed
from records import read_whole, train_and_test
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.metrics import adjusted_rand_score
from tickets import Tickets, draw_tickets

from sksupclust import GraphClusterer, RecordClusterer
from sksupclust.metrics import pairwise_f1_score
from sksupclust.preprocessing import sample_sets


def _score_ward(drawn: Tickets) -> float:
    """Cut the test's tree at the height that is best on the training set."""
    train, test = (ward(np.stack(part.vector)) for part in drawn)
    height = max(
        train[-200:, 2],
        key=lambda h: adjusted_rand_score(
            drawn.train.intent, fcluster(train, h, "distance")
        ),
    )
    return adjusted_rand_score(drawn.test.intent, fcluster(test, height, "distance"))


def _fit(drawn: Tickets, args: Namespace, seed: int, *, sampled: bool = False) -> Any:
    train = drawn.train.text.tolist(), drawn.train.intent
    if sampled:
        train = sample_sets(*train, 200, n_elements=60, random_state=seed)
    est = GraphClusterer(column_types="meaning", device=args.device, random_state=seed)
    return est.fit(*train)


def _score(est: Any, drawn: Tickets) -> float:
    return est.score(drawn.test.text.tolist(), drawn.test.intent)


def _route(est: Any, drawn: Tickets) -> tuple[float, float]:
    """Return the shares of known topics' tickets that get theirs, and of others any."""
    train, test = drawn
    known = [*train.intent, *[None] * len(test)]
    found = est.predict([*train.text, *test.text], known=known)[len(train) :]
    is_known, topics = test.intent.isin(train.intent).to_numpy(), set(train.intent)
    routed = np.array([topic in topics for topic in found])
    return (found == test.intent.to_numpy())[is_known].mean(), routed[~is_known].mean()


def tickets(args: Namespace) -> Iterator[Row]:
    """Train on one set of 40 topics, and cluster one in which half of them are new."""
    drawn = draw_tickets(args.data)
    fits, times = zip(*(timed(_fit, drawn, args, s) for s in seeds(args)), strict=True)
    scores = summarize([_score(est, drawn) for est in fits])
    yield (
        "tickets",
        f"{scores}; fit in {max(times):.0f} s; Ward {_score_ward(drawn):.3f}",
    )
    right, wrong = zip(*(_route(est, drawn) for est in fits), strict=True)
    yield (
        "with known: right, and wrongly routed",
        f"{summarize(right)}; {summarize(wrong)}",
    )


def _on_draws(args: Namespace, *, sampled: bool) -> Iterator[Row]:
    for near in (False, True):
        ours, of_ward = [], []
        for number in range(1, 6):
            drawn = draw_tickets(args.data, number, near=near)
            fits = (_fit(drawn, args, seed, sampled=sampled) for seed in seeds(args))
            ours.append(np.mean([_score(est, drawn) for est in fits]))
            of_ward.append(_score_ward(drawn))
        yield (
            f"{'near' if near else 'random'} topics{', from sets of 60' * sampled}",
            f"{summarize(ours)}; Ward {summarize(of_ward)}; "
            f"lead {summarize(np.subtract(ours, of_ward))}",
        )


def other_draws(args: Namespace) -> Iterator[Row]:
    """Do the same for other topics, and for topics that lie close together."""
    return _on_draws(args, sampled=False)


def from_small_sets(args: Namespace) -> Iterator[Row]:
    """Cluster the same draws after training on 200 sets of 60, with 2 to 6 topics."""
    return _on_draws(args, sampled=True)


def products(args: Namespace) -> Iterator[Row]:
    """Link two catalogues of software, by pairwise F1."""
    train, (X, y) = train_and_test(args.data, "amazon_google")
    make = partial(RecordClusterer, column_types="meaning")
    found = (make(random_state=s).fit(*train).predict(X) for s in seeds(args))
    yield "amazon_google", summarize([pairwise_f1_score(y, ids) for ids in found])
    X, y, _ = read_whole(args.data, "amazon_google")
    for distinct in (None, "source"):
        score = pairwise_f1_score(y, make(distinct=distinct).fit_predict(X))
        yield f"all of it with no labels, distinct={distinct!r}", f"{score:.3f}"


if __name__ == "__main__":
    run_parts(__doc__, by_name(tickets, other_draws, from_small_sets, products))
