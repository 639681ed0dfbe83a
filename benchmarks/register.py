"""Measure Register and the command (a quarter of an hour). Both use every core."""

import multiprocessing
import re
import sqlite3
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Row, by_name, run_parts, seeds, summarize, timed
from records import Labelled, train_and_test
from sklearn.metrics import pair_confusion_matrix
from unlabelled import whole_table

from sksupclust import GraphClusterer, PairClusterer, RecordClusterer
from sksupclust.inspection import ClusterReport, explain_pairs
from sksupclust.metrics import pairwise_f1_score
from sksupclust.register import Register

N_HELD_OUT, N_AUDITS, N_KILLS = 500, 20, 50


def keyed(args: Namespace, name: str) -> Labelled:
    """Return a table whose column "id" is each row's position, and its labels."""
    X, y = whole_table(args.data, name)
    return X.reset_index(drop=True).reset_index(names="id"), pd.factorize(y)[0]


@contextmanager
def new_register(copy_of: Path | None = None) -> Iterator[Register]:
    """Open a register that is empty, or a copy of another."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "register.db")
        if copy_of is not None:
            with Register(copy_of) as old:
                old.backup(path)
        with Register(path, key="id") as register:
            yield register


def _score(register: Register, y: np.ndarray) -> float:
    records = register.records()
    return pairwise_f1_score(y[records.id], records.entity)


def batches(args: Namespace) -> Iterator[Row]:
    """Send a table in ten shuffled batches; then its last fifth in batches of 200."""
    X, y = keyed(args, "large")
    found = RecordClusterer().fit_predict(X.drop(columns="id"))
    yield "one fit_predict", f"{pairwise_f1_score(y, found):.3f}"
    scores, moved = [], []
    for seed in seeds(args):
        order = np.random.default_rng(seed).permutation(len(X))
        with new_register() as register:
            for at, rows in enumerate(np.array_split(order, 10)):
                changes = register.upsert(X.iloc[rows])
                moved.append(changes.before.count() / max(at * len(rows), 1))
            scores.append(_score(register, y))
    yield "ten batches", summarize(scores)
    shares = np.reshape(moved, (-1, 10))[:, 1:].max(axis=0)
    yield "earlier rows that change, by batch", ", ".join(f"{s:.1%}" for s in shares)
    with new_register() as register:
        first, rest = np.split(order, [len(X) * 4 // 5])
        for rows in (first, *np.array_split(rest, len(rest) // 200)):
            register.upsert(X.iloc[rows])
        yield "four fifths, then batches of 200", f"{_score(register, y):.3f}"


def speed(args: Namespace) -> Iterator[Row]:
    """Hold out some rows and some whole persons, and look for them."""
    for name in ("large", "grown"):
        (X, y), rng = keyed(args, name), np.random.default_rng(0)
        is_stranger = np.isin(y, rng.choice(y.max(), N_HELD_OUT // 5))
        held_out = rng.choice(np.flatnonzero(~is_stranger), N_HELD_OUT, replace=False)
        stored = X[~is_stranger].drop(held_out)
        with new_register() as warm:  # loading the kernels is no part of the cost
            warm.upsert(X[:6000])
            warm.upsert(X[6000:6010])
        once = timed(RecordClusterer().fit_predict, stored.drop(columns="id"))[1]
        with new_register() as register:
            seconds = timed(register.upsert, stored)[1]
            yield f"{name}: first upsert; fit_predict", f"{seconds:.1f} s; {once:.1f} s"
            register.close()
            yield f"{name}: file", f"{register.path.stat().st_size / 1e6:.0f} MB"
            again, seconds = timed(Register, register.path)
            seconds += timed(again.search, X.iloc[0])[1]
            yield f"{name}: opening, with a first search", f"{seconds:.2f} s"
            with again:
                yield from _look_up(again, name, X, y, held_out, is_stranger)


def _look_up(
    register: Register, name: str, X: Any, y: Any, held_out: Any, is_stranger: Any
) -> Iterator[Row]:
    records = register.records()
    persons = pd.Series(y[records.id]).groupby(records.entity).agg(set)
    known = held_out[np.isin(y[held_out], y[records.id])]
    runs = [timed(register.search, row) for row in X.loc[known].to_dict("records")]
    strangers = X[is_stranger][:N_HELD_OUT]
    results = [result for result, _ in runs]
    results += [register.search(row) for row in strangers.to_dict("records")]
    chances = np.array([result.probability.max() for result in results])
    is_right = np.array(
        [
            len(result) > 0 and person in persons[result.entity[0]]
            for result, person in zip(results, y[[*known, *strangers.id]], strict=True)
        ]
    )
    median = 1000 * np.median([seconds for _, seconds in runs])
    yield f"{name}: search", f"{median:.1f} ms"
    yield f"{name}: known persons who are found", f"{is_right[: len(known)].mean():.3f}"
    share = np.mean(chances[len(known) :] > 0)
    yield f"{name}: strangers who find somebody", f"{share:.3f}"
    doubtful = is_right[chances < 0.9]
    yield (
        f"{name}: results between 0.5 and 0.9 that are right",
        f"{doubtful.mean():.3f} of {len(doubtful)}",
    )
    once = records[~records.full_name.str.lower().duplicated(keep=False)]
    is_found = [
        [row.entity] == register.search({"full_name": row.full_name}).entity.tolist()
        for row in once.dropna(subset="full_name")[:N_HELD_OUT].itertuples()
    ]
    if is_found:  # among the grown people, every name is repeated
        yield f"{name}: names stored once that are found", f"{np.mean(is_found):.3f}"
    times = [timed(register.upsert, X.loc[s])[1] for s in np.split(held_out, 5)]
    yield f"{name}: upsert of 100 rows", f"{np.median(times):.2f} s"
    groups = records.groupby("entity").id.agg(["first", "last"]).query("first != last")
    times = [timed(register.explain, *pair)[1] for pair in groups.to_numpy()[:50]]
    yield f"{name}: explain", f"{1000 * np.median(times):.0f} ms"
    yield f"{name}: delete of one row", f"{timed(register.delete, 0)[1]:.2f} s"


def reports(args: Namespace) -> Iterator[Row]:
    """Time the report on 458,000 rows, beyond the clustering; and weigh its page."""
    X = keyed(args, "grown")[0]
    est = RecordClusterer().fit(table := X.drop(columns="id"))
    clustering = timed(est.predict, table)[1]
    with new_register() as register:
        register.upsert(X)
        ways = {
            "ClusterReport": (partial(ClusterReport, est, table), clustering),
            "Register.report": (register.report, 0),
        }
        for name, (make, before) in ways.items():
            path = register.path.with_suffix(".html")
            report, seconds = timed(make)
            seconds += timed(report.write_html, path)[1] - before
            yield name, f"{seconds:.1f} s; {path.stat().st_size / 1e6:.2f} MB"


def explanations(args: Namespace) -> Iterator[Row]:
    """Time ``explain_pairs`` for one pair in 5,000 rows."""
    train, (X, y) = train_and_test(args.data, "large")
    rows = y.argsort(kind="stable")[:5000]
    for est in (RecordClusterer(), PairClusterer(), GraphClusterer(max_epochs=1)):
        est.fit(*train)
        runs = (timed(explain_pairs, est, X.iloc[rows], [(0, 1)]) for _ in range(3))
        yield f"explain_pairs, {type(est).__name__}", f"{min(t for _, t in runs):.2f} s"


def audits(args: Namespace) -> Iterator[Row]:
    """Count the audits of 200 answers whose interval holds the true figure."""
    for name in ("people", "dblp_acm", "amazon_google"):
        (X, y), found = keyed(args, name), []
        with new_register() as base:
            base.upsert(X)
            counts = pair_confusion_matrix(y, base.records().entity)
            truth = counts[1, 1] / counts[:, 1].sum(), counts[1, 1] / counts[1].sum()
            persons = (
                pd.Series(y).groupby(base.records().entity).agg(["nunique", "size"])
            )
            truth += ((persons.query("size > 1")["nunique"] == 1).mean(),)
            for _ in range(N_AUDITS):
                sheet = base.review(200, audit=True)
                sheet["same"] = y[sheet.left_id] == y[sheet.right_id]
                with new_register(base.path) as register:
                    register.teach(sheet)
                    found.append(register.quality().to_numpy()[:3])
        for what, true, (mean, low, high) in zip(
            ("precision", "recall", "entities"),
            truth,
            np.transpose(found, (1, 2, 0)),
            strict=True,
        ):
            inside = ((low <= true) & (true <= high)).sum()
            text = f"{mean.mean():.3f} ({low.mean():.3f} to {high.mean():.3f})"
            yield f"{name}: {what}", f"{true:.3f}; {text}; inside in {inside} of 20"


def _change(path: Path, method: str, table: pd.DataFrame, began: Any) -> None:
    with Register(path) as register:
        register.search(table.filter(["surname"]).assign(surname="a").iloc[0])
        began.set()
        getattr(register, method)(table)


def _dump(path: Path) -> list[Any]:
    """Return all that the file holds, but the times and the model's random name."""
    with closing(sqlite3.connect(path)) as connection:
        lines = [*connection.execute("PRAGMA integrity_check"), *connection.iterdump()]
    return [
        line for line in lines if not re.search(r'INTO "changes"|\(.model.,', str(line))
    ]


