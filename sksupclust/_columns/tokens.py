"""Split texts into hashed tokens, weigh those by rarity, and find shared ones."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sksupclust._arrays import Floats, Indices

Hashes = NDArray[np.uint32]
#: For each token of some texts, the index of its text and its hash.
Occurrences = tuple[Indices, Hashes]

# Not \W, which would cut the words of many scripts at their vowel signs.
_SEPARATORS = re.compile(r"[\s!-/:-@\[-`{-~\u00a1-\u00bf\u2000-\u206f\u3000-\u3004]+")
_LIST_SEPARATORS = re.compile("[,;|\u060c\u3001]")
_DIGIT = re.compile(r"\d")
_SHORTEST_CODE = 3
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Prior(NamedTuple):
    """The training frequencies of tokens, as ``weight`` further rows."""

    weight: float = 0
    frequencies: Mapping[str, tuple[Hashes, Floats]] = {}  # by kind of token


class Overlap(NamedTuple):
    """What the two texts of each pair share, with tokens weighed by their rarity."""

    cosine: Floats
    containment: Floats  # the share of the lighter text that the other has too
    total: Floats
    rarest: Floats
    rarest_unshared: Floats  # the lesser of the two texts' rarest own tokens


class Tokens:
    """Which tokens each text has. ``counts`` gives the rows that hold each text."""

    def __init__(
        self, found: Occurrences, counts: Indices, prior: Prior, kind: str
    ) -> None:
        self.hashes, columns = np.unique(found[1], return_inverse=True)
        entries = np.ones(len(columns), dtype=np.float32)
        positions = found[0].astype(np.int32), columns.astype(np.int32)
        self.present = sparse.csr_array(
            (entries, positions), (len(counts), len(self.hashes))
        )
        self.present.data[:] = 1
        self.counts = counts @ self.present  # of rows, for each token
        seen, n_rows = self.counts.astype(np.float64), counts.sum() + prior.weight
        if prior.weight and kind in prior.frequencies:
            known, frequencies = prior.frequencies[kind]
            _, here, there = np.intersect1d(self.hashes, known, True, True)
            seen[here] += prior.weight * frequencies[there]
        self.rarity = np.log((n_rows + 1) / np.maximum(seen, 0.5)).astype(np.float32)

    @cached_property
    def weighted(self) -> sparse.csr_array:
        """The texts' tokens, each with its rarity."""
        present = self.present
        entries = self.rarity[present.indices], present.indices, present.indptr
        return sparse.csr_array(entries, present.shape)

    @cached_property
    def totals(self) -> Floats:
        """The summed rarity of each text."""
        return np.maximum(self.present @ self.rarity, 1e-9)

    @cached_property
    def norms(self) -> Floats:
        """The length of each text's TF-IDF vector."""
        return np.maximum(np.sqrt(self.present @ self.rarity**2), 1e-9)

    def cosine(self, left: Indices, right: Indices) -> Floats:
        """Return the TF-IDF cosine of pairs of texts."""
        shared = self.present[left].multiply(self.present[right])
        return shared @ self.rarity**2 / (self.norms[left] * self.norms[right])

    def overlap(self, left: Indices, right: Indices) -> Overlap:
        """Measure what pairs of texts share."""
        one, other = self.present[left], self.present[right]
        shared = one.multiply(other)
        total = shared @ self.rarity
        return Overlap(
            shared @ self.rarity**2 / (self.norms[left] * self.norms[right]),
            total / np.minimum(self.totals[left], self.totals[right]),
            np.log1p(total),
            self._rarest(shared),
            np.minimum(self._rarest(one - shared), self._rarest(other - shared)),
        )

    def of_rows(self, codes: Indices, hashes: Hashes) -> sparse.csr_array:
        """Return each row's tokens, in the columns of a larger vocabulary."""
        present = self.present
        columns = hashes.searchsorted(self.hashes).astype(np.int32)[present.indices]
        ends = np.append(present.indptr, present.indptr[-1])  # code -1 has no tokens
        shape = present.shape[0] + 1, len(hashes)
        return sparse.csr_array((present.data, columns, ends), shape)[codes]

    def project(self, width: int) -> Floats:
        """Map each text to a unit vector, by random signs that the hashes decide."""
        mixed = (self.hashes * HASH_MULTIPLIER) >> np.uint64(32)
        signs = (mixed[:, None] >> np.arange(width, dtype=np.uint64)) % 2 * 2.0 - 1
        vectors = self.present @ signs
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)

    def _rarest(self, tokens: sparse.csr_array) -> Floats:
        values = np.append(self.rarity[tokens.indices], np.float32(0))
        rarest = np.maximum.reduceat(values, tokens.indptr[:-1])
        return rarest * (np.diff(tokens.indptr) > 0)


def count_values(codes: Indices, distinct: Indices) -> Indices:
    """Count the distinct rows that hold each code from 0 up."""
    return np.bincount(codes[distinct] + 1, minlength=codes.max() + 2)[1:]


def hash_tokens(
    texts: Sequence[str], split: Callable[[str], Iterable[str]]
) -> Occurrences:
    """Hash the tokens into which ``split`` cuts each text, alike in every process."""
    hashes = [
        [crc32(token.encode(errors="replace")) for token in split(text) if token]
        for text in texts
    ]
    owners = np.arange(len(texts)).repeat([len(some) for some in hashes])
    return owners, np.fromiter(chain.from_iterable(hashes), np.uint32, len(owners))


def hash_trigrams(texts: Sequence[str]) -> Occurrences:
    """Hash each three consecutive characters, with separators left out."""
    padded = [f" {squeeze(text) or text} " for text in texts]
    encoded = "".join(padded).encode("utf-32-le", errors="replace")
    characters = np.frombuffer(encoded, np.uint32).astype(np.uint64)
    owners = np.arange(len(texts)).repeat([len(text) for text in padded])
    packed = characters[:-2] << np.uint64(42) | characters[1:-1] << np.uint64(21)
    hashes = (packed | characters[2:]) * HASH_MULTIPLIER >> np.uint64(32)
    inside = owners[:-2] == owners[2:]
    return owners[:-2][inside], hashes[inside].astype(np.uint32)


def squeeze(text: str) -> str:
    """Remove spaces and punctuation."""
    return _SEPARATORS.sub("", text)


def split_plain_words(text: str) -> list[str]:
    """Cut at spaces and punctuation."""
    return [word for word in _SEPARATORS.split(text) if word]


def split_words(text: str) -> list[str]:
    """Return the words, and those with punctuation inside once more without it."""
    words = split_plain_words(text)
    return words + [squeeze(part) for part in text.split() if not part.isalnum()]


def split_items(text: str) -> list[str]:
    """Cut a list into its items; the order of an item's words does not matter."""
    items = _LIST_SEPARATORS.split(text)
    return [" ".join(sorted(split_plain_words(item))) for item in items]


def split_codes(text: str) -> list[str]:
    """Return the words that hold a digit, like model numbers, without punctuation."""
    codes = (squeeze(part) for part in text.split() if _DIGIT.search(part))
    return [code for code in codes if len(code) >= _SHORTEST_CODE]
