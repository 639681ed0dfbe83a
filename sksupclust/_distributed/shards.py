"""Hold one Python value for each shard in a Dask DataFrame, and pass mail on.

A partition has the pickled value or messages of one shard. So Dask sizes, spills,
shuffles and recomputes them as it does any table, whatever arrays and texts they hold.
"""

import pickle
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from sksupclust._arrays import Indices
from sksupclust._distributed.mail import Mail, MailRound, dispatch, join, plan_rounds
from sksupclust._threads import use_threads

#: A row's id is the number of its home shard, and then its position there.
POSITION_BITS = 24


class Shards(NamedTuple):
    """A value for each shard, or else one value that every shard may read."""

    frame: Any
    #: Makes a shard's value of the list of what its partition holds.
    open: Callable[[list[Any]], Any] = itemgetter(0)

    @classmethod
    def of(cls, *values: Any) -> "Shards":
        """Hold one value, or one for each shard."""
        return cls(dd.from_pandas(_pack(enumerate(values), 0), chunksize=1))

    def persist(self) -> "Shards":
        """Start to compute the values, and keep them on the workers."""
        return self._replace(frame=self.frame.persist())

    def gather(self) -> "Shards":
        """Return the list of all shards' values, which must be small, as one value."""
        return Shards(self.frame.repartition(npartitions=1), list)

    def pick(self, shard: int) -> "Shards":
        """Return one shard's value, as a value that every shard may read."""
        return Shards(self.frame.partitions[shard].assign(shard=0))

    def compute(self) -> list[Any]:
        """Bring the values that ``each`` gave to the client."""
        return _unpack(self.frame.compute())


def each(function: Callable[..., Any], *inputs: Any) -> Shards:
    """Call a function for each shard, with that shard's value of any ``Shards``."""
    return Shards(_map(function, inputs, None))


def send(n_shards: int, function: Callable[..., Any], *inputs: Any) -> Shards:
    """Like ``each``, for a function that returns a ``Mail``, or a list of them.

    A shard's value is then the items that it was sent, or a list of those.
    """
    n_senders = max(one.frame.npartitions for one in inputs if isinstance(one, Shards))
    first, *later = plan_rounds(n_senders, n_shards)
    return _deliver(_map(function, inputs, first), later, n_shards)


def send_from_table(
    n_shards: int, function: Callable[[Any], Mail], table: Any
) -> Shards:
    """Like ``send``, from the partitions of a user's table."""
    table = table.optimize()  # which may fuse partitions
    first, *later = plan_rounds(table.npartitions, n_shards)
    messages = table.map_partitions(_send_part, function, first, meta=_pack([], 0))
    return _deliver(messages, later, n_shards)


def as_table(function: Callable[..., Any], meta: Any, *inputs: Shards) -> Any:
    """Like ``each``, for a function that returns the partition of a table."""
    frames, openers = zip(*inputs, strict=True)
    return dd.map_partitions(
        _call, _Job(function, openers, None), *frames, meta=meta, clear_divisions=True
    )


def home_of(ids: Indices) -> Indices:
    """Return the shard that holds each row."""
    return ids >> POSITION_BITS


def position_of(ids: Indices) -> Indices:
    """Return the place of each row in its shard."""
    return ids & 2**POSITION_BITS - 1


def send_home(items: Any) -> Mail:
    """Address aligned arrays to the homes of the rows that the first of them names."""
    return Mail(home_of(items[0]), items)


def scatter(keys: Any, n_shards: int) -> Indices:
    """Give equal integers one shard, and all shards about equally many."""
    return (pd.util.hash_array(keys) % np.uint64(n_shards)).astype(np.intp)


class _Job:
    """A step's function, in an object that Dask does not take for a task."""

    def __init__(
        self, function: Any, openers: Sequence[Any], step: MailRound | None
    ) -> None:
        self.function, self.openers, self.step = function, openers, step


def _map(
    function: Callable[..., Any], inputs: Sequence[Any], step: MailRound | None
) -> Any:
    openers = [one.open if isinstance(one, Shards) else None for one in inputs]
    given = (one.frame if isinstance(one, Shards) else one for one in inputs)
    return dd.map_partitions(
        _call_and_pack,
        *(_Job(function, openers, step), *given),
        meta=_pack([], 0),
        enforce_metadata=False,
        clear_divisions=True,
    )


def _deliver(messages: Any, later: Sequence[MailRound], n_shards: int) -> Shards:
    divisions = list(range(n_shards + 1))
    arrived = messages.set_index("shard", divisions=divisions, drop=False)
    inboxes = Shards(arrived.clear_divisions(), _open_messages)
    if not later:
        return inboxes
    return _deliver(_map(_readdress, [inboxes], later[0]), later[1:], n_shards)


def _open_messages(messages: list[Any]) -> Any:
    kinds = [join(parts) for parts in zip(*messages, strict=True)]
    return kinds if len(kinds) > 1 else kinds[0]


def _readdress(arrived: Any) -> list[Mail]:
    return [Mail(*kind) for kind in _as_list(arrived)]


def _as_list(one_or_more: Any) -> list[Any]:
    return one_or_more if isinstance(one_or_more, list) else [one_or_more]


def _call(job: _Job, *given: Any) -> Any:
    # Arrow keeps what shuffles have freed, and a worker would count that as in use.
    pa.default_memory_pool().release_unused()
    pairs = zip(given, job.openers, strict=True)
    with use_threads(1):  # Dask already runs a task on each core
        return job.function(
            *(v if open_ is None else open_(_unpack(v)) for v, open_ in pairs)
        )


def _call_and_pack(job: _Job, *given: Any) -> Any:
    result = _call(job, *given)
    # A value that all shards read has the number 0.
    shard = max(one["shard"].iloc[0] for one in given if isinstance(one, pd.DataFrame))
    if job.step is None:
        return _pack([(shard, result)], shard)
    return _pack(dispatch(_as_list(result), job.step, shard), shard)


def _send_part(
    part: Any, function: Any, step: MailRound, partition_info: Any = None
) -> Any:
    sender = partition_info["number"]
    return _pack(dispatch([function(part)], step, sender), sender)


def _pack(addressed: Iterable[tuple[int, Any]], sender: int) -> Any:
    stream, shards, ends = pa.BufferOutputStream(), [], [0]
    for shard, value in addressed:
        pickle.dump(value, stream, 5)
        shards.append(shard)
        ends.append(stream.tell())
    buffers = [None, pa.py_buffer(np.array(ends, dtype=np.int64)), stream.getvalue()]
    data = pa.Array.from_buffers(pa.large_binary(), len(shards), buffers)
    table = pd.DataFrame(
        {"shard": shards, "sender": [sender] * len(shards)}, dtype=np.int64
    )
    return table.assign(data=pd.arrays.ArrowExtensionArray(data))


def _unpack(part: Any) -> list[Any]:
    # By sender, since the order of arrival varies.
    data = pa.array(part["data"])
    order = part["sender"].to_numpy().argsort(kind="stable")
    return [pickle.loads(data[at].as_buffer()) for at in order.tolist()]