def kills(args: Namespace) -> Iterator[Row]:
    """Kill a writer at a random moment, and compare the file with both states."""
    (X, y), rng = keyed(args, "people"), np.random.default_rng(0)
    X, outcomes = X.sample(frac=1, random_state=0), Counter()
    context = multiprocessing.get_context("fork")
    with new_register() as base:
        base.upsert(X[:2000])
        sheet = base.review(20)
        sheet["same"] = y[sheet.left_id] == y[sheet.right_id]
        base.close()

        def attempt(method: str, table: Any, wait: float | None) -> tuple[Any, float]:
            with new_register(base.path) as register:
                register.close()
                began = context.Event()
                child = context.Process(
                    None, _change, args=(register.path, method, table, began)
                )
                child.start()
                began.wait()
                seconds = timed(child.join, wait)[1]
                child.kill()
                child.join()
                return _dump(register.path), seconds

        changes = ("upsert", X[2000:]), ("upsert", X[2000:2030]), ("teach", sheet)
        before, ends = _dump(base.path), [attempt(*one, None) for one in changes]
        for at in np.arange(N_KILLS) % len(changes):
            after, seconds = ends[at]
            state = attempt(*changes[at], rng.uniform(0, 1.2 * seconds))[0]
            outcomes[
                "before"
                if state == before
                else "after"
                if state == after
                else "neither"
            ] += 1
    yield f"{N_KILLS} kills", ", ".join(f"{n} {state}" for state, n in outcomes.items())


def command(args: Namespace) -> Iterator[Row]:
    """Time the command, as the best of three runs."""
    X, y = keyed(args, "large")
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "in.csv"), Path(folder, "out.csv")
        X.iloc[y.argsort(kind="stable")[:5000], 1:].to_csv(source, index=False)
        for words in (["--help"], ["cluster", source, "--out", out]):
            run = partial(subprocess.run, check=True, capture_output=True)
            runs = (
                timed(run, [sys.executable, "-m", "sksupclust", *words])
                for _ in range(3)
            )
            yield f"sksupclust {words[0]}", f"{min(t for _, t in runs):.2f} s"


if __name__ == "__main__":
    run_parts(
        __doc__, by_name(batches, speed, reports, explanations, audits, kills, command)
    )
