"""Address items to shards, and route them there in rounds with a bounded fan-out.

If each shard wrote to every other, the messages would grow with the square of the
table. In a round, a shard instead cuts its mail's range of shards into a few parts, and
hands each part to one shard inside it. Items arrive in the order of their senders.
"""

from collections.abc import Iterator, Sequence
from functools import singledispatch
from itertools import count, pairwise
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sksupclust._arrays import Indices

_MOST_RECEIVERS = 128  # of one shard in one round


class Mail(NamedTuple):
    """Some items, each with the shard to which it goes."""

    shards: Indices
    items: Any  # aligned arrays, or anything else that ``take`` and ``join`` know
    at: Indices | None = None  # the item of each address, unless they are aligned

    @classmethod
    def once_each(cls, shards: Indices, items: Any, at: Indices) -> "Mail":
        """Send an item only once to a shard, however often it is listed."""
        keys = np.sort(shards.astype(np.int64) << 32 | at)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return cls(keys >> 32, items, keys & 2**32 - 1)


class MailRound(NamedTuple):
    """The ranges of shards that mail is known to be for, before a round and after."""

    before: Indices | None  # the start of each range, then the end of the last
    after: Indices
    n_senders: int

    def list_receivers(self, sender: int) -> Iterator[tuple[int, int, range]]:
        """Yield each range for which a sender may have mail, and who is handed that."""
        bounds, place, n_senders = self.after, sender, self.n_senders
        if self.before is not None:
            at = self.before.searchsorted(sender, side="right")
            first, last = self.before[at - 1 : at + 1].tolist()
            bounds = bounds[slice(*bounds.searchsorted([first, last + 1]))]
            place, n_senders = sender - first, last - first
        for start, stop in pairwise(bounds.tolist()):
            low, high = ((stop - start) * p // n_senders for p in (place, place + 1))
            yield start, stop, range(start + low, start + max(high, low + 1))


def plan_rounds(n_senders: int, n_shards: int) -> list[MailRound]:
    """Return as few rounds as the limit on receivers allows."""
    n_rounds = next(n for n in count(1) if _MOST_RECEIVERS**n >= n_shards)
    width = ceil(n_shards ** (1 / n_rounds))
    counts = [*(min(width**n, n_shards) for n in range(1, n_rounds)), n_shards]
    bounds = [np.arange(n + 1) * n_shards // n for n in counts]
    later = (MailRound(*ends, n_shards) for ends in pairwise(bounds))
    return [MailRound(None, bounds[0], n_senders), *later]


def dispatch(mails: Sequence[Mail], step: MailRound, sender: int) -> Iterator[Any]:
    """Yield each receiver with its part of each mail, and the addresses if need be."""
    is_last = step.after[-1] == len(step.after) - 1
    orders = [mail.shards.astype(np.uint16).argsort(kind="stable") for mail in mails]
    addresses = [mail.shards[order] for mail, order in zip(mails, orders, strict=True)]
    for start, stop, receivers in step.list_receivers(sender):
        pieces = [
            np.array_split(
                order[slice(*to.searchsorted([start, stop]))], len(receivers)
            )
            for order, to in zip(orders, addresses, strict=True)
        ]
        for receiver, *chosen in zip(receivers, *pieces, strict=True):
            message = []
            for (shards, items, at), some in zip(mails, chosen, strict=True):
                part = take(items, some if at is None else at[some])
                message.append(part if is_last else (shards[some], part))
            yield receiver, message


@singledispatch
def take(items: Any, some: Any) -> Any:
    """Index an array, or each of some aligned ones."""
    if isinstance(items, tuple):
        return tuple.__new__(type(items), (take(part, some) for part in items))
    return items.take(some) if isinstance(items, pd.DataFrame) else items[some]


def join(parts: Sequence[Any]) -> Any:
    """Put parts of one kind end to end."""
    return join_like(parts[0], parts)


@singledispatch
def join_like(first: Any, parts: Sequence[Any]) -> Any:
    """Do that, given the first of them."""
    if isinstance(first, tuple):
        return tuple.__new__(type(first), map(join, zip(*parts, strict=True)))
    if isinstance(first, pd.DataFrame):
        return pd.concat([part for part in parts if len(part)] or [first])
    return np.concatenate(parts)
