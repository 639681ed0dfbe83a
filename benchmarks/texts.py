"""Group texts by their meaning, beside Ward's linkage (half an hour)."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
from common import Row, by_name, run_parts, seeds, summarize, timed
from records import train_and_test
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.metrics import adjusted_rand_score
from tickets import Tickets, draw_tickets

from sksupclust import GraphClusterer, RecordClusterer
from sksupclust.metrics import pairwise_f1_score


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


def _compare(drawn: Tickets, args: Namespace) -> str:
    scores, times = [], []
    for seed in seeds(args):
        est = GraphClusterer(
            column_types="meaning", device=args.device, random_state=seed
        )
        times.append(timed(est.fit, drawn.train.text.tolist(), drawn.train.intent)[1])
        scores.append(est.score(drawn.test.text.tolist(), drawn.test.intent))
    return (
        f"{summarize(scores)}; fit in {max(times):.0f} s; Ward {_score_ward(drawn):.3f}"
    )


def tickets(args: Namespace) -> Iterator[Row]:
    """Train on one set of 40 topics, and cluster one in which half of them are new."""
    yield "tickets", _compare(draw_tickets(args.data), args)


def other_draws(args: Namespace) -> Iterator[Row]:
    """Do the same for other topics, and for topics that lie close together."""
    for near in (False, True):
        for seed in range(1, 6):
            drawn = draw_tickets(args.data, seed, near=near)
            yield f"draw {seed}{', near' * near}", _compare(drawn, args)


def products(args: Namespace) -> Iterator[Row]:
    """Link two catalogues of software, by pairwise F1."""
    train, (X, y) = train_and_test(args.data, "amazon_google")
    fits = (
        RecordClusterer(column_types="meaning", random_state=s).fit(*train)
        for s in seeds(args)
    )
    yield "amazon_google", summarize([pairwise_f1_score(y, e.predict(X)) for e in fits])


if __name__ == "__main__":
    run_parts(__doc__, by_name(tickets, other_draws, products))
