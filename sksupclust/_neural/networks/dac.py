"""Deep Amortized Clustering (Lee, Lee and Teh, 2019; thesis, 3.1)."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import torch
from torch import Tensor, nn

from sksupclust._neural.networks.attention import MAB
from sksupclust._neural.networks.base import EncodedSets, PairNetwork, RowNetwork
from sksupclust._neural.networks.chunks import by_row_slices, by_rows
from sksupclust._neural.networks.induced import ISAB, PMA, ElementISAB
from sksupclust._neural.networks.layers import DistanceLogits, Embedding
from sksupclust._neural.networks.losses import (
    also_training,
    easiest_cluster_loss,
    labelled,
    names_clusters,
    row_loss,
)
from sksupclust._neural.networks.relations import Compared, RelationLogits, Relations
from sksupclust._neural.networks.sampling import draw, spread, take

_DISTANCE_ANCHORS, _RELATION_ANCHORS = 64, 24
_DECODER_POINTS = 8
_POOL_EVERY = 4
_MOST_ENCODED_ANEW = 512
_ELEMENTS_TO_JUDGE_ANCHORS = 2048
_THINNED_SHARE = 0.5
_LEFTOVER_SHARE = 0.02


class DACNetwork(RowNetwork):
    """Encode a set with ISAB blocks, then decode one cluster from a summary of it.

    Distance from the summary gives a first guess, which the decoder corrects. That
    guess is cheap, so it is also trained on many anchors per set.
    """

    decodes_what_is_left = True

    def __init__(
        self,
        n_features: int,
        *,
        width: int,
        n_layers: int,
        n_heads: int,
        n_points: int,
        relational: bool,
    ) -> None:
        super().__init__(Relations(n_features) if relational else None)
        self._without_relations: Callable[[], Any] = partial(
            type(self),
            n_features,
            width=width,
            n_layers=2 * n_layers,
            n_heads=n_heads,
            n_points=n_points,
            relational=False,
        )
        self.embed = Embedding(self.count_inputs(n_features), width)
        self.encoder = nn.ModuleList(
            ElementISAB(
                width,
                n_heads,
                n_points,
                shift=i,
                pool=i % _POOL_EVERY == 1,
                n_relations=self.n_relations * (i == 0),
            )
            for i in range(n_layers)
        )
        self.distance = DistanceLogits(width)
        self.condition = MAB(width, n_heads)
        self.hint = nn.Linear(1, width, bias=False)
        self.decoder = ISAB(width, n_heads, _DECODER_POINTS)
        self.correction = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def for_much_data(self) -> PairNetwork:
        return self._without_relations()

    def encode(self, X: Tensor, mask: Tensor, compared: Compared = None) -> EncodedSets:
        inputs, points = self.locate(X)
        H = self.by_sets(self._attend, inputs, points, mask, compared)
        return EncodedSets(H, mask, points, compared)

    def _attend(
        self, inputs: Tensor, points: Tensor, mask: Tensor, compared: Compared
    ) -> Tensor:
        H = by_rows(self.embed, inputs)  # (B, n, features) -> (B, n, d)
        pairs = self.relate(points, points, compared)
        for block in self.encoder:
            H = block(H, mask, pairs)
        return H

    def _distances(self, summaries: Tensor, H: Tensor) -> Tensor:
        return by_rows(lambda rows: self.distance(summaries, rows).mT, H).mT

    def _correct(self, sets: EncodedSets, summaries: Tensor, guess: Tensor) -> Tensor:
        """Return ``(B, A, n)`` logits for the clusters of ``(B, A, d)`` summaries."""
        B, A, width = summaries.shape

        def condition(some: slice) -> Tensor:
            hints = self.hint(guess[:, :, some, None].sigmoid())
            G = (sets.H[:, None, some] + hints).flatten(0, 1)  # (B * A, n, d)
            return self.condition(G, summaries.reshape(B * A, 1, width))

        G = by_row_slices(condition, sets.H)
        mask = sets.mask.repeat_interleave(A, dim=0)
        return guess + self.decoder(G, mask, self.correction).view(B, A, -1)


class AnchoredDAC(DACNetwork):
    """Decodes the cluster of a given anchor.

    The guess is good enough to choose among anchors, so a pass of filtering need
    decode only one. With relations it keeps the first encoding of a set, unless
    ``encodes_anew`` is set and little is left.
    """

    encodes_anew: Tensor

    def __init__(
        self, n_features: int, *, width: int, relational: bool, **sizes: int
    ) -> None:
        super().__init__(n_features, width=width, relational=relational, **sizes)
        if relational:
            self.register_buffer("encodes_anew", torch.tensor(False))
        self.decodes_one_anchor, size = relational, self.n_relations
        self.pair_logits = RelationLogits(width, size) if relational else None

    def for_much_data(self) -> PairNetwork:
        network = self._without_relations()
        network.decodes_one_anchor = True
        return network

    def most_encoded_anew(self) -> float:
        if self.relations is None:
            return inf
        return _MOST_ENCODED_ANEW if self.encodes_anew else 0

    def decode(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        # (B, A) -> (B, A, n)
        return self._correct(sets, take(sets.H, anchors), self.guess(sets, anchors))

    def rows(self, sets: EncodedSets, anchors: Tensor) -> tuple[Tensor, Tensor]:
        if self.decodes_one_anchor and anchors.shape[1] > 1:
            anchors = self._surest(sets, anchors)
        return super().rows(sets, anchors)

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Any) -> Tensor:
        if self.training:
            mask, labels = thin(mask, labels)
        left, left_labels = mask, labels
        if self.training and self.relations is not None:
            left, left_labels = thin(mask, labels)
        sets = self.encode(X, mask, **more)
        count = _DISTANCE_ANCHORS if self.relations is None else _RELATION_ANCHORS
        anchors = draw(labelled(labels), count, random=self.training)
        anchor = draw(labelled(left_labels), 1, random=self.training)
        guess, absolute = self.guess(sets, anchors), self.reports_error
        decoded = self.decode(sets._replace(mask=left), anchor)
        loss = row_loss(guess, labels, anchors, absolute=absolute)
        if self.training and self.relations is not None and sets.compared is None:
            distances = self.distance(take(sets.H, anchors), sets.H)
            loss = also_training(loss, row_loss(distances, labels, anchors))
        return loss + row_loss(decoded, left_labels, anchor, absolute=absolute)

    def guess(
        self, sets: EncodedSets, anchors: Tensor, among: EncodedSets | None = None
    ) -> Tensor:
        among, summaries = among or sets, take(sets.H, anchors)
        guess = self._distances(summaries, among.H)
        if self.pair_logits is None:
            return guess
        pairs = self.relate(take(sets.points, anchors), among.points, sets.compared)
        return guess + self.pair_logits(summaries, among.H, pairs)

    def _surest(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        """Return the ``(B, 1)`` anchors that filtering would pick from the guess."""
        count = min(sets.mask.shape[1], _ELEMENTS_TO_JUDGE_ANCHORS)
        positions, real = spread(sets.mask, count)
        guess = self.guess(sets, anchors, sets.of_elements(positions, real))
        others = real[:, None] & (positions[:, None] != anchors[..., None])
        P = guess.sigmoid() * others
        weight = sets.mask.sum(dim=1, keepdim=True) / real.sum(dim=1, keepdim=True)
        inside = 1 + weight * P.where(P > 0.5, 0).sum(dim=2)
        union = 1 + weight * P.where(P <= 0.5, 1).sum(dim=2)
        return anchors.gather(1, (inside / union).argmax(dim=1, keepdim=True))


class MinLossDAC(DACNetwork):
    """Decodes whichever cluster it finds easiest.

    It has no anchors, so its pair logits are the encoder's distances alone.
    """

    def __init__(
        self, n_features: int, *, width: int, n_heads: int, **settings: Any
    ) -> None:
        super().__init__(n_features, width=width, n_heads=n_heads, **settings)
        self.choose = PMA(width, n_heads, n_seeds=1)

    def decode(self, sets: EncodedSets, anchors: Tensor) -> Tensor:
        return self.distance(take(sets.H, anchors), sets.H)

    def rows(self, sets: EncodedSets, anchors: Tensor) -> tuple[Tensor, Tensor]:
        """Offer the network's own cluster, with its likeliest member as the anchor."""
        return with_likeliest(self._easiest(sets), sets.mask)

    def loss(self, X: Tensor, mask: Tensor, labels: Tensor, **more: Any) -> Tensor:
        if self.training:
            mask, labels = thin(mask, labels)
        sets = self.encode(X, mask, **more)
        anchors = draw(labelled(labels), _DISTANCE_ANCHORS, random=self.training)
        guess_loss = row_loss(self.decode(sets, anchors), labels, anchors)
        logits = self._easiest(sets)[:, 0]
        return guess_loss + easiest_cluster_loss(
            logits, labels, per_member=self.training
        )

    def _easiest(self, sets: EncodedSets) -> Tensor:
        summaries = self.choose(sets.H, sets.mask)
        return self._correct(sets, summaries, self._distances(summaries, sets.H))


def with_likeliest(logits: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Return the likeliest members of ``(B, 1, n)`` clusters, and their logits."""
    return logits.where(mask[:, None], -torch.inf).argmax(dim=2), logits


def thin(mask: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mask and the labels of sets that have lost random clusters."""
    if not names_clusters(labels):
        return mask, labels
    mask = mask & _keep_some_clusters(labels)
    return mask, labels.where(mask, -1)


def _keep_some_clusters(labels: Tensor) -> Tensor:
    """Mimic a later pass of filtering: clusters gone, but for a few members."""
    by_cluster, by_element, by_set = torch.rand(3, *labels.shape, device=labels.device)
    removed_share = by_set[:, :1] * (by_set[:, -1:] < _THINNED_SHARE)
    kept = take(by_cluster, labels.clamp(min=0)) >= removed_share
    spared = take(labels, draw(labels >= 0, 1, random=True))
    return kept | (labels == spared) | (labels < 0) | (by_element < _LEFTOVER_SHARE)
