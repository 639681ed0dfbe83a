"""List each candidate pair once, with the number of rows that agree as its two do.

Those rows all hold the rarest value on which the pair agrees, so they are counted in
the shard of that value.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sksupclust._arrays import Floats, Indices
from sksupclust._distributed.candidates import Found, Sketched, unpack
from sksupclust._distributed.mail import Mail, take
from sksupclust._distributed.shards import (
    home_of,
    position_of,
    scatter,
)
from sksupclust._records.compare import count_holders
from sksupclust._records.counts import TableCounts

_MOST_HOLDERS = 10_000  # of a value; where all are commoner, the count is estimated


class Pairs(NamedTuple):
    """Candidates. Each is compared at its host's home, to which its guest is sent."""

    hosts: Indices
    guests: Indices
    similarity: Any
    agreeing: Floats  # the logarithm of that number of rows


def send_to_values(
    found: tuple[Found, Any], sketched: Sketched, counts: TableCounts, n_shards: int
) -> list[Mail]:
    """Send each pair to its rarest agreeing value, and each row to all its values."""
    (ids, entries), codes, holders = found[0], sketched.sketches.codes, sketched.holders
    (similarity, others, patterns), rows = unpack(entries), position_of(ids)
    agrees = np.unpackbits(patterns[:, None], 1, codes.shape[1], "little") > 0
    shares = np.where(agrees, holders[rows] / counts.whole.n_rows, 1)
    rarest = rows, shares.argmin(axis=1)
    is_rare = (holders > 1) & (holders <= _MOST_HOLDERS)
    of_values = scatter(codes.ravel(), n_shards).reshape(codes.shape)
    is_counted = is_rare[rarest] & (patterns > 0)
    shards = np.where(is_counted, of_values[rarest], scatter(ids + others, n_shards))
    estimates = counts.whole.n_rows * shares.prod(axis=1) * ~is_counted
    asked = ids, others, similarity, patterns, estimates.astype(np.float32)
    holding = np.r_[of_values[is_rare], shards], np.r_[is_rare.nonzero()[0], rows]
    held = Mail.once_each(holding[0], (sketched.sketches.ids, codes), holding[1])
    return [Mail(shards, asked), held]


def count_agreeing(arrived: Sequence[Any]) -> Mail:
    """Drop the pairs that were listed twice, and send the others to their guests."""
    asked, (ids, codes) = arrived
    low, high = np.minimum(*asked[:2]), np.maximum(*asked[:2])
    order = np.lexsort((high, low))
    is_new = (np.diff(low[order], prepend=-1) | np.diff(high[order], prepend=-1)) != 0
    one, _, similarity, patterns, estimates = take(asked, order[is_new])
    low, high = low[order[is_new]], high[order[is_new]]
    left = ids.searchsorted(one).astype(np.int32)
    counted = count_holders(codes, len(ids), patterns.astype(np.int32), left)
    # Either row may be the guest, so that all shards get a like share of the work.
    hosts = np.where((low ^ high) & 1, low, high)
    agreeing = np.log(np.maximum(counted, estimates)).astype(np.float16)
    pairs = Pairs(hosts, low + high - hosts, similarity, agreeing)
    return Mail(home_of(pairs.guests), pairs)
