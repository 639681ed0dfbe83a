"""Measure predict_table from Parquet to Parquet (an hour, on a quiet machine)."""

import os
import signal
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from math import ceil, log2
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any, NamedTuple
from unittest.mock import patch

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import real_data
import table_data
from common import Row, by_name, run_parts, seeds, summarize, timed
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score

from sksupclust import GraphClusterer, RecordClusterer
from sksupclust._distributed import counts, groups, sample, shards
from sksupclust._distributed import table as steps
from sksupclust._distributed.mail import MailRound, plan_rounds
from sksupclust.dask import predict_table
from sksupclust.datasets import make_mog_sets, make_people
from sksupclust.metrics import pairwise_f1_score
from sksupclust.preprocessing import join_labels, split_sets

SMALL, LARGE, ROWS_PER_FILE, SET_SIZES = 500_000, 5_000_000, 62_500, (30, 70)
_N_TRACED = 5  # shards
# As the guide advises for many sets.
NO_TRIMMING = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}


class Run(NamedTuple):
    """What one call of ``predict_table`` gave and cost."""

    ids: pd.Series
    seconds: float
    peak: float  # of the largest worker, in GB
    shuffled: float  # bytes, in all shuffles together


def _points(n_sets: int, seed: int) -> pd.DataFrame:
    sets, labels = make_mog_sets(n_sets, n_elements=SET_SIZES, random_state=seed)
    page = np.arange(n_sets).repeat(list(map(len, sets)))
    table = pd.DataFrame(np.vstack(sets), columns=["x", "y"])
    table = table.assign(page=page, truth=np.concatenate(labels))
    return table.sample(frac=1, random_state=0, ignore_index=True)


@cache
def _model() -> GraphClusterer:
    train = split_sets(_points(200, 0), by="page", features=["x", "y"], label="truth")
    return GraphClusterer(max_epochs=5, random_state=0).fit(*train)


