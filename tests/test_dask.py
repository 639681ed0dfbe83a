import re
from collections import Counter
from pathlib import Path

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from distributed import Client, LocalCluster
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from sksupclust import AutoClusterer, GraphClusterer, PairClusterer
from sksupclust._distributed import table as steps
from sksupclust.dask import predict_table
from sksupclust.metrics import adjusted_rand_scorer
from sksupclust.preprocessing import PerSet, join_labels, split_sets
from tests.helpers import (
    LOCAL_ONLY,
    assert_all_close,
    assert_same_partition,
    ragged_sets,
    tiny,
    trained,
)
from tests.record_tables import linker, make_records

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            **LOCAL_ONLY,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def long_table(n_sets, seed):
    """Return points whose sets are scattered over the rows, with two kinds of key."""
    sets, labels = ragged_sets(n_sets, seed)
    number = np.arange(n_sets).repeat(list(map(len, sets)))
    table = pd.DataFrame(np.vstack(sets), columns=["x", "y"]).assign(
        page=number, book=np.array(list("abc"))[number % 3], sheet=number // 3
    )
    return table.assign(truth=np.concatenate(labels)).sample(frac=1, random_state=0)


TABLE = long_table(30, 1).drop(columns="truth")


def fit(est, features=("x", "y")):
    return est.fit(
        *split_sets(long_table(40, 0), by="page", features=features, label="truth")
    )


@pytest.fixture(scope="module")
def est():
    return fit(tiny(PairClusterer))


def spread(table, n_partitions=3):
    return dd.from_pandas(table, npartitions=n_partitions, sort=False)


def predict_locally(est, table, by):
    features = table.columns.drop(by).tolist()
    sets, _ = split_sets(table, by=by, features=features)
    return est.predict(sets)


def assert_as_local(found, est, table, by):
    found = found.loc[table.index]
    pd.testing.assert_frame_equal(
        found.drop(columns="cluster"), spread(table).compute(scheduler="sync")
    )
    labels = predict_locally(est, table, by)
    noise = join_labels(table, labels, by=by, keep_ids=True) < 0
    np.testing.assert_array_equal(found.cluster == -1, noise)
    assert_same_partition(
        found.cluster[~noise], join_labels(table, labels, by=by)[~noise]
    )


@pytest.mark.parametrize(("by", "n_partitions"), [("page", 1), (["book", "sheet"], 40)])
def test_the_clusters_are_the_local_ones(client, est, by, n_partitions):
    table = spread(TABLE, n_partitions)  # 40 leave some empty, after the shuffle too
    lazy = predict_table(est, table[table.x > 0], by=by)
    assert_as_local(client.compute(lazy).result(), est, TABLE[TABLE.x > 0], by)


def test_raw_columns_and_rules_from_parquet_to_parquet(client, tmp_path):
    table = make_records(60, 1)[0].assign(
        region=lambda t: pd.Categorical(np.where(t.index % 2, "north", "south")),
        shop=lambda t: t.index % 3,
    )
    est = linker("Graph").set_params(distinct="shop", min_cluster_size=2)
    spread(table).to_parquet(tmp_path / "in", compute_kwargs={"scheduler": "sync"})
    lazy = predict_table(est, dd.read_parquet(tmp_path / "in"), by="region")
    lazy.to_parquet(tmp_path / "out", compute_kwargs={"scheduler": client})
    found = pd.read_parquet(tmp_path / "out").sort_index()
    labels = predict_locally(est, table, "region")
    expected = join_labels(table, labels, by="region", keep_ids=True)
    assert 0 < (expected < 0).sum() < len(table)
    np.testing.assert_array_equal(found.cluster < 0, expected < 0)
    joined = join_labels(table, labels, by="region")
    assert_same_partition(found.cluster[expected >= 0], joined[expected >= 0])


def test_a_pipeline_needs_only_the_columns_that_it_reads():
    columns = make_column_transformer((StandardScaler(), ["x", "y"]))
    est = fit(make_pipeline(PerSet(columns), tiny(PairClusterer)), ["x", "y", "book"])
    table = TABLE.drop(columns="book")
    found = predict_table(est, spread(table), by="page").compute(scheduler="sync")
    assert_as_local(found, est, table, "page")


def test_ids_do_not_depend_on_row_order_or_on_what_is_computed(est):
    lazy = predict_table(est, spread(TABLE), by="page")
    whole = lazy.compute(scheduler="sync").cluster
    last = lazy.partitions[2].cluster.compute(scheduler="sync")
    pd.testing.assert_series_equal(last, whole.loc[last.index])
    again = predict_table(est, spread(TABLE[::-1]), by="page").compute(scheduler="sync")
    pd.testing.assert_series_equal(again.cluster.sort_index(), whole.sort_index())


class Watched(PairClusterer):
    seen = Counter()  # noqa: RUF012

    def __setstate__(self, state):
        self.seen["loads"] += 1
        super().__setstate__(state)

    def predict(self, X):
        self.seen["calls"] += 1
        pools = [
            p["num_threads"] for p in threadpool_info() if p["user_api"] == "openmp"
        ]
        self.seen["threads"] = max(
            self.seen["threads"], torch.get_num_threads(), *pools
        )
        return super().predict(X)


