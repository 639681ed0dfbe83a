import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV

from sksupclust import GraphClusterer
from sksupclust.metrics import adjusted_rand_scorer
from tests.helpers import assert_all_equal, tiny


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_searches_and_bulk_prediction_on_two_processes_equal_the_serial_ones(data):
    sets, labels = data

    def search(n_jobs):
        grid = {"n_neighbors": [4, 8]}
        est = GridSearchCV(
            tiny(GraphClusterer),
            grid,
            scoring=adjusted_rand_scorer,
            cv=2,
            n_jobs=n_jobs,
        )
        return est.fit(sets, labels)

    serial = search(None)
    with (
        LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        spread = search(-1)
        predict = joblib.delayed(serial.best_estimator_.predict)
        parts = joblib.Parallel(-1)(predict(sets[i : i + 10]) for i in range(0, 60, 10))
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(tasks.values()) >= 2
    np.testing.assert_array_equal(
        spread.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"]
    )
    assert_all_equal([y for part in parts for y in part], serial.predict(sets))
