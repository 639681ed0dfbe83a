import os
import signal

import pytest
import torch
from hypothesis import settings
from threadpoolctl import threadpool_limits

from sksupclust import ABCClusterer
from sksupclust._pairs import metric
from sksupclust._records import teaching
from tests.helpers import ragged_sets, tiny

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")

# The networks here are too small to gain from threads, and lose badly under load.
torch.set_num_threads(1)
threadpool_limits(1)
# These samples are sized for real data, and would take much of each tiny fit.
metric._MOST_ANCHORS, teaching._MOST_PAIRS = 400, 600
# A shell starts a background job with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _folder_for_shared_models(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ["SKSUPCLUST_TEST_MODELS"] = str(shared)


@pytest.fixture(scope="session")
def data():
    return ragged_sets(60, seed=0)


@pytest.fixture(scope="session")
def abc(data):
    """A small trained model. Tests that change it must copy it first."""
    return tiny(ABCClusterer, max_epochs=15).fit(*data)
