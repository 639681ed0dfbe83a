"""Measure predict_table from Parquet to Parquet (half an hour, on a quiet machine)."""

import os
import runpy
import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import real_data
import table_data
from common import Row, outcome, run_targets, seeds, summarize, timed
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import pair_confusion_matrix

from sksupclust import GraphClusterer
from sksupclust.dask import predict_table
from sksupclust.datasets import make_mog_sets
from sksupclust.metrics import pairwise_f1_score
from sksupclust.preprocessing import join_labels, split_sets

SMALL, LARGE, ROWS_PER_FILE, SET_SIZES = 500_000, 5_000_000, 62_500, (30, 70)
NO_TRIMMING = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}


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
def _stored(table: pd.DataFrame) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        spread = dd.from_pandas(table, chunksize=ROWS_PER_FILE)
        spread.to_parquet(Path(folder, "in"), compute_kwargs={"scheduler": "sync"})
        yield Path(folder)


def _run(
    est: Any, folder: Path, n_workers: int, by: str = "page", kill_after: float = 0
) -> tuple[pd.Series, float, float]:
    """Return the ids, the seconds, and the largest peak of a worker in GB."""
    with (
        dask.config.set(NO_TRIMMING),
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
        lazy = predict_table(est, dd.read_parquet(folder / "in"), by=by)
        _, seconds = timed(lambda: lazy.to_parquet(folder / "out", overwrite=True))
        if (set(client.run(os.getpid).values()) != before) != bool(kill_after):
            raise RuntimeError("A worker was restarted, or was not when it should be.")
        peak = max(client.run(_own_peak).values())
    return pd.read_parquet(folder / "out").cluster.sort_index(), seconds, peak


def _own_peak() -> float:
    """Return this process's peak in GB; the usual count starts at its parent's size."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def _locally(table: pd.DataFrame) -> tuple[np.ndarray, float]:
    sets, _ = split_sets(table, by="page", features=["x", "y"])
    labels, seconds = timed(_model().predict, sets)
    return join_labels(table, labels, by="page"), seconds


def rows(args: Namespace) -> Iterator[Row]:
    """Cluster sets of about 50 points, each scattered over all files."""
    table = _points(SMALL // 50, 1)
    local, local_seconds = _locally(table)
    with _stored(table) as folder:
        _, one, _ = _run(_model(), folder, 1)
        found, two, _ = _run(_model(), folder, 2)
        again, slower, _ = _run(_model(), folder, 2, kill_after=two / 2)
    yield (
        "one worker, beside a local predict",
        "at most 1.3 times the time",
        f"{one / local_seconds:.2f} ({one:.0f} s, {local_seconds:.0f} s)",
        outcome(one <= 1.3 * local_seconds and adjusted_rand_score(local, found) == 1),
    )
    ratio = f"{one / two:.2f} ({two:.0f} s)"
    yield (
        "two workers, beside one",
        "1.6 times as fast",
        ratio,
        outcome(one >= 1.6 * two),
    )
    same = again.equals(found)
    result = f"{'equal' if same else 'different'}, in {slower:.0f} s"
    yield "a worker killed halfway", "the same result", result, outcome(same)

    table = _points(LARGE // 50, 1)
    with _stored(table) as folder:
        found, seconds, peak = _run(_model(), folder, 2)
    sample = table[table.page % 100 == 0]
    agreement = adjusted_rand_score(_locally(sample)[0], found[sample.index])
    yield (
        f"{len(found):,} rows on two workers of 2 GB",
        "the local clusters, on 1% of the sets",
        f"ARI {agreement:.6f}; {seconds:.0f} s, {peak:.2f} GB a worker",
        outcome(agreement == 1 and len(found) == len(table)),
    )
    ratio = f"{seconds / two:.1f}"
    yield (
        "ten times the rows",
        "at most 12 times the time",
        ratio,
        outcome(seconds <= 12 * two),
    )


def blocked(args: Namespace) -> Iterator[Row]:
    """Split 458,000 people by a key; table_targets.py clusters them whole."""
    train = table_data.train_and_test(table_data.read(args.data, "people"))[0]
    est = table_data.fit(GraphClusterer(), train, args.seed)
    people = runpy.run_path(args.data / "grow_people.py")["grow"](10)
    people["key"] = people.surname.str[0].fillna("")
    with _stored(people) as folder:
        found, seconds, peak = _run(est, folder, 2, by="key")
    _, (parted, kept) = pair_confusion_matrix(people.label, people.key)
    result = (
        f"F1 {pairwise_f1_score(people.label, found):.3f}; the key keeps "
        f"{kept / (kept + parted):.3f} of the matches; {seconds:.0f} s, {peak:.1f} GB"
    )
    yield "458,000 people by their surname's initial", "", result, ""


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
    yield (
        "receipts, 20 epochs of partial_fit",
        f"within 0.02 of fit's {summarize(whole)}",
        summarize(streamed),
        outcome(streamed.mean() >= whole.mean() - 0.02),
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rows, blocked, stream)}
    run_targets(__doc__, parts, reads_data=True)
