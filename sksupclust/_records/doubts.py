"""What the models that fit a table and its answers disagree on."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._columns.cells import shorten
from sksupclust._records.context import PairGraph
from sksupclust._records.networks import Inputs
from sksupclust._records.posterior import HOPELESS, Posterior
from sksupclust._records.table_model import TableModel
from sksupclust._records.table_summary import draw_by_priority, hash_pairs

#: Below this stability, a user should answer some questions.
STABLE = 0.7

_POOL_SIZE, _N_DRAWS, _MOST_PLANNED = 6000, 40, 100
#: A sure match's chance to be in the pool, beside a doubtful one's.
_SURE_SHARE = 0.05
#: Matches for each row that count as agreed, so that a few strays in a table with no
#: duplicates do not make it look unstable.
_SMOOTHING = 0.02
_EQUAL, _SIMILAR = 60, -24  # agreements, of which 64 is the most
_TYPICAL, _MOST_NAMED = 0.6, 2  # a share of the pairs in doubt; and columns of a kind


class Doubts:
    """A weighted sample of a table's pairs, with the posterior's view of each."""

    def __init__(
        self,
        posterior: Posterior,
        columns: Sequence[Any],
        pairs: PairGraph,
        describe: Callable[[Indices], tuple[Floats, Inputs]],
    ) -> None:
        """Sample some pairs. ``describe`` gives their features and their agreements."""
        self.posterior, self.columns, self.n_rows = posterior, columns, pairs.n_rows
        # Flattened, since answers may have moved the boundary far.
        chances = expit(pairs.log_odds / 2)
        rates = chances * (1 + _SURE_SHARE - chances) + 1e-9
        draws = hash_pairs(pairs.left, pairs.right)
        pool, self.weights = draw_by_priority(rates, _POOL_SIZE, draws)
        self.left, self.right = pairs.left[pool], pairs.right[pool]
        features, self.agreements = describe(pool)
        self.features = features.astype(np.float64)
        self.means, self.variances = posterior.moments(
            pairs.log_odds[pool], self.features
        )

    @classmethod
    def of_table(cls, model: TableModel, graph: PairGraph) -> "Doubts":
        """Take the graph as it is before ``conclude``."""
        posterior, codes = model.posterior, graph.codes
        assert posterior is not None
        assert codes is not None
        hopeful = np.flatnonzero(graph.is_open & (graph.log_odds > HOPELESS))
        if len(hopeful) < _POOL_SIZE:  # so that questions run out only with the pairs
            hopeful = np.flatnonzero(graph.is_open)

        def describe(pool: Indices) -> tuple[Floats, Inputs]:
            at = hopeful[pool]
            return model.describe(graph, at), codes[at, : len(model.columns)]

        pairs = graph._replace(codes=None).take(hopeful)
        return cls(posterior, model.columns, pairs, describe)

    def measure_stability(self) -> float:
        """Return the mean F1 between the decisions and those of other likely models."""
        decided, drawn = self.means > 0, self._draw_decisions()
        agreed = 2 + _SMOOTHING * self.n_rows
        both = 2 * (self.weights * decided) @ drawn + agreed
        return float(
            np.mean(both / (self.weights @ decided + self.weights @ drawn + agreed))
        )

    def describe(self) -> str:
        """Say which kind of pair is most in doubt, as a clause."""
        doubt = self.weights * (
            self._draw_decisions() != (self.means > 0)[:, None]
        ).mean(axis=1)
        is_filled = self.agreements != 0
        kinds = {
            "the same": self.agreements >= _EQUAL,
            "a similar": is_filled & (self.agreements >= _SIMILAR),
            "a different": self.agreements < _SIMILAR,
        }
        named: set[Any] = set()
        phrases = []
        for kind, holds in kinds.items():
            is_typical = doubt @ holds > _TYPICAL * doubt.sum()
            typical = [
                n for n, is_so in zip(self.columns, is_typical, strict=True) if is_so
            ]
            if names := [n for n in typical if n not in named][:_MOST_NAMED]:
                phrases.append(f"{kind} {' and '.join(shorten(n, 40) for n in names)}")
            named.update(typical)
        if not phrases:
            return "how alike two rows must be to be the same"
        return f"whether rows with {', and '.join(phrases)} are the same"

    def warn(self, subject: str, remedy: str) -> None:
        """Say what is in doubt, if the stability is low."""
        if (stability := self.measure_stability()) < STABLE:
            warnings.warn(
                f"{subject} can be read in several ways: its stability is "
                f"{stability:.2f}. Most in doubt is {self.describe()}. Answer about "
                f"ten questions with sksupclust.active.{remedy}.",
                stacklevel=3,
            )

    def order_questions(self, is_open: Mask, n: int) -> Indices:
        """Order the open pairs so that the first most lower the variance in doubt.

        Each is unlike those before it, and shares no row with them.
        """
        features, covariance = self.features, self.posterior.covariance
        flatness = 1 + np.pi / 8 * self.variances
        chances = expit(self.means / np.sqrt(flatness))
        doubt = chances * (1 - chances)
        at_stake = (features.T * (self.weights * doubt)) @ features
        moved, information = features @ covariance, doubt / flatness
        is_free = is_open.copy()
        chosen: list[int] = []
        while is_free.any() and len(chosen) < min(n, _MOST_PLANNED):
            variances = np.einsum("ij,ij->i", moved, features)
            shares = information / (1 + information * variances)
            gains = shares * np.einsum("ij,ij->i", moved @ at_stake, moved)
            chosen.append(best := int(np.where(is_free, gains, -1).argmax()))
            moved = moved - shares[best] * np.outer(features @ moved[best], moved[best])
            ends = [self.left[best], self.right[best]]
            is_free &= ~(np.isin(self.left, ends) | np.isin(self.right, ends))
        rest = np.argsort(-doubt, kind="stable")
        return np.r_[chosen, rest[is_open[rest] & ~np.isin(rest, chosen)]].astype(
            np.intp
        )

    def _draw_decisions(self) -> Mask:
        shape = len(self.posterior.mean), _N_DRAWS // 2
        changes: Floats = self.features @ (
            self.posterior.root @ np.random.default_rng(0).normal(size=shape)
        )
        return self.means[:, None] + np.hstack([changes, -changes]) > 0