@contextmanager
def _stored(table: pd.DataFrame, n_files: int = 0) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        spread = dd.from_pandas(table, n_files or -(-len(table) // ROWS_PER_FILE))
        spread.to_parquet(Path(folder, "in"), compute_kwargs={"scheduler": "sync"})
        yield Path(folder)


def _run(
    est: Any, folder: Path, n_workers: int, by: Any = "page", kill_after: float = 0
) -> Run:
    with (
        dask.config.set(NO_TRIMMING if by else {}),
        LocalCluster(
            host="127.0.0.1",
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit="2GB",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(exec, "import sksupclust.dask")  # start-up is no cost of the rows
        before = set(client.run(os.getpid).values())
        if kill_after:
            Timer(kill_after, os.kill, [min(before), signal.SIGKILL]).start()
        _, seconds = timed(_write_clusters, est, folder, by)
        if (set(client.run(os.getpid).values()) != before) != bool(kill_after):
            raise RuntimeError("A worker was restarted, or was not when it should be.")
        peak = max(client.run(_own_peak).values())
        metrics = cluster.scheduler.cumulative_worker_metrics
    shuffled = sum(
        n for key, n in metrics.items() if key[-2:] == ("p2p-shards", "bytes")
    )
    ids = pd.read_parquet(folder / "out").cluster.sort_index()
    return Run(ids, seconds, peak, shuffled)


def _write_clusters(est: Any, folder: Path, by: Any) -> None:
    found = predict_table(est, dd.read_parquet(folder / "in"), by=by)
    found.to_parquet(folder / "out", overwrite=True)


def _own_peak() -> float:
    """Return this process's peak in GB; the usual count starts at its parent's size."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def _locally(table: pd.DataFrame) -> tuple[np.ndarray, float]:
    sets, _ = split_sets(table, by="page", features=["x", "y"])
    labels, seconds = timed(_model().predict, sets)
    return join_labels(table, labels, by="page"), seconds


def workers(args: Namespace) -> Iterator[Row]:
    """Cluster sets of about 50 points, each scattered over all files."""
    table = _points(SMALL // 50, 1)
    local, seconds = _locally(table)
    yield f"{len(table):,} rows, a local predict", f"{seconds:.0f} s"
    with _stored(table) as folder:
        for name, n_workers, share in (
            ("one worker", 1, 0),
            ("two workers", 2, 0),
            ("two workers, one killed halfway", 2, 0.5),
        ):
            found, seconds, *_ = _run(
                _model(), folder, n_workers, kill_after=share * seconds
            )
            agreement = adjusted_rand_score(local, found)
            yield name, f"{seconds:.0f} s; ARI to the local clusters {agreement:.6f}"


def large(args: Namespace) -> Iterator[Row]:
    """Cluster ten times as many, and check one set in a hundred."""
    table = _points(LARGE // 50, 1)
    with _stored(table) as folder:
        found, seconds, peak, _ = _run(_model(), folder, 2)
    checked = table[table.page % 100 == 0]
    agreement = adjusted_rand_score(_locally(checked)[0], found[checked.index])
    yield (
        f"{len(found):,} of {len(table):,} rows, two workers",
        f"{seconds:.0f} s, {peak:.2f} GB each; ARI to the local ones {agreement:.6f}",
    )


def _people(args: Namespace, n_copies: int) -> tuple[Any, pd.DataFrame, pd.Series]:
    """Return a model of one thread, a grown table of people, and its labels."""
    train = table_data.train_and_test(table_data.read(args.data, "people"))[0]
    table = table_data.grown_people(args.data, n_copies)
    est = table_data.fit(RecordClusterer(n_jobs=1), train, args.seed)
    return est, table, table.pop("label")


def _report(labels: Any, run: Run) -> str:
    return (
        f"F1 {pairwise_f1_score(labels, run.ids):.3f}, {run.seconds:.0f} s, at most "
        f"{run.peak:.1f} GB a worker, {run.shuffled / len(labels):.0f} B shuffled a row"
    )


def records(args: Namespace) -> Iterator[Row]:
    """Cluster 458,000 people as one table, on one worker and locally."""
    est, table, labels = _people(args, 10)
    found, seconds = timed(est.predict, table)
    yield (
        "a local predict",
        f"F1 {pairwise_f1_score(labels, found):.3f}, {seconds:.0f} s",
    )
    with _stored(table, 4) as folder:
        yield "one worker, 4 files", _report(labels, _run(est, folder, 1, None))


def records_on_two(args: Namespace) -> Iterator[Row]:
    """Do that on two workers; then from other files with a crash, and with skew."""
    est, table, labels = _people(args, 10)
    with _stored(table, 4) as folder:
        first = _run(est, folder, 2, None)
    yield "two workers, 4 files", _report(labels, first)
    with _stored(table, 40) as folder:
        run = _run(est, folder, 2, None, kill_after=first.seconds / 2)
    same = adjusted_rand_score(first.ids, run.ids) == 1
    found = f"{_report(labels, run)}; the same clusters: {same}"
    yield "40 files, one worker killed halfway", found
    table.loc[labels % 10 == 0, ["surname", "birth_place"]] = "smith", "london"
    with _stored(table, 4) as folder:
        run = _run(est, folder, 2, None)
    yield "a tenth with one surname and birth place", _report(labels, run)


def many_records(args: Namespace) -> Iterator[Row]:
    """Cluster 4,580,000 people on two workers."""
    est, table, labels = _people(args, 100)
    with _stored(table, 40) as folder:
        del table
        yield "4,580,000 people", _report(labels, _run(est, folder, 2, None))


def many_records_locally(args: Namespace) -> Iterator[Row]:
    """Cluster those in one process, on both cores."""
    est, table, labels = _people(args, 100)
    found, seconds = timed(est.set_params(n_jobs=None).predict, table)
    score = pairwise_f1_score(labels, found)
    yield "4,580,000 people, a local predict", f"F1 {score:.3f}, {seconds:.0f} s"


def _trace_steps(n_rounds: int) -> tuple[Counter[Any], Counter[Any]]:
    """Cluster a small table, with so many rounds of grouping; count its kinds of step.

    A step runs on ``_N_TRACED`` partitions if it runs on every shard, or else on few.
    """
    maps, sends, map_partitions = Counter[int](), Counter[Any](), shards._map

    def count_map(*arguments: Any) -> Any:
        maps[(frame := map_partitions(*arguments)).npartitions] += 1
        return frame

    def count_send(*sizes: int) -> Any:
        sends[sizes] += 1
        return plan_rounds(*sizes)

    table = make_people(300, random_state=0)[0]
    with (
        dask.config.set(scheduler="sync"),
        patch.multiple(shards, _map=count_map, plan_rounds=count_send),
        patch.multiple(groups, _MOST_EDGES=-1, _MOST_ROUNDS=n_rounds),
        patch.object(steps, "_count_shards", lambda _: _N_TRACED),
        patch.object(sample, "count_hops", lambda *_: 3),
        patch.object(counts, "_MOST_SHARED_KEYS", 100),
    ):
        predict_table(RecordClusterer(), dd.from_pandas(table, _N_TRACED))
    return maps, sends


def messages(args: Namespace) -> Iterator[Row]:
    """Count the tasks and the messages of very large tables, without running those."""
    for n_shards in (2500, 25_000):
        # A row has about five likely pairs, and a round of grouping halves them.
        n_edges = 5 * n_shards * steps._ROWS_PER_SHARD
        maps, sends = _trace_steps(ceil(log2(n_edges / groups._MOST_EDGES)))
        sizes = defaultdict(lambda: sample._MOST_PIECES, {1: 1, _N_TRACED: n_shards})
        n_tasks, n_messages = sum(sizes[n] * count for n, count in maps.items()), 0
        for (senders, receivers), count in sends.items():
            rounds = plan_rounds(sizes[senders], sizes[receivers])
            for number, step in enumerate(rounds):
                # Dask has a task for each side; a later round has one of ours too.
                n_tasks += count * (
                    step.n_senders * (1 + (number > 0)) + sizes[receivers]
                )
                n_messages += count * _count_messages(step)
        found = f"{sends.total()} shuffles, {n_tasks:,} tasks, {n_messages:,} messages"
        yield f"{n_shards:,} shards", found


def _count_messages(step: MailRound) -> int:
    parts = chain.from_iterable(map(step.list_receivers, range(step.n_senders)))
    return sum(len(receivers) for *_, receivers in parts)


def stream(args: Namespace) -> Iterator[Row]:
    """Train as the guide does, on receipts in four partitions."""
    table, scores = real_data.read_table(args.data, "receipts"), []
    train, test = real_data.receipts(args.data)
    columns = {"features": list(train[0][0].columns), "label": "field"}
    spread = dd.from_pandas(table[table.split == "train"], npartitions=4)
    parts = spread.shuffle("receipt").persist(scheduler="sync").partitions
    for seed in seeds(args):
        est = GraphClusterer(random_state=seed)
        for epoch in range(20):
            for index in np.random.default_rng(epoch).permutation(4):
                part = parts[int(index)].compute(scheduler="sync")
                est.partial_fit(*split_sets(part, by="receipt", **columns))
        whole = GraphClusterer(max_epochs=20, random_state=seed).fit(*train)
        scores.append([est.score(*test), whole.score(*test)])
    streamed, whole = np.array(scores).T
    found = f"{summarize(streamed)}; fit {summarize(whole)}"
    yield "receipts, 20 epochs of partial_fit", found


if __name__ == "__main__":
    of_records = records, records_on_two, many_records, many_records_locally, messages
    run_parts(__doc__, by_name(workers, large, *of_records, stream))
