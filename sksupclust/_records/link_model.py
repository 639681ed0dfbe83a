"""The model of links: from a row's candidates to its shares among them and "none"."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit, softmax

from sksupclust._arrays import Floats, Indices, Mask
from sksupclust._records.context import PairGraph
from sksupclust._records.doubts import Doubts
from sksupclust._records.link_features import Compared
from sksupclust._records.link_network import (
    ARCHITECTURE,
    Rivalry,
    estimate_share,
    read_outputs,
    weigh_rivals,
)
from sksupclust._records.networks import Inputs
from sksupclust._records.posterior import Posterior, make_prior
from sksupclust._records.pretrained import Weights
from sksupclust._records.refinement import Layers
from sksupclust._threads import cut

#: The log-odds of a place with no entity, or with one that a rule excludes.
IMPOSSIBLE = -60

_LEAST_IF_EXACT = 0.9  # the probability of the only entity that holds all of a row
_WEIGHT_OF_LABELS = 0.75
_N_IN_DOUBT, _N_ROUNDS, _ROWS_PER_CHUNK = 2, 3, 2**13


class Shortlist(NamedTuple):
    """Each row's likeliest entities, the best first. All are (rows, places, ...)."""

    candidates: Indices  # the best of each entity's, or -1
    log_odds: Floats  # against none of them
    is_exact: Mask  # whether it alone holds every value of the row
    codes: Inputs
    agreements: Inputs

    def take(self, rows: Indices | slice) -> "Shortlist":
        """Return some of the rows."""
        return Shortlist._make(part[rows] for part in self)

    def with_share(self, share: float) -> "Shortlist":
        """Take in the log-odds that a row has a match."""
        log_odds = np.where(self.candidates < 0, IMPOSSIBLE, self.log_odds + share)
        others = np.log1p((np.exp(log_odds) * ~self.is_exact).sum(axis=1))[:, None]
        least = np.where(self.is_exact, others + logit(_LEAST_IF_EXACT), IMPOSSIBLE)
        return self._replace(log_odds=np.maximum(log_odds, least))

    def describe(self) -> Floats:
        """Return what the posterior reads. A column counts as far as it disagrees."""
        log_odds = self.log_odds[..., None]
        unlike = (self.agreements / 64 - 1) * (self.agreements != 0)
        parts = [log_odds**0, log_odds.clip(-8, 8) / 4, self.codes / 127, unlike]
        return np.concatenate(parts, axis=-1)

    def isolate(self, places: Indices, theta: Floats) -> tuple[Floats, Floats]:
        """Return the log-odds of one entity of each row against all else, as a line.

        That is their offsets and their features, which are exact at ``theta``.
        """
        rows, features = np.arange(len(places)), self.describe()
        log_odds = self.log_odds + features @ theta
        odds = np.exp(log_odds.clip(max=-IMPOSSIBLE))
        odds[rows, places] = 0
        total = 1 + odds.sum(axis=1)
        rivals = np.einsum("ij,ijk->ik", odds / total[:, None], features)
        slopes = features[rows, places] - rivals
        return log_odds[rows, places] - np.log(total) - slopes @ theta, slopes


