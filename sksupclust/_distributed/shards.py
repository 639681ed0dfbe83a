"""Hold one Python value for each shard in a Dask DataFrame, and pass messages on.

A partition has the pickled messages for one shard. So Dask sizes, spills, shuffles and
recomputes them as it does any table, whatever arrays and texts they hold.
"""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from sksupclust._arrays import Indices
from sksupclust._threads import use_threads

Arrays = TypeVar("Arrays", bound=tuple[Any, ...])

#: A row's id is the number of its home shard, and then its position there.
POSITION_BITS = 24


class Shards(NamedTuple):
    """A value for each shard, or else one value that every shard may read."""

    frame: Any
    #: Whether a shard's value is the list of what was sent to it.
    is_inbox: bool = False

    @classmethod
    def of(cls, value: Any) -> "Shards":
        """Hold one value."""
        return cls(dd.from_pandas(_pack([value], [0], 0), npartitions=1))

    def persist(self) -> "Shards":
        """Start to compute the values, and keep them on the workers."""
        return self._replace(frame=self.frame.persist())

    def gather(self) -> "Shards":
        """Return the list of all shards' values, which must be small, as one value."""
        return Shards(self.frame.repartition(npartitions=1), is_inbox=True)

    def pick(self, shard: int) -> "Shards":
        """Return one shard's value, as a value that every shard may read."""
        return Shards(self.frame.partitions[shard].assign(shard=0))

    def compute(self) -> list[Any]:
        """Bring all shards' values to the client."""
        return _unpack(self.frame.compute(), is_inbox=True)


def each(function: Callable[..., Any], *inputs: Any) -> Shards:
    """Call a function for each shard, with that shard's value of any ``Shards``."""
    return Shards(_map(function, inputs, sends=False))


def send(function: Callable[..., Sequence[Any]], *inputs: Any) -> Shards:
    """Like ``each``, for a function that returns a message for every shard.

    The last input is the number of shards.
    """
    return _shuffle(_map(function, inputs, sends=True), inputs[-1])


def send_from_table(
    function: Callable[[Any, int], Sequence[Any]], n_shards: int, table: Any
) -> Shards:
    """Like ``send``, from the partitions of a user's table."""
    messages = table.map_partitions(
        _send_part, function, n_shards, meta=_pack([], [], 0)
    )
    return _shuffle(messages, n_shards)


def as_table(function: Callable[..., Any], meta: Any, *inputs: Shards) -> Any:
    """Like ``each``, for a function that returns the partition of a table."""
    frames, kinds = zip(*inputs, strict=True)
    return dd.map_partitions(
        _call, function, kinds, *frames, meta=meta, clear_divisions=True
    )


def home_of(ids: Indices) -> Indices:
    """Return the shard that holds each row."""
    return ids >> POSITION_BITS


def position_of(ids: Indices) -> Indices:
    """Return the place of each row in its shard."""
    return ids & 2**POSITION_BITS - 1


def scatter(keys: Any, n_shards: int) -> Indices:
    """Give equal integers one shard, and all shards about equally many."""
    return (pd.util.hash_array(keys) % np.uint64(n_shards)).astype(np.intp)


def list_by_shard(shards: Indices, n_shards: int) -> list[Indices]:
    """Return the positions that go to each shard, in order."""
    ends = np.bincount(shards, minlength=n_shards).cumsum()
    return np.split(shards.astype(np.uint16).argsort(kind="stable"), ends[:-1])


def deal(arrays: Arrays, shards: Indices, n_shards: int) -> list[Arrays]:
    """Split aligned arrays into a message for each shard."""
    return [take(arrays, some) for some in list_by_shard(shards, n_shards)]


def take(arrays: Arrays, some: Any) -> Arrays:
    """Index each of some aligned arrays."""
    return tuple.__new__(type(arrays), (array[some] for array in arrays))


def join(messages: Sequence[Arrays]) -> Arrays:
    """Undo ``deal``."""
    arrays = map(np.concatenate, zip(*messages, strict=True))
    return tuple.__new__(type(messages[0]), arrays)


def _map(function: Callable[..., Any], inputs: Sequence[Any], *, sends: bool) -> Any:
    kinds = tuple(one.is_inbox if isinstance(one, Shards) else None for one in inputs)
    given = (one.frame if isinstance(one, Shards) else one for one in inputs)
    return dd.map_partitions(
        _call_and_pack,
        *(sends, function, kinds, *given),
        meta=_pack([], [], 0),
        enforce_metadata=False,
        clear_divisions=True,
    )


def _shuffle(messages: Any, n_shards: int) -> Shards:
    divisions = list(range(n_shards + 1))
    shuffled = messages.set_index("shard", divisions=divisions, drop=False)
    return Shards(shuffled.clear_divisions(), is_inbox=True)


def _call(function: Callable[..., Any], kinds: Sequence[Any], *given: Any) -> Any:
    # Arrow keeps what shuffles have freed, and a worker would count that as in use.
    pa.default_memory_pool().release_unused()
    with use_threads(1):  # Dask already runs a task on each core
        return function(
            *(
                one if is_inbox is None else _unpack(one, is_inbox=is_inbox)
                for one, is_inbox in zip(given, kinds, strict=True)
            )
        )


def _call_and_pack(
    sends: bool, function: Callable[..., Any], kinds: Sequence[Any], *given: Any
) -> Any:
    found = _call(function, kinds, *given)
    # A value that all shards read has the number 0.
    own = max(one["shard"].iloc[0] for one in given if isinstance(one, pd.DataFrame))
    return _pack(found, range(len(found)), own) if sends else _pack([found], [own], own)


def _send_part(part: Any, function: Callable[..., Any], n_shards: int) -> Any:
    return _pack(function(part, n_shards), range(n_shards), 0)


def _pack(values: Sequence[Any], shards: Sequence[int], sender: int) -> Any:
    pickles = [pickle.dumps(value, 5) for value in values]
    # pa.array would copy them again each time that its buffer grows.
    buffers = np.cumsum([0, *map(len, pickles)], dtype=np.int64), b"".join(pickles)
    data = pa.Array.from_buffers(
        pa.large_binary(), len(pickles), [None, *map(pa.py_buffer, buffers)]
    )
    numbers = {"shard": shards, "sender": [sender] * len(shards)}
    table = pd.DataFrame(numbers, dtype=np.int64)
    return table.assign(data=pd.arrays.ArrowExtensionArray(data))


def _unpack(part: Any, *, is_inbox: bool) -> Any:
    data, order = pa.array(part["data"]), part["sender"].to_numpy().argsort()
    # By sender, since the order of arrival varies.
    values = [pickle.loads(data[at].as_buffer()) for at in order.tolist()]
    return values if is_inbox else values[0]