def test_the_model_travels_once_and_sets_go_in_batches(client):
    lazy = predict_table(fit(Watched()), spread(TABLE, 6), by="page")
    assert not any(client.run(lambda: Watched.seen["calls"]).values())
    client.compute(lazy).result()
    seen = client.run(lambda: Watched.seen).values()
    assert max(worker["loads"] for worker in seen) == 1
    assert sum(worker["calls"] for worker in seen) == 6


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
def test_threads_are_limited_and_then_given_back(scheduler):
    lazy = predict_table(fit(Watched()), spread(TABLE, 6), by="page")
    with threadpool_limits(2, user_api="openmp"):
        before = threadpool_info()
        lazy.compute(scheduler=scheduler, num_workers=3)
        assert threadpool_info() == before
    assert Watched.seen["threads"] == 1


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"by": "leaf"}, ValueError, "lacks the columns.*'leaf'"),
        ({"by": []}, ValueError, "by is empty"),
        ({"label": "book"}, ValueError, "already has a column 'book'"),
        ({"table": spread(TABLE[["page", "x"]])}, ValueError, "lacks the col.*'y'"),
        ({"table": TABLE}, TypeError, "not a Dask DataFrame"),
        ({"est": PairClusterer()}, NotFittedError, "not fitted"),
        ({"est": StandardScaler()}, TypeError, "Pass a supervised estimator"),
    ],
)
def test_mistakes_are_refused_before_any_work(est, change, error, message):
    with pytest.raises(error, match=message):
        predict_table(**{"est": est, "table": spread(TABLE), "by": "page", **change})


def test_a_model_without_names_and_a_missing_rule_column_are_refused():
    with pytest.raises(ValueError, match="fitted without column names"):
        predict_table(trained("PairClusterer"), spread(TABLE), by="page")
    est = fit(tiny(PairClusterer)).set_params(distinct="frame")
    with pytest.raises(ValueError, match=r"lacks the columns.*'frame'"):
        predict_table(est, spread(TABLE), by="page")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.assign(x=TABLE.x.where(TABLE.page != 17, np.inf)), "page=17.*inf"),
        (
            pd.concat([TABLE, *[TABLE[TABLE.page == 4]] * 20]),
            "page=4 has.*max_set_size",
        ),
        (TABLE.assign(page=TABLE.page.where(TABLE.page != 3)), "'page' is missing"),
    ],
)
def test_a_bad_set_is_named_by_its_key(table, message):
    est = fit(tiny(PairClusterer, max_set_size=100))
    with pytest.raises(ValueError, match=message):
        predict_table(est, spread(table), by="page").compute(scheduler="sync")


def test_the_guides_streaming_recipe_learns(tmp_path):
    guide = (Path(__file__).parents[1] / "docs" / "scale.rst").read_text("utf-8")
    recipe = re.search(r"( +import numpy.*?partial_fit.*?)\n\n", guide, re.DOTALL)[1]
    spread(long_table(60, 0)).to_parquet(tmp_path / "archive")
    columns = {"by": "page", "features": ["x", "y"], "label": "truth"}
    names = {
        "dd": dd,
        "GraphClusterer": lambda: tiny(GraphClusterer),
        "features": columns["features"],
    }
    recipe = recipe.replace("range(20)", "range(4)").replace('"article"', '"truth"')
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        exec("if True:\n" + recipe, names)
    assert len(names["est"].history_) == 4 * 3
    new = split_sets(long_table(30, 1), **columns)
    assert names["est"].score(*new) > 0.8


def test_searches_and_members_on_the_cluster_equal_the_serial_ones(client, data):
    data = data[0][:20], data[1][:20]

    def run(n_jobs):
        grid = {"n_neighbors": [4, 8]}
        search = GridSearchCV(
            tiny(GraphClusterer),
            grid,
            scoring=adjusted_rand_scorer,
            cv=2,
            n_jobs=n_jobs,
        )
        scores = search.fit(*data).cv_results_["mean_test_score"]
        before = count_tasks()
        auto = tiny(AutoClusterer, n_jobs=n_jobs).fit(*data)
        return scores, auto.predict_affinity(data[0]), count_tasks() - before

    def count_tasks():
        counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
        return sum(counts.values())

    serial = run(None)
    with joblib.parallel_config(backend="dask", client=client):
        parallel = run(-1)
    np.testing.assert_array_equal(parallel[0], serial[0])
    assert_all_close(parallel[1], serial[1], atol=1e-6)
    assert serial[2] == 0
    assert parallel[2] >= 3


def test_a_time_key_in_two_units_is_one_set(tmp_path):
    rows = make_records(5, 0)[0]
    table = pd.concat([rows.assign(day=pd.Timestamp(2020, 1, d)) for d in range(1, 7)])
    for at, unit in enumerate(["us", "ns"]):
        part = table[at::2].astype({"day": f"M8[{unit}]"})
        part.to_parquet(tmp_path / f"{at}.parquet", index=False)
    est = linker("Pair")
    found = predict_table(est, dd.read_parquet(tmp_path), by="day")
    assert found.compute(scheduler="sync").cluster.nunique() == 6 * len(
        set(est.predict(rows))
    )


def test_workers_cluster_one_table_of_records_as_one_process_does(
    client, tmp_path, monkeypatch
):
    monkeypatch.setattr(steps, "_ROWS_PER_SHARD", 300)
    spread(make_records(300, 5)[0], 4).to_parquet(tmp_path / "in")
    table = dd.read_parquet(tmp_path / "in")
    with dask.config.set({"dataframe.shuffle.method": "tasks"}, scheduler="sync"):
        expected = predict_table(linker("Record"), table).compute().sort_index()
    with client.as_current(), dask.config.set(scheduler=client):
        predict_table(linker("Record"), table).to_parquet(tmp_path / "out")
    found = pd.read_parquet(tmp_path / "out").sort_index()
    assert_same_partition(found.cluster.to_numpy(), expected.cluster.to_numpy())