class LinkModel(NamedTuple):
    """Pretrained networks, and what answers taught. It holds no cell of any table."""

    architecture: str
    weights: Weights
    posterior: Posterior
    columns: Sequence[Any]  # that the posterior has a term for

    @classmethod
    def start(cls, prices: Mapping[Any, float]) -> "LinkModel":
        """Return the pretrained model, with a first term for each of some columns."""
        weights = load_link_weights()
        prior = make_prior(weights["prior"], len(prices))
        prior.mean[len(weights["prior"]) :] = list(prices.values())
        return cls(ARCHITECTURE, weights, prior, list(prices))

    def get_state(self) -> dict[str, Any]:
        """Return the model as plain values."""
        return self._asdict() | {"posterior": self.posterior._asdict()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "LinkModel":
        """Undo ``get_state``; refuse weights that this release would misread."""
        if state["architecture"] != ARCHITECTURE:
            raise ValueError(
                f"This model of links has the architecture {state['architecture']!r}, "
                "which this release of sksupclust cannot run. Upgrade sksupclust."
            )
        return cls(**{**state, "posterior": Posterior(**state["posterior"])})

    def shortlist(
        self,
        compared: Compared,
        candidates: Indices,
        entities: Indices,
        trained: Floats | None = None,
    ) -> Shortlist:
        """Rank the entities of some rows' candidates, as if half of them had one.

        ``trained`` has each candidate's log-odds by networks that many labels taught.
        """
        features, shape = compared.features, entities.shape
        network = Layers.of(self.weights, "pair")
        outputs = network.apply(features.reshape(-1, features.shape[2]))
        scores, codes = read_outputs(outputs.reshape(*shape, -1), np)
        rivalry = Rivalry.of(entities, compared.patterns)
        of_rows = weigh_rivals(self.weights, scores, codes, rivalry, np)
        if trained is not None:
            of_entities = trained - np.log(rivalry.is_same.sum(axis=2))
            of_rows += _WEIGHT_OF_LABELS * (of_entities - of_rows)
        odds = np.exp(of_rows.clip(IMPOSSIBLE, -IMPOSSIBLE))
        best = (rivalry.is_same * odds[:, None]).argmax(axis=2)
        leads = (best == np.arange(shape[1])) & (entities >= 0)
        totals = np.einsum("ijk,ik->ij", rivalry.is_same, odds)
        log_odds = np.where(leads, np.log(totals), IMPOSSIBLE)
        is_alone = compared.is_exact & (rivalry.n_as_equal == 0)
        is_exact = leads & (np.einsum("ijk,ik->ij", rivalry.is_same, is_alone) > 0)
        unsorted = Shortlist(
            np.where(leads, candidates, -1),
            log_odds,
            is_exact,
            np.rint(127 * codes).astype(np.int8),
            compared.agreements,
        )
        keys = np.where(is_exact, -np.inf, -log_odds)
        order = np.arange(shape[0])[:, None], keys.argsort(axis=1, kind="stable")
        return Shortlist._make(part[order] for part in unsorted)

    def estimate_share(self, shortlist: Shortlist) -> float:
        """Return the log-odds that a row of this list has a match."""
        log_odds = shortlist.log_odds
        return float(estimate_share(self.weights, log_odds, np.ones(len(log_odds)), np))

    def conclude(self, shortlist: Shortlist) -> Floats:
        """Return the log-odds against "none", as the answers have corrected them."""
        log_odds, theta = shortlist.log_odds.copy(), self.posterior.mean
        for chunk in cut(len(log_odds), _ROWS_PER_CHUNK) if theta.any() else ():
            log_odds[chunk] += shortlist.take(chunk).describe() @ theta
        return np.where(shortlist.candidates < 0, IMPOSSIBLE, log_odds)

    def teach(self, rows: Shortlist, places: Indices, same: Mask) -> "LinkModel":
        """Take in an answer on one entity of each of some rows."""
        posterior = self.posterior
        for _ in range(_N_ROUNDS if len(places) else 0):
            line = rows.isolate(places, posterior.mean)
            posterior = self.posterior.update(*line, same, np.ones(len(places)))
        return self._replace(posterior=posterior)

    def find_doubts(self, shortlist: Shortlist) -> Doubts:
        """Return what is in doubt. A pair is a row and, counted on, a candidate."""
        rows, places = np.nonzero(shortlist.candidates[:, :_N_IN_DOUBT] >= 0)
        theta, n_rows = self.posterior.mean, len(shortlist.log_odds)
        offsets = np.empty(len(rows))
        for chunk in cut(len(rows), _ROWS_PER_CHUNK):
            of_rows = shortlist.take(rows[chunk])
            offsets[chunk] = of_rows.isolate(places[chunk], theta)[0]

        def describe(pool: Indices) -> tuple[Floats, Inputs]:
            features = shortlist.take(rows[pool]).isolate(places[pool], theta)[1]
            return features, shortlist.agreements[rows[pool], places[pool]]

        pairs = PairGraph(
            rows, n_rows + shortlist.candidates[rows, places], offsets, n_rows
        )
        return Doubts(self.posterior, self.columns, pairs, describe)


def share_out(log_odds: Floats) -> Floats:
    """Return the probability of each entity. What a row's lack of 1 is for "none"."""
    shares = softmax(np.pad(log_odds.astype(np.float64), ((0, 0), (0, 1))), axis=1)
    return shares[:, :-1] * (log_odds > IMPOSSIBLE)


@cache
def load_link_weights(path: Path | None = None) -> Weights:
    """Read a file of weights; by default the one that ships with the package."""
    with (path or files(__package__) / "links.npz").open("rb") as file:
        return {name: array.astype(np.float32) for name, array in np.load(file).items()}
